// What a client draws and when: smoothing, mispredictions and rates.
#include "game.h"

static snw_frame frame_of(snw_client *client) {
    snw_frame frame = SNW_INIT(snw_frame);
    CLIENT(client, snw_client_frame(client, &frame));
    return frame;
}

// Pawn 0 is at the number of the tick, so its x tells which tick a read shows.
static snw_frame play(rig *r, int ticks) {
    snw_frame frame = SNW_INIT(snw_frame);
    while (ticks-- > 0) {
        set_pawn(r, 0, (int32_t)(r->now / TICK) + 1, 0);
        rig_run(r, 1);
        frame = frame_of(r->clients[0]);
    }
    return frame;
}

static void smoothing_sets_the_view_time(void) {
    snw_smoothing smoothing = {.size = sizeof smoothing, .delay = 10 * TICK + TICK / 2};
    rig *r = game_start(1);
    snw_client *client = r->clients[0];
    int32_t samples[SNW_LAG_SAMPLES];
    EQUAL(snw_client_set_smoothing(client, &smoothing), SNW_OK);
    snw_frame frame = play(r, 500);
    EXPECT(llabs(r->now - frame.time - smoothing.delay) < TICK / 4);
    EQUAL(read_pawn(client, 0).x, frame.tick);
    EQUAL(snw_client_lagometer(client, SNW_LAG_FRAMES, samples, COUNT(samples)), SNW_LAG_SAMPLES);
    EQUAL(samples[0], r->now - frame.time);
    smoothing.flags = SNW_NO_INTERPOLATION;
    EQUAL(snw_client_set_smoothing(client, &smoothing), SNW_OK);
    play(r, 1);
    EQUAL(read_pawn(client, 0).x, r->now / TICK);
    smoothing.delay = 3000000;
    FAILS(snw_client_set_smoothing(client, &smoothing), ARGUMENT);
    rig_destroy(r);
}

static void max_delay_caps_the_automatic_delay(void) {
    const int64_t caps[] = {SNW_ZERO, TICK / 2, 2000000};
    snw_smoothing smoothing = SNW_INIT(snw_smoothing);
    rig *r = game_start(1);
    snw_client *client = r->clients[0];
    int64_t usual = play(r, 500).delay;
    EXPECT(usual >= TICK);
    for (size_t i = 0; i < COUNT(caps); i++) {
        smoothing.max_delay = caps[i];
        EQUAL(snw_client_set_smoothing(client, &smoothing), SNW_OK);
        int64_t expected = caps[i] == SNW_ZERO ? 0 : caps[i] < usual ? caps[i] : usual;
        EXPECT(llabs(play(r, 500).delay - expected) < TICK / 8);
    }
    smoothing.max_delay = 2000001;
    FAILS(snw_client_set_smoothing(client, &smoothing), ARGUMENT);
    rig_destroy(r);
}

static int32_t predict(void *user, const snw_step *step) {
    (void)user;
    ((pawn *)step->states[0])->x += ((const input *)step->command)->dx;
    return 0;
}

static void a_misprediction_names_its_field(void) {
    snw_misprediction wrong = SNW_INIT(snw_misprediction);
    snw_event event = SNW_INIT(snw_event);
    rig *r = game_start(1);
    snw_client *client = r->clients[0];
    set_pawn(r, 4, 0, 0);
    EQUAL(snw_server_set_controller(r->server, 4, r->ids[0]), SNW_OK);
    EQUAL(snw_client_set_predict(client, predict, NULL), SNW_OK);
    rig_run(r, 3);
    EQUAL(snw_client_misprediction(client, &wrong), 0);
    EQUAL(move_by(client, 5), SNW_OK);
    EQUAL(read_pawn(client, 4).x, 5);
    loopback_exchange(r->server, r->clients, 1, r->now += TICK);
    EXPECT(snw_server_poll(r->server, &event) == 1 && event.kind == SNW_EVENT_COMMAND);
    set_pawn(r, 4, 3, 0);  // as if a wall had stopped it
    rig_run(r, 3);
    EQUAL(snw_client_misprediction(client, &wrong), 1);
    EXPECT(wrong.entity == 4 && wrong.command == 1 && wrong.predicted == 5 && wrong.actual == 3);
    EXPECT(!strcmp(wrong.field, "x"));
    EQUAL(client_stats(client).mispredictions, 1);
    EQUAL(read_pawn(client, 4).x, 3);
    rig_destroy(r);
}

static int snapshots_in_a_second(rig *r) {
    play(r, 10);
    uint64_t before = client_stats(r->clients[0]).snapshots;
    play(r, 1000000 / TICK);
    return (int)(client_stats(r->clients[0]).snapshots - before);
}

static void the_lower_of_two_rates_holds(void) {
    rig *r = game_start(1);
    EQUAL(snapshots_in_a_second(r), 50);
    EQUAL(snw_server_set_rate(r->server, r->ids[0], 20000, 25), SNW_OK);
    EQUAL(snapshots_in_a_second(r), 25);
    EQUAL(server_stats(r->server, r->ids[0]).rate, 20000);
    EQUAL(snw_client_set_rate(r->clients[0], 5000, 10), SNW_OK);
    EQUAL(snapshots_in_a_second(r), 10);
    EQUAL(server_stats(r->server, r->ids[0]).rate, 5000);
    EQUAL(snw_client_set_rate(r->clients[0], 90000, 50), SNW_OK);
    EQUAL(snapshots_in_a_second(r), 25);
    EQUAL(server_stats(r->server, r->ids[0]).rate, 20000);
    rig_destroy(r);
}

int main(void) {
    smoothing_sets_the_view_time();
    max_delay_caps_the_automatic_delay();
    a_misprediction_names_its_field();
    the_lower_of_two_rates_holds();
    return finish("timing");
}
