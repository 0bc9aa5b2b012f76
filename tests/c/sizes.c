// Each struct that starts with its size works as an older and as a newer header would declare it.
#include <pthread.h>
#include <unistd.h>

#include "game.h"
#include "snapwire_classic.h"

enum { MORE = 16, GUARD = 0xa5 };
typedef union { uint8_t bytes[1024]; uint64_t alignment; } buffer;
typedef int32_t (*call_fn)(void *argument);

static rig *r;
static snw_client *client;

// `least` is the shortest that the call can do with; `model` is zero from there on.
static void vary_input(const char *name, const void *model, size_t size, size_t least, call_fn call) {
    for (uint32_t length = (uint32_t)least; length <= size + MORE; length += 4) {
        buffer given;
        // What lies past its end would be refused if it were read.
        memset(&given, 0xff, sizeof given);
        memset(&given, 0, length);
        memcpy(&given, model, length < size ? length : size);
        memcpy(&given, &length, 4);
        expect(call(&given) >= 0, name, (int)length, "is refused at this size");
        given.bytes[length - 1] = 1;
        if (length > size) expect(call(&given) == SNW_ERROR_ARGUMENT, name, (int)length, "has an unknown member");
    }
}

static void vary_output(const char *name, size_t size, call_fn call) {
    buffer whole = {{0}};
    for (uint32_t length = (uint32_t)size + MORE; length >= 4; length -= 4) {
        buffer given;
        memset(&given, GUARD, sizeof given);
        memcpy(&given, &length, 4);
        expect(call(&given) >= 0, name, (int)length, "is refused at this size");
        if (length == size + MORE) memcpy(&whole, &given, size);
        expect(!memcmp(&given, &length, 4), name, (int)length, "lost its size");
        expect(!memcmp(given.bytes + 4, whole.bytes + 4, length - 4), name, (int)length, "differs at this size");
        for (size_t i = length; i < sizeof given; i++) expect(given.bytes[i] == GUARD, name, (int)length, "is overrun");
    }
}

#define INPUT(T, model, least, call) vary_input(#T, model, sizeof(T), least, call)
#define OUTPUT(T, call) vary_output(#T, sizeof(T), call)
#define CALL(name, expression) static int32_t name(void *given) { return expression; }

CALL(preset, snw_conditions_preset(SNW_PRESET_MOBILE, given))

static int32_t make_server(void *config) {
    snw_server *made;
    int32_t result = snw_server_create(config, &made, NULL);
    return result < 0 ? result : snw_server_destroy(made);
}

static int32_t make_client(void *config) {
    snw_client *made;
    int32_t result = snw_client_create(config, &made, NULL);
    return result < 0 ? result : snw_client_destroy(made);
}

static int32_t make_local_client(void *config) {
    snw_server *server = create_server(&(snw_server_config){.size = sizeof(snw_server_config)});
    snw_client *made;
    int32_t result = snw_server_connect_local(server, config, &made, NULL);
    snw_server_destroy(server);
    return result < 0 ? result : snw_client_destroy(made);
}

static void *no_memory(void *user, size_t size, size_t alignment) {
    (void)user, (void)size, (void)alignment;
    return NULL;
}

static void no_free(void *user, void *memory, size_t size, size_t alignment) {
    (void)user, (void)memory, (void)size, (void)alignment;
}

// It is too late for one, which the library says only of a struct that it has accepted.
static int32_t offer_allocator(void *allocator) {
    int32_t result = snw_set_allocator(allocator);
    return result == SNW_ERROR_STATE ? SNW_OK : result;
}

static int32_t make_codec(void *type) {
    snw_codec *made;
    int32_t result = snw_codec_create(type, &made, NULL);
    return result < 0 ? result : snw_codec_destroy(made);
}

static int32_t use_field(void *field) {
    snw_type type = input_type;
    type.fields = field;
    return make_codec(&type);
}

static int32_t use_member(void *member) {
    return use_field(&(snw_field)SNW_FIELD(input, dx, SNW_STRUCT, .members = member, .member_count = 1));
}

static int32_t use_content(void *content) {
    return make_client(&(snw_client_config){.size = sizeof(snw_client_config), .contents = content, .content_count = 1});
}

// Zeroes an 8-byte member that varies from call to call, as far as the struct holds it.
static void blank(void *given, size_t at) {
    size_t size = *(uint32_t *)given;
    if (size > at) memset((char *)given + at, 0, size - at < 8 ? size - at : 8);
}

static void *serve_until_told(void *server) {
    snw_event event = SNW_INIT(snw_event);
    while (!SERVER(server, snw_server_poll(server, &event))) SERVER(server, snw_server_wait(server, 1000));
    return NULL;
}

