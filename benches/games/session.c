#include "../../examples-c/loopback.h"
#include "games.h"

// The clients run at 500 frames a second, so that the link's delays are not rounded much.
enum { STEP_US = 2000, SETTLE_US = 1000000 };

file_t read_file(const char *path) {
    FILE *stream = fopen(path, "rb");
    if (!stream) fail(__FILE__, __LINE__, path);
    file_t file = {NULL, 0, 0};
    for (size_t capacity = 1 << 20;; capacity *= 2) {
        file.bytes = realloc(file.bytes, capacity);
        REQUIRE(file.bytes);
        file.length += fread(file.bytes + file.length, 1, capacity - file.length, stream);
        if (file.length < capacity) break;
    }
    REQUIRE(!ferror(stream));
    fclose(stream);
    return file;
}

const uint8_t *take(file_t *file, size_t length) {
    REQUIRE(length <= file->length - file->position);
    file->position += length;
    return file->bytes + file->position - length;
}

static void run_client(session_t *session, uint32_t index) {
    snw_client *client = session->clients[index];
    snw_event event = SNW_INIT(snw_event);
    while (CLIENT(client, snw_client_poll(client, &event))) {
        if (event.kind == SNW_EVENT_DISCONNECTED) fail(__FILE__, __LINE__, event.data);
        if (session->on_event) session->on_event(session->game, index, &event);
    }
    snw_status status = SNW_INIT(snw_status);
    CLIENT(client, snw_client_status(client, &status));
    if (status.state != SNW_STATE_PLAYING) return;
    CLIENT(client, snw_client_frame(client, NULL));
    if (status.tick == session->checked_tick[index]) return;
    session->checked_tick[index] = status.tick;
    session->on_tick(session->game, index, &status);
}

void run_until(session_t *session, int64_t time) {
    uint32_t count = session->result.clients;
    snw_event event = SNW_INIT(snw_event);
    loopback_to_clients(session->server, session->clients, count);
    while (session->now < time) {
        session->now = time - session->now > STEP_US ? session->now + STEP_US : time;
        loopback_set_clock(session->server, session->clients, count, session->now);
        for (uint32_t index = 0; index < count; index++) run_client(session, index);
        loopback_to_server(session->server, session->clients, count);
        while (SERVER(session->server, snw_server_poll(session->server, &event))) {
            if (event.kind == SNW_EVENT_DISCONNECTED) fail(__FILE__, __LINE__, event.data);
            if (event.kind != SNW_EVENT_READY) continue;
            snw_address address;
            SERVER(session->server, snw_server_address(session->server, event.client, &address));
            session->ids[loopback_index(&address)] = event.client;
        }
        // What is due at `time` itself goes after the commit, as in an engine's loop.
        if (session->now < time) loopback_to_clients(session->server, session->clients, count);
    }
}

static void add_traffic(session_t *session, uint64_t sign) {
    snw_stats stats = SNW_INIT(snw_stats);
    for (uint32_t index = 0; index < session->result.clients; index++) {
        SERVER(session->server, snw_server_stats(session->server, session->ids[index], &stats));
        session->result.datagrams += sign * stats.datagrams_sent;
        session->result.bytes += sign * stats.bytes_sent;
        session->result.header_bytes += sign * stats.header_bytes;
        session->result.message_bytes += sign * stats.message_bytes;
    }
}

void begin_session(session_t *session, const snw_type *types, uint32_t type_count, double tick_rate, snw_conditions link) {
    session->server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .flags = session->options->no_learning ? SNW_NO_LEARNING : 0,
        .types = types, .type_count = type_count, .tick_rate = tick_rate});
    for (uint32_t index = 0; index < session->result.clients; index++) {
        snw_client *client = create_client(&(snw_client_config){
            .size = sizeof(snw_client_config), .types = types, .type_count = type_count});
        link.seed = session->options->seed * MAX_CLIENTS + index;
        CLIENT(client, snw_client_simulate(client, &link));
        session->clients[index] = client;
    }
    run_until(session, 3000000);
    for (uint32_t index = 0; index < session->result.clients; index++) REQUIRE(session->ids[index]);
    add_traffic(session, (uint64_t)-1);
    SERVER(session->server, snw_server_set_profiling(session->server, (uint32_t)session->options->profile));
}

static void print_profile(const session_t *session, const char *name) {
    const result_t *result = &session->result;
    double per_second = 1 / (result->seconds * result->clients);
    snw_cost cost = SNW_INIT(snw_cost);
    fprintf(stderr, "%-36s %10s %10s %10s\n", name, "bytes/s", "count/s", "bits each");
    for (uint32_t index = 0; SERVER(session->server, snw_server_cost(session->server, index, &cost)); index++) {
        if (!cost.bits) continue;
        const char *part = cost.part == SNW_COST_FIELD ? cost.field : cost.part == SNW_COST_MASKS ? "(masks)" : "(framing)";
        fprintf(stderr, "  %-14s %-19s %10.1f %10.1f %10.2f\n", cost.type_name, part, (double)cost.bits / 8 * per_second,
                (double)cost.count * per_second, cost.count ? (double)cost.bits / (double)cost.count : 0);
    }
    fprintf(stderr, "  %-34s %10.1f\n", "messages and models", (double)result->message_bytes * per_second);
    fprintf(stderr, "  %-34s %10.1f %10.1f\n", "headers and tags", (double)result->header_bytes * per_second,
            (double)result->datagrams * per_second);
    fprintf(stderr, "  %-34s %10.1f\n", "all", (double)result->bytes * per_second);
}

result_t end_session(session_t *session, const char *name, int64_t game_time, int64_t interval) {
    add_traffic(session, 1);
    if (session->options->profile) print_profile(session, name);
    for (int64_t waited = interval; waited <= SETTLE_US; waited += interval) {
        SERVER(session->server, snw_server_commit(session->server, game_time + waited, 0));
        run_until(session, session->now + interval);
    }
    for (uint32_t index = 0; index < session->result.clients; index++) {
        REQUIRE(session->checked_tick[index] >= session->result.frames);
        snw_client_destroy(session->clients[index]);
    }
    snw_server_destroy(session->server);
    return session->result;
}
