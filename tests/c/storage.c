// The macros for fields that are not plain bytes at an offset.
#include "rig.h"

typedef struct { uint16_t id; unsigned worn : 1, local : 3; int32_t owner; char label[4]; } item;
typedef struct {
    signed lean : 5;
    unsigned unsent : 2, stance : 3;
    _Bool alive : 1;
    signed sign : 1;
    unsigned whole : 32;
    uint32_t flags;
    int32_t half, enemy;
    size_t item_count;
    item items[4], hands[2];
    uint8_t score_count;
    int16_t scores[5];
    float hidden[2];
} soldier;

enum { DUCKED = 0x100, TILT = 0x0e };
#define MARKS 0x80000001u

static int getter_calls;

enum { UNREADABLE = -31338 };

static int32_t get_doubled(void *user, const void *state, void *value) {
    ++*(int *)user;
    *(int32_t *)value = 2 * ((const soldier *)state)->half;
    return *(int32_t *)value == UNREADABLE ? 7 : 0;
}

static void set_doubled(void *user, void *state, const void *value) {
    (void)user;
    ((soldier *)state)->half = *(const int32_t *)value / 2;
}

static int32_t get_hidden(void *user, const void *state, void *value) {
    (void)user;
    memcpy(value, ((const soldier *)state)->hidden, 2 * sizeof(float));
    return 0;
}

static void set_hidden(void *user, void *state, const void *value) {
    (void)user;
    memcpy(((soldier *)state)->hidden, value, 2 * sizeof(float));
}

static const snw_field item_fields[] = {SNW_FIELD(item, id, SNW_U16), SNW_BITFIELD(item, worn, SNW_BOOL),
                                        SNW_REFERENCE(item, owner, SNW_I32, -1), SNW_ARRAY(item, label, SNW_STRING)};
static const snw_field soldier_fields[] = {
    SNW_BITFIELD(soldier, lean, SNW_I8),
    SNW_BITFIELD(soldier, stance, SNW_U8, .flags = SNW_KIND),
    SNW_BITFIELD(soldier, alive, SNW_BOOL),
    SNW_BITFIELD(soldier, sign, SNW_I32),
    SNW_BITFIELD(soldier, whole, SNW_U32),
    SNW_BITS(soldier, flags, DUCKED, "ducked", SNW_BOOL),
    SNW_BITS(soldier, flags, TILT, "tilt", SNW_I8),
    SNW_BITS(soldier, flags, MARKS, "marks", SNW_U8),
    SNW_PROPERTY("doubled", get_doubled, set_doubled, SNW_I32, .user = &getter_calls),
    SNW_PROPERTY("hidden", get_hidden, set_hidden, SNW_F32, .count = 2),
    SNW_PROPERTY("unread", get_hidden, NULL, SNW_F32, .count = 2),
    SNW_REFERENCE(soldier, enemy, SNW_I32, -1),
    SNW_LIST(soldier, items, item_count, SNW_MEMBERS(item_fields)),
    SNW_ARRAY(soldier, hands, SNW_MEMBERS(item_fields)),
    SNW_LIST(soldier, scores, score_count, SNW_I16, .bits = 9)};
static const snw_type soldier_type = SNW_TYPE(soldier, soldier_fields);

static void put(rig *r, uint32_t entity, const soldier *state) {
    SERVER(r->server, snw_server_set(r->server, entity, 0, state, sizeof *state));
}

static soldier latest(rig *r) {
    soldier got = {0};
    rig_run(r, 2);
    CLIENT(r->clients[0], snw_client_latest(r->clients[0], 0, &got, sizeof got, NULL));
    return got;
}

static void randomise_item(item *one) {
    one->id = (uint16_t)random_bits();
    one->worn = random_bits() & 1;
    one->owner = random_below(2) - 1;
    memcpy(one->label, random_below(2) ? "axe" : "ax\0", 4);
}

// Changes all that is registered, and nothing else.
static void randomise(soldier *s) {
    const uint32_t sent = DUCKED | TILT | MARKS;
    s->lean = random_below(32) - 16;
    s->stance = random_bits() & 7;
    s->alive = random_below(2);
    s->sign = -random_below(2);
    s->whole = (uint32_t)random_bits();
    s->flags = (s->flags & ~sent) | ((uint32_t)random_bits() & sent);
    s->half = random_below(2000) - 1000;
    s->hidden[0] = (float)random_below(99);
    s->hidden[1] = -s->hidden[0];
    s->enemy = random_below(2) - 1;
    s->item_count = (size_t)random_below(5);
    s->score_count = (uint8_t)random_below(6);
    for (size_t i = 0; i < s->item_count; i++) randomise_item(&s->items[i]);
    for (size_t i = 0; i < COUNT(s->hands); i++) randomise_item(&s->hands[i]);
    for (int i = 0; i < s->score_count; i++) s->scores[i] = (int16_t)(random_below(512) - 256);
}

static void every_kind_arrives_and_touches_nothing_else(rig *r) {
    for (int i = 0; i < 200; i++) {
        soldier sent, got;
        random_fill(&sent, sizeof sent);
        memcpy(&got, &sent, sizeof got);
        randomise(&sent);
        put(r, 0, &sent);
        rig_run(r, 1);
        CLIENT(r->clients[0], snw_client_latest(r->clients[0], 0, &got, sizeof got, NULL));
        if (!SAME(got, sent)) break;
    }
    EXPECT(getter_calls >= 200);
}