static int32_t query(void *info) {
    snw_server_config config = {.size = sizeof config, .address = "127.0.0.1:0", .flags = SNW_FOREIGN, .name = "a",
                                .types = game_types, .type_count = 2};
    snw_server *server = create_server(&config);
    char address[SNW_ADDRESS_TEXT];
    snw_address itself;
    pthread_t thread;
    server_address(server, address);
    REQUIRE(!snw_address_parse(address, &itself));
    REQUIRE(!pthread_create(&thread, NULL, serve_until_told, server));
    int32_t result = snw_query(address, 10000000, info, NULL);
    SERVER(server, snw_server_send_foreign(server, &itself, "x", 1));
    REQUIRE(!pthread_join(thread, NULL));
    blank(info, offsetof(snw_server_info, round_trip));
    blank(info, offsetof(snw_server_info, address) + 4);  // the port
    snw_server_destroy(server);
    return result;
}

static int32_t poll_foreign(void *event) {
    snw_server_config config = {.size = sizeof config, .flags = SNW_FOREIGN, .types = game_types, .type_count = 2};
    snw_server *server = create_server(&config);
    SERVER(server, snw_server_receive(server, &(snw_address){1, {7}}, "x", 1));
    int32_t result = snw_server_poll(server, event);
    blank(event, offsetof(snw_event, data));
    snw_server_destroy(server);
    return result - 1;
}

static int32_t transmit(void *datagram) {
    snw_address to = {1, {7}};
    SERVER(r->server, snw_server_send_foreign(r->server, &to, "x", 1));
    return snw_server_transmit(r->server, datagram) - 1;
}

static int32_t make_classic_codec(void *tables) {
    snw_classic_codec *made;
    int32_t result = snw_classic_codec_create(tables, &made, NULL);
    return result < 0 ? result : snw_classic_codec_destroy(made);
}

static int32_t make_classic_client(void *config) {
    snw_classic_client *made;
    int32_t result = snw_classic_client_create(config, &made, NULL);
    return result < 0 ? result : snw_classic_client_destroy(made);
}

static int32_t classic_status(void *status) {
    snw_classic_client_config config = SNW_INIT(snw_classic_client_config);
    snw_classic_client *made;
    REQUIRE(!snw_classic_client_create(&config, &made, NULL) && !snw_classic_client_receive(made, "x", 1));
    int32_t result = snw_classic_client_status(made, status);
    snw_classic_client_destroy(made);
    return result;
}

static char demo_path[64];
static snw_classic_writer *writer;

static int32_t poll_demo(void *event) {
    snw_classic_demo *demo;
    REQUIRE(!snw_classic_demo_create(demo_path, NULL, &demo, NULL));
    int32_t result = snw_classic_demo_poll(demo, event);
    blank(event, offsetof(snw_classic_event, text));
    blank(event, offsetof(snw_classic_event, entities));
    blank(event, offsetof(snw_classic_event, areas));
    snw_classic_demo_destroy(demo);
    return result - 1;
}

CALL(write_snapshot, snw_classic_writer_snapshot(writer, given))
CALL(set_map, snw_server_set_map(r->server, given))
CALL(set_viewpoint, snw_server_set_viewpoints(r->server, r->ids[0], given, 1))
CALL(set_place, snw_server_set_place(r->server, 0, given))
CALL(send_effect, snw_server_send_effect(r->server, PAWN, &(pawn){0}, sizeof(pawn), given))
CALL(set_smoothing, snw_client_set_smoothing(client, given))
CALL(set_predicted, snw_client_set_predicted(client, given))
CALL(simulate, snw_client_simulate(client, given))
CALL(set_level, snw_server_set_level(r->server, given))
CALL(stats, snw_client_stats(client, given))
CALL(totals, snw_server_totals(r->server, given))
CALL(status, snw_client_status(client, given))
CALL(latest, snw_client_latest(client, 0, NULL, 0, given))
CALL(frame, snw_client_frame(client, given))
CALL(misprediction, snw_client_misprediction(client, given) - 1)
CALL(cost, snw_client_cost(client, 0, given) - 1)
CALL(playback, snw_client_playback(client, given))
CALL(type, snw_client_type(client, 0, given) - 1)
CALL(field, snw_client_field(client, 0, 0, given) - 1)

// The library makes this struct, so all that a hook needs is its size.
static int32_t predict_wrongly(void *user, const snw_step *step) {
    (void)user;
    EQUAL(step->size, sizeof(snw_step));
    ((pawn *)step->states[0])->x += 1;
    return 0;
}

