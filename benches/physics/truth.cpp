#include "truth.hpp"

#include <algorithm>

void Truth::record(const Server &server) {
    const auto add = [&](Identity identity, const Body &body) {
        paths_[identity][server.time()] = vector_of(body.position);
    };
    for (const auto &[slot, seat] : server.seats()) add({PLAYER, slot}, seat.player.body);
    for (uint32_t i = 0; i < server.crates().size(); i++) add({CRATE, FIRST_CRATE + i}, server.crates()[i].body);
    for (const Server::FlyingBall &flying : server.balls()) add(identity_of(flying.ball), flying.ball.body);
}

double Truth::top_speed(Identity identity, int64_t from, int64_t to) const {
    const Path &path = paths_.at(identity);
    auto before = path.upper_bound(from);
    if (before != path.begin()) --before;
    double top = 0;
    for (auto after = std::next(before); after != path.end() && before->first < to; before = after++) {
        top = std::max(top, double(after->second.distance(before->second)) * SECOND / (after->first - before->first));
    }
    return top;
}
