// The authority: it steps every body once a tick, with the commands that the library has held for that tick.
#ifndef PHYSICS_SERVER_HPP
#define PHYSICS_SERVER_HPP

#include <deque>

#include "check.hpp"
#include "world.hpp"

class Server {
public:
    struct Seat {
        Player player;
        // It stays in force through ticks for which no command has come.
        Input input;
    };
    struct FlyingBall {
        uint32_t entity;
        int64_t ends_at;
        Ball ball;
    };

    Server(double tick_rate, uint32_t crate_count, uint64_t seed);

    void tick();

    snw::Server &net() { return net_; }
    int64_t tick_interval() const { return tick_interval_; }
    // The game time of the last tick.
    int64_t time() const { return time_; }
    // By slot.
    const std::map<uint32_t, Seat> &seats() const { return seats_; }
    // From FIRST_CRATE on.
    const std::vector<Crate> &crates() const { return crates_; }
    const std::deque<FlyingBall> &balls() const { return balls_; }

private:
    void place_crates(uint32_t count);
    void handle(const snw::Event &event);
    void join(snw_client_id client, uint32_t slot);
    void leave(uint32_t slot);
    void paint(uint32_t slot, const Input &input, int64_t view_time);
    void simulate();
    void launch(const Ball &ball);
    void publish();

    snw::Server net_;
    World world_;
    int64_t tick_interval_;
    int64_t time_ = 0;
    std::map<uint32_t, Seat> seats_;
    std::vector<Crate> crates_;
    // Oldest first.
    std::deque<FlyingBall> balls_;
    uint32_t launches_ = 0;
};

#endif
