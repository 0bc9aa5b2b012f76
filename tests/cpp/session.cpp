// Owners, ranges and hooks, on the virtual clock.
#include <unistd.h>

#include <future>
#include <string>

#include "common.hpp"
#include "snapwire_classic.hpp"

template <class T> struct MoveOnly {
    static_assert(!std::is_copy_constructible<T>::value && !std::is_copy_assignable<T>::value, "copies");
    static_assert(std::is_nothrow_move_constructible<T>::value && std::is_nothrow_move_assignable<T>::value, "moves");
};
template struct MoveOnly<snw::Server>;
template struct MoveOnly<snw::Client>;
template struct MoveOnly<snw::Codec>;
template struct MoveOnly<snw::Bsp>;

struct Pawn { int32_t x; };
struct Input { int16_t dx; };

// The client controls entity 0, and sees 5 and 6.
struct Rig {
    snw::Server server;
    snw::Client client;
    snw_client_id id = 0;
    Pawn pawn = {0};
    int64_t now = 0;

    Rig() {
        const auto pawn_type = snw::Type<Pawn>("pawn").field("x", &Pawn::x, snw::flags(SNW_SPAWN_KEY));
        const auto input_type = snw::Type<Input>("input").field("dx", &Input::dx);
        const snw_type type = pawn_type.get(), command = input_type.get();
        create(server, SNW_INIT(snw_server_config), &type, 1, &command);
        create(client, SNW_INIT(snw_client_config), &type, 1, &command);
        const Pawn others[] = {{50}, {60}};
        REQUIRE(server.set(0, 0, pawn) == SNW_OK && server.set_many(nullptr, 5, 2, 0, others) == SNW_OK);
        run(30);
    }

    void run(int ticks) {
        while (ticks--) {
            exchange(server, client, now += TICK);
            for (const snw::Event &event : server.events()) {
                if (event.kind == SNW_EVENT_READY) REQUIRE(server.set_controller(0, id = event.client) == SNW_OK);
                if (event.kind == SNW_EVENT_COMMAND) pawn.x += event.as<Input>()->dx;
            }
            REQUIRE(server.set(0, 0, pawn) == SNW_OK && server.commit(now) >= 0);
            for (const snw::Event &event : client.events()) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
        }
    }
};

static void advance(const snw::Step &step) { step.state_as<Pawn>(0).x += step.command_as<Input>().dx; }

static int32_t drawn(snw::Client &client) {
    Pawn pawn = {-1};
    REQUIRE(client.read(0, pawn) >= 0);
    return pawn.x;
}

static void reads_and_lists() {
    Rig r;
    const std::vector<uint32_t> all = {0, 5, 6};
    int32_t result = 0;
    REQUIRE(r.client.entities(&result) == all && result == 3 && r.server.visible(r.id) == all);
    REQUIRE(r.client.controlled() == std::vector<uint32_t>{0});
    REQUIRE(r.server.clients() == std::vector<snw_client_id>{r.id});
    REQUIRE(r.server.visible(r.id + 1, &result).empty() && result == SNW_ERROR_NOT_FOUND);
    Pawn a = {}, b = {}, many[3] = {};
    uint32_t numbers[3];
    REQUIRE(r.client.latest(5, a) >= 0 && a.x == 50 && r.server.rewind(6, r.now, b) >= 0 && b.x == 60);
    REQUIRE(r.client.pair(6, r.now - 3 * TICK, a, b) >= 0 && a.x == 60 && r.server.quantize(0, a) == SNW_OK);
    REQUIRE(r.client.read_many(0, numbers, many, 3) == 3 && numbers[2] == 6 && many[2].x == 60);
    snw_field field = SNW_INIT(snw_field);
    REQUIRE(r.client.field(SNW_NONE, 0, &field) == 1 && field.name == std::string("dx"));
    Input input = {};
    REQUIRE(r.client.command(Input{9}, 1234) >= 0 && r.client.pending(1, input) == 1234 && input.dx == 9);
    REQUIRE(r.client.read(5, input) == SNW_ERROR_BUFFER);
}

