// A listen server: a local client beside one on a real loopback socket. Time is real here.
#include "game.h"

enum { LOCAL, REMOTE, PATIENCE = 10000000 };

static int64_t now(rig *r) {
    int64_t time;
    SERVER(r->server, snw_server_clock(r->server, &time));
    return time;
}

static void poll_client(rig *r, uint32_t i) {
    snw_event event = SNW_INIT(snw_event);
    while (CLIENT(r->clients[i], snw_client_poll(r->clients[i], &event))) log_add(&r->logs[i], &event);
}

static int arrives(rig *r, const event_log *log, uint32_t kind) {
    const int64_t deadline = now(r) + PATIENCE;
    while (!log_count(log, kind, SNW_NONE) && now(r) < deadline) {
        rig_poll_server(r);
        if (now(r) >= r->now + TICK) SERVER(r->server, snw_server_commit(r->server, r->now = now(r), 0));
        for (uint32_t i = 0; i < r->count; i++) poll_client(r, i);
        SERVER(r->server, snw_server_wait(r->server, 1000));
    }
    return log_count(log, kind, SNW_NONE);
}

static rig *start(uint32_t server_flags) {
    char address[SNW_ADDRESS_TEXT];
    const snw_server_config server = {.size = sizeof server, .flags = server_flags, .address = "127.0.0.1:0",
                                      .types = game_types, .type_count = 2, .command = &input_type,
                                      .tick_rate = 1e6 / TICK};
    snw_client_config client = {.size = sizeof client, .types = game_types, .type_count = 2, .command = &input_type};
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    r->server = create_server(&server);
    set_pawn(r, 0, 5, 30);
    REQUIRE(snw_server_connect_local(r->server, &client, &r->clients[r->count++], NULL) == SNW_OK);
    REQUIRE(arrives(r, &r->logs[LOCAL], SNW_EVENT_SPAWN));
    r->ids[LOCAL] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    server_address(r->server, address);
    client.address = address;
    r->clients[r->count++] = create_client(&client);
    REQUIRE(arrives(r, &r->logs[REMOTE], SNW_EVENT_SPAWN));
    r->ids[REMOTE] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    return r;
}

static void both_play_and_the_local_one_never_waits(uint32_t server_flags) {
    rig *r = start(server_flags);
    snw_client *local = r->clients[LOCAL];
    int64_t socket;
    pawn state;
    EXPECT(r->ids[LOCAL] != r->ids[REMOTE] && read_pawn(r->clients[REMOTE], 0).x == 5);
    FAILS(snw_client_socket(local, &socket), STATE);

    SERVER(r->server, snw_server_set_controller(r->server, 0, r->ids[LOCAL]));
    set_pawn(r, 0, 6, 30);
    SERVER(r->server, snw_server_commit(r->server, r->now = now(r), 0));
    poll_client(r, LOCAL);
    EXPECT(snw_client_latest(local, 0, &state, sizeof state, NULL) >= 0 && state.x == 6 && state.ammo == 30);

    CLIENT(local, move_by(local, 1));
    CLIENT(local, snw_client_flush(local));
    rig_poll_server(r);
    EQUAL(log_last(&r->server_log, SNW_EVENT_COMMAND)->client, r->ids[LOCAL]);

    SERVER(r->server, snw_server_broadcast(r->server, "hello", 5, 0));
    EXPECT(arrives(r, &r->logs[LOCAL], SNW_EVENT_MESSAGE) && arrives(r, &r->logs[REMOTE], SNW_EVENT_MESSAGE));
    EQUAL(read_pawn(r->clients[REMOTE], 0).ammo, 0);

    EQUAL(snw_client_destroy(local), SNW_OK);
    r->clients[LOCAL] = r->clients[--r->count];
    EXPECT(arrives(r, &r->server_log, SNW_EVENT_DISCONNECTED));
    EQUAL(log_last(&r->server_log, SNW_EVENT_DISCONNECTED)->client, r->ids[LOCAL]);
    EQUAL(log_last(&r->server_log, SNW_EVENT_DISCONNECTED)->reason, SNW_REASON_LEFT);
    rig_destroy(r);
}

static void the_local_one_outlives_its_server(void) {
    rig *r = start(0);
    EQUAL(snw_server_destroy(r->server), SNW_OK);
    r->server = NULL;
    poll_client(r, LOCAL);
    EQUAL(log_last(&r->logs[LOCAL], SNW_EVENT_DISCONNECTED)->reason, SNW_REASON_SHUTDOWN);
    rig_destroy(r);
}

int main(void) {
    both_play_and_the_local_one_never_waits(0);
    both_play_and_the_local_one_never_waits(SNW_IO_THREAD);
    the_local_one_outlives_its_server();
    return finish("local_client");
}
