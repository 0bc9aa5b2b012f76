// The sweeps' game: a cart that moves steadily and a player who is predicted, under one disturbance.
#ifndef FEEL_GAME_H
#define FEEL_GAME_H

#include <stdbool.h>

#include "snapwire.h"

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)
// The clocks have this long to settle; then the disturbance starts.
#define START (6 * SECOND)
// One way, on the link that a run has unless it says otherwise.
#define USUAL_LATENCY (30 * MILLISECOND)

typedef enum {
    CALM, OUTAGE_DOWN, OUTAGE_UP, OUTAGE_BOTH, LINK_STALL, HITCH, SLOW_CLIENT, SERVER_STALL, SERVER_CATCH_UP,
    LATENCY_UP, LATENCY_DOWN, HEAVY_JITTER, HALF_TICK_RATE, KINDS
} kind_t;

typedef struct {
    int tick_rate, frame_rate;
    bool held;
} rates_t;

typedef struct {
    rates_t rates;
    kind_t kind;
    int64_t length, end;           // of the disturbance, and of the run
    int64_t latency_before, latency;  // one way, before START and from then on
    double server_speed;           // the share of its tick rate that the server keeps from START on; 0 is all
    const snw_conditions *link;    // the library's simulator, in place of the latencies
} script_t;

typedef struct {
    int64_t at, delay, input_lag;
    bool extrapolated;
} sample_t;

// A sample for each frame that was drawn. The caller frees them.
typedef struct {
    sample_t *samples;
    size_t count;
    bool disconnected;
} course_t;

course_t play(const script_t *script);

#endif
