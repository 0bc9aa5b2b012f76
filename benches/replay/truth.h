// What the server held at each frame, to check what clients decode against.
#ifndef TRUTH_H
#define TRUTH_H

#include <math.h>

#include "trace.h"

// Older frames are looked up in the trace itself, which is slower.
enum { TRUTH_FRAMES = 128 };

typedef struct {
    const trace_t *trace;
    double step;
    uint32_t frame_count;
    // Each entity's record in recent frames, or NULL.
    const record_t *records[TRUTH_FRAMES][TRACE_ENTITIES];
} truth_t;

static inline const frame_t *frame_at(const trace_t *trace, uint64_t index) {
    return &trace->frames[index < trace->frame_count ? index : trace->frame_count - 1];
}

static inline const record_t **truth_now(truth_t *truth) {
    return truth->records[(truth->frame_count - 1) % TRUTH_FRAMES];
}

// Past the trace's end, its last frame stands.
static inline void truth_advance(truth_t *truth) {
    const record_t **before = truth_now(truth);
    uint32_t index = truth->frame_count++;
    const record_t **now = memcpy(truth_now(truth), before, sizeof truth->records[0]);
    if (index >= truth->trace->frame_count) return;
    const frame_t *frame = &truth->trace->frames[index];
    for (uint32_t i = 0; i < frame->gone_count; i++) now[frame->gone[i]] = NULL;
    for (uint32_t i = 0; i < frame->record_count; i++) now[frame->records[i].entity.number] = &frame->records[i];
}

static inline const record_t *truth_record(const truth_t *truth, uint64_t index, uint32_t number) {
    if (index + TRUTH_FRAMES >= truth->frame_count) return truth->records[index % TRUTH_FRAMES][number];
    for (const frame_t *frame = frame_at(truth->trace, index) + 1; frame-- > truth->trace->frames;)
        for (uint32_t i = 0; i < frame->record_count; i++)
            if (frame->records[i].entity.number == number) return &frame->records[i];
    return NULL;
}

static inline void round_position(float position[3], double step) {
    for (int axis = 0; axis < 3 && step > 0; axis++) position[axis] = (float)((double)llround(position[axis] / step) * step);
}

// Whether `state` is what view `view` had to see of an entity in frame `index`. Players are entities 0 to views - 1.
static inline int is_true(const truth_t *truth, uint32_t view, uint64_t index, uint32_t entity, const void *state) {
    const view_t *seen = &frame_at(truth->trace, index)->views[view];
    if (entity < truth->trace->view_count) {
        player_t player = seen->player;
        round_position(player.origin, truth->step);
        return entity == view && !memcmp(&player, state, sizeof player);
    }
    uint32_t number = entity - truth->trace->view_count;
    const record_t *record = truth_record(truth, index, number);
    if (!record) return 0;
    entity_t expected = record->entity;
    expected.number = 0;
    round_position(expected.pos.trBase, truth->step);
    round_position(expected.origin, truth->step);
    return !memcmp(&expected, state, sizeof expected);
}

#endif
