// The share of frames that are extrapolated, on each preset and with a server that cannot keep its tick rate.
// Only the simulator's stalls count as outages. Frames lost to bursts of loss, or just after a stall, all count.
#include "../../examples-c/loopback.h"
#include "../measure.h"
#include "table.h"

#define PRESET_SPAN (60 * SECOND)
#define PRESET_END (START + PRESET_SPAN)
// After the server slows down.
#define SETTLING (3 * SECOND)
#define OVERLOAD_SPAN (15 * SECOND)

// Marks the milliseconds in which the link stalls. The seed and the clock alone place stalls, so a link with no
// other fault shows them: it is stalled when nothing comes straight out.
static void find_stalls(const snw_conditions *link, bool *stalled) {
    snw_conditions bare = {.size = sizeof bare, .seed = link->seed, .stall_length = link->stall_length,
                           .stall_spacing = link->stall_spacing};
    snw_server *probe = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .flags = SNW_FOREIGN});
    snw_address to = loopback_address(0);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    SERVER(probe, snw_server_simulate(probe, &bare));
    for (int64_t now = 0; now < PRESET_END; now += MILLISECOND) {
        SERVER(probe, snw_server_set_clock(probe, now));
        SERVER(probe, snw_server_send_foreign(probe, &to, "\xff\xff\xff\xff", 4));
        stalled[now / MILLISECOND] = true;
        while (SERVER(probe, snw_server_transmit(probe, &datagram))) stalled[now / MILLISECOND] = false;
    }
    REQUIRE(snw_server_destroy(probe) == SNW_OK);
}

// `stalled` may be NULL.
static void count_frames(const script_t *script, int64_t from, const bool *stalled, row_t *row) {
    course_t course = play(script);
    double frames = 0, extrapolated = 0, excused = 0, delay = 0;
    for (const sample_t *sample = course.samples; sample < course.samples + course.count; sample++) {
        if (sample->at < from || sample->at >= script->end) continue;
        if (stalled && stalled[sample->at / MILLISECOND]) {
            excused++;
            continue;
        }
        frames++;
        extrapolated += sample->extrapolated;
        delay += (double)sample->delay;
    }
    if (course.disconnected || !frames) {
        row->figure = 1;
        strcpy(row->note, "disconnected");
    } else {
        row->figure = extrapolated / frames;
        snprintf(row->note, sizeof row->note, "mean delay %.0f ms, %.1f%% of frames left out for stalls",
                 delay / frames / 1000, 100 * excused / (frames + excused));
    }
    free(course.samples);
}

static void run_preset(table_t *table, const choice_t *choice, uint32_t preset, const char *name) {
    static bool stalled[PRESET_END / MILLISECOND];
    snw_conditions link = SNW_INIT(snw_conditions);
    REQUIRE(snw_conditions_preset(preset, &link) == SNW_OK);
    link.seed = 1;
    find_stalls(&link, stalled);
    for (int set = 0; set < RATE_SETS; set++) {
        row_t *row = table_add(table, choice, name, "preset", rate_set(set));
        if (row) count_frames(&(script_t){.rates = rate_set(set), .end = PRESET_END, .link = &link}, START, stalled, row);
    }
}

static void run_overload(table_t *table, const choice_t *choice, int percent) {
    char variant[24];
    snprintf(variant, sizeof variant, "%d%%", percent);
    for (int set = 0; set < RATE_SETS; set++) {
        row_t *row = table_add(table, choice, "overload", variant, rate_set(set));
        script_t script = {.rates = rate_set(set), .end = START + SETTLING + OVERLOAD_SPAN,
                           .latency_before = USUAL_LATENCY, .latency = USUAL_LATENCY, .server_speed = percent / 100.0};
        if (row) count_frames(&script, START + SETTLING, NULL, row);
    }
}

double sweep_extrapolation(const choice_t *choice) {
    static table_t table;
    run_preset(&table, choice, SNW_PRESET_LAN, "lan");
    run_preset(&table, choice, SNW_PRESET_DSL, "dsl");
    run_preset(&table, choice, SNW_PRESET_WIFI, "wifi");
    run_preset(&table, choice, SNW_PRESET_MOBILE, "mobile");
    run_overload(&table, choice, 95);
    run_overload(&table, choice, 75);
    run_overload(&table, choice, 50);
    return table_print(&table, "Share of frames extrapolated", EXTRAPOLATED_GOAL);
}
