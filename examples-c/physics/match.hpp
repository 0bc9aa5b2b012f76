// A server and its clients in one process, joined by the library's link simulator, on a clock that the caller moves.
#ifndef PHYSICS_MATCH_HPP
#define PHYSICS_MATCH_HPP

#include <functional>

#include "client.hpp"
#include "server.hpp"

struct MatchOptions {
    uint32_t players = 4;
    uint32_t crates = 36;
    double tick_rate = 60;
    int64_t round_trip = 150000;
    // Each way.
    int64_t jitter = 20000;
    double loss = 0.05;
    uint64_t seed = 1;
};

class Match {
public:
    explicit Match(const MatchOptions &options);

    // Runs the server and the link up to `time`. The caller runs the clients' frames.
    void run_until(int64_t time);

    Server server;
    std::deque<Client> clients;
    // If set, it is called after each of the server's ticks.
    std::function<void()> after_tick;

private:
    void carry_datagrams();

    int64_t now_ = 0;
};

#endif
