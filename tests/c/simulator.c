// The simulator's stalls, bursts, bottleneck and presets, seen through foreign datagrams.
#include "rig.h"

enum { STEPS = 10000, STEP = 1000 };

typedef struct { uint32_t mark, step; } probe;

// How many came out of each direction at each step, and of the outward ones: the total, the longest wait, the
// runs that were lost, and those that were overtaken.
typedef struct { int out[STEPS], in[STEPS], total, longest, holes, overtaken; } traffic;

// Puts a datagram into each direction at every step. The result lives until the next call.
static const traffic *send_through(snw_conditions link) {
    static traffic seen;
    snw_server *server = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .flags = SNW_FOREIGN});
    snw_address peer = loopback_address(0);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_event event = SNW_INIT(snw_event);
    memset(&seen, 0, sizeof seen);
    link.size = sizeof link;
    SERVER(server, snw_server_simulate(server, &link));
    for (uint32_t step = 0, expected = 0; step < STEPS; step++) {
        probe sent = {UINT32_MAX, step}, got;
        SERVER(server, snw_server_set_clock(server, step * STEP));
        SERVER(server, snw_server_send_foreign(server, &peer, &sent, sizeof sent));
        SERVER(server, snw_server_receive(server, &peer, &sent, sizeof sent));
        while (SERVER(server, snw_server_poll(server, &event))) seen.in[step]++;
        while (SERVER(server, snw_server_transmit(server, &datagram))) {
            memcpy(&got, datagram.data, sizeof got);
            seen.out[step]++, seen.total++;
            seen.holes += got.step > expected;
            seen.overtaken += got.step < expected;
            if ((int)(step - got.step) > seen.longest) seen.longest = (int)(step - got.step);
            expected = got.step + 1;
        }
    }
    EQUAL(snw_server_destroy(server), SNW_OK);
    return &seen;
}

static void both_directions_stall_together_and_lose_nothing(void) {
    snw_conditions link = {.stall_length = 50 * STEP, .stall_spacing = 1000 * STEP, .seed = 1};
    const traffic *seen = send_through(link);
    int silent = 0;
    for (int step = 0; step < STEPS; step++) silent += !seen->out[step];
    SAME(seen->in, seen->out);
    EQUAL(silent, 10 * 50);
    EQUAL(seen->total, STEPS);
    EQUAL(seen->longest, 50);
    EQUAL(seen->overtaken, 0);
}

static void losses_come_in_bursts(void) {
    const traffic *seen = send_through((snw_conditions){.loss = 0.2, .burst = 5, .seed = 1});
    int lost = STEPS - seen->total;
    EXPECT(lost > STEPS * 15 / 100 && lost < STEPS * 25 / 100);
    EXPECT(lost > 4 * seen->holes && lost < 6 * seen->holes);
}

static void a_bottleneck_queues_and_then_drops(void) {
    const traffic *seen = send_through((snw_conditions){.bandwidth = 10000, .queue = 100 * STEP});
    EXPECT(seen->total > STEPS / 10 && seen->total < STEPS / 2);
    EXPECT(seen->longest >= 100 && seen->longest < 110);
}

static void a_preset_replaces_all_and_can_be_changed(void) {
    snw_conditions link = {.size = sizeof link, .duplicate = 1, .seed = 7};
    for (uint32_t preset = SNW_PRESET_LAN; preset <= SNW_PRESET_MOBILE; preset++) {
        EQUAL(snw_conditions_preset(preset, &link), SNW_OK);
        EXPECT(link.size == sizeof link && !link.duplicate && !link.seed);
        EQUAL(link.stall_length > 0, preset >= SNW_PRESET_WIFI);
        link.loss = 0;
        EXPECT(send_through(link)->total > STEPS * 95 / 100);
    }
    FAILS(snw_conditions_preset(0, &link), ARGUMENT);
    FAILS(snw_conditions_preset(SNW_PRESET_MOBILE + 1, &link), ARGUMENT);
    FAILS(snw_conditions_preset(SNW_PRESET_LAN, NULL), ARGUMENT);
    EQUAL(link.delay, 40000);
}

static void a_stall_must_be_shorter_than_its_spacing(void) {
    snw_server *server = create_server(&(snw_server_config){.size = sizeof(snw_server_config)});
    snw_conditions link = {.size = sizeof link, .stall_length = STEP, .stall_spacing = STEP};
    FAILS(snw_server_simulate(server, &link), ARGUMENT);
    MENTIONS(server_message(server), "stall_length");
    EQUAL(snw_server_destroy(server), SNW_OK);
}

int main(void) {
    both_directions_stall_together_and_lose_nothing();
    losses_come_in_bursts();
    a_bottleneck_queues_and_then_drops();
    a_preset_replaces_all_and_can_be_changed();
    a_stall_must_be_shorter_than_its_spacing();
    return finish("simulator");
}
