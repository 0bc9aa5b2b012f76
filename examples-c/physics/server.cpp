#include "server.hpp"

#include <algorithm>
#include <cmath>

#include "beam.hpp"
#include "schema.hpp"

constexpr int64_t BALL_LIFE = 2 * SECOND;
// More than all players can have in flight.
constexpr uint32_t BALL_NUMBERS = 64;

Server::Server(double tick_rate, uint32_t crate_count, uint64_t seed)
    : tick_interval_(std::llround(SECOND / tick_rate)) {
    snw_server_config config = SNW_INIT(snw_server_config);
    // A seed, which makes runs repeat, needs plaintext. A game on a real network sets neither.
    config.flags = SNW_HOLD_COMMANDS | SNW_PLAINTEXT;
    config.seed = seed;
    config.types = entity_types();
    config.type_count = TYPE_COUNT;
    config.command = input_type();
    config.tick_rate = tick_rate;
    config.max_clients = MAX_PLAYERS;
    snw_error error;
    if (net_.create(&config, &error) < 0) fail(__FILE__, __LINE__, error.message);
    place_crates(crate_count);
}

void Server::place_crates(uint32_t count) {
    const uint32_t columns = uint32_t(std::ceil(std::sqrt(count)));
    const float spacing = 1.5f * YARD_HALF_WIDTH / columns;
    const float middle = (columns - 1) / 2.0f;
    for (uint32_t i = 0; i < count; i++) {
        const btVector3 position((i % columns - middle) * spacing, (i / columns - middle) * spacing, CRATE_HALF_WIDTH);
        crates_.push_back({body_at(position), 0});
        world_.add(FIRST_CRATE + i, CRATE, crates_.back().body);
    }
}

void Server::tick() {
    int32_t result = 0;
    for (const snw::Event &event : net_.events(&result)) handle(event);
    CHECK(net_, result);
    time_ += tick_interval_;
    simulate();
    publish();
}

void Server::handle(const snw::Event &event) {
    if (event.kind == SNW_EVENT_READY) join(event.client, event.slot);
    if (!seats_.count(event.slot)) return;
    if (event.kind == SNW_EVENT_DISCONNECTED) leave(event.slot);
    if (event.kind == SNW_EVENT_COMMAND) {
        const Input &input = *event.as<Input>();
        seats_.at(event.slot).input = input;
        if (input.paint) paint(event.slot, input, event.time);
    }
}

void Server::join(snw_client_id client, uint32_t slot) {
    Player &player = seats_[slot].player;
    player.body = body_at({3 * (slot - MAX_PLAYERS / 2.0f), 2 - YARD_HALF_WIDTH, PLAYER_RADIUS});
    world_.add(slot, PLAYER, player.body);
    CHECK(net_, net_.set(slot, PLAYER, player));
    CHECK(net_, net_.set_controller(slot, client));
}

void Server::leave(uint32_t slot) {
    seats_.erase(slot);
    world_.remove(slot);
    CHECK(net_, net_.remove(slot));
}

// Traces the beam through the crates as they stood when the client drew its target. The command's view time alone
// would be wrong for a predicted crate, which is drawn ahead of it.
void Server::paint(uint32_t slot, const Input &input, int64_t view_time) {
    const int64_t time = view_time + std::max<int64_t>(input.paint_lead, 0) * 1000;
    std::vector<uint32_t> entities(crates_.size());
    std::vector<Crate> rewound(crates_.size());
    const int32_t count = CHECK(net_, net_.rewind_many(CRATE, time, entities.data(), rewound.data(), rewound.size()));
    rewound.resize(size_t(count));

    Player &player = seats_.at(slot).player;
    if (const auto hit = trace_beam(player, input.aim, rewound)) {
        Crate &crate = crates_[entities[*hit] - FIRST_CRATE];
        if (crate.paint != slot + 1) player.score++;
        crate.paint = uint8_t(slot + 1);
    }
}

// Prediction::step does the same in the same order: steer, step, fire.
void Server::simulate() {
    for (auto &[slot, seat] : seats_) {
        std::copy_n(seat.input.move, 2, seat.player.move);
        world_.steer(slot, seat.player, tick_interval_);
    }
    world_.step(tick_interval_);

    for (uint32_t i = 0; i < crates_.size(); i++) crates_[i].body = world_.body(FIRST_CRATE + i);
    for (FlyingBall &flying : balls_) flying.ball.body = world_.body(flying.entity);
    for (auto &[slot, seat] : seats_) {
        seat.player.body = world_.body(slot);
        Ball ball = {};
        if (fire(seat.player, slot, seat.input, time_, ball)) launch(ball);
    }
    while (!balls_.empty() && balls_.front().ends_at <= time_) {
        world_.remove(balls_.front().entity);
        CHECK(net_, net_.remove(balls_.front().entity));
        balls_.pop_front();
    }
}

void Server::launch(const Ball &ball) {
    const uint32_t entity = FIRST_CRATE + uint32_t(crates_.size()) + launches_ % BALL_NUMBERS;
    launches_++;
    balls_.push_back({entity, time_ + BALL_LIFE, ball});
    world_.add(entity, BALL, ball.body);
}

void Server::publish() {
    for (const auto &[slot, seat] : seats_) CHECK(net_, net_.set(slot, PLAYER, seat.player));
    CHECK(net_, net_.set_many(nullptr, FIRST_CRATE, crates_.size(), CRATE, crates_.data()));
    for (const FlyingBall &flying : balls_) CHECK(net_, net_.set(flying.entity, BALL, flying.ball));
    CHECK(net_, net_.commit(time_));
}
