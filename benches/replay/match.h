// One run of a trace through the public C API: a server, and a client for each view.
#ifndef MATCH_H
#define MATCH_H

#include "snapwire_classic.h"
#include "trace.h"

typedef struct {
    int udp, encrypt;
    // Submit every entity each frame, not just those that changed.
    int set_all;
    // Send each view's recorded command every frame.
    int commands;
    // Also time the interpolated reads.
    int reads;
    // Make the caches cold before each tick of the timed server and clients.
    int cold;
    // Quantises positions; 0 is lossless.
    double step;
    uint32_t rate;
    int no_learning;
    // Leave out the rates, clocks, grids and kinds that the fields declare.
    int no_hints;
    // A model to start with, or NULL.
    const uint8_t *model;
    size_t model_length;
    // If set, the library works out visibility from this map.
    snw_bsp *bsp;
    // NULL for the reference workload, whose acks are 2 to 4 frames old.
    const snw_conditions *link;
    // New files for the first view and for the whole world, or NULL. Each is then played and checked.
    const char *record, *record_world;
} options_t;

typedef struct {
    uint64_t snapshots, mismatches, unconverged, playback_mismatches;
    uint64_t body_bytes, datagram_bytes, command_bytes;
    int64_t server_ns, client_ns, visibility_ns;
    uint64_t visible_disagreements;
    // The interpolated reads, and a hash of all that they gave, to compare builds by.
    uint64_t reads;
    int64_t read_ns;
    uint32_t read_hash;
    // With a rate: the most bytes to one client in any second, and microseconds of staleness.
    uint64_t worst_second, nearest_count;
    int64_t stalest;
    double nearest_staleness;
    // The server's best time in each frame, and its last model.
    double *tick_ns;
    uint8_t *model;
    size_t model_length;
} result_t;

// Runs the match and checks every snapshot. If `timed_runs` is not 0, it tapes the datagrams and then
// times the server alone, and each client alone, against the tape; the best run counts.
result_t run_match(const trace_t *trace, const options_t *options, int timed_runs);
void free_result(result_t *result);

#endif
