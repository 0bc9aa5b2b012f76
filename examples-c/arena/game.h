// What the arena's server and clients share: the structs on the wire, the map and the movement.
#ifndef ARENA_GAME_H
#define ARENA_GAME_H

#include <stdbool.h>

#include "../check.h"

#define SECOND INT64_C(1000000)
#define TURN 6.28318531f

enum { TICK_RATE = 20, TICK = 1000000 / TICK_RATE, MAX_PLAYERS = 32, MAX_ROCKETS = 128 };
enum { WIDTH = 960, HEIGHT = 600, RADIUS = 12, WALL_COUNT = 11, FULL_HEALTH = 100, BLAST_RADIUS = 60, ROCKET_SPEED = 420 };
// Players and rockets come into view within SIGHT, and stay in view for SIGHT_MARGIN more.
enum { SIGHT = 600, SIGHT_MARGIN = 60 };
enum { TYPE_PLAYER, TYPE_SCORE, TYPE_ROCKET, TYPE_COUNT };
// Entity numbers. A player's is its slot.
enum { FIRST_SCORE = MAX_PLAYERS, FIRST_ROCKET = 2 * MAX_PLAYERS, MAX_ENTITIES = FIRST_ROCKET + MAX_ROCKETS };
enum { FIRE_RAIL = 1, FIRE_ROCKET = 2 };

// `rockets` counts those that it has fired, and wraps.
typedef struct { float position[2], velocity[2]; int32_t reload; uint16_t aim; uint8_t rockets, health; } player_t;
// An entity of its own, since a score shows even while its player is out of sight.
typedef struct { int32_t frags; } score_t;
// `owner` and `serial` match a predicted rocket to the server's.
typedef struct { snw_trajectory path; uint8_t owner, serial; } rocket_t;
typedef struct { int8_t move[2]; uint16_t aim; uint8_t buttons; } input_t;
typedef struct { float low[2], high[2]; } wall_t;

// A server's message starts with its kind and a player's slot. A client's is chat text alone.
enum { MESSAGE_CHAT, MESSAGE_MISS, MESSAGE_HIT, MESSAGE_EXPLOSION };
enum { MESSAGE_HEADER = 2, EFFECT_BYTES = MESSAGE_HEADER + 8, MAX_CHAT = 60 };
typedef struct { uint8_t kind, player; float from[2], to[2]; } effect_t;

extern const snw_type quantized_types[TYPE_COUNT], lossless_types[TYPE_COUNT], input_type;
extern const wall_t walls[WALL_COUNT];

// Applies one command, alike on the server and in prediction. Returns the FIRE_ bit of a shot, or 0.
int move_player(player_t *player, const input_t *input, int64_t duration);
// The rocket that a player has just fired, alike on the server and in prediction.
rocket_t launch_rocket(const player_t *player, uint32_t slot, int64_t time);

bool touches_wall(const float position[2]);
float distance_between(const float a[2], const float b[2]);
uint16_t aim_at(const float from[2], const float to[2]);
void aim_direction(uint16_t aim, float direction[2]);
// How far a ray of unit direction goes before it meets a wall, or a player; INFINITY if it never does.
float ray_to_wall(const float from[2], const float direction[2]);
float ray_to_player(const float from[2], const float direction[2], const float position[2]);

void pack_effect(const effect_t *effect, uint8_t bytes[EFFECT_BYTES]);
effect_t unpack_effect(const uint8_t bytes[EFFECT_BYTES]);
// Copies a peer's text, cut to fit, in a form that is safe to print.
void printable(char *text, size_t capacity, const void *data, size_t length);
uint32_t random_below(uint32_t *state, uint32_t limit);
// A run time from the command line. It ends the program unless that is a positive number of seconds.
int64_t parse_seconds(const char *text);

#endif
