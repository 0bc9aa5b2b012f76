#include "draw.h"

#include <math.h>

#include "font.h"

enum { FLOOR = 0x141a24, GRID = 0x1b2330, WALL = 0x3d4b63, PANEL = 0x0b0e14, TEXT = 0xdfe6f0, DIM = 0x8592a8 };
enum { GREEN = 0x5fd38d, YELLOW = 0xffd166, RED = 0xef5b5b, BLUE = 0x4d9fff, ORANGE = 0xff9442, WHITE = 0xffffff };
enum { EFFECT_LIFE = 400000 };

static void colour(SDL_Renderer *renderer, uint32_t rgb, float opacity) {
    SDL_CHECK(!SDL_SetRenderDrawColor(renderer, rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255, (Uint8)(opacity * 255)));
}

static uint32_t player_colour(const arena_client *client, uint32_t slot) {
    static const uint32_t palette[] = {RED, BLUE, YELLOW, 0xb78cff, 0x45d6d6, 0xff7ac0, ORANGE, GREEN};
    return slot == client->slot ? WHITE : palette[slot % SDL_arraysize(palette)];
}

static void box(SDL_Renderer *renderer, float x, float y, float width, float height) {
    SDL_CHECK(!SDL_RenderFillRectF(renderer, &(SDL_FRect){x, y, width, height}));
}

static void disc(SDL_Renderer *renderer, float x, float y, float radius) {
    for (float row = 0.5f - radius; row < radius; row++) {
        float half = roundf(sqrtf(radius * radius - row * row));
        box(renderer, roundf(x) - half, roundf(y) + floorf(row), 2 * half, 1);
    }
}

static void ring(SDL_Renderer *renderer, const float at[2], float radius) {
    SDL_FPoint points[33];
    for (int i = 0; i <= 32; i++)
        points[i] = (SDL_FPoint){at[0] + radius * cosf(i * TURN / 32), at[1] + radius * sinf(i * TURN / 32)};
    SDL_CHECK(!SDL_RenderDrawLinesF(renderer, points, 33));
}

static void draw_effect(SDL_Renderer *renderer, const arena_client *client, const effect_t *effect, float age) {
    const float *from = effect->from, *to = effect->to;
    if (effect->kind == MESSAGE_EXPLOSION) {
        float radius = roundf(BLAST_RADIUS * (0.3f + 0.7f * sqrtf(age)));
        colour(renderer, ORANGE, 0.5f * (1 - age));
        disc(renderer, to[0], to[1], radius);
        colour(renderer, YELLOW, 1 - age);
        disc(renderer, to[0], to[1], roundf(radius / 3));
        ring(renderer, to, radius);
        return;
    }
    colour(renderer, player_colour(client, effect->player), 1 - age);
    SDL_CHECK(!SDL_RenderDrawLineF(renderer, from[0], from[1], to[0], to[1]));
    disc(renderer, to[0], to[1], 3);
    if (effect->kind == MESSAGE_HIT) ring(renderer, to, 8 + 16 * age);
}

static void draw_player(SDL_Renderer *renderer, const arena_client *client, uint32_t slot) {
    const player_t *body = &client->players[slot].body;
    float x = body->position[0], y = body->position[1], direction[2];
    float health = (float)body->health / FULL_HEALTH;
    aim_direction(body->aim, direction);
    colour(renderer, player_colour(client, slot), 1);
    disc(renderer, x, y, RADIUS);
    for (int along = RADIUS; along < RADIUS + 8; along++)
        disc(renderer, x + direction[0] * along, y + direction[1] * along, 3);
    char number[16];
    int length = snprintf(number, sizeof number, "%u", (unsigned)slot);
    colour(renderer, PANEL, 1);
    draw_text(renderer, (int)roundf(x) + 1 - length * LETTER_WIDTH / 2, (int)roundf(y) - 5, number);
    box(renderer, x - RADIUS, y - RADIUS - 10, 2 * RADIUS, 3);
    colour(renderer, health > 0.35f ? GREEN : RED, 1);
    box(renderer, x - RADIUS, y - RADIUS - 10, 2 * RADIUS * health, 3);
}

static void draw_scores_and_chat(SDL_Renderer *renderer, const arena_client *client) {
    char text[MAX_CHAT + 32];
    int y = 22;
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++) {
        if (!client->players[slot].present) continue;
        snprintf(text, sizeof text, "player %-2u %3d", (unsigned)slot, (int)client->players[slot].score.frags);
        colour(renderer, player_colour(client, slot), 0.9f);
        draw_text(renderer, WIDTH - 126, y, text);
        y += LINE_HEIGHT;
    }
    for (uint32_t age = 0; age < CHAT_LINES && age < client->chat_count; age++) {
        uint32_t line = (client->chat_count - 1 - age) % CHAT_LINES, player = client->chat[line].player;
        snprintf(text, sizeof text, "%u: %s", (unsigned)player, client->chat[line].text);
        colour(renderer, player_colour(client, player), 0.9f);
        draw_text(renderer, 22, HEIGHT - 32 - (int)age * LINE_HEIGHT, text);
    }
}

