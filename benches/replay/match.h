// One run of a trace through the public C API: a server, and a client for each view.
#ifndef MATCH_H
#define MATCH_H

#include "trace.h"

typedef struct {
    int udp, encrypt;
    // Submit every entity each frame, not just those that changed.
    int set_all;
    // Send each view's recorded command every frame.
    int commands;
    // Quantises positions; 0 is lossless.
    double step;
    uint32_t rate;
    // NULL for the reference workload, whose acks are 2 to 4 frames old.
    const snw_conditions *link;
} options_t;

typedef struct {
    uint64_t snapshots, mismatches, unconverged;
    uint64_t body_bytes, datagram_bytes, command_bytes;
    int64_t server_ns, client_ns;
    // The server's time in each frame.
    double *tick_ns;
} result_t;

result_t run_match(const trace_t *trace, const options_t *options);

#endif
