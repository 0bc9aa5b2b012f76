// Walks right, with prediction, until it has gone 100 units.
#include "game.h"

static int32_t predict(void *user, const snw_step *step) {
    (void)user;
    move(step->states[0], step->command, step->duration);
    return 0;
}

int main(int argc, char **argv) {
    snw_client_config config = {.size = sizeof config, .address = argc > 1 ? argv[1] : "127.0.0.1:27960",
                                .types = &player_type, .type_count = 1, .command = &input_type};
    snw_client *client;
    snw_event event = SNW_INIT(snw_event);
    player_t me = {{0, 0}};
    uint32_t mine;
    check(snw_client_create(&config, &client, NULL));
    check(snw_client_set_predict(client, predict, NULL));
    while (me.position[0] < 100) {
        check(snw_client_wait(client, 5000));
        while (check(snw_client_poll(client, &event)))
            if (event.kind == SNW_EVENT_DISCONNECTED) return puts(event.data), snw_client_destroy(client), 1;
        if (!check(snw_client_controlled(client, &mine, 1))) continue;
        check(snw_client_command(client, &(input_t){{100, 0}}, sizeof(input_t), SNW_AUTO));
        check(snw_client_read(client, mine, &me, sizeof me, NULL));
    }
    printf("arrived at %.1f, %.1f\n", me.position[0], me.position[1]);
    return snw_client_destroy(client);
}
