// One player's side: it takes datagrams and input, and gives datagrams and a scene.
#ifndef PHYSICS_CLIENT_HPP
#define PHYSICS_CLIENT_HPP

#include "check.hpp"
#include "prediction.hpp"
#include "scene.hpp"

// A crate should have switched before the player reaches it. At 150 ms of round trip, asking the server for it and
// fading it in take most of a second, in which a player walks 5 m; their own sizes add the rest.
constexpr double PREDICTION_RADIUS = 6;

using Datagrams = std::vector<std::vector<uint8_t>>;

class Client {
public:
    struct SpawnCounts {
        uint32_t predicted = 0;
        uint32_t confirmed = 0;
        uint32_t refused = 0;
    };

    explicit Client(uint64_t seed);

    // Predicts all that is within `radius` of the player. With 0, only the player and its own balls.
    void predict_within(double radius);
    void frame(int64_t now, const Input &input);

    const Scene &scene() const { return scene_; }
    bool is_predicted(uint32_t entity);
    // The game time that an entity of the scene is drawn for.
    int64_t draw_time(uint32_t entity);
    snw_stats stats();
    const SpawnCounts &spawns() const { return spawns_; }
    snw::Client &net() { return net_; }
    Prediction &prediction() { return prediction_; }

    // A frame empties the first and adds to the second.
    Datagrams inbox;
    Datagrams outbox;

private:
    void receive(int64_t now);
    void handle(const snw::Event &event);
    void take_input(const Input &input);
    template <class State> void read(uint32_t type, Drawn<State> &drawn);
    void transmit();

    Prediction prediction_;
    snw::Client net_;
    bool is_ready_ = false;
    // The next command.
    Input input_ = {};
    Scene scene_;
    SpawnCounts spawns_;
};

#endif
