// Replays Teeworlds and the cubes, checks all that the clients get, and prints one JSON object.
//
//   games [TEEWORLDS=file] [CUBES=file] [HINTS=0|1] [FRAMES=n] [LEARN=0] [SEED=n] [PROFILE=1]
//
// The files are unpacked. Teeworlds runs both without and with hints, unless HINTS picks one.
#include <inttypes.h>

#include "games.h"

// Copies are sent until one effect in 1,000 is lost, but only once there is a loss to measure.
#define LEAST_EFFECTS_ARRIVED 0.98

// Returns whether all was true.
static int print_result(const char *name, const result_t *result) {
    double seconds = result->seconds * result->clients, frames = (double)result->frames * result->clients;
    printf("  \"%s\": {\"bytes_per_second\": %.1f, \"body_bytes_per_frame\": %.1f, \"datagrams_per_second\": %.1f,\n", name,
           (double)result->bytes / seconds, (double)(result->bytes - result->header_bytes) / frames,
           (double)result->datagrams / seconds);
    printf("    \"states_checked\": %" PRIu64 ", \"mismatches\": %" PRIu64 ", \"effects_sent\": %" PRIu64
           ", \"effects_arrived\": %" PRIu64 ", \"effects_wrong\": %" PRIu64 ", \"effects_twice\": %" PRIu64 "},\n",
           result->states_checked, result->mismatches, result->effects_sent, result->effects_arrived,
           result->effects_wrong, result->effects_twice);
    return result->states_checked && !result->mismatches && !result->effects_wrong && !result->effects_twice &&
           (double)result->effects_arrived >= LEAST_EFFECTS_ARRIVED * (double)result->effects_sent;
}

int main(int argc, char **argv) {
    (void)argc;
    const char *teeworlds = option(argv, "TEEWORLDS", NULL), *cubes = option(argv, "CUBES", NULL);
    const char *hints = option(argv, "HINTS", NULL);
    const options_t options = {.frames = (uint32_t)atoi(option(argv, "FRAMES", "0")),
                               .no_learning = !atoi(option(argv, "LEARN", "1")),
                               .profile = atoi(option(argv, "PROFILE", "0")),
                               .seed = (uint64_t)atoi(option(argv, "SEED", "1"))};
    if (!teeworlds && !cubes) {
        fputs("usage: games [TEEWORLDS=file] [CUBES=file] [HINTS=0|1] [FRAMES=n] [LEARN=0] [SEED=n] [PROFILE=1]\n", stderr);
        return 2;
    }
    int passed = 1;
    puts("{");
    if (teeworlds) {
        file_t file = read_file(teeworlds);
        for (int hinted = 0; hinted < 2; hinted++) {
            if (hints && atoi(hints) != hinted) continue;
            result_t result = play_teeworlds(file, &options, hinted);
            passed &= print_result(hinted ? "teeworlds_hinted" : "teeworlds", &result);
        }
        free(file.bytes);
    }
    if (cubes) {
        file_t file = read_file(cubes);
        result_t result = play_cubes(file, &options);
        passed &= print_result("cubes", &result);
        free(file.bytes);
    }
    printf("  \"passed\": %s\n}\n", passed ? "true" : "false");
    return !passed;
}