// A program of release 1.0 has shorter structs, and so a field table with a shorter stride.
static void structs_of_release_1_0_still_work(void) {
    enum {
        FIELD = offsetof(snw_field, reserved) + 4,
        SMOOTHING = offsetof(snw_smoothing, max_delay),
        STATUS = offsetof(snw_status, rollback_tick)
    };
    buffer table;
    for (size_t i = 0; i < COUNT(pawn_fields); i++) {
        snw_field old = pawn_fields[i];
        old.size = FIELD;
        memcpy(table.bytes + i * FIELD, &old, FIELD);
    }
    // As a tolerance, what lies past the table would be refused.
    memset(table.bytes + COUNT(pawn_fields) * FIELD, 0xff, MORE);
    snw_type type = game_types[PAWN];
    snw_field told = SNW_INIT(snw_field);
    type.fields = (const void *)table.bytes;
    snw_client *old = rig_join(r, &type, 1, &input_type);
    EQUAL(read_pawn(old, 0).x, 5);
    for (uint32_t i = 0; i < COUNT(pawn_fields); i++)
        EXPECT(snw_client_field(old, PAWN, i, &told) == 1 && told.tolerance == 0 && told.offset == 4 * i);

    snw_smoothing smoothing = {.size = SMOOTHING, .switch_time = 11000000};
    EQUAL(snw_client_set_smoothing(old, &smoothing), SNW_OK);
    smoothing.size = sizeof smoothing;
    FAILS(snw_client_set_smoothing(old, &smoothing), ARGUMENT);

    snw_status status = {.size = STATUS, .rollback_tick = 77, .rollback_command = 78};
    EQUAL(snw_client_status(old, &status), SNW_OK);
    EXPECT(status.slot == 1 && status.rollback_tick == 77 && status.rollback_command == 78);
}

int main(void) {
    r = game_start(1);
    client = r->clients[0];
    set_pawn(r, 0, 5, 6);
    SERVER(r->server, snw_server_set_controller(r->server, 0, r->ids[0]));
    CLIENT(client, snw_client_set_predict(client, predict_wrongly, NULL));
    for (int i = 0; i < 10; i++) rig_run(r, 1), CLIENT(client, move_by(client, 1));
    rig_run(r, 10);

    structs_of_release_1_0_still_work();
    OUTPUT(snw_stats, stats);
    OUTPUT(snw_totals, totals);
    OUTPUT(snw_status, status);
    OUTPUT(snw_conditions, preset);
    OUTPUT(snw_entity_info, latest);
    OUTPUT(snw_misprediction, misprediction);
    OUTPUT(snw_type, type);
    OUTPUT(snw_field, field);
    OUTPUT(snw_event, poll_foreign);
    OUTPUT(snw_frame, frame);
    OUTPUT(snw_datagram, transmit);
    OUTPUT(snw_server_info, query);

    char path[64];
    snprintf(path, sizeof path, "/tmp/snapwire-%ld.snw", (long)getpid());
    CLIENT(client, snw_client_record(client, path));
    client = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .recording = path});
    CLIENT(client, snw_client_set_profiling(client, 1));
    OUTPUT(snw_playback, playback);
    OUTPUT(snw_cost, cost);
    snw_client_destroy(client), remove(path);
    client = r->clients[0];

    static const buffer zeros;
    const snw_server_config server = {.types = game_types, .type_count = 2};
    const snw_field plain = SNW_FIELD(input, dx, SNW_I32);
    const snw_allocator allocator = {.allocate = no_memory, .free = no_free};
    const snw_content content = {.name = "map"};
    INPUT(snw_server_config, &server, offsetof(snw_server_config, max_clients), make_server);
    INPUT(snw_client_config, &zeros, 4, make_client);
    INPUT(snw_client_config, &zeros, 4, make_local_client);
    INPUT(snw_allocator, &allocator, offsetof(snw_allocator, user), offer_allocator);
    INPUT(snw_type, &input_type, offsetof(snw_type, send_interval), make_codec);
    INPUT(snw_field, &plain, offsetof(snw_field, flags), use_field);
    INPUT(snw_field, &plain, offsetof(snw_field, flags), use_member);
    INPUT(snw_content, &content, offsetof(snw_content, name) + 4, use_content);
    INPUT(snw_map, &zeros, 4, set_map);
    INPUT(snw_viewpoint, &zeros, 4, set_viewpoint);
    INPUT(snw_place, &zeros, 4, set_place);
    INPUT(snw_reach, &zeros, 4, send_effect);
    INPUT(snw_smoothing, &zeros, 4, set_smoothing);
    INPUT(snw_predicted_set, &zeros, 4, set_predicted);
    INPUT(snw_conditions, &zeros, 4, simulate);
    INPUT(snw_level, &zeros, 4, set_level);

    const snw_classic_event snapshot = {.player = &zeros};
    snprintf(demo_path, sizeof demo_path, "/tmp/snapwire-%ld.dm_68", (long)getpid());
    REQUIRE(!snw_classic_writer_create(demo_path, NULL, &writer, NULL));
    REQUIRE(!snw_classic_writer_gamestate(writer, 3, NULL, 0, &zeros, 1));
    INPUT(snw_classic_tables, &zeros, 4, make_classic_codec);
    INPUT(snw_classic_event, &snapshot, offsetof(snw_classic_event, entities), write_snapshot);
    OUTPUT(snw_classic_event, poll_demo);
    INPUT(snw_classic_client_config, &zeros, 4, make_classic_client);
    OUTPUT(snw_classic_status, classic_status);
    snw_classic_writer_destroy(writer), remove(demo_path);
    rig_destroy(r);
    return finish("sizes");
}
