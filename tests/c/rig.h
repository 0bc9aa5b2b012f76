// A server and two clients on a virtual clock, with a log of each side's events.
#ifndef RIG_H
#define RIG_H

#include "../../examples-c/loopback.h"
#include "expect.h"

enum { TICK = 20000, RIG_CLIENTS = 2, LOG_EVENTS = 256 };

typedef struct {
    int count;
    snw_event events[LOG_EVENTS];
    char data[LOG_EVENTS][256];
} event_log;

typedef struct {
    snw_server *server;
    snw_client *clients[RIG_CLIENTS];
    snw_client_id ids[RIG_CLIENTS];
    uint32_t count;
    int64_t now;
    event_log server_log, logs[RIG_CLIENTS];
} rig;

static inline void log_add(event_log *log, const snw_event *event) {
    REQUIRE(log->count < LOG_EVENTS);
    snprintf(log->data[log->count], sizeof log->data[0], "%s", event->data ? (const char *)event->data : "");
    log->events[log->count] = *event;
    log->events[log->count].data = log->data[log->count];
    log->count++;
}

// With SNW_NONE, any entity matches.
static inline int log_count(const event_log *log, uint32_t kind, uint32_t entity) {
    int count = 0;
    for (int i = 0; i < log->count; i++)
        count += log->events[i].kind == kind && (entity == SNW_NONE || log->events[i].entity == entity);
    return count;
}

static inline const snw_event *log_last(const event_log *log, uint32_t kind) {
    static const snw_event none = {.data = ""};
    for (int i = log->count; i-- > 0;)
        if (log->events[i].kind == kind) return &log->events[i];
    return &none;
}

static inline void rig_poll_server(rig *r) {
    snw_event event = SNW_INIT(snw_event);
    while (SERVER(r->server, snw_server_poll(r->server, &event))) log_add(&r->server_log, &event);
}

// One tick, up to where the clients have its datagrams but have not been polled.
static inline void rig_deliver(rig *r) {
    loopback_set_clock(r->server, r->clients, r->count, r->now += TICK);
    loopback_to_server(r->server, r->clients, r->count);
    rig_poll_server(r);
    SERVER(r->server, snw_server_commit(r->server, r->now, 0));
    loopback_to_clients(r->server, r->clients, r->count);
}

static inline void rig_run(rig *r, int ticks) {
    snw_event event = SNW_INIT(snw_event);
    while (ticks-- > 0) {
        rig_deliver(r);
        for (uint32_t i = 0; i < r->count; i++)
            while (CLIENT(r->clients[i], snw_client_poll(r->clients[i], &event))) log_add(&r->logs[i], &event);
    }
}

static inline rig *rig_create(const snw_type *types, uint32_t type_count, const snw_type *command) {
    snw_server_config config = {.size = sizeof config, .types = types, .type_count = type_count,
                                .command = command, .tick_rate = 1e6 / TICK, .max_entities = 1024};
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    r->server = create_server(&config);
    return r;
}

// Adds a client and gives it time to enter the level, or to be refused.
static inline snw_client *rig_join(rig *r, const snw_type *types, uint32_t type_count, const snw_type *command) {
    snw_client_config config = {.size = sizeof config, .types = types, .type_count = type_count, .command = command};
    REQUIRE(r->count < RIG_CLIENTS);
    r->clients[r->count++] = create_client(&config);
    rig_run(r, 20);
    r->ids[r->count - 1] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    return r->clients[r->count - 1];
}

static inline void rig_destroy(rig *r) {
    for (uint32_t i = 0; i < r->count; i++) EQUAL(snw_client_destroy(r->clients[i]), SNW_OK);
    EQUAL(snw_server_destroy(r->server), SNW_OK);
    free(r);
}

static inline const char *server_message(snw_server *server) {
    static snw_error error;
    REQUIRE(snw_server_last_error(server, &error) == SNW_OK);
    return error.message;
}

static inline snw_status status_of(snw_client *client) {
    snw_status status = SNW_INIT(snw_status);
    CLIENT(client, snw_client_status(client, &status));
    return status;
}

static inline snw_stats client_stats(snw_client *client) {
    snw_stats stats = SNW_INIT(snw_stats);
    CLIENT(client, snw_client_stats(client, &stats));
    return stats;
}

static inline snw_stats server_stats(snw_server *server, snw_client_id client) {
    snw_stats stats = SNW_INIT(snw_stats);
    SERVER(server, snw_server_stats(server, client, &stats));
    return stats;
}

#endif
