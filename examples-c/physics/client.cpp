#include "client.hpp"

#include "beam.hpp"
#include "schema.hpp"

Client::Client(uint64_t seed) {
    snw_client_config config = SNW_INIT(snw_client_config);
    config.flags = SNW_PLAINTEXT;
    config.seed = seed;
    config.types = entity_types();
    config.type_count = TYPE_COUNT;
    config.command = input_type();
    snw_error error;
    if (net_.create(&config, &error) < 0) fail(__FILE__, __LINE__, error.message);

    CHECK(net_, net_.set_predict([this](const snw::Step &step) { return prediction_.step(step); }));
    CHECK(net_, net_.set_restore([this](const snw::Step &step) { prediction_.restore(step); }));
    predict_within(PREDICTION_RADIUS);
}

void Client::predict_within(double radius) {
    snw_predicted_set set = SNW_INIT(snw_predicted_set);
    set.flags = SNW_STEP_BY_TICK;
    set.radius = radius;
    set.position = "position";
    CHECK(net_, net_.set_predicted(&set));
}

void Client::frame(int64_t now, const Input &input) {
    take_input(input);
    receive(now);
    if (is_ready_) {
        snw_frame frame = SNW_INIT(snw_frame);
        CHECK(net_, net_.frame(&frame));
        for (uint32_t i = 0; i < frame.commands_due; i++) {
            CHECK(net_, net_.command(input_));
            input_.paint = false;
        }
        scene_.view_time = frame.time;
        read(PLAYER, scene_.players);
        read(CRATE, scene_.crates);
        read(BALL, scene_.balls);
    }
    transmit();
}

// The input answers the last frame's scene. A press waits through frames in which no command is due.
void Client::take_input(const Input &input) {
    const bool paints = input.paint || input_.paint;
    input_ = input;
    input_.paint = paints;
    if (!paints || !scene_.own()) return;
    if (const auto hit = trace_beam(*scene_.own(), input.aim, scene_.crates.states)) {
        input_.paint_lead = int16_t((draw_time(scene_.crates.entities[*hit]) - scene_.view_time) / 1000);
    }
}

void Client::receive(int64_t now) {
    CHECK(net_, net_.set_clock(now));
    for (const auto &datagram : inbox) CHECK(net_, net_.receive(datagram.data(), datagram.size()));
    inbox.clear();
    int32_t result = 0;
    for (const snw::Event &event : net_.events(&result)) handle(event);
    CHECK(net_, result);
}

// The scene is read afresh each frame. An engine that keeps objects would make, renumber and free its balls here.
void Client::handle(const snw::Event &event) {
    if (event.kind == SNW_EVENT_CONNECTED) scene_.slot = event.slot;
    if (event.kind == SNW_EVENT_READY) is_ready_ = true;
    if (event.kind == SNW_EVENT_SPAWN && event.entity >= SNW_FIRST_LOCAL_ENTITY) spawns_.predicted++;
    if (event.kind == SNW_EVENT_SPAWN_CONFIRMED) spawns_.confirmed++;
    if (event.kind == SNW_EVENT_SPAWN_REFUSED) spawns_.refused++;
    if (event.kind == SNW_EVENT_DISCONNECTED) fail(__FILE__, __LINE__, event.text());
}

template <class State> void Client::read(uint32_t type, Drawn<State> &drawn) {
    size_t capacity;
    do {
        capacity = drawn.states.size();
        const int32_t count = CHECK(net_, net_.read_many(type, drawn.entities.data(), drawn.states.data(), capacity));
        drawn.entities.resize(size_t(count));
        drawn.states.resize(size_t(count));
    } while (drawn.states.size() > capacity);
}

void Client::transmit() {
    snw_datagram datagram = SNW_INIT(snw_datagram);
    while (CHECK(net_, net_.transmit(&datagram)) > 0) {
        const auto *bytes = static_cast<const uint8_t *>(datagram.data);
        outbox.emplace_back(bytes, bytes + datagram.length);
    }
}

bool Client::is_predicted(uint32_t entity) {
    snw_entity_info info = SNW_INIT(snw_entity_info);
    CHECK(net_, net_.read(entity, nullptr, 0, &info));
    return (info.flags & SNW_ENTITY_PREDICTED) != 0;
}

int64_t Client::draw_time(uint32_t entity) {
    int64_t time = 0;
    CHECK(net_, net_.draw_time(entity, &time));
    return time;
}

snw_stats Client::stats() {
    snw_stats stats = SNW_INIT(snw_stats);
    CHECK(net_, net_.stats(&stats));
    return stats;
}
