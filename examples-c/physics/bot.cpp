#include "bot.hpp"

#include <cmath>

Input Bot::play(const Scene &scene, int64_t now) {
    const std::vector<Crate> &crates = scene.crates.states;
    Input input = {};
    input.shots = shots_;
    if (!scene.own() || crates.empty()) return input;

    if (now >= next_target_at_ || target_ >= crates.size()) {
        target_ = random_() % crates.size();
        next_target_at_ = now + between(2 * SECOND, 5 * SECOND);
    }
    const btVector3 way = vector_of(crates[target_].body.position) - vector_of(scene.own()->body.position);
    input.aim = std::atan2(way.y(), way.x());
    input.move[0] = int8_t(127 * std::cos(input.aim));
    input.move[1] = int8_t(127 * std::sin(input.aim));

    if (now >= next_shot_at_) {
        shots_++;
        input.shots = shots_;
        next_shot_at_ = now + between(SECOND, 3 * SECOND);
    }
    if (now >= next_paint_at_) {
        input.paint = true;
        next_paint_at_ = now + between(SECOND, 3 * SECOND);
    }
    return input;
}
