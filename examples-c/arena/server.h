// The arena's server: it runs commands as they come, and the rest of the game 20 times a second.
#ifndef ARENA_SERVER_H
#define ARENA_SERVER_H

#include "game.h"

typedef struct arena_server arena_server;

// A zero member means the default. All but `address`, `flags`, `seed` and `lossless` may change at any time.
typedef struct {
    const char *address;  // NULL: the caller moves the datagrams and sets the clock
    uint32_t flags;       // of snw_server_config
    uint64_t seed;        // only with SNW_PLAINTEXT
    bool lossless;        // floats travel unrounded
    bool no_rewind;       // shots are judged against the present
    bool harmless;        // hits are counted, but touch nobody
    FILE *log;            // gets arrivals, departures and chat
    // For measurements: called to move a spawning player, before each command runs, and after each commit.
    void (*on_spawn)(void *user, uint32_t slot, player_t *body);
    void (*on_command)(void *user, arena_server *server, const snw_event *command);
    void (*on_commit)(void *user, arena_server *server);
    void *user;
} server_options;

typedef struct {
    snw_client_id client;  // 0 unless the player is in the level
    player_t body;
    score_t score;
    uint32_t shots, hits;  // of the rail
    int64_t next_chat;
} seat_t;

struct arena_server {
    snw_server *net;
    server_options options;
    seat_t seats[MAX_PLAYERS];
    rocket_t rockets[MAX_ROCKETS];
    bool flying[MAX_ROCKETS];
    uint64_t tick;      // commits so far
    int64_t next_tick;  // on the link's clock
    uint32_t next_rocket, random;
};

void server_open(arena_server *server, const server_options *options);
// Handles what has arrived, and runs a tick if one is due. Returns the time until the next.
int64_t server_update(arena_server *server);
void server_close(arena_server *server);

#endif
