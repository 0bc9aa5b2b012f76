// snapwire with its defaults: encrypted, on its own sockets.
#include "session.h"

typedef struct {
    snw_server *server;
    snw_client *client;
    snw_client_id id;
    int64_t ticks;
} ends;

static const snw_field snapshot_fields[] = {SNW_FIELD(snapshot_t, number, SNW_U32),
                                            SNW_ARRAY(snapshot_t, noise, SNW_BYTES)};
static const snw_field command_fields[] = {SNW_ARRAY(command_t, noise, SNW_BYTES)};
static const snw_type snapshot_type = SNW_TYPE(snapshot_t, snapshot_fields);
static const snw_type command_type = SNW_TYPE(command_t, command_fields);

static void open_ends(session *s, uint64_t seed) {
    ends *e = s->ends = allocate(1, sizeof *e);
    char address[SNW_ADDRESS_TEXT];
    e->server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .address = "127.0.0.1:0", .types = &snapshot_type, .type_count = 1,
        .command = &command_type, .tick_rate = TICK_RATE, .rate = RATE, .max_clients = 1, .max_entities = 1});
    server_address(e->server, address);
    relay_open(&s->path, (uint16_t)atoi(strrchr(address, ':') + 1), seed);
    REQUIRE(snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)s->path.port) > 0);
    e->client = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .address = address,
                                                   .types = &snapshot_type, .type_count = 1, .command = &command_type});
}

static void tick(session *s, const snapshot_t *snapshot, const command_t *command) {
    ends *e = s->ends;
    SERVER(e->server, snw_server_set(e->server, 0, 0, snapshot, sizeof *snapshot));
    SERVER(e->server, snw_server_commit(e->server, ++e->ticks * SECOND / TICK_RATE, 0));
    if (s->ready_ends == 2) CLIENT(e->client, snw_client_command(e->client, command, sizeof *command, SNW_AUTO));
}

static void send_message(session *s, int direction, const message_t *message) {
    ends *e = s->ends;
    if (direction == DOWN) SERVER(e->server, snw_server_send(e->server, e->id, message, sizeof *message, 0));
    else CLIENT(e->client, snw_client_send(e->client, message, sizeof *message, 0));
}

static void transfer(session *s, const uint8_t *data) {
    ends *e = s->ends;
    SERVER(e->server, snw_server_transfer(e->server, e->id, 1, data, TRANSFER_BYTES));
}

static void handle(session *s, int direction, const snw_event *event) {
    if (event->kind == SNW_EVENT_READY) s->ready_ends++;
    if (event->kind == SNW_EVENT_DISCONNECTED) on_lost(s);
    if (event->kind == SNW_EVENT_MESSAGE) on_message(s, direction, event->data, event->length);
    if (event->kind == SNW_EVENT_TRANSFER_DONE && direction == DOWN) on_transfer(s, event->data, event->length);
}

static void service(session *s) {
    ends *e = s->ends;
    snw_event event = SNW_INIT(snw_event);
    snapshot_t snapshot;
    while (SERVER(e->server, snw_server_poll(e->server, &event))) {
        if (event.kind == SNW_EVENT_CONNECTED) e->id = event.client;
        handle(s, UP, &event);
    }
    while (CLIENT(e->client, snw_client_poll(e->client, &event))) handle(s, DOWN, &event);
    if (s->ready_ends < 2 || s->lost_at) return;
    int result = snw_client_latest(e->client, 0, &snapshot, sizeof snapshot, NULL);
    if (result != SNW_ERROR_NOT_FOUND && CLIENT(e->client, result) == SNW_OK) on_snapshot(s, snapshot.number);
}

static void close_ends(session *s) {
    ends *e = s->ends;
    REQUIRE(snw_client_destroy(e->client) == SNW_OK && snw_server_destroy(e->server) == SNW_OK);
    free(e);
}

const library snapwire_library = {"", open_ends, tick, send_message, transfer, service, close_ends};
