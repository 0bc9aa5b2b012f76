// The game of the fixtures named squad-2: the kinds of field that format version 2 added, as a function of the tick.
#ifndef SQUAD_H
#define SQUAD_H

#include "every.h"

enum { SOLDIER, CHART, BLAST };
// The soldiers come first. The client is in the circle of the even ones, and has its own state of the disguised one.
enum { SOLDIERS = 8, DISGUISED = 3, FALLEN = 5, THE_CHART = 4000000 };

typedef struct {
    uint16_t id, amount;
} item;

// It has no padding, so whole structs can be compared.
typedef struct {
    int32_t place[2], speed[2], clock, leader, orders;
    float turn[4];
    uint32_t flags, item_count, score_count;
    item items[6];
    int16_t scores[4];
} soldier;

// Larger than a datagram.
typedef struct {
    uint8_t cells[3000];
} chart;

typedef struct {
    int32_t place[2];
    uint32_t force;
} blast;

static const snw_field item_fields[] = {SNW_FIELD(item, id, SNW_U16), SNW_FIELD(item, amount, SNW_U16, .bits = 7)};
static const snw_field soldier_fields[] = {
    SNW_ARRAY(soldier, place, SNW_I32, .rate = "speed", .rate_scale = 20.0 / 256),
    SNW_ARRAY(soldier, speed, SNW_I32),
    SNW_FIELD(soldier, clock, SNW_I32, .time_unit = TICK, .flags = SNW_CLOCK),
    SNW_REFERENCE(soldier, leader, SNW_I32, -1),
    SNW_FIELD(soldier, orders, SNW_I32, .circle = 2),
    SNW_ARRAY(soldier, turn, SNW_QUAT, .step = 1.0 / 512, .flags = SNW_EITHER_SIGN),
    SNW_BITS(soldier, flags, 0x70, "stance", SNW_U8),
    SNW_LIST(soldier, items, item_count, SNW_MEMBERS(item_fields)),
    SNW_LIST(soldier, scores, score_count, SNW_I16)};
static const snw_field chart_fields[] = {SNW_ARRAY(chart, cells, SNW_BYTES)};
static const snw_field blast_fields[] = {SNW_ARRAY(blast, place, SNW_I32), SNW_FIELD(blast, force, SNW_U32)};
static const snw_type squad_types[] = {SNW_TYPE(soldier, soldier_fields), SNW_TYPE(chart, chart_fields),
                                       SNW_TYPE(blast, blast_fields)};

static inline soldier soldier_at(uint32_t entity, uint64_t tick) {
    const int32_t clock = (int32_t)(tick - tick % (1 + entity % 3));
    const uint64_t seldom = scramble(tick / 9 * SOLDIERS + entity);
    soldier s = {.clock = clock, .leader = entity % 2 ? 0 : -1, .orders = (int32_t)(1 + seldom % 50)};
    for (uint32_t i = 0; i < 2; i++) {
        s.speed[i] = 256 * (int32_t)(entity + i) - 700;
        s.place[i] = s.speed[i] * clock / 256;
    }
    // Both are whole steps, and of unit length to within one.
    s.turn[seldom % 3] = 307 / 512.0f;
    s.turn[3] = 410 / 512.0f;
    s.flags = seldom & 0x70;
    s.item_count = (uint32_t)(tick / 5 + entity) % 7;
    for (uint32_t i = 0; i < s.item_count; i++) s.items[i] = (item){(uint16_t)scramble(entity + i), (uint16_t)(9 * i)};
    s.score_count = seldom % 5;
    for (uint32_t i = 0; i < s.score_count; i++) s.scores[i] = (int16_t)((int32_t)(seldom >> 8 * i & 255) - 128);
    return s;
}

static inline soldier disguise_at(uint64_t tick) { return soldier_at(DISGUISED + SOLDIERS, tick); }

static inline chart chart_at(uint64_t tick) {
    chart c;
    for (uint32_t i = 0; i < COUNT(c.cells); i++) c.cells[i] = (uint8_t)scramble(i + (i % 500 ? 0 : tick / 25));
    return c;
}

static inline blast blast_at(uint64_t tick) { return (blast){{(int32_t)tick * 3, -(int32_t)(tick % 40)}, tick % 7}; }

#endif
