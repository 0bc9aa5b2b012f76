#include "bot.h"

#include <math.h>

void bot_open(arena_bot *bot, const client_options *options) {
    *bot = (arena_bot){.random = (uint32_t)options->seed * 2654435761u};
    client_open(&bot->client, options);
}

// The position of the nearest player that no wall hides, or NULL.
static const float *nearest_enemy(const arena_client *client) {
    const float *me = client->players[client->slot].body.position, *enemy = NULL;
    float nearest = INFINITY;
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++) {
        if (slot == client->slot || !client->players[slot].present) continue;
        const float *other = client->players[slot].body.position;
        float direction[2], distance = distance_between(me, other);
        aim_direction(aim_at(me, other), direction);
        if (distance < nearest && distance < ray_to_wall(me, direction)) nearest = distance, enemy = other;
    }
    return enemy;
}

void bot_update(arena_bot *bot) {
    static const char *const greetings[] = {"hello", "good luck", "have fun", "mind the rockets"};
    arena_client *client = &bot->client;
    if (!client_update(client)) return;
    if (!bot->greeted) client_say(client, greetings[random_below(&bot->random, 4)]);
    bot->greeted = true;

    if (client->now >= bot->next_turn) {
        for (int axis = 0; axis < 2; axis++) bot->input.move[axis] = (int8_t)((int)random_below(&bot->random, 3) - 1);
        bot->next_turn = client->now + SECOND / 4 + random_below(&bot->random, SECOND);
    }
    const float *enemy = nearest_enemy(client);
    bot->input.buttons = 0;
    if (enemy) bot->input.aim = aim_at(client->players[client->slot].body.position, enemy);
    if (enemy && client->now >= bot->next_shot) {
        // An unsteady hand gives people a chance.
        bot->input.aim = (uint16_t)(bot->input.aim + random_below(&bot->random, 3000) - 1500);
        bot->input.buttons = random_below(&bot->random, 2) ? FIRE_RAIL : FIRE_ROCKET;
        bot->next_shot = client->now + SECOND + random_below(&bot->random, SECOND);
    }
    client_command(client, &bot->input);
}
