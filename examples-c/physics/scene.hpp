// What a client draws in one frame.
#ifndef PHYSICS_SCENE_HPP
#define PHYSICS_SCENE_HPP

#include <vector>

#include "game.hpp"

// The entities of one type, as parallel arrays.
template <class State> struct Drawn {
    std::vector<uint32_t> entities;
    std::vector<State> states;
};

struct Scene {
    // The entity of the client's own player.
    uint32_t slot = 0;
    int64_t view_time = 0;
    Drawn<Player> players;
    Drawn<Crate> crates;
    Drawn<Ball> balls;

    // Null until the player is in view.
    const Player *own() const {
        for (size_t i = 0; i < players.entities.size(); i++) {
            if (players.entities[i] == slot) return &players.states[i];
        }
        return nullptr;
    }
};

#endif
