// 901 rigid bodies at 60 Hz, to one client.
#include <math.h>

#include "games.h"

#define POSITION_STEP (1.0 / 512)
#define ROTATION_STEP (1.414214 / 511)

// The words of a record that are sent: position and quaternion.
enum { SENT_WORDS = 7, AWAKE = 1, HAS_RECORD = 2 };

typedef struct {
    float position[3], rotation[4];
    uint8_t awake;
} cube_t;

static const snw_field cube_fields[] = {
    SNW_ARRAY(cube_t, position, SNW_F32, .step = POSITION_STEP),
    SNW_ARRAY(cube_t, rotation, SNW_QUAT, .step = ROTATION_STEP),
    SNW_FIELD(cube_t, awake, SNW_BOOL),
};

typedef struct {
    session_t session;
    uint32_t count;
    // Every frame's cubes.
    cube_t *cubes;
} game_t;

static void load(game_t *game, file_t file) {
    struct {
        uint32_t frames, cubes, words, records;
    } head;
    REQUIRE(!memcmp(take(&file, 4), "CUB1", 4));
    memcpy(&head, take(&file, sizeof head), sizeof head);
    REQUIRE(head.frames && head.words >= SENT_WORDS);
    const uint8_t *flags = take(&file, (size_t)head.cubes * head.frames);
    const uint8_t *planes = take(&file, (size_t)head.words * 4 * head.records);
    game->count = head.cubes;
    game->cubes = allocate((size_t)head.cubes * head.frames, sizeof(cube_t));
    game->session.result.frames = head.frames;
    size_t record = 0;
    for (uint32_t number = 0; number < head.cubes; number++) {
        uint32_t words[SENT_WORDS] = {0};
        for (uint32_t frame = 0; frame < head.frames; frame++, flags++) {
            if (*flags & HAS_RECORD) {
                REQUIRE(record < head.records);
                for (size_t word = 0; word < SENT_WORDS; word++) {
                    uint32_t zigzag = 0;
                    for (size_t byte = 0; byte < 4; byte++)
                        zigzag |= (uint32_t)planes[(word * 4 + byte) * head.records + record] << 8 * byte;
                    words[word] += zigzag >> 1 ^ -(zigzag & 1);
                }
                record++;
            }
            cube_t *cube = &game->cubes[(size_t)frame * head.cubes + number];
            memcpy(cube->position, words, sizeof cube->position);
            memcpy(cube->rotation, words + 3, sizeof cube->rotation);
            cube->awake = *flags & AWAKE;
        }
    }
}

// Whether a cube is the true one, rounded. A quaternion may have the opposite sign, and its largest part may be
// derived from the other three, whose errors then add up.
static int is_rounded(const cube_t *got, const cube_t *truth) {
    const double half = 0.5001;
    double dot = 0;
    int largest = 0, same = got->awake == truth->awake;
    for (int i = 0; i < 3; i++) same &= fabs(got->position[i] - truth->position[i]) <= half * POSITION_STEP;
    for (int i = 0; i < 4; i++) {
        dot += got->rotation[i] * truth->rotation[i];
        if (fabs(truth->rotation[i]) > fabs(truth->rotation[largest])) largest = i;
    }
    for (int i = 0; i < 4; i++) {
        double error = fabs((dot < 0 ? -got->rotation[i] : got->rotation[i]) - truth->rotation[i]);
        same &= error <= (i == largest ? 3 : 1) * half * ROTATION_STEP;
    }
    return same;
}

static void check_tick(void *user, uint32_t client, const snw_status *status) {
    game_t *game = user;
    result_t *result = &game->session.result;
    int is_complete = status->complete_tick == status->tick;
    for (uint32_t number = 0; number < game->count; number++) {
        cube_t cube;
        snw_entity_info info = SNW_INIT(snw_entity_info);
        if (snw_client_latest(game->session.clients[client], number, &cube, sizeof cube, &info) < 0) {
            result->mismatches += (uint64_t)is_complete;
            continue;
        }
        uint64_t tick = is_complete ? status->tick : info.known_tick;
        size_t frame = (tick < result->frames ? tick : result->frames) - 1;
        result->states_checked++;
        result->mismatches += !is_rounded(&cube, &game->cubes[frame * game->count + number]);
    }
}

result_t play_cubes(file_t file, const options_t *options) {
    const snw_type type = SNW_TYPE_WITH(cube_t, cube_fields, .name = "cube");
    game_t game = {.session = {.options = options, .result.clients = 1, .on_tick = check_tick, .game = &game}};
    session_t *session = &game.session;
    load(&game, file);
    if (options->frames && options->frames < session->result.frames) session->result.frames = options->frames;
    session->result.seconds = session->result.frames / 60.0;
    begin_session(session, &type, 1, 60, (snw_conditions){.size = sizeof(snw_conditions), .delay = 42000});
    int64_t start = session->now, time = 0;
    for (uint32_t frame = 0; frame < session->result.frames; frame++) {
        const cube_t *cubes = &game.cubes[(size_t)frame * game.count];
        time = (int64_t)frame * 1000000 / 60;
        SERVER(session->server, snw_server_set_many(session->server, NULL, 0, game.count, 0, cubes, sizeof *cubes));
        SERVER(session->server, snw_server_commit(session->server, time, 0));
        run_until(session, start + (int64_t)(frame + 1) * 1000000 / 60);
    }
    result_t result = end_session(session, "cubes", time, 1000000 / 60);
    free(game.cubes);
    return result;
}
