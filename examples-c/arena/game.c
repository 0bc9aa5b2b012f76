#include "game.h"

#include <math.h>

enum { SPEED = 220, AGILITY = 9, RAIL_RELOAD = 700000, ROCKET_RELOAD = 900000, LONGEST_STEP = 20000 };

// With a rate, a position is blended along a Hermite curve, which keeps turns round at 20 Hz.
#define PLAYER_FIELDS(position_step, velocity_step)                                                      \
    SNW_ARRAY(player_t, position, SNW_F32, .lerp = SNW_LERP_LINEAR, .rate = "velocity", .step = position_step), \
    SNW_ARRAY(player_t, velocity, SNW_F32, .lerp = SNW_LERP_LINEAR, .step = velocity_step),              \
    SNW_FIELD(player_t, reload, SNW_I32, .flags = SNW_PRIVATE),                                          \
    SNW_FIELD(player_t, aim, SNW_U16, .lerp = SNW_LERP_WRAPPED),                                         \
    SNW_FIELD(player_t, rockets, SNW_U8, .flags = SNW_PRIVATE),                                          \
    SNW_FIELD(player_t, health, SNW_U8, .bits = 7, .flags = SNW_UNPREDICTED)

static const snw_field quantized_fields[] = {PLAYER_FIELDS(1.0 / 32, 1.0 / 16)};
static const snw_field lossless_fields[] = {PLAYER_FIELDS(0, 0)};
static const snw_field score_fields[] = {SNW_FIELD(score_t, frags, SNW_I32, .flags = SNW_UNPREDICTED)};
// The parts of a straight trajectory. They never change in flight, but only a blended field's correction fades.
// A client cannot know which tick will run its command, so a start that is about a tick off is no misprediction.
static const snw_field rocket_fields[] = {
    SNW_FIELD(rocket_t, path.start, SNW_I64, .time_unit = 1, .lerp = SNW_LERP_LINEAR, .tolerance = 1.5 * TICK),
    SNW_ARRAY(rocket_t, path.base, SNW_F32, .lerp = SNW_LERP_LINEAR, .tolerance = 1),
    SNW_ARRAY(rocket_t, path.delta, SNW_F32),
    SNW_FIELD(rocket_t, path.kind, SNW_U32, .bits = 4),
    SNW_FIELD(rocket_t, owner, SNW_U8, .bits = 5, .flags = SNW_SPAWN_KEY),
    SNW_FIELD(rocket_t, serial, SNW_U8, .flags = SNW_SPAWN_KEY)};
static const snw_field input_fields[] = {
    SNW_ARRAY(input_t, move, SNW_I8, .bits = 2), SNW_FIELD(input_t, aim, SNW_U16),
    SNW_FIELD(input_t, buttons, SNW_U8, .bits = 2)};

const snw_type quantized_types[TYPE_COUNT] = {
    SNW_TYPE(player_t, quantized_fields), SNW_TYPE(score_t, score_fields), SNW_TYPE(rocket_t, rocket_fields)};
const snw_type lossless_types[TYPE_COUNT] = {
    SNW_TYPE(player_t, lossless_fields), SNW_TYPE(score_t, score_fields), SNW_TYPE(rocket_t, rocket_fields)};
const snw_type input_type = SNW_TYPE(input_t, input_fields);

const wall_t walls[WALL_COUNT] = {
    {{0, 0}, {WIDTH, 12}},    {{0, HEIGHT - 12}, {WIDTH, HEIGHT}},
    {{0, 0}, {12, HEIGHT}},   {{WIDTH - 12, 0}, {WIDTH, HEIGHT}},
    {{140, 130}, {320, 154}}, {{140, 154}, {164, 250}}, {{640, 446}, {820, 470}}, {{796, 350}, {820, 446}},
    {{440, 260}, {520, 340}}, {{660, 130}, {684, 270}}, {{276, 330}, {300, 470}}};

bool touches_wall(const float position[2]) {
    for (const wall_t *wall = walls; wall < walls + WALL_COUNT; wall++)
        if (position[0] + RADIUS > wall->low[0] && position[0] - RADIUS < wall->high[0] &&
            position[1] + RADIUS > wall->low[1] && position[1] - RADIUS < wall->high[1])
            return true;
    return false;
}

// One axis at a time, so that players slide along walls.
static void slide(player_t *player, int axis, float wish, float seconds) {
    float before = player->position[axis];
    player->velocity[axis] += (wish - player->velocity[axis]) * AGILITY * seconds;
    if (wish == 0 && fabsf(player->velocity[axis]) < 4) player->velocity[axis] = 0;
    player->position[axis] += player->velocity[axis] * seconds;
    if (touches_wall(player->position)) {
        player->position[axis] = before;
        player->velocity[axis] = 0;
    }
}

