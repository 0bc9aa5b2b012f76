// Around the game: levels, the table, transfers, keys, shutdown, and what shares the port.
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "game.h"

enum { PATIENCE = 10000000 };

static int count(const event_log *log, uint32_t kind) { return log_count(log, kind, SNW_NONE); }

static void a_level_waits_for_a_download(void) {
    snw_content wanted = {.size = sizeof wanted, .name = "maps/keep"}, listed = SNW_INIT(snw_content);
    snw_level level = {sizeof level, SNW_ALLOW_DOWNLOADS, "keep", &wanted, 1};
    rig *r = game_start(1);
    snw_client *client = r->clients[0];
    event_log *log = &r->logs[0];
    set_pawn(r, 0, 1, 0);
    rig_run(r, 3);
    EQUAL(snw_digest("abc", 3, wanted.digest), SNW_OK);
    EQUAL(memcmp(wanted.digest, "\x50\x8c\x5e\x8c\x32\x7c\x14\xe2", 8), 0);  // BLAKE2s-256's usual test value
    EQUAL(snw_server_set_level(r->server, &level), SNW_OK);
    rig_run(r, 10);
    MENTIONS(log_last(log, SNW_EVENT_LEVEL)->data, "keep");
    MENTIONS(log_last(log, SNW_EVENT_CONTENT)->data, wanted.name);
    EQUAL(status_of(client).state, SNW_STATE_LOADING);
    EQUAL(snw_client_content(client, 1, &listed), 0);
    EQUAL(snw_client_content(client, 0, &listed), 1);
    SAME(listed, wanted);
    listed.digest[0]++;
    EQUAL(snw_client_ready(client, &listed, 1), 0);
    EQUAL(snw_server_transfer(r->server, r->ids[0], 7, "abc", 3), SNW_OK);
    rig_run(r, 10);
    const snw_event *done = log_last(log, SNW_EVENT_TRANSFER_DONE);
    EQUAL(snw_digest(done->data, done->length, listed.digest), SNW_OK);
    EQUAL(snw_client_ready(client, &listed, 1), 1);
    rig_run(r, 10);
    EQUAL(count(log, SNW_EVENT_READY), 2);
    EQUAL(snw_client_entities(client, NULL, 0), 0);
    rig_destroy(r);
}

static void the_table_reaches_early_and_late_clients(void) {
    char value[8] = "";
    rig *r = game_start(1);
    EQUAL(snw_server_set_table(r->server, 9, "old", 4, 0), SNW_OK);
    EQUAL(snw_server_set_table(r->server, 9, "newer", 6, 0), SNW_OK);
    FAILS(snw_server_set_table(r->server, 65536, "x", 1, 0), LIMIT);
    FAILS(snw_server_table(r->server, 9, value, 5), BUFFER);
    EXPECT(snw_server_table(r->server, 9, value, sizeof value) == 6 && !strcmp(value, "newer"));
    rig_join(r, game_types, 2, &input_type);
    for (int who = 0; who < 2; who++) {
        char copy[8] = "";
        EXPECT(snw_client_table(r->clients[who], 9, copy, sizeof copy) == 6 && !strcmp(copy, "newer"));
        EQUAL(log_last(&r->logs[who], SNW_EVENT_TABLE)->number, 9);
    }
    EQUAL(snw_server_set_table(r->server, 9, NULL, 0, 0), SNW_OK);
    rig_run(r, 5);
    EQUAL(snw_client_table(r->clients[0], 9, NULL, 0), 0);
    rig_destroy(r);
}

