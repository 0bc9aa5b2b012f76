// Where the server had each body at each tick.
#ifndef BENCH_PHYSICS_TRUTH_HPP
#define BENCH_PHYSICS_TRUTH_HPP

#include <tuple>

#include "../../examples-c/physics/server.hpp"

// Names a body on the server and on every client alike. A ball's entity number does not.
struct Identity {
    uint32_t type;
    uint32_t number;

    bool operator<(const Identity &other) const { return std::tie(type, number) < std::tie(other.type, other.number); }
};

inline Identity identity_of(const Ball &ball) { return {BALL, uint32_t(ball.shot) * MAX_PLAYERS + ball.owner}; }

class Truth {
public:
    void record(const Server &server);
    // In metres a second, over the ticks that cover the game times from `from` to `to`.
    double top_speed(Identity identity, int64_t from, int64_t to) const;

private:
    // By game time.
    using Path = std::map<int64_t, btVector3>;

    std::map<Identity, Path> paths_;
};

#endif
