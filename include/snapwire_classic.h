// snapwire: id Tech 3's formats. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`. The conventions of snapwire.h hold here too.

#ifndef SNAPWIRE_CLASSIC_H
#define SNAPWIRE_CLASSIC_H

#include "snapwire.h"

// The visibility data of a `.bsp` map.
typedef struct snw_bsp snw_bsp;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads the bytes of an IBSP file, version 46 or 47. `error` may be NULL. Errors: FORMAT, naming the lump.
int32_t snw_bsp_create(const void *data, size_t length, struct snw_bsp **bsp, snw_error *error);

// Frees a map, or does nothing with NULL.
int32_t snw_bsp_destroy(struct snw_bsp *bsp);

// Copies the code and message of the last call on this map that failed.
int32_t snw_bsp_last_error(struct snw_bsp *bsp, snw_error *error);

// Gives the table for snw_server_set_map. Its rows live as long as `bsp`.
int32_t snw_bsp_map(struct snw_bsp *bsp, snw_map *map);

// Sets a viewpoint's cluster and area from its `position`, and leaves its other members. The cluster
// lives until the next call of this function.
int32_t snw_bsp_locate(struct snw_bsp *bsp, snw_viewpoint *viewpoint);

// Sets a place's clusters and areas to all that a box touches, and leaves its other members. `min` and
// `max` are three floats each. The lists live until the next call of this function.
int32_t snw_bsp_touch(struct snw_bsp *bsp, const float *min, const float *max, snw_place *place);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  // SNAPWIRE_CLASSIC_H