int move_player(player_t *player, const input_t *input, int64_t duration) {
    float speed = input->move[0] && input->move[1] ? SPEED * 0.7071f : SPEED;
    // A command may cover a second, which in one step would pass through a wall.
    for (int64_t left = duration; left > 0; left -= LONGEST_STEP)
        for (int axis = 0; axis < 2; axis++) {
            int sign = (input->move[axis] > 0) - (input->move[axis] < 0);
            slide(player, axis, sign * speed, (float)(left < LONGEST_STEP ? left : LONGEST_STEP) / 1e6f);
        }
    player->aim = input->aim;
    player->reload = player->reload > duration ? (int32_t)(player->reload - duration) : 0;
    if (player->reload || !input->buttons) return 0;
    int shot = input->buttons & FIRE_RAIL ? FIRE_RAIL : FIRE_ROCKET;
    player->reload = shot == FIRE_RAIL ? RAIL_RELOAD : ROCKET_RELOAD;
    if (shot == FIRE_ROCKET) player->rockets++;
    return shot;
}

rocket_t launch_rocket(const player_t *player, uint32_t slot, int64_t time) {
    float direction[2];
    aim_direction(player->aim, direction);
    rocket_t rocket = {.owner = (uint8_t)slot, .serial = player->rockets,
                       .path = {.kind = SNW_TRAJECTORY_LINEAR, .start = time,
                                .base = {player->position[0], player->position[1]},
                                .delta = {direction[0] * ROCKET_SPEED, direction[1] * ROCKET_SPEED}}};
    REQUIRE(snw_trajectory_snap(&rocket.path) == SNW_OK);
    return rocket;
}

float distance_between(const float a[2], const float b[2]) { return hypotf(b[0] - a[0], b[1] - a[1]); }

uint16_t aim_at(const float from[2], const float to[2]) {
    return (uint16_t)lroundf(atan2f(to[1] - from[1], to[0] - from[0]) / TURN * 65536);
}

void aim_direction(uint16_t aim, float direction[2]) {
    direction[0] = cosf(aim * TURN / 65536);
    direction[1] = sinf(aim * TURN / 65536);
}

float ray_to_wall(const float from[2], const float direction[2]) {
    float nearest = INFINITY;
    for (const wall_t *wall = walls; wall < walls + WALL_COUNT; wall++) {
        float enter = 0, leave = INFINITY;
        for (int axis = 0; axis < 2; axis++) {
            float low = wall->low[axis] - from[axis], high = wall->high[axis] - from[axis];
            if (direction[axis] != 0) {
                enter = fmaxf(enter, fminf(low / direction[axis], high / direction[axis]));
                leave = fminf(leave, fmaxf(low / direction[axis], high / direction[axis]));
            } else if (low > 0 || high < 0) {
                leave = -1;
            }
        }
        if (enter <= leave) nearest = fminf(nearest, enter);
    }
    return nearest;
}

float ray_to_player(const float from[2], const float direction[2], const float position[2]) {
    float x = position[0] - from[0], y = position[1] - from[1];
    float along = x * direction[0] + y * direction[1], across = x * direction[1] - y * direction[0];
    if (along < 0 || fabsf(across) > RADIUS) return INFINITY;
    return fmaxf(0, along - sqrtf(RADIUS * RADIUS - across * across));
}

// Messages are opaque to the library, so their byte order is the game's business.
void pack_effect(const effect_t *effect, uint8_t bytes[EFFECT_BYTES]) {
    *bytes++ = effect->kind;
    *bytes++ = effect->player;
    for (int i = 0; i < 4; i++) {
        uint16_t value = (uint16_t)lroundf(i < 2 ? effect->from[i] : effect->to[i - 2]);
        *bytes++ = (uint8_t)value;
        *bytes++ = (uint8_t)(value >> 8);
    }
}

effect_t unpack_effect(const uint8_t bytes[EFFECT_BYTES]) {
    float values[4];
    for (int i = 0; i < 4; i++) values[i] = bytes[MESSAGE_HEADER + 2 * i] + 256.0f * bytes[MESSAGE_HEADER + 2 * i + 1];
    return (effect_t){bytes[0], bytes[1], {values[0], values[1]}, {values[2], values[3]}};
}

// Only ASCII passes: terminals also obey control characters above 127.
void printable(char *text, size_t capacity, const void *data, size_t length) {
    const uint8_t *bytes = data;
    if (length >= capacity) length = capacity - 1;
    for (size_t i = 0; i < length; i++) text[i] = bytes[i] >= ' ' && bytes[i] <= '~' ? (char)bytes[i] : '?';
    text[length] = 0;
}

uint32_t random_below(uint32_t *state, uint32_t limit) {
    *state = *state * 1664525u + 1013904223u;
    return (uint32_t)((uint64_t)*state * limit >> 32);
}

int64_t parse_seconds(const char *text) {
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds < 1e9)) {
        fprintf(stderr, "The run time must be a positive number of seconds, not \"%s\".\n", text);
        exit(2);
    }
    return (int64_t)(seconds * 1e6);
}