static void transfers_end_or_are_cancelled(void) {
    static const char large[1 << 20];
    rig *r = game_start(1);
    snw_client *client = r->clients[0];
    EQUAL(snw_client_transfer(client, 1, "replay", 6), SNW_OK);
    FAILS(snw_client_transfer(client, 1, "again", 5), STATE);
    rig_run(r, 10);
    MENTIONS(log_last(&r->server_log, SNW_EVENT_TRANSFER_DONE)->data, "replay");
    EQUAL(log_last(&r->logs[0], SNW_EVENT_TRANSFER_DONE)->flags, SNW_OUTGOING);
    for (uint32_t tag = 2; tag <= 3; tag++) {
        EQUAL(snw_server_transfer(r->server, r->ids[0], tag, large, sizeof large), SNW_OK);
        rig_run(r, 5);
        EQUAL(log_last(&r->logs[0], SNW_EVENT_TRANSFER_PROGRESS)->total, sizeof large);
        if (tag == 2) EQUAL(snw_client_cancel(client, tag, 0), SNW_OK);
        else EQUAL(snw_server_cancel(r->server, r->ids[0], tag, SNW_OUTGOING), SNW_OK);
        rig_run(r, 10);
        EQUAL(log_last(&r->logs[0], SNW_EVENT_TRANSFER_CANCELLED)->number, tag);
        EQUAL(log_last(&r->server_log, SNW_EVENT_TRANSFER_CANCELLED)->number, tag);
    }
    FAILS(snw_client_cancel(client, 2, 0), NOT_FOUND);
    rig_destroy(r);
}

static void a_saved_key_names_the_same_server(void) {
    char directory[] = "/tmp/snapwire-XXXXXX", path[64];
    uint8_t secret[SNW_KEY_BYTES], loaded[SNW_KEY_BYTES], derived[SNW_KEY_BYTES], served[SNW_KEY_BYTES];
    struct stat file;
    REQUIRE(mkdtemp(directory) && snprintf(path, sizeof path, "%s/key", directory) > 0);
    FAILS(snw_key_load(path, loaded, NULL), SYSTEM);
    EXPECT(snw_key_generate(secret) == SNW_OK && snw_key_save(path, secret, NULL) == SNW_OK);
    FAILS(snw_key_save(path, secret, NULL), SYSTEM);
    EXPECT(stat(path, &file) == 0 && (file.st_mode & 077) == 0);
    EQUAL(snw_key_load(path, loaded, NULL), SNW_OK);
    snw_server *server = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .secret_key = loaded});
    EXPECT(snw_key_public(secret, derived) == SNW_OK && snw_server_public_key(server, served) == SNW_OK);
    SAME(derived, served);
    EQUAL(snw_server_destroy(server), SNW_OK);
    EQUAL(truncate(path, 10), 0);
    FAILS(snw_key_load(path, loaded, NULL), FORMAT);
    EXPECT(unlink(path) == 0 && rmdir(directory) == 0);
}

static void a_shutdown_delivers_and_turns_away(void) {
    rig *r = game_start(1);
    EQUAL(snw_server_broadcast(r->server, "last", 4, 0), SNW_OK);
    EQUAL(snw_server_shutdown(r->server, "closing"), 1);
    rig_join(r, game_types, 2, &input_type);
    rig_run(r, 100);
    EQUAL(snw_server_shutdown(r->server, "closing"), 0);
    MENTIONS(log_last(&r->logs[0], SNW_EVENT_MESSAGE)->data, "last");
    MENTIONS(log_last(&r->logs[0], SNW_EVENT_DISCONNECTED)->data, "closing");
    for (int who = 0; who < 2; who++)
        EQUAL(log_last(&r->logs[who], SNW_EVENT_DISCONNECTED)->reason, SNW_REASON_SHUTDOWN);
    rig_destroy(r);
}

static void serve(rig *r) {
    SERVER(r->server, snw_server_wait(r->server, TICK));
    rig_poll_server(r);
    SERVER(r->server, snw_server_clock(r->server, &r->now));
    SERVER(r->server, snw_server_commit(r->server, r->now, 0));
}

static int arrives(rig *r, const event_log *log, uint32_t kind) {
    snw_event event = SNW_INIT(snw_event);
    for (int64_t deadline = r->now + PATIENCE; !count(log, kind) && r->now < deadline;) {
        serve(r);
        while (CLIENT(r->clients[0], snw_client_poll(r->clients[0], &event))) log_add(&r->logs[0], &event);
    }
    return count(log, kind);
}

