// What the server and the client share.
#include <stdio.h>
#include <stdlib.h>

#include "snapwire.h"

typedef struct { float position[2]; } player_t;
typedef struct { int8_t move[2]; } input_t;

static const snw_field player_fields[] = {SNW_ARRAY(player_t, position, SNW_F32, .lerp = SNW_LERP_LINEAR)};
static const snw_field input_fields[] = {SNW_ARRAY(input_t, move, SNW_I8)};
static const snw_type player_type = SNW_TYPE(player_t, player_fields);
static const snw_type input_type = SNW_TYPE(input_t, input_fields);

static void move(player_t *player, const input_t *input, int64_t microseconds) {
    for (int i = 0; i < 2; i++) player->position[i] += input->move[i] * (float)microseconds / 1e6f;
}

static int check(int result) {
    if (result < 0) fprintf(stderr, "snapwire: %s\n", snw_result_name(result)), exit(1);
    return result;
}
