// Channels, unordered messages, full queues, and a server that restarts.
#include "game.h"

enum { QUEUED_MESSAGES = 4096, QUEUED_UNRELIABLE = 1024, QUEUED_BYTES = 6 << 20, LARGEST = 64 << 10 };

static char large[LARGEST];

static int messages(const event_log *log) { return log_count(log, SNW_EVENT_MESSAGE, SNW_NONE); }

static const snw_event *last_message(const event_log *log) { return log_last(log, SNW_EVENT_MESSAGE); }

static void a_message_does_not_wait_behind_another_channel(void) {
    enum { BACKLOG = 40, BYTES = 5000 };
    rig *r = game_start(1);
    event_log *log = &r->logs[0];
    char item[BYTES] = "";
    // The backlog takes four seconds at this rate.
    EQUAL(snw_server_set_rate(r->server, r->ids[0], BACKLOG * BYTES / 4, 0), SNW_OK);
    for (int i = 0; i < BACKLOG; i++) {
        snprintf(item, sizeof item, "%d", i);
        EQUAL(snw_server_send(r->server, r->ids[0], item, sizeof item, SNW_CHANNEL(1)), SNW_OK);
    }
    rig_run(r, 10);
    log->count = 0;
    EQUAL(snw_server_send(r->server, r->ids[0], "chat", 4, SNW_CHANNEL(7)), SNW_OK);
    rig_run(r, 4);
    int chats = 0;
    for (int i = 0; i < log->count; i++) chats += log->events[i].number == 7 && !strcmp(log->data[i], "chat");
    EQUAL(chats, 1);

    log->count = 0;
    rig_run(r, 300);
    int rest = messages(log);
    EXPECT(rest > BACKLOG / 2 && rest == log->count);
    for (int i = 0; i < rest; i++) {
        EQUAL(log->events[i].number, 1);
        EQUAL(atoi(log->data[i]), BACKLOG - rest + i);
    }
    rig_destroy(r);
}

static void a_client_has_every_channel(void) {
    rig *r = game_start(1);
    for (uint32_t channel = 0; channel < SNW_CHANNELS; channel++) {
        EQUAL(snw_client_send(r->clients[0], "up", 2, SNW_CHANNEL(channel)), SNW_OK);
        rig_run(r, 5);
        EQUAL(messages(&r->server_log), channel + 1);
        EQUAL(last_message(&r->server_log)->number, channel);
        EQUAL(last_message(&r->server_log)->flags, 0);
    }
    rig_destroy(r);
}

// Sends numbered messages over a lossy link, and returns how many came after a later one. Each must come once.
static int overtaken_with(uint32_t flags) {
    enum { SENT = 100 };
    rig *r = game_start(1);
    event_log *log = &r->logs[0];
    snw_conditions lossy = {.size = sizeof lossy, .delay = 2 * TICK, .loss = 0.2f, .duplicate = 0.2f, .seed = 1};
    char item[900] = "";
    int arrivals[SENT] = {0}, newest = -1, overtaken = 0;
    EQUAL(snw_client_simulate(r->clients[0], &lossy), SNW_OK);
    log->count = 0;
    for (int i = 0; i < SENT; i++) {
        snprintf(item, sizeof item, "%d", i);
        EQUAL(snw_server_send(r->server, r->ids[0], item, sizeof item, flags), SNW_OK);
        rig_run(r, 1);
    }
    rig_run(r, 500);
    for (int i = 0; i < log->count; i++) {
        int number = atoi(log->data[i]);
        REQUIRE(log->events[i].kind == SNW_EVENT_MESSAGE && number >= 0 && number < SENT);
        EQUAL(log->events[i].flags, flags);
        EQUAL(log->events[i].number, 0);
        arrivals[number]++;
        if (number < newest) overtaken++;
        else newest = number;
    }
    for (int i = 0; i < SENT; i++) EQUAL(arrivals[i], 1);
    rig_destroy(r);
    return overtaken;
}

static void only_unordered_messages_pass_a_lost_one(void) {
    EQUAL(overtaken_with(0), 0);
    EXPECT(overtaken_with(SNW_UNORDERED) > 0);
}

// Returns how many messages the first client's queue took.
static int fill(rig *r, size_t length, uint32_t flags) {
    int taken = 0;
    int32_t result;
    while ((result = snw_server_send(r->server, r->ids[0], large, length, flags)) == SNW_OK) taken++;
    FAILS(result, FULL);
    return taken;
}

static void each_queue_has_the_limit_that_the_header_gives(void) {
    rig *r = game_start(1);
    EQUAL(fill(r, 1, 0), QUEUED_MESSAGES);
    EQUAL(fill(r, 2000, SNW_CHANNEL(1)) / 100, QUEUED_BYTES / 2000 / 100);  // the library adds a few bytes to each
    EQUAL(fill(r, 1, SNW_UNORDERED), QUEUED_MESSAGES);
    EQUAL(fill(r, 1200 - 50, SNW_UNRELIABLE), QUEUED_UNRELIABLE);
    EQUAL(snw_client_send(r->clients[0], large, 1200 - 50, SNW_UNRELIABLE), SNW_OK);
    rig_destroy(r);
}

