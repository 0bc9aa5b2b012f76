// NULL in place of each pointer that a function needs is an argument error.
#include "game.h"

#define BAD(call) FAILS(call, ARGUMENT)

static snw_event event = SNW_INIT(snw_event);
static snw_stats stats = SNW_INIT(snw_stats);
static snw_totals totals = SNW_INIT(snw_totals);
static snw_datagram datagram = SNW_INIT(snw_datagram);
static snw_address address = {1, {0}};
static snw_error error;
static pawn state;
static int64_t number;
static uint64_t tick;
static uint32_t entity;

static void server_calls_need_a_handle(snw_client_id id) {
    EQUAL(snw_server_destroy(NULL), SNW_OK);
    BAD(snw_server_last_error(NULL, &error));
    BAD(snw_server_poll(NULL, &event));
    BAD(snw_server_send(NULL, id, "x", 1, 0));
    BAD(snw_server_broadcast(NULL, "x", 1, 0));
    BAD(snw_server_kick(NULL, id, "x"));
    BAD(snw_server_clients(NULL, &id, 1));
    BAD(snw_server_stats(NULL, id, &stats));
    BAD(snw_server_set(NULL, 0, PAWN, &state, sizeof state));
    BAD(snw_server_set_many(NULL, NULL, 0, 1, PAWN, &state, sizeof state));
    BAD(snw_server_set_for(NULL, 0, id, &state, sizeof state));
    BAD(snw_server_submit(NULL, 0, id, 0, &state, sizeof state));
    BAD(snw_server_set_circle(NULL, 0, 1, &id, 1));
    BAD(snw_server_set_tick(NULL, 1));
    BAD(snw_server_set_tick_rate(NULL, 60));
    BAD(snw_server_totals(NULL, &totals));
    BAD(snw_server_remove(NULL, 0));
    BAD(snw_server_finish(NULL, 0));
    BAD(snw_server_rewind_many(NULL, PAWN, 0, NULL, 0, NULL, NULL, sizeof state, 0));
    BAD(snw_server_commit(NULL, 0, 0));
    BAD(snw_server_quantize(NULL, PAWN, &state, sizeof state));
    BAD(snw_server_set_controller(NULL, 0, id));
    BAD(snw_server_set_group(NULL, 0, 1));
    BAD(snw_server_set_view(NULL, 0, id, SNW_VIEW_PUBLIC));
    BAD(snw_server_set_visible(NULL, id, NULL, 0));
    BAD(snw_server_set_visible_bits(NULL, id, NULL, 0));
    BAD(snw_server_address(NULL, id, &address));
    BAD(snw_server_clock(NULL, &number));
    BAD(snw_server_flush(NULL));
    BAD(snw_server_timeout(NULL));
    BAD(snw_server_wait(NULL, 0));
    BAD(snw_server_socket(NULL, &number));
    BAD(snw_server_set_clock(NULL, 0));
    BAD(snw_server_receive(NULL, &address, "x", 1));
    BAD(snw_server_transmit(NULL, &datagram));
    BAD(snw_server_simulate(NULL, NULL));
}

static void server_calls_need_their_pointers(snw_server *server, snw_client_id id) {
    snw_server_config config = SNW_INIT(snw_server_config);
    snw_server *made;
    BAD(snw_server_create(NULL, &made, NULL));
    BAD(snw_server_create(&config, NULL, NULL));
    config.type_count = 1;
    BAD(snw_server_create(&config, &made, NULL));
    BAD(snw_server_last_error(server, NULL));
    BAD(snw_server_poll(server, NULL));
    BAD(snw_server_send(server, id, NULL, 1, 0));
    BAD(snw_server_broadcast(server, NULL, 1, 0));
    BAD(snw_server_clients(server, NULL, 1));
    BAD(snw_server_stats(server, id, NULL));
    BAD(snw_server_set(server, 0, PAWN, NULL, sizeof state));
    BAD(snw_server_set_many(server, NULL, 0, 1, PAWN, NULL, sizeof state));
    BAD(snw_server_rewind_many(server, PAWN, 0, NULL, 0, NULL, &state, sizeof state, 1));
    BAD(snw_server_rewind_many(server, PAWN, 0, NULL, 0, &entity, NULL, sizeof state, 1));
    BAD(snw_server_set_circle(server, 0, 1, NULL, 1));
    BAD(snw_server_totals(server, NULL));
    BAD(snw_server_quantize(server, PAWN, NULL, sizeof state));
    BAD(snw_server_set_visible(server, id, NULL, 1));
    BAD(snw_server_address(server, id, NULL));
    BAD(snw_server_clock(server, NULL));
    BAD(snw_server_receive(server, NULL, "x", 1));
    BAD(snw_server_receive(server, &address, NULL, 1));
    BAD(snw_server_transmit(server, NULL));
}

