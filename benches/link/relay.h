// A seeded bad path between one client and one server, over UDP on 127.0.0.1. It knows neither protocol.
#ifndef LINK_RELAY_H
#define LINK_RELAY_H

#include <netinet/in.h>
#include <stdbool.h>

#include "../measure.h"

enum { MILLISECOND = 1000, SECOND = 1000000 };
enum { DOWN, UP, DIRECTIONS };  // DOWN is toward the client

typedef struct parcel parcel;

typedef struct {
    struct sockaddr_in to;
    parcel *first;       // in order of arrival
    int64_t busy_until;  // of the bottleneck
    int64_t longest_queue;
    uint64_t random;
    uint64_t bytes;  // delivered, with IP and UDP headers
} relay_lane;

typedef struct {
    int socket;
    uint16_t port;       // for the client to connect to
    double loss;         // each way; may change at any time
    uint32_t bandwidth;  // bytes a second each way, or 0 for no bottleneck; may change at any time
    relay_lane lanes[DIRECTIONS];
} relay;

static inline int64_t microseconds(void) { return nanoseconds() / 1000; }
uint64_t next_random(uint64_t *state);

void relay_open(relay *path, uint16_t server_port, uint64_t seed);
void relay_take(relay *path);
void relay_deliver(relay *path);
void relay_close(relay *path);

#endif