static void a_broadcast_can_skip_a_full_client(void) {
    const uint32_t skipping = SNW_CHANNEL(2) | SNW_SKIP_FULL;
    rig *r = game_start(2);
    event_log *log = &r->server_log;
    fill(r, LARGEST, SNW_CHANNEL(2));
    fill(r, 1, SNW_CHANNEL(2));
    FAILS(snw_server_broadcast(r->server, "none", 4, SNW_CHANNEL(2)), FULL);
    EQUAL(snw_server_broadcast(r->server, "some", 4, skipping), 1);
    EQUAL(snw_server_send(r->server, r->ids[0], "lost", 4, skipping), 1);
    rig_poll_server(r);
    EQUAL(log_count(log, SNW_EVENT_MESSAGES_SKIPPED, SNW_NONE), 1);
    const snw_event *skipped = log_last(log, SNW_EVENT_MESSAGES_SKIPPED);
    EXPECT(skipped->client == r->ids[0] && skipped->slot == 0);
    EQUAL(skipped->number, 2);

    // The count starts again after each event.
    EQUAL(snw_server_send(r->server, r->ids[0], "lost", 4, skipping), 1);
    rig_run(r, 5);
    EQUAL(log_last(log, SNW_EVENT_MESSAGES_SKIPPED)->number, 1);
    EQUAL(messages(&r->logs[1]), 1);
    MENTIONS(last_message(&r->logs[1])->data, "some");

    EQUAL(snw_server_broadcast(r->server, "all", 3, SNW_CHANNEL(3) | SNW_SKIP_FULL), 0);
    rig_run(r, 5);
    EQUAL(log_count(log, SNW_EVENT_MESSAGES_SKIPPED, SNW_NONE), 2);
    MENTIONS(last_message(&r->logs[1])->data, "all");
    rig_destroy(r);
}

static void a_message_from_an_earlier_level_is_marked(void) {
    rig *r = game_start(1);
    EQUAL(snw_client_send(r->clients[0], "old", 3, 0), SNW_OK);
    EQUAL(snw_server_set_level(r->server, &(snw_level){.size = sizeof(snw_level), .name = "next"}), SNW_OK);
    rig_run(r, 10);
    EQUAL(last_message(&r->server_log)->flags, SNW_EARLIER_LEVEL);
    EQUAL(snw_client_send(r->clients[0], "new", 3, 0), SNW_OK);
    rig_run(r, 10);
    EQUAL(last_message(&r->server_log)->flags, 0);
    rig_destroy(r);
}

static void bad_flags_send_nothing(void) {
    const uint32_t bad[] = {SNW_CHANNEL(SNW_CHANNELS),       SNW_CHANNEL(256),
                            SNW_CHANNEL(1) | SNW_UNORDERED,  SNW_CHANNEL(1) | SNW_UNRELIABLE,
                            SNW_CHANNEL(1) | SNW_REPEATED,   SNW_UNORDERED | SNW_UNRELIABLE,
                            SNW_UNORDERED | SNW_REPEATED,    SNW_UNRELIABLE | SNW_REPEATED,
                            SNW_EARLIER_LEVEL};
    rig *r = game_start(1);
    set_pawn(r, 0, 1, 0);
    rig_run(r, 5);
    for (size_t i = 0; i < COUNT(bad); i++) {
        FAILS(snw_server_send(r->server, r->ids[0], "x", 1, bad[i]), ARGUMENT);
        FAILS(snw_server_broadcast(r->server, "x", 1, bad[i] | SNW_SKIP_FULL), ARGUMENT);
        FAILS(snw_client_send(r->clients[0], "x", 1, bad[i]), ARGUMENT);
    }
    FAILS(snw_client_send(r->clients[0], "x", 1, SNW_SKIP_FULL), ARGUMENT);
    FAILS(snw_client_send(r->clients[0], "x", 1, SNW_TIMED), ARGUMENT);
    FAILS(snw_server_send_to_viewers(r->server, 0, "x", 1, SNW_UNORDERED), ARGUMENT);
    FAILS(snw_server_send_to_viewers(r->server, 0, "x", 1, SNW_CHANNEL(1)), ARGUMENT);
    rig_run(r, 20);
    EQUAL(messages(&r->server_log) + messages(&r->logs[0]), 0);
    rig_destroy(r);
}

// Replaces the server with one that has this key, and returns why the session ended within a second, or 0.
static uint32_t reason_after_restart(uint32_t flags, const uint8_t *before, const uint8_t *after) {
    snw_server_config config = {.size = sizeof config, .flags = flags, .secret_key = before, .tick_rate = 1e6 / TICK};
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    r->server = create_server(&config);
    r->clients[r->count++] = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .flags = flags});
    rig_run(r, 20);
    EQUAL(status_of(r->clients[0]).state, SNW_STATE_PLAYING);
    EQUAL(snw_server_destroy(r->server), SNW_OK);
    config.secret_key = after;
    r->server = create_server(&config);
    rig_run(r, 1000000 / TICK);
    uint32_t reason = log_last(&r->logs[0], SNW_EVENT_DISCONNECTED)->reason;
    rig_destroy(r);
    return reason;
}

static void a_restarted_server_resets_its_clients(void) {
    const uint8_t key[SNW_KEY_BYTES] = {1, 2}, other[SNW_KEY_BYTES] = {3, 4};
    EQUAL(reason_after_restart(0, key, key), SNW_REASON_RESET);
    EQUAL(reason_after_restart(SNW_PLAINTEXT, NULL, NULL), SNW_REASON_RESET);
    EQUAL(reason_after_restart(0, key, other), 0);  // it cannot prove that it is the same server
}

int main(void) {
    a_message_does_not_wait_behind_another_channel();
    a_client_has_every_channel();
    only_unordered_messages_pass_a_lost_one();
    each_queue_has_the_limit_that_the_header_gives();
    a_broadcast_can_skip_a_full_client();
    a_message_from_an_earlier_level_is_marked();
    bad_flags_send_nothing();
    a_restarted_server_resets_its_clients();
    return finish("channels");
}
