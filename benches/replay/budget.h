// What a rate does to one view: the bytes in its worst second, and how stale its entities get.
#ifndef BUDGET_H
#define BUDGET_H

#include "match.h"
#include "truth.h"

enum { NEAREST_PLAYERS = 3, PLAYER_KIND = 1, IP_AND_UDP_BYTES = 28, RECENT_FRAMES = 1024 };

typedef struct {
    // When each entity was last current or out of view.
    int64_t fresh_at[TRACE_ENTITIES];
    // When each recent frame was sent, and all bytes sent by its end.
    int64_t times[RECENT_FRAMES];
    uint64_t totals[RECENT_FRAMES];
} budget_t;

static inline void note_bytes(budget_t *budget, uint32_t index, int64_t now, const snw_stats *stats, result_t *result) {
    uint64_t total = stats->bytes_sent + IP_AND_UDP_BYTES * stats->datagrams_sent;
    budget->times[index % RECENT_FRAMES] = now;
    budget->totals[index % RECENT_FRAMES] = total;
    uint32_t before = index;
    while (before && now - budget->times[before % RECENT_FRAMES] <= 1000000) before--;
    uint64_t bytes = total - budget->totals[before % RECENT_FRAMES];
    if (bytes > result->worst_second) result->worst_second = bytes;
}

// `stale` marks the visible entities whose state at the client is not this frame's.
static inline void note_staleness(budget_t *budget, truth_t *truth, const view_t *view, const uint8_t *visible, const uint8_t *stale, int64_t now, result_t *result) {
    struct { float distance; int64_t age; } nearest[NEAREST_PLAYERS + 1];
    int count = 0;
    for (uint32_t number = 0; number < TRACE_ENTITIES; number++) {
        if (!stale[number] || !budget->fresh_at[number]) budget->fresh_at[number] = now;
        int64_t age = now - budget->fresh_at[number];
        if (age > result->stalest) result->stalest = age;
        const record_t *record = truth_now(truth)[number];
        if (!visible[number] || record->entity.eType != PLAYER_KIND) continue;
        float distance = 0;
        for (int axis = 0; axis < 3; axis++) distance += powf(record->entity.pos.trBase[axis] - view->player.origin[axis], 2);
        int at = count;
        for (; at && nearest[at - 1].distance > distance; at--) nearest[at] = nearest[at - 1];
        nearest[at].distance = distance, nearest[at].age = age;
        count += count < NEAREST_PLAYERS;
    }
    for (int i = 0; i < count; i++) result->nearest_staleness += (double)nearest[i].age, result->nearest_count++;
}

#endif
