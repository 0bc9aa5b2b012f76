#include "wire.h"

#include "../measure.h"

void wire_send(wire_t *wire, int64_t arrival, const void *bytes, size_t length) {
    parcel_t *parcel = allocate(1, sizeof *parcel + length);
    parcel->arrival = arrival;
    parcel->length = length;
    memcpy(parcel->bytes, bytes, length);
    parcel_t **place = wire->first && wire->last->arrival <= arrival ? &wire->last->next : &wire->first;
    while (*place && (*place)->arrival <= arrival) place = &(*place)->next;
    parcel->next = *place;
    *place = parcel;
    if (!parcel->next) wire->last = parcel;
}

parcel_t *wire_take(wire_t *wire, int64_t now) {
    parcel_t *parcel = wire->first;
    if (!parcel || parcel->arrival > now) return NULL;
    wire->first = parcel->next;
    return parcel;
}

void wire_clear(wire_t *wire) {
    while (wire->first) free(wire_take(wire, INT64_MAX));
}
