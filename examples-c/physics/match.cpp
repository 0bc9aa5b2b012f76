#include "match.hpp"

#include <algorithm>

// How finely the simulated link keeps time.
constexpr int64_t LINK_STEP = 1000;

Match::Match(const MatchOptions &options) : server(options.tick_rate, options.crates, options.seed) {
    snw_conditions link = SNW_INIT(snw_conditions);
    link.delay = options.round_trip / 2;
    link.jitter = options.jitter;
    link.loss = options.loss;
    link.seed = options.seed;
    CHECK(server.net(), server.net().set_clock(now_));
    CHECK(server.net(), server.net().simulate(&link));
    for (uint32_t i = 0; i < options.players; i++) clients.emplace_back(options.seed * MAX_PLAYERS + i);
}

void Match::run_until(int64_t time) {
    while (now_ < time) {
        carry_datagrams();
        const int64_t next_tick = server.time() + server.tick_interval();
        now_ = std::min({now_ + LINK_STEP, next_tick, time});
        CHECK(server.net(), server.net().set_clock(now_));
        if (now_ == next_tick) {
            server.tick();
            if (after_tick) after_tick();
        }
    }
    carry_datagrams();
}

// A client's address is one byte: its index.
void Match::carry_datagrams() {
    snw::Server &net = server.net();
    for (size_t i = 0; i < clients.size(); i++) {
        const snw_address from = {1, {uint8_t(i)}};
        for (const auto &datagram : clients[i].outbox) CHECK(net, net.receive(&from, datagram.data(), datagram.size()));
        clients[i].outbox.clear();
    }
    snw_datagram datagram = SNW_INIT(snw_datagram);
    while (CHECK(net, net.transmit(&datagram)) > 0) {
        const auto *bytes = static_cast<const uint8_t *>(datagram.data);
        clients[datagram.to.bytes[0]].inbox.emplace_back(bytes, bytes + datagram.length);
    }
}
