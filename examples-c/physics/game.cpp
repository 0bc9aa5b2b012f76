#include "game.hpp"

#include <cmath>

constexpr float BALL_SPEED = 12;
constexpr int64_t RELOAD_TIME = SECOND / 2;

btTransform transform_of(const Body &body) {
    const btQuaternion rotation(body.rotation[0], body.rotation[1], body.rotation[2], body.rotation[3]);
    return btTransform(rotation.normalized(), vector_of(body.position));
}

Body body_at(const btVector3 &position, const btVector3 &velocity) {
    Body body = {};
    body.rotation[3] = 1;
    for (int axis = 0; axis < 3; axis++) {
        body.position[axis] = position[axis];
        body.velocity[axis] = velocity[axis];
    }
    return body;
}

Body &body_of(uint32_t type, void *state) {
    if (type == PLAYER) return static_cast<Player *>(state)->body;
    if (type == CRATE) return static_cast<Crate *>(state)->body;
    return static_cast<Ball *>(state)->body;
}

btVector3 direction_of(float aim) { return {std::cos(aim), std::sin(aim), 0}; }

bool fire(Player &player, uint32_t slot, const Input &input, int64_t time, Ball &ball) {
    if (input.shots == player.shots || time < player.loaded_at) return false;
    player.shots = input.shots;
    player.loaded_at = time + RELOAD_TIME;

    const btVector3 direction = direction_of(input.aim);
    const btVector3 muzzle = vector_of(player.body.position) + direction * (PLAYER_RADIUS + BALL_RADIUS);
    ball.body = body_at(muzzle, direction * BALL_SPEED);
    ball.owner = uint8_t(slot);
    ball.shot = input.shots;
    return true;
}