static rig *connect_with(uint32_t flags, int64_t timeout, char address[SNW_ADDRESS_TEXT]) {
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    r->server = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .flags = flags, .name = "den",
                                                   .address = "127.0.0.1:0", .timeout = timeout, .max_clients = 3});
    server_address(r->server, address);
    r->clients[r->count++] = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .flags = flags,
                                                                .address = address, .timeout = timeout});
    REQUIRE(arrives(r, &r->logs[0], SNW_EVENT_READY));
    r->ids[0] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    return r;
}

static void foreign_datagrams_share_the_port(void) {
    char text[SNW_ADDRESS_TEXT];
    snw_address server;
    rig *r = connect_with(SNW_FOREIGN, 0, text);
    EQUAL(snw_address_parse(text, &server), SNW_OK);
    FAILS(snw_client_send_foreign(r->clients[0], &server, "\x90", 1), ARGUMENT);
    EQUAL(snw_client_send_foreign(r->clients[0], &server, "ping", 4), SNW_OK);
    REQUIRE(arrives(r, &r->server_log, SNW_EVENT_FOREIGN));
    const snw_event *ping = log_last(&r->server_log, SNW_EVENT_FOREIGN);
    MENTIONS(ping->data, "ping");
    EQUAL(snw_server_send_foreign(r->server, &ping->address, "pong", 4), SNW_OK);
    EXPECT(arrives(r, &r->logs[0], SNW_EVENT_FOREIGN));
    MENTIONS(log_last(&r->logs[0], SNW_EVENT_FOREIGN)->data, "pong");
    rig_destroy(r);
}

static void run_server_alone(rig *r, int64_t duration) {
    for (int64_t end = r->now + duration; r->now < end;) serve(r);
}

static void the_io_thread_covers_a_stall(uint32_t flags) {
    char text[SNW_ADDRESS_TEXT];
    rig *r = connect_with(flags, 1000000, text);
    run_server_alone(r, 2000000);
    EQUAL(count(&r->server_log, SNW_EVENT_DISCONNECTED), !flags);
    rig_destroy(r);
}

typedef struct {
    const char *address;
    snw_server_info info;
    int32_t result;
} query;

static void *ask(void *argument) {
    query *q = argument;
    q->result = snw_query(q->address, PATIENCE, &q->info, NULL);
    return NULL;
}

// The query blocks, so it runs on a thread while this one polls the server.
static void a_query_gives_the_status(void) {
    char text[SNW_ADDRESS_TEXT];
    rig *r = connect_with(0, 0, text);
    query q = {text, SNW_INIT(snw_server_info), 0};
    pthread_t thread;
    EQUAL(snw_server_set_level(r->server, &(snw_level){.size = sizeof(snw_level), .name = "keep"}), SNW_OK);
    REQUIRE(pthread_create(&thread, NULL, ask, &q) == 0);
    run_server_alone(r, 1000000);
    REQUIRE(pthread_join(thread, NULL) == 0);
    EXPECT(q.result == SNW_OK && q.info.players == 1 && q.info.max_clients == 3);
    EXPECT(!strcmp(q.info.name, "den") && !strcmp(q.info.level, "keep"));
    EXPECT(q.info.protocol == 2 && q.info.compatible == 1);
    FAILS(snw_query(text, 50000, &q.info, NULL), NOT_FOUND);  // nobody polls the server now
    rig_destroy(r);
}

int main(void) {
    EQUAL(snw_version(), SNW_VERSION);
    a_level_waits_for_a_download();
    the_table_reaches_early_and_late_clients();
    transfers_end_or_are_cancelled();
    a_saved_key_names_the_same_server();
    a_shutdown_delivers_and_turns_away();
    foreign_datagrams_share_the_port();
    the_io_thread_covers_a_stall(0);
    the_io_thread_covers_a_stall(SNW_IO_THREAD);
    a_query_gives_the_status();
    return finish("sessions");
}