static void client_calls_need_a_handle(void) {
    snw_status status = SNW_INIT(snw_status);
    EQUAL(snw_client_destroy(NULL), SNW_OK);
    BAD(snw_client_last_error(NULL, &error));
    BAD(snw_client_poll(NULL, &event));
    BAD(snw_client_status(NULL, &status));
    BAD(snw_client_stats(NULL, &stats));
    BAD(move_by(NULL, 1));
    BAD(snw_client_pending(NULL, 1, &state, sizeof state));
    BAD(snw_client_pending_tick(NULL, 1, &tick));
    BAD(snw_client_set_predict(NULL, NULL, NULL));
    BAD(snw_client_set_restore(NULL, NULL, NULL));
    BAD(snw_client_set_predicted(NULL, NULL));
    BAD(snw_client_predicted(NULL, NULL, 0));
    BAD(snw_client_send(NULL, "x", 1, 0));
    BAD(snw_client_disconnect(NULL, "x"));
    BAD(snw_client_entities(NULL, NULL, 0));
    BAD(snw_client_controlled(NULL, NULL, 0));
    BAD(snw_client_read(NULL, 0, NULL, 0, NULL));
    BAD(snw_client_latest(NULL, 0, NULL, 0, NULL));
    BAD(snw_client_read_at(NULL, 0, 1, NULL, 0, NULL));
    BAD(snw_client_entities_at(NULL, 1, NULL, 0));
    BAD(snw_client_changed(NULL, 1, NULL, 0));
    BAD(snw_client_draw_time(NULL, 0, &number));
    BAD(snw_client_pair(NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    BAD(snw_client_clock(NULL, &number));
    BAD(snw_client_flush(NULL));
    BAD(snw_client_timeout(NULL));
    BAD(snw_client_wait(NULL, 0));
    BAD(snw_client_socket(NULL, &number));
    BAD(snw_client_set_clock(NULL, 0));
    BAD(snw_client_receive(NULL, "x", 1));
    BAD(snw_client_transmit(NULL, &datagram));
    BAD(snw_client_simulate(NULL, NULL));
    BAD(snw_world_entities(NULL, NULL, 0));
    BAD(snw_world_read(NULL, 0, NULL, 0, NULL));
    BAD(snw_world_spawn(NULL, PAWN, &state, sizeof state, &error));
}

static void client_calls_need_their_pointers(snw_client *client) {
    snw_client_config config = SNW_INIT(snw_client_config);
    snw_client *made;
    BAD(snw_client_create(NULL, &made, NULL));
    BAD(snw_client_create(&config, NULL, NULL));
    config.join_length = 1;
    BAD(snw_client_create(&config, &made, NULL));
    BAD(snw_client_last_error(client, NULL));
    BAD(snw_client_poll(client, NULL));
    BAD(snw_client_status(client, NULL));
    BAD(snw_client_stats(client, NULL));
    BAD(snw_client_command(client, NULL, sizeof(input), TICK));
    EXPECT(move_by(client, 1) >= 0);
    BAD(snw_client_pending(client, 1, NULL, sizeof(input)));
    BAD(snw_client_pending_tick(client, 1, NULL));
    BAD(snw_client_set_predicted(client, &(snw_predicted_set){.size = sizeof(snw_predicted_set), .entity_count = 1}));
    BAD(snw_client_set_predicted(client, &(snw_predicted_set){.size = sizeof(snw_predicted_set), .type_count = 1}));
    BAD(snw_client_predicted(client, NULL, 1));
    BAD(snw_client_draw_time(client, 0, NULL));
    BAD(snw_client_send(client, NULL, 1, 0));
    BAD(snw_client_entities(client, NULL, 1));
    BAD(snw_client_entities_at(client, status_of(client).tick, NULL, 1));
    BAD(snw_client_changed(client, UINT64_MAX, NULL, 1));
    BAD(snw_client_controlled(client, NULL, 1));
    BAD(snw_client_clock(client, NULL));
    BAD(snw_client_receive(client, NULL, 1));
    BAD(snw_client_transmit(client, NULL));
}

static void local_clients_members_and_allocators_need_their_pointers(snw_server *server) {
    const snw_client_config config = SNW_INIT(snw_client_config);
    const snw_field fields[] = {SNW_ARRAY(crate, cargo, SNW_STRUCT, .member_count = 1)};
    const snw_type type = SNW_TYPE(crate, fields);
    snw_client *client;
    snw_codec *codec;
    BAD(snw_server_connect_local(NULL, &config, &client, &error));
    BAD(snw_server_connect_local(server, NULL, &client, NULL));
    BAD(snw_server_connect_local(server, &config, NULL, NULL));
    BAD(snw_codec_create(&type, &codec, NULL));
    BAD(snw_set_allocator(NULL));
    BAD(snw_set_allocator(&(snw_allocator){.size = sizeof(snw_allocator)}));
}

static void codec_and_address_calls_need_their_pointers(void) {
    char text[SNW_ADDRESS_TEXT] = "";
    snw_codec *codec;
    BAD(snw_codec_create(NULL, &codec, NULL));
    BAD(snw_codec_create(&game_types[PAWN], NULL, NULL));
    REQUIRE(snw_codec_create(&game_types[PAWN], &codec, NULL) == SNW_OK);
    BAD(snw_codec_last_error(NULL, &error));
    BAD(snw_codec_last_error(codec, NULL));
    BAD(snw_codec_max_bytes(NULL));
    BAD(snw_codec_encode(NULL, NULL, &state, sizeof state, 0, text, sizeof text));
    BAD(snw_codec_encode(codec, NULL, NULL, sizeof state, 0, text, sizeof text));
    BAD(snw_codec_encode(codec, NULL, &state, sizeof state, 0, NULL, sizeof text));
    BAD(snw_codec_decode(NULL, NULL, &state, sizeof state, 0, text, sizeof text));
    BAD(snw_codec_decode(codec, NULL, NULL, sizeof state, 0, text, sizeof text));
    BAD(snw_codec_decode(codec, NULL, &state, sizeof state, 0, NULL, sizeof text));
    EQUAL(snw_codec_destroy(codec), SNW_OK);
    EQUAL(snw_codec_destroy(NULL), SNW_OK);
    BAD(snw_address_parse(NULL, &address));
    BAD(snw_address_parse("127.0.0.1:1", NULL));
    BAD(snw_address_format(NULL, text, sizeof text));
    BAD(snw_address_format(&address, NULL, sizeof text));
}

int main(void) {
    rig *r = game_start(1);
    set_pawn(r, 0, 5, 0);
    rig_run(r, 3);
    server_calls_need_a_handle(r->ids[0]);
    server_calls_need_their_pointers(r->server, r->ids[0]);
    client_calls_need_a_handle();
    client_calls_need_their_pointers(r->clients[0]);
    local_clients_members_and_allocators_need_their_pointers(r->server);
    codec_and_address_calls_need_their_pointers();
    rig_run(r, 3);
    EQUAL(read_pawn(r->clients[0], 0).x, 5);
    rig_destroy(r);
    return finish("null_pointers");
}
