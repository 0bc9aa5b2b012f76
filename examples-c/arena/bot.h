// A bot is an ordinary client, and knows only what its scene shows.
#ifndef ARENA_BOT_H
#define ARENA_BOT_H

#include "client.h"

typedef struct {
    arena_client client;
    input_t input;
    int64_t next_turn, next_shot;
    uint32_t random;
    bool greeted;
} arena_bot;

// The options' seed also sets the bot's whims. Close it with client_close.
void bot_open(arena_bot *bot, const client_options *options);
// Plays one frame.
void bot_update(arena_bot *bot);

#endif
