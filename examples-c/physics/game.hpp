// What the server and its clients share: the replicated structs and the rules. Units are metres, and z is up.
#ifndef PHYSICS_GAME_HPP
#define PHYSICS_GAME_HPP

#include <LinearMath/btTransform.h>

#include <cstdint>

constexpr int64_t SECOND = 1000000;

constexpr float YARD_HALF_WIDTH = 16;
constexpr float PLAYER_RADIUS = 0.5f;
constexpr float CRATE_HALF_WIDTH = 0.5f;
constexpr float BALL_RADIUS = 0.2f;
constexpr float WALK_SPEED = 5;

// A player's entity number is its slot. The crates follow the players, and the balls follow the crates.
constexpr uint32_t MAX_PLAYERS = 8;
constexpr uint32_t FIRST_CRATE = MAX_PLAYERS;

// Indexes into the config's types.
enum EntityType : uint32_t { PLAYER, CRATE, BALL, TYPE_COUNT };

struct Body {
    float position[3];
    float rotation[4];
    float velocity[3];
    float spin[3];
};

struct Player {
    Body body;
    // The game time from which it can fire again.
    int64_t loaded_at;
    // Its latest input. Other clients predict that it keeps walking that way.
    int8_t move[2];
    // The `shots` of the input that last fired.
    uint16_t shots;
    // The crates that it has painted. Only the server knows.
    uint16_t score;
};

struct Crate {
    Body body;
    // The slot of the player who painted it, plus one; or 0. Only the server knows.
    uint8_t paint;
};

struct Ball {
    Body body;
    // Together these match a predicted ball with the server's.
    uint8_t owner;
    uint16_t shot;
};

struct Input {
    // From -127 to 127.
    int8_t move[2];
    // In radians.
    float aim;
    // Counts presses of the trigger. A button's bit would be missed when two commands fall into one tick.
    uint16_t shots;
    // Paints the first crate along the aim.
    bool paint;
    // How far ahead of the view time that crate was drawn, in milliseconds.
    int16_t paint_lead;
};

inline btVector3 vector_of(const float (&from)[3]) { return {from[0], from[1], from[2]}; }
btTransform transform_of(const Body &body);
Body body_at(const btVector3 &position, const btVector3 &velocity = {0, 0, 0});
// The body within the struct of an entity type.
Body &body_of(uint32_t type, void *state);

// The level unit vector of an angle.
btVector3 direction_of(float aim);

// Fires if the input asks for it and the player has reloaded by `time`. Returns whether it filled `ball`.
bool fire(Player &player, uint32_t slot, const Input &input, int64_t time, Ball &ball);

#endif
