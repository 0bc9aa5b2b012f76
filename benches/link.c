// Reliable messages and transfers over a bad path: snapwire beside ENet, every session at once, in real time.
#include <math.h>

#include "link/session.h"

enum { LOSS5, LOSS20, TRANSFER, NARROW_IDLE, NARROW_BUSY, SCENARIOS };
enum { LIBRARIES = 2, MOST_SESSIONS = 20, BOTTLENECK = 256000 / 8 };
// Sessions connect and settle on a clean path. After the measured time, what is under way may still arrive.
enum { CONNECT_LIMIT = 10 * SECOND, SETTLE = 2 * SECOND, DRAIN = 5 * SECOND, LONGEST_SECONDS = 600 };

static const struct {
    int sessions;
    double loss;
    uint32_t bandwidth;
    bool transfers;
} scenarios[SCENARIOS] = {[LOSS5] = {10, 0.05, 0, false},
                          [LOSS20] = {20, 0.20, 0, false},
                          [TRANSFER] = {5, 0.05, 0, true},
                          [NARROW_IDLE] = {1, 0, BOTTLENECK, false},
                          [NARROW_BUSY] = {1, 0, BOTTLENECK, true}};
static const library *const libraries[LIBRARIES] = {&snapwire_library, &enet_library};

static session sessions[LIBRARIES][SCENARIOS][MOST_SESSIONS], *all[LIBRARIES * SCENARIOS * MOST_SESSIONS];
static int session_count;
static uint8_t content[TRANSFER_BYTES];
static int64_t began, ends, finished, longest_pass;  // what leaves between `began` and `ends` is timed
static size_t capacity;                              // of a series

static void fill(uint8_t *bytes, size_t length, uint64_t *random) {
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)next_random(random);
}

// Numbers count from 1, which leaves 0 for what is not timed.
static uint32_t depart(series *items) {
    REQUIRE(items->sent < capacity);
    items->sent_at[items->sent] = microseconds();
    return ++items->sent;
}

// A snapshot that is lost or withheld counts as late: it has arrived once a newer one has.
void on_snapshot(session *s, uint32_t number) {
    REQUIRE(number <= s->snapshots.sent);
    while (s->snapshots.arrived < number) s->snapshots.arrived_at[s->snapshots.arrived++] = microseconds();
}

void on_message(session *s, int direction, const void *data, size_t length) {
    series *items = &s->messages[direction];
    message_t message;
    REQUIRE(length == sizeof message);
    memcpy(&message, data, length);
    REQUIRE(message.number == items->arrived + 1 && message.number <= items->sent);
    items->arrived_at[items->arrived++] = microseconds();
}

void on_transfer(session *s, const void *data, size_t length) {
    s->transfer_ended = microseconds();
    REQUIRE(length == sizeof content && memcmp(data, content, length) == 0);
}

void on_lost(session *s) { s->lost_at = microseconds(); }

static void step(session *s) {
    int64_t now = microseconds();
    bool timed = began && now < ends;
    relay_deliver(&s->path);
    if (now >= s->next_tick) {
        snapshot_t snapshot = {.number = timed ? depart(&s->snapshots) : s->snapshots.sent};
        command_t command;
        fill(snapshot.noise, sizeof snapshot.noise, &s->random);
        fill(command.noise, sizeof command.noise, &s->random);
        s->library->tick(s, &snapshot, &command);
        while (s->next_tick <= now) s->next_tick += SECOND / TICK_RATE;
    }
    if (timed && now >= s->next_message) {
        for (int way = 0; way < DIRECTIONS; way++)
            s->library->send(s, way, &(message_t){.number = depart(&s->messages[way])});
        s->next_message += SECOND / MESSAGE_RATE;
    }
    s->library->service(s);
    relay_take(&s->path);
}

static void run_until(int64_t deadline) {
    for (int64_t now = microseconds(), last = now; now < deadline; last = now, now = microseconds()) {
        if (began && now - last > longest_pass) longest_pass = now - last;
        for (int i = 0; i < session_count; i++)
            if (!all[i]->lost_at) step(all[i]);
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);  // waking early does no harm
    }
}

static series new_series(void) {
    return (series){.sent_at = allocate(capacity, sizeof(int64_t)), .arrived_at = allocate(capacity, sizeof(int64_t))};
}

static void free_series(series *items) {
    free(items->sent_at);
    free(items->arrived_at);
}

// Twins share a seed, and so the same run of losses and delays.
static void connect_all(void) {
    for (int scenario = 0; scenario < SCENARIOS; scenario++)
        for (int i = 0; i < scenarios[scenario].sessions; i++)
            for (int which = 0; which < LIBRARIES; which++) {
                session *s = all[session_count++] = &sessions[which][scenario][i];
                uint64_t seed = (uint64_t)(scenario * MOST_SESSIONS + i);
                *s = (session){.library = libraries[which], .random = ~seed, .next_tick = microseconds(),
                               .snapshots = new_series(), .messages = {new_series(), new_series()}};
                s->library->open(s, seed);
            }
    int64_t deadline = microseconds() + CONNECT_LIMIT;
    for (int i = 0; i < session_count; i++)
        while (all[i]->ready_ends < 2) {
            REQUIRE(microseconds() < deadline);
            run_until(microseconds() + 100 * MILLISECOND);
        }
    run_until(microseconds() + SETTLE);
}

