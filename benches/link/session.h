// One server, one client and the relay between them, with either library.
#ifndef LINK_SESSION_H
#define LINK_SESSION_H

#include "relay.h"

enum { TICK_RATE = 60, MESSAGE_RATE = 10, RATE = 1000000, TRANSFER_BYTES = 4 << 20 };

// The noise keeps delta coding from making snapwire's datagrams smaller than ENet's.
typedef struct { uint32_t number; uint8_t noise[96]; } snapshot_t;
typedef struct { uint8_t noise[8]; } command_t;
typedef struct { uint32_t number; uint8_t padding[60]; } message_t;

// When each of a numbered series left, and when it arrived.
typedef struct {
    uint32_t sent, arrived;
    int64_t *sent_at, *arrived_at;
} series;

typedef struct session session;

typedef struct {
    const char *prefix;  // of its figures' names
    void (*open)(session *s, uint64_t seed);
    void (*tick)(session *s, const snapshot_t *snapshot, const command_t *command);
    void (*send)(session *s, int direction, const message_t *message);
    void (*transfer)(session *s, const uint8_t *data);
    // Lets both ends receive and send, and reports to the functions below.
    void (*service)(session *s);
    void (*close)(session *s);
} library;

struct session {
    const library *library;
    void *ends;  // the library's own
    relay path;
    int ready_ends;
    uint64_t random;
    int64_t next_tick, next_message;
    int64_t lost_at, transfer_began, transfer_ended;  // 0 until it happens
    series snapshots, messages[DIRECTIONS];
};

extern const library snapwire_library, enet_library;

void on_snapshot(session *s, uint32_t number);
void on_message(session *s, int direction, const void *data, size_t length);
void on_transfer(session *s, const void *data, size_t length);
void on_lost(session *s);

#endif