static void a_finished_entity_leaves_its_last_state() {
    Rig r;
    const Pawn last = {55};
    REQUIRE(r.server.set(5, 0, last) == SNW_OK && r.server.finish(5) == SNW_OK && r.server.remove(6) == SNW_OK);
    REQUIRE(r.server.set(5, 0, last) == SNW_ERROR_STATE && r.server.finish(6) == SNW_ERROR_NOT_FOUND);
    REQUIRE(r.server.send(r.id, &last, sizeof last) == SNW_OK);
    int events = 0;
    for (int tick = 0; tick < 5; tick++) {
        exchange(r.server, r.client, r.now += TICK);
        REQUIRE(r.server.commit(r.now) >= 0);
        for (const snw::Event &event : r.client.events()) {
            const Pawn *state = event.last_state<Pawn>();
            REQUIRE(event.entity == 5 ? state && state->x == 55 : !state);
            REQUIRE(!event.last_state<Input>());
            events++;
        }
    }
    REQUIRE(events == 3);
}

static void an_effect_arrives_as_its_struct() {
    Rig r;
    const Pawn hidden = {2};
    snw_reach others = SNW_INIT(snw_reach);
    others.clients = &r.id;
    others.client_count = 1;
    REQUIRE(r.server.send_effect(0, Pawn{1}) == SNW_OK && r.server.send_effect(0, hidden, &others) == SNW_OK);
    REQUIRE(r.server.send_effect(0, &hidden, sizeof hidden, &others) == SNW_OK);
    REQUIRE(r.server.send(r.id, &hidden, sizeof hidden) == SNW_OK);
    std::vector<int32_t> got;
    for (int tick = 0; tick < 5; tick++) {
        exchange(r.server, r.client, r.now += TICK);
        REQUIRE(r.server.commit(r.now) >= 0);
        for (const snw::Event &event : r.client.events())
            if (const Pawn *effect = event.effect<Pawn>()) got.push_back(effect->x);
    }
    REQUIRE(got == std::vector<int32_t>{1});
}

static void a_break_loses_no_event() {
    Rig r;
    for (int32_t i = 1; i <= 3; i++) REQUIRE(r.server.send(r.id, &i, sizeof i) == SNW_OK);
    exchange(r.server, r.client, r.now + 2 * TICK);
    int32_t count = 0, result = -1;
    for (const snw::Event &event : r.client.events()) {
        REQUIRE(!event.as<int64_t>() && *event.as<int32_t>() == ++count);
        break;
    }
    for (const snw::Event &event : r.client.events(&result)) REQUIRE(*event.as<int32_t>() == ++count);
    REQUIRE(count == 3 && result == 0);
}

static void a_message_tells_how_it_came() {
    Rig r;
    static_assert(snw::channel(3) == SNW_CHANNEL(3), "the same flags as in C");
    REQUIRE(r.server.send(r.id, "a", 1, snw::channel(3)) == SNW_OK);
    REQUIRE(r.server.broadcast("b", 1, SNW_UNORDERED) == SNW_OK);
    REQUIRE(r.server.broadcast("c", 1, snw::channel(SNW_CHANNELS)) == SNW_ERROR_ARGUMENT);
    exchange(r.server, r.client, r.now += 2 * TICK);
    int messages = 0;
    for (const snw::Event &event : r.client.events()) {
        const bool is_ordered = *event.text() == 'a';
        REQUIRE(event.channel() == (is_ordered ? 3u : 0u) && event.flags == (is_ordered ? 0u : SNW_UNORDERED));
        REQUIRE(!event.from_earlier_level());
        messages++;
    }
    REQUIRE(messages == 2);

    const snw_level level = SNW_INIT(snw_level);
    REQUIRE(r.client.send("d", 1, snw::channel(7)) == SNW_OK && r.server.set_level(&level) == SNW_OK);
    exchange(r.server, r.client, r.now += 2 * TICK);
    for (const snw::Event &event : r.server.events()) {
        REQUIRE(event.channel() == 7 && event.from_earlier_level());
        messages++;
    }
    REQUIRE(messages == 3);
    snw_stats stats = SNW_INIT(snw_stats);
    REQUIRE(r.client.stats(&stats) == SNW_OK && stats.datagram_size == 1200 && stats.send_failures == 0);
}

static void a_full_queue_is_skipped() {
    Rig r;
    for (int i = 0; i < 4096; i++) REQUIRE(r.server.send(r.id, "x", 1) == SNW_OK);
    REQUIRE(r.server.broadcast("x", 1) == SNW_ERROR_FULL && r.server.broadcast("x", 1, SNW_SKIP_FULL) == 1);
    snw::Event event;
    REQUIRE(r.server.poll(&event) == 1 && event.kind == SNW_EVENT_MESSAGES_SKIPPED && event.client == r.id);
    REQUIRE(event.number == 1 && event.channel() == 0);
}

