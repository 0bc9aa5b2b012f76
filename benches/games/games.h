// Two games that are not Quake, replayed through the C header.
#ifndef GAMES_H
#define GAMES_H

#include "../measure.h"

enum { MAX_CLIENTS = 16 };

typedef struct {
    // The most frames to play, or 0 for all.
    uint32_t frames;
    int no_learning;
    // Whether to print the server's profile, to the standard error.
    int profile;
    uint64_t seed;
} options_t;

// Traffic is that to all clients together.
typedef struct {
    uint32_t frames, clients;
    double seconds;
    uint64_t datagrams, bytes, header_bytes, message_bytes;
    uint64_t states_checked, mismatches;
    uint64_t effects_sent, effects_arrived, effects_wrong, effects_twice;
} result_t;

typedef struct {
    uint8_t *bytes;
    size_t length, position;
} file_t;

// A server and its clients on one virtual clock.
typedef struct {
    snw_server *server;
    snw_client *clients[MAX_CLIENTS];
    snw_client_id ids[MAX_CLIENTS];
    int64_t now;
    const options_t *options;
    result_t result;
    // The game's checks: of each event, and of a client's entities whenever it has a newer tick.
    void (*on_event)(void *game, uint32_t client, const snw_event *event);
    void (*on_tick)(void *game, uint32_t client, const snw_status *status);
    void *game;
    uint64_t checked_tick[MAX_CLIENTS];
} session_t;

file_t read_file(const char *path);
// Returns the next `length` bytes.
const uint8_t *take(file_t *file, size_t length);

// Joins `result.clients` clients over `link`, and starts to count the traffic.
void begin_session(session_t *session, const snw_type *types, uint32_t type_count, double tick_rate, snw_conditions link);
// Moves the datagrams and runs the clients until the clock has reached `time`.
void run_until(session_t *session, int64_t time);
// Stops counting, lets the last frames arrive, and frees the server and clients.
result_t end_session(session_t *session, const char *name, int64_t game_time, int64_t interval);

result_t play_teeworlds(file_t file, const options_t *options, int hinted);
result_t play_cubes(file_t file, const options_t *options);

#endif
