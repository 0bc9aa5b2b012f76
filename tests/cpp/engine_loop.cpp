// An engine's own allocator, ticks and interpolation, with a local client that has a view of its own.
#include "common.hpp"

struct Unit { int32_t x, orders, target; };
using Numbers = std::vector<uint32_t>;

struct Rig {
    snw::Server server;
    snw::Client client;
    snw_client_id id = 0;
    int64_t now = 0;
    uint64_t tick = 5000, snapshot = 0;
    std::vector<Unit> units = {{1, 7, 1}, {2, 8, -1}};

    Rig() {
        const auto unit = snw::Type<Unit>("unit")
                              .field("x", &Unit::x)
                              .field("orders", &Unit::orders, snw::circle(3))
                              .field("target", &Unit::target, snw::refers(-1));
        const snw_type type = unit.get();
        snw_server_config settings = SNW_INIT(snw_server_config);
        settings.flags = SNW_IMMEDIATE;
        create(server, settings, &type, 1, nullptr);
        snw_client_config config = SNW_INIT(snw_client_config);
        config.flags = SNW_SNAPSHOT_EVENTS;
        config.types = &type;
        config.type_count = 1;
        REQUIRE(server.connect_local(&config, &client) == SNW_OK);
        for (int i = 0; i < 30; i++) step();
    }

    void step() {
        REQUIRE(server.set_clock(now += TICK) == SNW_OK && client.set_clock(now) == SNW_OK);
        REQUIRE(server.set_tick(++tick) == SNW_OK);
        for (const snw::Event &event : server.events()) id = event.client;
        REQUIRE(server.set_many(nullptr, 0, units.size(), 0, units.data()) == SNW_OK && server.commit(now) >= 0);
        for (const snw::Event &event : client.events()) {
            REQUIRE(!event.deferred());
            if (event.kind == SNW_EVENT_SNAPSHOT) snapshot = event.tick;
        }
    }

    Unit latest(uint32_t entity) {
        Unit unit = {};
        REQUIRE(client.latest(entity, unit) >= 0);
        return unit;
    }
};

static void a_submitted_entity_lasts_a_tick() {
    Rig r;
    REQUIRE(r.server.submit(40, r.id, 0, Unit{9, 9, -1}) == SNW_OK);
    r.step();
    REQUIRE(r.latest(40).x == 9);
    r.step();
    Unit unit = {};
    REQUIRE(r.client.read_at(40, r.snapshot, unit) == SNW_ERROR_NOT_FOUND);
}

static void changes_are_listed_once() {
    Rig r;
    int32_t result = -1;
    REQUIRE(r.snapshot == r.tick && r.client.changed() == Numbers{0, 1} && r.latest(0).target == 1);
    REQUIRE(r.client.changed(r.tick, &result).empty() && result == 0);
    r.units.pop_back();
    r.step();
    REQUIRE(r.client.changed(r.tick, &result) == Numbers{1} && result == 1 && r.latest(0).target == -1);
    REQUIRE(r.client.entities_at(r.tick) == Numbers{0} && r.client.entities_at(r.tick - 1) == Numbers{0, 1});
    REQUIRE(snw::Client().changed(1, &result).empty() && result == SNW_ERROR_ARGUMENT);
}

static void a_client_has_its_own_view() {
    Rig r;
    REQUIRE(r.server.set_circle(0, 3, &r.id, 1) == SNW_OK && r.server.set_for(1, r.id, Unit{9, 9, -1}) == SNW_OK);
    r.step();
    REQUIRE(r.latest(0).orders == 7 && r.latest(1).x == 9 && r.latest(1).orders == 0);
    REQUIRE(r.server.set_for(1, r.id, Unit{9, 9, -1}) == SNW_OK && r.server.set_for(1, r.id, nullptr) == SNW_OK);
    r.step();
    REQUIRE(r.latest(1).x == 2);
}

static void the_rate_and_the_totals_are_told() {
    Rig r;
    snw_status status = SNW_INIT(snw_status);
    snw_totals totals = SNW_INIT(snw_totals);
    REQUIRE(r.server.set_tick_rate(50) == SNW_OK);
    for (int i = 0; i < 5; i++) r.step();
    REQUIRE(r.client.status(&status) == SNW_OK && status.tick_interval == 20000);
    REQUIRE(r.server.totals(&totals) == SNW_OK && totals.clients == 1 && totals.commits == 35);
}

static void a_local_client_replaces_the_last_and_its_hooks() {
    Rig r;
    const auto kept = std::make_shared<int>(0);
    const snw_client_config config = SNW_INIT(snw_client_config);
    REQUIRE(r.client.set_predict([kept](const snw::Step &) {}) == SNW_OK);
    REQUIRE(r.server.connect_local(&config, nullptr) == SNW_ERROR_ARGUMENT);
    REQUIRE(r.server.connect_local(nullptr, &r.client) == SNW_ERROR_ARGUMENT && r.client && kept.use_count() == 2);
    REQUIRE(r.server.connect_local(&config, &r.client) == SNW_OK && kept.use_count() == 1);
}

int main() {
    static long blocks;
    snw_allocator allocator = SNW_INIT(snw_allocator);
    allocator.allocate = [](void *, size_t size, size_t alignment) -> void * {
        void *memory = nullptr;
        blocks++;
        return posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size) ? nullptr : memory;
    };
    allocator.free = [](void *, void *memory, size_t, size_t) { std::free(memory); };
    REQUIRE(snw::set_allocator(&allocator) == SNW_OK);
    a_submitted_entity_lasts_a_tick();
    changes_are_listed_once();
    a_client_has_its_own_view();
    the_rate_and_the_totals_are_told();
    a_local_client_replaces_the_last_and_its_hooks();
    REQUIRE(blocks > 0);
}