// Only Linux has a broadcast address on loopback.
#ifdef __linux__
static void a_broadcast_lists_the_servers() {
    snw::Server server;
    snw_server_config config = SNW_INIT(snw_server_config);
    config.address = ":0";
    config.name = "near";
    snw_address address;
    char text[SNW_ADDRESS_TEXT];
    REQUIRE(server.create(&config) == SNW_OK && server.address(0, &address) == SNW_OK);
    REQUIRE(snw::address_format(&address, text, sizeof text) > 0);
    const std::string own = text, port = own.substr(own.rfind(':')), everyone = "127.255.255.255" + port;

    // The search blocks, so it runs on a thread while this one polls the server.
    int32_t result = -1;
    auto search = std::async(std::launch::async, [&] { return snw::discover(everyone.c_str(), 1000000, &result); });
    snw::Event event;
    while (search.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready)
        REQUIRE(server.poll(&event) == 0);
    const std::vector<snw_server_info> found = search.get();
    REQUIRE(result == 1 && found.size() == 1 && found[0].name == std::string("near"));
    REQUIRE(snw::address_format(&found[0].address, text, sizeof text) > 0 && text == "127.0.0.1" + port);
    REQUIRE(snw::discover(everyone.c_str(), 1000, nullptr, 0) == 0);  // nobody polls the server now
    REQUIRE(snw::discover(everyone.c_str(), 0, &result).empty() && result == SNW_ERROR_ARGUMENT);
}
#endif

static void empty_owners_refuse() {
    snw::Server server;
    int32_t result = 0;
    for (const snw::Event &event : server.events(&result)) REQUIRE(!event.size);
    REQUIRE(!server && result == SNW_ERROR_ARGUMENT && server.destroy() == SNW_OK);
    snw::Bsp bsp;
    REQUIRE(bsp.create("junk", 4) == SNW_ERROR_FORMAT && !bsp);
    Rig r;
    REQUIRE(r.client.create(nullptr) == SNW_ERROR_ARGUMENT && r.client.entities().size() == 3);
    REQUIRE(snw::version() == SNW_VERSION);
}

static void a_hook_follows_its_owner() {
    Rig r;
    const auto calls = std::make_shared<int>(0);
    REQUIRE(r.client.set_predict([calls](const snw::Step &step) {
        const snw::World world(step.world);
        Pawn other = {};
        REQUIRE(world.entities().size() == 3 && world.read(5, other) >= 0 && other.x == 50);
        ++*calls, advance(step);
    }) == SNW_OK);
    std::unique_ptr<snw::Client> moved(new snw::Client(std::move(r.client)));
    REQUIRE(!r.client && moved->command(Input{3}) >= 0 && drawn(*moved) == 3);
    r.client = std::move(*moved);
    moved.reset();
    REQUIRE(r.client.command(Input{4}) >= 0 && drawn(r.client) == 7 && *calls >= 2 && calls.use_count() == 2);
    REQUIRE(r.client.set_predict(nullptr) == SNW_OK && calls.use_count() == 1);
    REQUIRE(r.client.set_predict([calls](const snw::Step &) { return 7; }) == SNW_OK);
    REQUIRE(r.client.command(Input{1}) == SNW_ERROR_HOOK);
    REQUIRE(r.client.destroy() == SNW_OK && !r.client && calls.use_count() == 1);
}

static void a_hook_cannot_free_itself() {
    Rig r;
    r.client.set_predict([&r](const snw::Step &step) {
        REQUIRE(r.client.set_predict(advance) == SNW_ERROR_REENTERED);
        REQUIRE(r.client.destroy() == SNW_ERROR_REENTERED && r.client);
        advance(step);
    });
    REQUIRE(r.client.command(Input{2}) >= 0 && drawn(r.client) == 2);
}

