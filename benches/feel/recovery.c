// How long after a disturbance the view's delay and the input lag are back to normal, and stay so.
#include <math.h>

#include "../measure.h"
#include "table.h"

// Normal is measured over this long before START.
#define BASELINE (2 * SECOND)
// The input lag saw-tooths with each snapshot, so it is judged by its mean over this long from each frame.
#define WINDOW (250 * MILLISECOND)
// How long a run is watched after its disturbance, and so the figure of one that does not recover.
#define HORIZON (10 * SECOND)
#define LARGEST_STEP (400 * MILLISECOND)

// CALM is the control: anything but 0 there is wander that no disturbance caused.
static const char *const kind_names[KINDS] = {
    "calm", "outage_down", "outage_up", "outage_both", "link_stall", "hitch", "slow_client", "server_stall",
    "server_catch_up", "latency_up", "latency_down", "heavy_jitter", "half_tick_rate"};
static const int lengths_ms[] = {50, 250, 1000, 5000};

typedef struct { double delay, input_lag; } level_t;

static level_t mean_from(const course_t *course, size_t first, int64_t span) {
    level_t sum = {0, 0};
    size_t i = first;
    REQUIRE(first < course->count);
    for (; i < course->count && course->samples[i].at < course->samples[first].at + span; i++) {
        sum.delay += (double)course->samples[i].delay;
        sum.input_lag += (double)course->samples[i].input_lag;
    }
    return (level_t){sum.delay / (double)(i - first), sum.input_lag / (double)(i - first)};
}

static size_t first_at(const course_t *course, int64_t time) {
    size_t i = 0;
    while (i < course->count && course->samples[i].at < time) i++;
    return i;
}

// Frames round the input lag, so even its mean over WINDOW wanders. Normal is the range that it kept to.
typedef struct { double delay, least_lag, most_lag; } normal_t;

static normal_t normal_before_start(const course_t *course) {
    size_t first = first_at(course, START - BASELINE);
    normal_t normal = {mean_from(course, first, BASELINE).delay, INFINITY, 0};
    for (size_t i = first; course->samples[i].at < START - WINDOW; i++) {
        double input_lag = mean_from(course, i, WINDOW).input_lag;
        normal.least_lag = fmin(normal.least_lag, input_lag);
        normal.most_lag = fmax(normal.most_lag, input_lag);
    }
    return normal;
}

// Runs are deterministic, so but for a step in latency this is the very past of the disturbed run.
static normal_t normal_level(const script_t *disturbed, const course_t *course) {
    if (disturbed->latency == disturbed->latency_before) return normal_before_start(course);
    script_t script = {.rates = disturbed->rates, .end = START, .latency_before = disturbed->latency,
                       .latency = disturbed->latency};
    course_t calm = play(&script);
    normal_t normal = normal_before_start(&calm);
    free(calm.samples);
    return normal;
}

static void print_course(const course_t *course, int64_t over) {
    printf("%8s %10s %14s\n", "s", "delay ms", "input lag ms");
    for (int64_t time = START - SECOND; time < over + HORIZON; time += 100 * MILLISECOND) {
        size_t i = first_at(course, time);
        if (i == course->count || course->samples[i].at >= time + 100 * MILLISECOND) continue;
        printf("%8.2f %10.1f %14.1f%s\n", (double)(course->samples[i].at - over) / SECOND,
               (double)course->samples[i].delay / 1000, mean_from(course, i, WINDOW).input_lag / 1000,
               course->samples[i].extrapolated ? "  extrapolated" : "");
    }
}

static void judge(const script_t *script, const course_t *course, row_t *row) {
    normal_t normal = normal_level(script, course);
    // Rounded up, so that exactly one more held command is within it.
    double tolerance = ceil((double)SECOND / script->rates.tick_rate);
    int64_t over = START + script->length;
    if (course->disconnected) {
        row->figure = (double)HORIZON / SECOND;
        strcpy(row->note, "disconnected");
        return;
    }
    // From the end back, to the last frame that is off.
    for (size_t i = first_at(course, over + HORIZON); i-- > 0 && course->samples[i].at >= over;) {
        double delay = (double)course->samples[i].delay, input_lag = mean_from(course, i, WINDOW).input_lag;
        double lag_error = input_lag - normal.most_lag;
        // Too few held commands means late ones. For timed commands, less lag does no harm.
        if (script->rates.held) lag_error = fmax(lag_error, normal.least_lag - input_lag);
        if (fabs(delay - normal.delay) <= tolerance && lag_error <= tolerance) continue;
        row->figure = fmin((double)(course->samples[i + 1].at - over), HORIZON) / SECOND;
        snprintf(row->note, sizeof row->note, "delay %.0f ms for %.0f, input lag %.0f ms for %.0f to %.0f", delay / 1000,
                 normal.delay / 1000, input_lag / 1000, normal.least_lag / 1000, normal.most_lag / 1000);
        return;
    }
}

static script_t script_for(kind_t kind, int64_t length, rates_t rates) {
    script_t script = {.rates = rates, .kind = kind, .length = length, .latency_before = USUAL_LATENCY,
                       .latency = USUAL_LATENCY};
    if (kind == LATENCY_UP || kind == LATENCY_DOWN) {
        // The length is the step in the round trip, and the step is over at once.
        *(kind == LATENCY_UP ? &script.latency : &script.latency_before) += length / 2;
        script.length = 0;
    }
    script.end = START + script.length + HORIZON + WINDOW;
    return script;
}

static void run_at_all_rates(table_t *table, const choice_t *choice, kind_t kind, int64_t length) {
    char variant[24];
    snprintf(variant, sizeof variant, "%dms", (int)(length / MILLISECOND));
    for (int set = 0; set < RATE_SETS; set++) {
        row_t *row = table_add(table, choice, kind_names[kind], variant, rate_set(set));
        if (!row) continue;
        script_t script = script_for(kind, length, rate_set(set));
        course_t course = play(&script);
        judge(&script, &course, row);
        if (choice->only && !strcmp(choice->only, row->name)) print_course(&course, START + script.length);
        free(course.samples);
    }
}

double sweep_recovery(const choice_t *choice) {
    static table_t table;
    run_at_all_rates(&table, choice, CALM, 0);
    for (kind_t kind = CALM + 1; kind < KINDS; kind++)
        for (size_t i = 0; i < sizeof lengths_ms / sizeof *lengths_ms; i++) {
            int64_t length = lengths_ms[i] * MILLISECOND;
            bool capped = (kind == LATENCY_UP || kind == LATENCY_DOWN) && length > LARGEST_STEP;
            run_at_all_rates(&table, choice, kind, capped ? LARGEST_STEP : length);
            if (capped) break;
        }
    return table_print(&table, "Recovery in seconds", RECOVERY_GOAL);
}