static void a_list_longer_than_its_array_is_refused(rig *r) {
    FAILS(snw_server_set(r->server, 0, 0, &(soldier){.item_count = 5}, sizeof(soldier)), VALUE);
    MENTIONS(server_message(r->server), "items");
    FAILS(snw_server_set(r->server, 0, 0, &(soldier){.item_count = SIZE_MAX}, sizeof(soldier)), VALUE);
}

static void a_failed_getter_changes_nothing(rig *r) {
    put(r, 0, &(soldier){.half = 4, .whole = 1});
    FAILS(snw_server_set(r->server, 0, 0, &(soldier){.half = UNREADABLE / 2, .whole = 2}, sizeof(soldier)), HOOK);
    MENTIONS(server_message(r->server), "doubled");
    EQUAL(latest(r).whole, 1);
}

static void a_reference_follows_one_entity(rig *r) {
    const soldier hunter = {.enemy = 9}, prey = {.enemy = -1};
    put(r, 0, &hunter);
    put(r, 9, &prey);
    EQUAL(latest(r).enemy, 9);
    SERVER(r->server, snw_server_set_view(r->server, 9, r->ids[0], SNW_VIEW_HIDDEN));
    EQUAL(latest(r).enemy, -1);
    SERVER(r->server, snw_server_set_view(r->server, 9, r->ids[0], SNW_VIEW_PUBLIC));
    EQUAL(latest(r).enemy, 9);
    SERVER(r->server, snw_server_remove(r->server, 9));
    put(r, 9, &prey);
    put(r, 0, &hunter);
    EQUAL(latest(r).enemy, -1);
}

// A client with plain members sees the values, and so the sign of each.
static void bits_are_sent_as_numbers(rig *r) {
    typedef struct { int8_t lean, tilt; uint8_t stance, alive, marks; int32_t sign; } plain;
    const snw_field fields[] = {SNW_FIELD(plain, lean, SNW_I8),   SNW_FIELD(plain, tilt, SNW_I8),
                                SNW_FIELD(plain, stance, SNW_U8), SNW_FIELD(plain, alive, SNW_BOOL),
                                SNW_FIELD(plain, marks, SNW_U8),  SNW_FIELD(plain, sign, SNW_I32)};
    snw_type type = SNW_TYPE(plain, fields);
    plain got = {0};
    type.name = "soldier";
    put(r, 0, &(soldier){.lean = -16, .stance = 7, .alive = 1, .sign = -1, .flags = 0x8000000cu});
    snw_client *client = rig_join(r, &type, 1, NULL);
    CLIENT(client, snw_client_latest(client, 0, &got, sizeof got, NULL));
    EXPECT(got.lean == -16 && got.stance == 7 && got.alive == 1 && got.sign == -1 && got.tilt == -2 && got.marks == 2);
}

static const snw_field nested_fields[] = {SNW_LIST(item, label, id, SNW_U8)};
static const struct { const char *fault; snw_field field; } faults[] = {
    {"more bits", SNW_BITFIELD(soldier, stance, SNW_BOOL)},
    {"a mask is for", SNW_BITFIELD(soldier, whole, SNW_F32)},
    {"one run of bits", SNW_FIELD(soldier, flags, SNW_U32, .bitfield = &(const soldier){.flags = 5})},
    {"more bits", SNW_BITS(soldier, flags, 0x1ff, "nine", SNW_U8)},
    {"do not blend", SNW_LIST(soldier, scores, score_count, SNW_I16, .lerp = SNW_LERP_LINEAR)},
    {"holds no list", SNW_ARRAY(soldier, hands, SNW_MEMBERS(nested_fields))},
    {"members", SNW_ARRAY(soldier, hands, SNW_STRUCT)},
    {"a reference is", SNW_REFERENCE(soldier, hidden[0], SNW_F32, 0)},
    {"circle", SNW_FIELD(soldier, half, SNW_I32, .circle = 9)}};

static void a_bad_declaration_names_its_fault(void) {
    for (size_t i = 0; i < COUNT(faults); i++) {
        const snw_field one[] = {faults[i].field};
        const snw_type type = SNW_TYPE(soldier, one);
        snw_codec *codec;
        snw_error error;
        FAILS(snw_codec_create(&type, &codec, &error), SCHEMA);
        MENTIONS(error.message, faults[i].fault);
        MENTIONS(error.message, faults[i].field.name);
    }
}

int main(void) {
    void (*const tests[])(rig *) = {every_kind_arrives_and_touches_nothing_else, a_list_longer_than_its_array_is_refused,
                                    a_failed_getter_changes_nothing, a_reference_follows_one_entity, bits_are_sent_as_numbers};
    for (size_t i = 0; i < COUNT(tests); i++) {
        rig *r = rig_create(&soldier_type, 1, NULL);
        rig_join(r, &soldier_type, 1, NULL);
        tests[i](r);
        rig_destroy(r);
    }
    a_bad_declaration_names_its_fault();
    return finish("storage");
}
