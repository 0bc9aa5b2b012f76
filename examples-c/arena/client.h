// The arena's client: it turns the connection into a scene, and draws nothing itself.
#ifndef ARENA_CLIENT_H
#define ARENA_CLIENT_H

#include "game.h"

enum { MAX_EFFECTS = 64, CHAT_LINES = 4 };
// The server's entities, and the rockets that it has yet to confirm.
enum { MAX_SHOWN = MAX_ENTITIES + 16 };

// A zero member means the default.
typedef struct {
    const char *address;  // NULL: the caller moves the datagrams and sets the clock
    uint32_t flags;       // of snw_client_config
    uint64_t seed;        // the library takes it only with SNW_PLAINTEXT
    bool lossless;        // as on the server
} client_options;

// It must stay where it was opened: the prediction hook points at it.
typedef struct {
    snw_client *net;
    bool ready, closed, predicting;
    char farewell[128];  // why it closed
    uint32_t slot;
    int64_t now;         // the link's clock at this frame
    snw_frame frame;
    struct { bool present; player_t body; score_t score; } players[MAX_PLAYERS];
    struct { float position[3], velocity[3]; uint8_t owner, serial; } rockets[MAX_ROCKETS];
    // Rings; each count is of all that ever came.
    struct { effect_t what; int64_t time; } effects[MAX_EFFECTS];
    struct { uint8_t player; char text[MAX_CHAT + 1]; } chat[CHAT_LINES];
    uint32_t rocket_count, effect_count, chat_count;
} arena_client;

void client_open(arena_client *client, const client_options *options);
// Starts a frame: polls, and reads the scene. Returns whether the client has a player to command.
bool client_update(arena_client *client);
// Sends and predicts this frame's input. False if too many commands are pending.
bool client_command(arena_client *client, const input_t *input);
void client_say(arena_client *client, const char *text);
void client_set_prediction(arena_client *client, bool on);
void client_close(arena_client *client);

#endif
