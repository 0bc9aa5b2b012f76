#include "prediction.hpp"

#include <algorithm>

// A faster crate has left its last known place by the predicted time, so as an obstacle it would be in the way.
constexpr float RESTING_SPEED = 0.5f;

void Prediction::restore(const snw::Step &step) {
    world_.clear();
    add_missing(step);
    add_obstacles(snw::World(step.world));
}

// A resting crate outside the set stands where the server last had it. Without it, a player at the edge of the set
// would be predicted to walk through the crate that it leans on, and a ball to fly through every distant one.
void Prediction::add_obstacles(const snw::World &latest) {
    for (uint32_t entity : latest.entities()) {
        snw_entity_info info = SNW_INIT(snw_entity_info);
        Crate crate = {};
        if (world_.has(entity) || latest.read(entity, nullptr, 0, &info) < 0 || info.type != CRATE) continue;
        if (latest.read(entity, crate) < 0) continue;
        if (vector_of(crate.body.velocity).length() < RESTING_SPEED) world_.add_fixed_crate(entity, crate.body);
    }
}

void Prediction::add_missing(const snw::Step &step) {
    for (size_t i = 0; i < step.count; i++) {
        if (world_.has(step.entities[i])) continue;
        world_.add(step.entities[i], step.types[i], body_of(step.types[i], step.states[i]));
    }
}

// Server::simulate does the same in the same order: steer, step, fire.
int32_t Prediction::step(const snw::Step &step) {
    if (!(step.flags & SNW_FIRST_RUN)) replayed_steps_++;
    // A ball that the last step spawned comes with no restore.
    add_missing(step);

    const Input &input = step.command_as<Input>();
    Player *own = step.controlled ? &step.state_as<Player>(0) : nullptr;
    if (own) std::copy_n(input.move, 2, own->move);
    for (size_t i = 0; i < step.count; i++) {
        if (step.types[i] == PLAYER) world_.steer(step.entities[i], step.state_as<Player>(i), step.duration);
    }
    world_.step(step.duration);
    for (size_t i = 0; i < step.count; i++) body_of(step.types[i], step.states[i]) = world_.body(step.entities[i]);

    Ball ball = {};
    if (own && fire(*own, step.entities[0], input, step.time, ball)) {
        const int32_t entity = snw::World(step.world).spawn(BALL, ball);
        if (entity < 0) return entity;
    }
    return 0;
}
