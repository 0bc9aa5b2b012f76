// One direction of a link whose faults a script sets to the microsecond. Unlike the library's simulator it
// belongs to neither side, so datagrams travel on while a side makes no calls.
#ifndef FEEL_WIRE_H
#define FEEL_WIRE_H

#include <stddef.h>
#include <stdint.h>

typedef struct parcel {
    struct parcel *next;
    int64_t arrival;
    size_t length;
    uint8_t bytes[];
} parcel_t;

// In the order of arrival.
typedef struct { parcel_t *first, *last; } wire_t;

void wire_send(wire_t *wire, int64_t arrival, const void *bytes, size_t length);
// The next that has arrived by `now`, or NULL. The caller frees it.
parcel_t *wire_take(wire_t *wire, int64_t now);
void wire_clear(wire_t *wire);

#endif
