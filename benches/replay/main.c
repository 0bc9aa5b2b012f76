// Replays a recorded match from standard input and prints its figures as JSON. docs/performance.md has the method.
#include "match.h"
#include "sight.h"

static double per_snapshot(const result_t *result, double total) {
    return total / (double)result->snapshots;
}

// Compares each tick's best time with the same tick of a server that starts with the final model and does not learn.
static void print_learning_cost(const trace_t *trace, options_t options, int runs, result_t *learning) {
    options.reads = 0;
    options.no_learning = 1;
    options.model = learning->model;
    options.model_length = learning->model_length;
    result_t taught = run_match(trace, &options, runs);
    const double *with = learning->tick_ns, *without = taught.tick_ns;
    uint32_t worst = 0;
    for (uint32_t i = 1; i < trace->frame_count; i++)
        if (with[i] - without[i] > with[worst] - without[worst]) worst = i;
    printf(", \"most_learning_ns\": %.0f, \"most_learning_tick\": %u", with[worst] - without[worst], worst + 1);
    printf(", \"median_tick_ns\": %.0f", quantile(learning->tick_ns, trace->frame_count, 0.5));
    free_result(&taught);
}

static void save_model(const result_t *result, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file || !fwrite(result->model, result->model_length, 1, file) || fclose(file)) fail(path, 0, "the model cannot be written");
}

int main(int argc, char **argv) {
    (void)argc;
    trace_t trace = trace_read(stdin);
    snw_conditions link = {.size = sizeof link, .delay = 50000, .jitter = 20000, .duplicate = 0.05, .reorder = 0.1, .seed = 1};
    link.loss = atof(option(argv, "LOSS", "0"));
    options_t options = {
        .udp = atoi(option(argv, "UDP", "0")),
        .set_all = atoi(option(argv, "SET_ALL", "0")),
        .commands = atoi(option(argv, "COMMANDS", "0")),
        .reads = atoi(option(argv, "READS", "0")),
        .cold = atoi(option(argv, "COLD", "0")),
        .no_hints = !atoi(option(argv, "HINTS", "1")),
        .step = atof(option(argv, "STEP", "0")),
        .rate = (uint32_t)atol(option(argv, "RATE", "0")),
        .link = link.loss > 0 ? &link : NULL,
    };
    if (option(argv, "MAP", NULL)) options.bsp = load_map(option(argv, "MAP", NULL));
    options.no_learning = !atoi(option(argv, "LEARN", "1"));
    uint8_t *model = option(argv, "MODEL", NULL) ? read_file(option(argv, "MODEL", NULL), &options.model_length) : NULL;
    options.model = model;
    if (options.udp && (options.link || options.rate)) fail(__FILE__, __LINE__, "UDP=1 does not go with LOSS or RATE");
    int runs = atoi(option(argv, "RUNS", "3")), ticks = atoi(option(argv, "TICKS", "0"));
    if ((ticks || options.reads || options.cold) && runs < 1)
        fail(__FILE__, __LINE__, "TICKS=1, READS=1 and COLD=1 do not go with RUNS=0");

    // Times come from plaintext runs in memory; bytes from a run with the default encryption.
    options_t timing = options;
    timing.udp = 0;
    options.encrypt = 1;
    options.record = option(argv, "RECORD", NULL);
    options.record_world = option(argv, "RECORD_WORLD", NULL);
    int records = options.record || options.record_world;
    if (records && !atoi(option(argv, "ENCRYPT", "1"))) fail(__FILE__, __LINE__, "recording does not go with ENCRYPT=0");
    if (records && options.no_hints) fail(__FILE__, __LINE__, "recording does not go with HINTS=0");
    // The check is tick by tick, and late datagrams fall between the ticks.
    if (options.record && options.link) fail(__FILE__, __LINE__, "RECORD does not go with LOSS");
    result_t timed = run_match(&trace, &timing, runs);
    result_t whole = atoi(option(argv, "ENCRYPT", "1")) ? run_match(&trace, &options, 0) : timed;
    if (option(argv, "SAVE_MODEL", NULL)) save_model(&whole, option(argv, "SAVE_MODEL", NULL));

    uint64_t mismatches = timed.mismatches + whole.mismatches, unconverged = timed.unconverged + whole.unconverged;
    printf("{\"snapshots\": %llu, \"mismatches\": %llu, \"unconverged\": %llu", (unsigned long long)whole.snapshots,
           (unsigned long long)mismatches, (unsigned long long)unconverged);
    printf(", \"bytes\": %.2f", per_snapshot(&whole, (double)whole.body_bytes));
    printf(", \"datagram_bytes\": %.2f", per_snapshot(&whole, (double)whole.datagram_bytes));
    printf(", \"server_ns\": %.0f", per_snapshot(&timed, (double)timed.server_ns));
    printf(", \"client_ns\": %.0f", per_snapshot(&timed, (double)timed.client_ns));
    if (ticks) print_learning_cost(&trace, timing, runs, &timed);
    printf(", \"whole_server_ns\": %.0f", per_snapshot(&whole, (double)whole.server_ns));
    if (options.reads) {
        printf(", \"reads\": %llu, \"read_hash\": %u", (unsigned long long)timed.reads, timed.read_hash);
        printf(", \"read_ns\": %.1f", (double)timed.read_ns / (double)timed.reads);
    }
    if (records) printf(", \"playback_mismatches\": %llu", (unsigned long long)whole.playback_mismatches);
    if (options.commands) printf(", \"command_bytes\": %.2f", per_snapshot(&whole, (double)whole.command_bytes));
    if (options.bsp) {
        printf(", \"visible_disagreements\": %llu", (unsigned long long)whole.visible_disagreements);
        printf(", \"visibility_ns\": %.0f", per_snapshot(&timed, (double)timed.visibility_ns));
    }
    if (options.rate) {
        printf(", \"worst_second_bytes\": %llu", (unsigned long long)whole.worst_second);
        printf(", \"stalest_ms\": %.0f", (double)whole.stalest / 1000);
        printf(", \"nearest_players_stale_ms\": %.0f", whole.nearest_staleness / 1000 / (double)(whole.nearest_count + !whole.nearest_count));
    }
    printf("}\n");
    free(trace.frames), free(trace.bytes);
    if (whole.tick_ns != timed.tick_ns) free_result(&whole);
    free_result(&timed), free(model);
    snw_bsp_destroy(options.bsp);
    return mismatches || unconverged || whole.playback_mismatches || whole.visible_disagreements || whole.worst_second > options.rate;
}