static void a_set_is_restored_and_stepped() {
    Rig r;
    const auto restored = std::make_shared<int32_t>(0);
    const uint32_t listed[] = {6};
    snw_predicted_set set = SNW_INIT(snw_predicted_set);
    set.entities = listed;
    set.entity_count = 1;
    REQUIRE(r.client.set_predicted(&set) == SNW_OK);
    REQUIRE(r.client.set_restore([restored](const snw::Step &step) {
        REQUIRE(!step.command && step.controlled == 1 && step.tick > 0);
        *restored = step.state_as<Pawn>(step.count - 1).x;
    }) == SNW_OK);
    REQUIRE(r.client.set_predict([](const snw::Step &step) {
        for (size_t i = 0; i < step.count; i++) step.state_as<Pawn>(i).x += step.command_as<Input>().dx;
    }) == SNW_OK);
    r.run(5);
    REQUIRE(r.client.predicted() == std::vector<uint32_t>{6} && *restored == 60);

    snw_status status = SNW_INIT(snw_status);
    Pawn ahead = {}, base = {};
    uint64_t tick = 9;
    int64_t time = 0;
    REQUIRE(r.client.command(Input{3}, TICK) >= 0 && r.client.status(&status) == SNW_OK);
    REQUIRE(r.client.read(6, ahead) >= 0 && ahead.x == 63);
    REQUIRE(r.client.read_at(6, status.rollback_tick, base) >= 0 && base.x == 60);
    REQUIRE(r.client.pending_tick(status.rollback_command + 1, &tick) == SNW_OK && tick == 0);
    REQUIRE(r.client.draw_time(6, &time) == SNW_OK && time > status.time);

    snw::Client moved = std::move(r.client);
    r.client = std::move(moved);
    REQUIRE(r.server.set(6, 0, Pawn{70}) == SNW_OK);
    r.run(5);
    REQUIRE(*restored == 70 && r.client.set_predicted(nullptr) == SNW_OK);
    r.run(5);
    REQUIRE(r.client.predicted().empty());
    REQUIRE(r.client.set_restore(nullptr) == SNW_OK && restored.use_count() == 1);
    REQUIRE(r.client.set_restore([restored](const snw::Step &) { return 1; }) == SNW_OK);
    REQUIRE(r.client.command(Input{1}) == SNW_ERROR_HOOK);
    REQUIRE(r.client.destroy() == SNW_OK && restored.use_count() == 1);
}

static void a_step_spawns() {
    Rig r;
    int32_t local = 0;
    r.client.set_predict([&local](const snw::Step &step) {
        const snw::World world(step.world);
        snw_error error;
        REQUIRE(world.spawn(1, Pawn{77}, &error) == SNW_ERROR_ARGUMENT && error.code == SNW_ERROR_ARGUMENT);
        local = world.spawn(0, Pawn{77});
    });
    Pawn made = {};
    REQUIRE(r.client.command(Input{0}) >= 0 && local >= SNW_FIRST_LOCAL_ENTITY);
    REQUIRE(r.client.read(uint32_t(local), made) >= 0 && made.x == 77);
    REQUIRE(r.server.set(9, 0, made) == SNW_OK);
    r.run(10);
    REQUIRE(r.client.entities() == std::vector<uint32_t>{0, 5, 6, 9});
}

static void many_are_rewound() {
    Rig r;
    const int64_t then = r.now;
    REQUIRE(r.server.set(6, 0, Pawn{61}) == SNW_OK);
    r.run(3);
    Pawn many[3] = {};
    uint32_t numbers[3];
    const uint32_t among[] = {6, 4, 5};
    REQUIRE(r.server.rewind_many(0, then, numbers, many, 3) == 3 && numbers[2] == 6 && many[2].x == 60);
    REQUIRE(r.server.rewind_many(0, r.now, among, 3, numbers, many, 3) == 2 && numbers[1] == 5 && many[0].x == 61);
}

#ifdef __cpp_exceptions
template <class F> static bool throws(F call) {
    try {
        call();
    } catch (int thrown) {
        return thrown == 42;
    }
    return false;
}

static void an_exception_leaves_the_call_that_ran_the_hook() {
    Rig r;
    bool broken = true;
    r.client.set_predict([&broken](const snw::Step &step) { broken ? throw 42 : advance(step); });
    snw::Client moved = std::move(r.client);
    REQUIRE(throws([&] { moved.command(Input{1}); }));
    r.client = std::move(moved);
    broken = false;
    REQUIRE(r.client.command(Input{2}) >= 0 && drawn(r.client) == 2);

    // A correction that arrives while a command is pending makes the poll replay it.
    r.server.set(0, 0, Pawn{100}), r.server.commit(r.now += TICK);
    exchange(r.server, r.client, r.now);
    broken = true;
    REQUIRE(throws([&] { for (const snw::Event &event : r.client.events()) (void)event; }));
    REQUIRE(throws([&] { r.client.frame(); }));

    const Input input = {1};
    REQUIRE(snw_client_command(r.client.get(), &input, sizeof input, SNW_AUTO) == SNW_ERROR_HOOK);
    r.client.set_predict([](const snw::Step &) { return 1; });
    REQUIRE(r.client.command(input) == SNW_ERROR_HOOK);

    r.client.set_predict(advance);
    r.client.set_restore([](const snw::Step &) { throw 42; });
    REQUIRE(throws([&] { r.client.frame(); }));
}
#endif