void draw_scene(SDL_Renderer *renderer, const arena_client *client, const float *ghost) {
    colour(renderer, FLOOR, 1);
    SDL_CHECK(!SDL_RenderClear(renderer));
    colour(renderer, GRID, 1);
    for (float x = 0; x < WIDTH; x += 40) box(renderer, x, 0, 1, HEIGHT);
    for (float y = 0; y < HEIGHT; y += 40) box(renderer, 0, y, WIDTH, 1);
    colour(renderer, WALL, 1);
    for (const wall_t *wall = walls; wall < walls + WALL_COUNT; wall++)
        box(renderer, wall->low[0], wall->low[1], wall->high[0] - wall->low[0], wall->high[1] - wall->low[1]);
    for (uint32_t i = 0; i < MAX_EFFECTS && i < client->effect_count; i++) {
        float age = (float)(client->now - client->effects[i].time) / EFFECT_LIFE;
        if (age < 1) draw_effect(renderer, client, &client->effects[i].what, age);
    }
    for (uint32_t i = 0; i < client->rocket_count; i++)
        for (int puff = 7; puff >= 0; puff--) {
            const float *at = client->rockets[i].position, *velocity = client->rockets[i].velocity;
            colour(renderer, puff ? ORANGE : YELLOW, 1 - puff / 8.0f);
            disc(renderer, at[0] - velocity[0] * puff / 120, at[1] - velocity[1] * puff / 120, puff ? 3 : 4);
        }
    if (ghost) {
        colour(renderer, WHITE, 0.15f);
        disc(renderer, ghost[0], ghost[1], RADIUS);
        colour(renderer, WHITE, 0.6f);
        ring(renderer, ghost, RADIUS);
    }
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++)
        if (client->players[slot].present) draw_player(renderer, client, slot);
    draw_scores_and_chat(renderer, client);
}

// As in Quake 3. Above: data in hand (blue) or extrapolation (yellow). Below: round trips (green), losses
// (red) and snapshots that the rate cut short (yellow).
static void draw_lagometer(SDL_Renderer *renderer, snw_client *net) {
    const float right = WIDTH - 12, axis = HEIGHT + 26, bottom = WINDOW_HEIGHT - 6;
    int32_t samples[SNW_LAG_SAMPLES];
    colour(renderer, GRID, 1);
    box(renderer, right - SNW_LAG_SAMPLES, HEIGHT + 6, SNW_LAG_SAMPLES, bottom - HEIGHT - 6);
    int count = CLIENT(net, snw_client_lagometer(net, SNW_LAG_FRAMES, samples, SNW_LAG_SAMPLES));
    for (int i = 0; i < count && i < SNW_LAG_SAMPLES; i++) {
        float height = fminf(fabsf((float)samples[i]) / 8000, samples[i] < 0 ? 10 : 20);
        colour(renderer, samples[i] < 0 ? YELLOW : BLUE, 1);
        box(renderer, right - 1 - i, samples[i] < 0 ? axis : axis - height, 1, height);
    }
    count = CLIENT(net, snw_client_lagometer(net, SNW_LAG_SNAPSHOTS, samples, SNW_LAG_SAMPLES));
    for (int i = 0; i < count && i < SNW_LAG_SAMPLES; i++) {
        float height = samples[i] < 0 ? 28 : fminf(1 + (float)samples[i] / 12000, 28);
        colour(renderer, samples[i] == SNW_LAG_LOST ? RED : samples[i] == SNW_LAG_DEFERRED ? YELLOW : GREEN, 1);
        box(renderer, right - 1 - i, bottom - height, 1, height);
    }
}

void draw_panel(SDL_Renderer *renderer, const arena_client *client, const char *const lines[PANEL_LINES]) {
    colour(renderer, PANEL, 1);
    box(renderer, 0, HEIGHT, WIDTH, WINDOW_HEIGHT - HEIGHT);
    for (int i = 0; i < PANEL_LINES; i++) {
        colour(renderer, i < PANEL_LINES - 1 ? TEXT : DIM, 1);
        draw_text(renderer, 12, HEIGHT + 11 + 20 * i, lines[i]);
    }
    draw_lagometer(renderer, client->net);
}
