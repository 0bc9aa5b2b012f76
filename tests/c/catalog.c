// A client with no types of its own reads the server's, and reads many entities at once.
#include "game.h"

static void a_client_learns_the_types(void) {
    static const pawn armed = {0, 30};
    snw_type types[] = {game_types[PAWN], game_types[CRATE]}, type = SNW_INIT(snw_type);
    snw_field field = SNW_INIT(snw_field);
    types[PAWN].defaults = &armed;
    snw_client *early = create_client(&(snw_client_config){.size = sizeof(snw_client_config)});
    FAILS(snw_client_type(early, 0, &type), STATE);
    snw_client_destroy(early);

    rig *r = rig_create(types, 2, &input_type);
    snw_client *client = rig_join(r, NULL, 0, NULL);
    EQUAL(snw_client_type(client, PAWN, &type), 1);
    EXPECT(!strcmp(type.name, "pawn") && type.field_count == 2 && type.struct_size == sizeof(pawn));
    EXPECT(type.defaults && !memcmp(type.defaults, &armed, sizeof armed));
    EQUAL(snw_client_field(client, PAWN, 1, &field), 1);
    EXPECT(!strcmp(field.name, "ammo") && field.offset == 4 && field.type == SNW_I32 && field.flags == SNW_PRIVATE);
    EQUAL(snw_client_field(client, SNW_NONE, 0, &field), 1);
    EXPECT(!strcmp(field.name, "dx") && field.bits == 8);
    EQUAL(snw_client_field(client, PAWN, 2, &field), 0);
    EQUAL(snw_client_type(client, 2, &type), 0);
    FAILS(snw_client_field(client, 2, 0, &field), ARGUMENT);
    rig_destroy(r);
}

// They are each client's own, so a client that takes the server's types has none.
static void prediction_hints_are_told_but_not_sent(void) {
    const snw_field fields[] = {SNW_FIELD(pawn, x, SNW_I32, .flags = SNW_SPAWN_KEY, .tolerance = 2),
                                SNW_FIELD(pawn, ammo, SNW_I32, .flags = SNW_UNPREDICTED)};
    const snw_type type = SNW_TYPE(pawn, fields);
    snw_field field = SNW_INIT(snw_field);
    rig *r = rig_create(&type, 1, &input_type);
    snw_client *own = rig_join(r, &type, 1, &input_type), *taken = rig_join(r, NULL, 0, NULL);
    EXPECT(snw_client_field(own, PAWN, 0, &field) == 1 && field.flags == SNW_SPAWN_KEY && field.tolerance == 2);
    EXPECT(snw_client_field(own, PAWN, 1, &field) == 1 && field.flags == SNW_UNPREDICTED && field.tolerance == 0);
    for (uint32_t i = 0; i < COUNT(fields); i++)
        EXPECT(snw_client_field(taken, PAWN, i, &field) == 1 && field.flags == 0 && field.tolerance == 0);
    rig_destroy(r);
}

typedef struct { uint8_t count; input moves[3]; uint32_t flags; int16_t enemy; } squad;

// A client is told of its own fields as it declared them, and of the server's as they are sent.
static void storage_is_told_and_sent_as_plain_fields(void) {
    const snw_field fields[] = {SNW_LIST(squad, moves, count, SNW_MEMBERS(input_fields), .circle = 2),
                                SNW_BITS(squad, flags, 0x70, "mood", SNW_U8), SNW_REFERENCE(squad, enemy, SNW_I16, -1)};
    const snw_type type = SNW_TYPE(squad, fields);
    // The private ones come last.
    const char *const sent[] = {"mood", "enemy", "enemy.generation", "moves.length", "moves.dx"};
    snw_field field = SNW_INIT(snw_field);
    rig *r = rig_create(&type, 1, NULL);
    snw_client *own = rig_join(r, &type, 1, NULL), *taken = rig_join(r, NULL, 0, NULL);
    EXPECT(snw_client_field(own, 0, 0, &field) == 1 && field.type == SNW_STRUCT && field.count == 3 && !field.members);
    EXPECT(field.length_offset == offsetof(squad, count) && field.length_size == 1 && field.circle == 2);
    EXPECT(snw_client_field(own, 0, 1, &field) == 1 && field.mask == 0x70 && field.offset == offsetof(squad, flags));
    EXPECT(snw_client_field(own, 0, 2, &field) == 1 && field.flags == SNW_REFERS && field.none == -1);
    for (uint32_t i = 0; i < COUNT(sent); i++)
        EXPECT(snw_client_field(taken, 0, i, &field) == 1 && !strcmp(field.name, sent[i]) && !field.mask);
    EQUAL(snw_client_field(taken, 0, COUNT(sent), &field), 0);
    rig_destroy(r);
}

static void many_are_read_by_type(void) {
    rig *r = game_start(1);
    static const crate box;
    struct { int32_t own; pawn state; } drawn[3] = {{7, {0, 0}}, {7, {0, 0}}, {7, {-1, 0}}};
    uint32_t listed[3] = {0};
    for (uint32_t entity = 1; entity < 7; entity += 2) set_pawn(r, entity, 10 * (int32_t)entity, 0);
    SERVER(r->server, snw_server_set(r->server, 2, CRATE, &box, sizeof box));
    rig_run(r, 3);
    EQUAL(snw_client_read_many(r->clients[0], PAWN, listed, &drawn[0].state, sizeof drawn[0], 2), 3);
    EXPECT(listed[0] == 1 && listed[1] == 3 && listed[2] == 0);
    EXPECT(drawn[0].state.x == 10 && drawn[1].state.x == 30 && drawn[2].state.x == -1 && drawn[1].own == 7);
    EQUAL(snw_client_read_many(r->clients[0], CRATE, NULL, NULL, sizeof box, 0), 1);
    FAILS(snw_client_read_many(r->clients[0], PAWN, listed, drawn, 4, 3), BUFFER);
    FAILS(snw_client_read_many(r->clients[0], 2, listed, drawn, sizeof drawn[0], 3), ARGUMENT);
    FAILS(snw_client_read_many(r->clients[0], PAWN, listed, listed, sizeof(pawn), 1), ARGUMENT);
    rig_destroy(r);
}

int main(void) {
    a_client_learns_the_types();
    prediction_hints_are_told_but_not_sent();
    storage_is_told_and_sent_as_plain_fields();
    many_are_read_by_type();
    return finish("catalog");
}