static void a_recording_plays_and_the_log_is_told() {
    Rig r;
    const std::string path = "/tmp/snapwire-" + std::to_string(getpid()) + ".snw";
    std::string lines;
    REQUIRE(r.server.set_log([&](uint32_t, const char *line) { lines += line; }) == SNW_OK);
    REQUIRE(r.client.record(path.c_str()) == SNW_OK && r.server.set_profiling(1) == SNW_OK);
    const snw_address stranger = {1, {9}};
    REQUIRE(r.server.receive(&stranger, "\x90", 1) == SNW_OK);
    r.pawn.x = 77;
    r.run(70);
    snw_cost cost = SNW_INIT(snw_cost);
    REQUIRE(r.client.record(nullptr) == SNW_OK && r.server.cost(0, &cost) == 1 && cost.count == 70);
    REQUIRE(lines.find("dropped") != std::string::npos);
    REQUIRE(r.server.remove(99) < 0 && r.server.last_error().code == SNW_ERROR_NOT_FOUND && !*snw::Event().text());

    snw::Client player;
    snw_client_config config = SNW_INIT(snw_client_config);
    config.recording = path.c_str();
    snw_playback playback = SNW_INIT(snw_playback);
    REQUIRE(player.create(&config) == SNW_OK && player.set_speed(0) == SNW_OK && drawn(player) == 0);
    REQUIRE(player.playback(&playback) == SNW_OK && player.seek(playback.duration) == SNW_OK && drawn(player) == 77);
    std::remove(path.c_str());
#ifdef __cpp_exceptions
    r.server.set_log([](uint32_t, const char *) { throw 7; });
    REQUIRE(r.server.receive(&stranger, "\x90", 1) == SNW_OK);
    int caught = 0;
    try {
        r.run(70);
    } catch (int number) {
        caught = number;
    }
    REQUIRE(caught == 7);
#endif
}

static void a_classic_demo_reads_back() {
    const std::string path = "/tmp/snapwire-" + std::to_string(getpid()) + ".dm_68";
    snw::classic::Writer writer;
    REQUIRE(writer.create(path.c_str()) == SNW_OK && writer.gamestate(3, nullptr, 0, nullptr, 0) == SNW_OK);
    REQUIRE(writer.command("print hello") == SNW_OK && writer.destroy() == SNW_OK);
    snw::classic::Demo demo;
    std::string texts;
    int32_t result = -1;
    REQUIRE(demo.create(path.c_str()) == SNW_OK);
    for (const snw::classic::Event &event : demo.events(&result)) texts += std::to_string(event.number) + event.text;
    REQUIRE(result == 0 && texts == "31print hello");
    std::remove(path.c_str());
}

static void a_preset_can_be_changed() {
    Rig r;
    snw_conditions link = SNW_INIT(snw_conditions);
    REQUIRE(snw::conditions_preset(SNW_PRESET_MOBILE, &link) == SNW_OK);
    REQUIRE(link.stall_length > 0 && link.burst > 1 && link.bandwidth > 0 && link.queue > 0);
    link.delay = 100000;
    REQUIRE(r.client.simulate(&link) == SNW_OK);
    r.run(200);
    snw_stats stats = SNW_INIT(snw_stats);
    REQUIRE(r.server.stats(r.id, &stats) == SNW_OK && stats.round_trip > 150000);
}

int main() {
    reads_and_lists();
    a_finished_entity_leaves_its_last_state();
    an_effect_arrives_as_its_struct();
    a_break_loses_no_event();
    a_message_tells_how_it_came();
    a_full_queue_is_skipped();
#ifdef __linux__
    a_broadcast_lists_the_servers();
#endif
    a_preset_can_be_changed();
    empty_owners_refuse();
    a_classic_demo_reads_back();
    a_recording_plays_and_the_log_is_told();
    a_hook_follows_its_owner();
    a_hook_cannot_free_itself();
    a_set_is_restored_and_stepped();
    a_step_spawns();
    many_are_rewound();
#ifdef __cpp_exceptions
    an_exception_leaves_the_call_that_ran_the_hook();
#endif
}
