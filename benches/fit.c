// What an append to a list, the list of changes and a local client cost. It prints JSON.
#include <stdio.h>

#include "../examples-c/loopback.h"
#include "measure.h"

enum { TICK = 20000, SETTLING_TICKS = 100 };

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// SplitMix64.
static uint64_t random_bits(void) {
    static uint64_t state;
    uint64_t z = state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

// A server and one client on a virtual clock, with no loss and no delay.
typedef struct {
    snw_server *server;
    snw_client *client;
    int64_t now;
} pair;

static void poll_server(snw_server *server) {
    snw_event event = SNW_INIT(snw_event);
    while (SERVER(server, snw_server_poll(server, &event))) continue;
}

static void poll_client(snw_client *client) {
    snw_event event = SNW_INIT(snw_event);
    while (CLIENT(client, snw_client_poll(client, &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
}

static uint64_t snapshot_bytes(snw_server *server) {
    snw_totals totals = SNW_INIT(snw_totals);
    SERVER(server, snw_server_totals(server, &totals));
    return totals.snapshot_bytes;
}

// Returns the bytes of the last tick's snapshot.
static double run(pair *p, int ticks) {
    uint64_t before = 0;
    while (ticks-- > 0) {
        loopback_exchange(p->server, &p->client, 1, p->now += TICK);
        poll_server(p->server);
        before = snapshot_bytes(p->server);
        SERVER(p->server, snw_server_commit(p->server, p->now, 0));
        loopback_to_clients(p->server, &p->client, 1);
        poll_client(p->client);
    }
    return (double)(snapshot_bytes(p->server) - before);
}

static pair open_pair(const snw_type *type) {
    const snw_server_config server = {.size = sizeof server, .types = type, .type_count = 1, .tick_rate = 1e6 / TICK};
    const snw_client_config client = {.size = sizeof client, .types = type, .type_count = 1};
    pair p = {create_server(&server), create_client(&client), 0};
    run(&p, SETTLING_TICKS);
    return p;
}

static void close_pair(pair *p) {
    snw_client_destroy(p->client);
    snw_server_destroy(p->server);
}

// ---- An append

enum { LENGTH = 100, CAPACITY = 128, APPENDS = 101 };

typedef struct { uint32_t id; uint16_t amount, flags; } item;
typedef struct {
    uint32_t count;
    union { item items[CAPACITY]; uint64_t numbers[CAPACITY]; } as;
} inventory;

static const snw_field item_fields[] = {SNW_FIELD(item, id, SNW_U32), SNW_FIELD(item, amount, SNW_U16),
                                        SNW_FIELD(item, flags, SNW_U16)};
static const snw_field struct_list[] = {SNW_LIST(inventory, as.items, count, SNW_MEMBERS(item_fields))};
static const snw_field number_list[] = {SNW_LIST(inventory, as.numbers, count, SNW_U64)};

static void append(inventory *list, int is_small) {
    const uint64_t bits = random_bits();
    const item small = {(uint32_t)(bits % 1000), (uint16_t)(1 + (bits >> 16) % 20), (uint16_t)((bits >> 32) % 4)};
    if (is_small) list->as.items[list->count++] = small;
    else list->as.numbers[list->count++] = bits;
}

// The bytes that the append adds to the idle snapshot before it. Each trial has a new server, which has learnt
// nothing of appends.
static void print_append(const char *key, const snw_type *type, int is_small) {
    double added[APPENDS], idle[APPENDS];
    for (int i = 0; i < APPENDS; i++) {
        inventory list = {0}, got = {0};
        pair p = open_pair(type);
        while (list.count < LENGTH) append(&list, is_small);
        SERVER(p.server, snw_server_set(p.server, 0, 0, &list, sizeof list));
        idle[i] = run(&p, SETTLING_TICKS);
        append(&list, is_small);
        SERVER(p.server, snw_server_set(p.server, 0, 0, &list, sizeof list));
        added[i] = run(&p, 1) - idle[i];
        CLIENT(p.client, snw_client_latest(p.client, 0, &got, sizeof got, NULL));
        REQUIRE(got.count == LENGTH + 1 && !memcmp(&got.as, &list.as, sizeof list.as));
        close_pair(&p);
    }
    printf("  \"%s\": %g,\n", key, quantile(added, APPENDS, 1));
    printf("  \"%s_median\": %g,\n", key, quantile(added, APPENDS, 0.5));
    printf("  \"%s_idle\": %g,\n", key, quantile(idle, APPENDS, 0.5));
}

// ---- The list of changes

enum { CHANGES = 10, ROUNDS = 2001 };

typedef struct { uint32_t value; } counter;
static const snw_field counter_fields[] = {SNW_FIELD(counter, value, SNW_U32)};
static const snw_type counter_type = SNW_TYPE(counter, counter_fields);

// Changes one random entity in each tenth of the world, and returns the nanoseconds of the call that lists them.
static double time_changed(pair *p, uint32_t entities, uint32_t round) {
    uint32_t changed[CHANGES], listed[CHANGES];
    for (uint32_t i = 0; i < CHANGES; i++) {
        changed[i] = i * (entities / CHANGES) + (uint32_t)(random_bits() % (entities / CHANGES));
        SERVER(p->server, snw_server_set(p->server, changed[i], 0, &(counter){round}, sizeof(counter)));
    }
    run(p, 1);
    const int64_t start = nanoseconds();
    const int32_t count = snw_client_changed(p->client, UINT64_MAX, listed, CHANGES);
    const int64_t spent = nanoseconds() - start;
    REQUIRE(count == CHANGES && !memcmp(listed, changed, sizeof listed));
    return (double)spent;
}

static void print_changed(void) {
    static const uint32_t sizes[] = {100, 10000};
    static double times[2][ROUNDS], stopwatch[ROUNDS];
    static uint32_t all[10000];
    pair pairs[2];
    for (int i = 0; i < 2; i++) {
        pair *p = &pairs[i];
        *p = open_pair(&counter_type);
        for (uint32_t entity = 0; entity < sizes[i]; entity++)
            SERVER(p->server, snw_server_set(p->server, entity, 0, &(counter){0}, sizeof(counter)));
        run(p, SETTLING_TICKS);
        REQUIRE(snw_client_changed(p->client, UINT64_MAX, all, COUNT(all)) == (int32_t)sizes[i]);
    }
    // The worlds take turns, so that the machine's load falls on both alike.
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2; i++) times[i][round] = time_changed(&pairs[i], sizes[i], round + 1);
        const int64_t start = nanoseconds();
        stopwatch[round] = (double)(nanoseconds() - start);
    }
    // Left in, the stopwatch's own time would pull the ratio toward 1.
    const double overhead = quantile(stopwatch, ROUNDS, 0.5);
    const double few = quantile(times[0], ROUNDS, 0.5) - overhead, many = quantile(times[1], ROUNDS, 0.5) - overhead;
    printf("  \"changed_x100\": %.2f,\n", many / few);
    printf("  \"changed_ns_among_100\": %g,\n  \"changed_ns_among_10000\": %g,\n", few, many);
    for (int i = 0; i < 2; i++) close_pair(&pairs[i]);
}

// ---- A local client

enum { SECOND = 1000000, WARM_UP = SECOND, DURATION = 10 * SECOND };

typedef struct { double tick; } marker;
static const snw_field marker_fields[] = {SNW_FIELD(marker, tick, SNW_F64, .lerp = SNW_LERP_LINEAR)};
static const snw_type marker_type = SNW_TYPE(marker, marker_fields);

// Each is the worst, in ticks.
typedef struct {
    // How far what a frame drew trailed the server: the time from a commit until its state is the one to draw.
    double delay;
    // From a commit to the first frame that drew its state or a later one. It includes the wait for that frame.
    double first_frame;
    // How many ticks were committed but not yet readable, after a frame's poll.
    double unreadable;
} delays;

static double larger(double a, double b) { return a > b ? a : b; }

// An entity holds the number of its tick, and blends, so that what is drawn says which moment it shows. Tick n is
// committed at n intervals. Frames keep their own time, from `phase` on.
static void measure_local(int64_t tick_rate, int64_t frame_rate, int64_t phase, delays *worst) {
    const snw_server_config settings = {.size = sizeof settings, .types = &marker_type, .type_count = 1,
                                        .tick_rate = (double)tick_rate};
    const snw_client_config config = {.size = sizeof config, .types = &marker_type, .type_count = 1};
    snw_server *server = create_server(&settings);
    snw_client *client;
    int64_t committed = 0, reached = 0;
    REQUIRE(snw_server_connect_local(server, &config, &client, NULL) == SNW_OK);
    for (int64_t frame = 0, now; (now = phase + frame * SECOND / frame_rate) < WARM_UP + DURATION; frame++) {
        for (int64_t at; (at = (committed + 1) * SECOND / tick_rate) <= now;) {
            SERVER(server, snw_server_set_clock(server, at));
            poll_server(server);
            SERVER(server, snw_server_set(server, 0, 0, &(marker){(double)++committed}, sizeof(marker)));
            SERVER(server, snw_server_commit(server, at, 0));
        }
        CLIENT(client, snw_client_set_clock(client, now));
        poll_client(client);
        marker drawn, newest;
        const int32_t framed = snw_client_frame(client, NULL);
        if (now < WARM_UP) {
            reached = committed;
            continue;
        }
        CLIENT(client, framed);
        CLIENT(client, snw_client_read(client, 0, &drawn, sizeof drawn, NULL));
        CLIENT(client, snw_client_latest(client, 0, &newest, sizeof newest, NULL));
        const double present = (double)now * (double)tick_rate / SECOND;
        worst->delay = larger(worst->delay, present - drawn.tick);
        worst->unreadable = larger(worst->unreadable, (double)committed - newest.tick);
        while ((double)(reached + 1) <= drawn.tick) worst->first_frame = larger(worst->first_frame, present - (double)++reached);
    }
    snw_client_destroy(client);
    snw_server_destroy(server);
}

static void print_local(void) {
    static const int64_t tick_rates[] = {20, 30, 60, 128}, frame_rates[] = {30, 60, 144, 240}, phases[] = {0, 1700, 3900};
    delays worst = {0, 0, 0};
    for (size_t t = 0; t < COUNT(tick_rates); t++)
        for (size_t f = 0; f < COUNT(frame_rates); f++)
            for (size_t p = 0; p < COUNT(phases); p++) measure_local(tick_rates[t], frame_rates[f], phases[p], &worst);
    printf("  \"local_delay_ticks\": %.3f,\n", worst.delay);
    printf("  \"local_first_frame_ticks\": %.3f,\n", worst.first_frame);
    printf("  \"local_unreadable_ticks\": %g\n", worst.unreadable);
}

int main(void) {
    const snw_type structs = SNW_TYPE(inventory, struct_list), numbers = SNW_TYPE(inventory, number_list);
    printf("{\n");
    print_append("list_append_bytes", &structs, 0);
    print_append("small_item_append_bytes", &structs, 1);
    print_append("number_append_bytes", &numbers, 0);
    print_changed();
    print_local();
    printf("}\n");
    return 0;
}
