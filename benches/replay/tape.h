// Datagrams kept back to back, each after the view that it is from or for.
#ifndef TAPE_H
#define TAPE_H

#include "../measure.h"

typedef struct {
    uint16_t view, length;
} packet_t;

typedef struct {
    uint8_t *bytes;
    size_t length, room;
} queue_t;

typedef struct {
    queue_t acks, snapshots;
} taped_frame_t;

static inline size_t packet_size(size_t length) {
    return sizeof(packet_t) + length + length % 2;
}

static inline void reserve(queue_t *queue, size_t length) {
    if (length >= queue->room) REQUIRE(queue->bytes = realloc(queue->bytes, queue->room = length + length / 2 + 64));
}

static inline void enqueue(queue_t *queue, uint32_t view, const void *data, size_t length) {
    reserve(queue, queue->length + packet_size(length));
    packet_t *packet = (packet_t *)(queue->bytes + queue->length);
    *packet = (packet_t){(uint16_t)view, (uint16_t)length};
    queue->length += packet_size(length);
    if (length % 2) queue->bytes[queue->length - 1] = 0;
    memcpy(packet + 1, data, length);
}

// The packet after `packet`, or the first after NULL.
static inline const packet_t *next_packet(const queue_t *queue, const packet_t *packet) {
    size_t at = packet ? (size_t)((const uint8_t *)packet - queue->bytes) + packet_size(packet->length) : 0;
    return at < queue->length ? (const packet_t *)(queue->bytes + at) : NULL;
}

static inline void copy_queue(queue_t *to, const queue_t *from) {
    reserve(to, to->length = from->length);
    if (from->length) memcpy(to->bytes, from->bytes, from->length);
}

static inline int queues_equal(const queue_t *a, const queue_t *b) {
    return a->length == b->length && (!a->length || !memcmp(a->bytes, b->bytes, a->length));
}

#endif