static void begin(session *s, int scenario) {
    REQUIRE(!s->lost_at);
    s->path.loss = scenarios[scenario].loss;
    s->path.bandwidth = scenarios[scenario].bandwidth;
    s->path.lanes[DOWN].bytes = 0;
    // Messages fall anywhere between two ticks.
    s->next_message = microseconds() + (int64_t)(next_random(&s->random) % (SECOND / MESSAGE_RATE));
    if (!scenarios[scenario].transfers) return;
    s->transfer_began = microseconds();
    s->library->transfer(s, content);
}

// What never arrived counts with its age when the session ended, which flatters it.
static size_t add_latencies(const session *s, const series *items, double *milliseconds) {
    size_t count = 0;
    for (; count < items->sent && !(s->transfer_ended && items->sent_at[count] > s->transfer_ended); count++) {
        int64_t end = count < items->arrived ? items->arrived_at[count] : s->lost_at ? s->lost_at : finished;
        milliseconds[count] = (double)(end - items->sent_at[count]) / MILLISECOND;
    }
    return count;
}

// Beside a transfer, only the messages that go its way count.
static double message_p99(const session *group, int scenario, double *scratch) {
    size_t count = 0;
    for (const session *s = group; s < group + scenarios[scenario].sessions; s++) {
        count += add_latencies(s, &s->messages[DOWN], scratch + count);
        if (!s->transfer_began) count += add_latencies(s, &s->messages[UP], scratch + count);
    }
    return quantile(scratch, count, 0.99);
}

static double snapshot_latency(const session *s, double share, double *scratch) {
    return quantile(scratch, add_latencies(s, &s->snapshots, scratch), share);
}

// Infinite unless most of the transfers ended.
static double median_transfer_seconds(const session *group, double *scratch) {
    size_t count = 0;
    for (const session *s = group; s < group + scenarios[TRANSFER].sessions; s++)
        scratch[count++] = s->transfer_ended ? (double)(s->transfer_ended - s->transfer_began) / SECOND : INFINITY;
    return quantile(scratch, count, 0.5);
}

static int drops(const session *group, int scenario) {
    int count = 0;
    for (int i = 0; i < scenarios[scenario].sessions; i++) count += group[i].lost_at != 0;
    return count;
}

static void figure(int which, const char *name, int decimals, double value) {
    printf(", \"%s%s\": ", libraries[which]->prefix, name);
    if (isfinite(value)) printf("%.*f", decimals, value);
    else printf("null");
}

static void report(int which) {
    session(*groups)[MOST_SESSIONS] = sessions[which];
    double *scratch = allocate(capacity * MOST_SESSIONS * DIRECTIONS, sizeof *scratch);
    int other_drops = 0;
    for (int scenario = 0; scenario < SCENARIOS; scenario++)
        if (scenario != LOSS20) other_drops += drops(groups[scenario], scenario);
    figure(which, "p99_ms_loss5", 1, message_p99(groups[LOSS5], LOSS5, scratch));
    figure(which, "p99_ms_loss20", 1, message_p99(groups[LOSS20], LOSS20, scratch));
    figure(which, "drops_loss20", 0, drops(groups[LOSS20], LOSS20));
    figure(which, "drops_elsewhere", 0, other_drops);
    figure(which, "transfer_s", 2, median_transfer_seconds(groups[TRANSFER], scratch));
    figure(which, "p99_ms_during_transfer", 1, message_p99(groups[TRANSFER], TRANSFER, scratch));
    // The worst beside a transfer against the usual without, so the path's jitter counts against the library.
    double usual = snapshot_latency(groups[NARROW_IDLE], 0.5, scratch);
    figure(which, "bottleneck_added_ms", 1, snapshot_latency(groups[NARROW_BUSY], 1, scratch) - usual);
    // That maximum includes any stall of the machine. The wait in the relay's own queue leaves most of it out.
    const relay_lane *narrow = &groups[NARROW_BUSY]->path.lanes[DOWN];
    figure(which, "bottleneck_queue_ms", 1, (double)narrow->longest_queue / MILLISECOND);
    // A transfer that sent nothing would add no latency.
    double offered = (double)BOTTLENECK * (double)(finished - began) / SECOND;
    figure(which, "bottleneck_used", 2, (double)narrow->bytes / offered);
    free(scratch);
}

int main(int argc, char **argv) {
    char *end;
    double seconds = strtod(option(argv, "DURATION", "90"), &end);
    if (argc > 2 || (argc == 2 && strncmp(argv[1], "DURATION=", 9)) || *end ||
        !(seconds >= 1 && seconds <= LONGEST_SECONDS)) {
        fprintf(stderr, "usage: link [DURATION=n], with n from 1 to %d seconds\n", LONGEST_SECONDS);
        return 2;
    }
    capacity = (size_t)(seconds + 2) * TICK_RATE;
    fill(content, sizeof content, &(uint64_t){1});
    connect_all();
    for (int which = 0; which < LIBRARIES; which++)
        for (int scenario = 0; scenario < SCENARIOS; scenario++)
            for (int i = 0; i < scenarios[scenario].sessions; i++) begin(&sessions[which][scenario][i], scenario);
    began = microseconds();
    ends = began + (int64_t)(seconds * SECOND);
    run_until(ends + DRAIN);
    finished = microseconds();
    // A long pass means that the machine, not the path, delayed something.
    printf("{\"seconds\": %g, \"longest_pass_ms\": %.1f", seconds, (double)longest_pass / MILLISECOND);
    for (int which = 0; which < LIBRARIES; which++) report(which);
    printf("}\n");
    for (int i = 0; i < session_count; i++) {
        all[i]->library->close(all[i]);
        relay_close(&all[i]->path);
        free_series(&all[i]->snapshots);
        for (int way = 0; way < DIRECTIONS; way++) free_series(&all[i]->messages[way]);
    }
    return 0;
}
