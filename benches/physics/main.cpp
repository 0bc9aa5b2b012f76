// Plays the physics example over a simulated link, with and without the predicted set, and prints JSON.
//
//   bench [DURATION=60] [SEED=1] [SEEDS=10] [PLAYERS=4] [TICK_RATE=60] [FRAME_RATE=60]
//         [ROUND_TRIP=150] [JITTER=20] [LOSS=5] [PART=with|without|cost]
//
// DURATION is the seconds of each match, ROUND_TRIP and JITTER are milliseconds, and LOSS is a percentage.
#include <cmath>
#include <string>

#include "cost.hpp"

// The value of the argument NAME=value, or `fallback` if it is absent or empty.
static std::string option(char **argv, const std::string &name, const char *fallback) {
    const std::string prefix = name + "=";
    for (; *argv; argv++) {
        const std::string argument = *argv;
        if (argument.size() > prefix.size() && argument.rfind(prefix, 0) == 0) return argument.substr(prefix.size());
    }
    return fallback;
}

static double number(char **argv, const char *name, const char *fallback, double least, double most) {
    const std::string text = option(argv, name, fallback);
    char *end;
    const double value = strtod(text.c_str(), &end);
    if (!*end && value >= least && value <= most) return value;
    fprintf(stderr, "%s is a number from %g to %g\n", name, least, most);
    exit(2);
}

int main(int, char **argv) {
    Run run;
    run.length = std::llround(number(argv, "DURATION", "60", 1, 3600) * SECOND);
    run.frame = std::llround(SECOND / number(argv, "FRAME_RATE", "60", 10, 1000));
    run.match.seed = uint64_t(number(argv, "SEED", "1", 1, 1e9));
    run.match.players = uint32_t(number(argv, "PLAYERS", "4", 1, MAX_PLAYERS));
    run.match.tick_rate = number(argv, "TICK_RATE", "60", 10, 1000);
    run.match.round_trip = std::llround(number(argv, "ROUND_TRIP", "150", 0, 1000) * 1000);
    run.match.jitter = std::llround(number(argv, "JITTER", "20", 0, 1000) * 1000);
    run.match.loss = number(argv, "LOSS", "5", 0, 50) / 100;
    const uint32_t seeds = uint32_t(number(argv, "SEEDS", "10", 1, 1000));
    const std::string part = option(argv, "PART", "");
    if (!part.empty() && part != "with" && part != "without" && part != "cost") {
        fputs("PART is with, without or cost\n", stderr);
        return 2;
    }

    printf("{\n  \"link\": {\"round_trip_ms\": %g, \"jitter_ms\": %g, \"loss\": %g},\n", run.match.round_trip / 1e3,
           run.match.jitter / 1e3, run.match.loss);
    printf("  \"game\": {\"players\": %u, \"tick_rate\": %g, \"frame_rate\": %.0f, \"matches\": %u, \"seconds\": %g}",
           run.match.players, run.match.tick_rate, double(SECOND) / run.frame, seeds, double(run.length) / SECOND);
    if (part.empty() || part == "with") {
        printf(",\n  \"with_set\": ");
        print_feel(run, seeds, PREDICTION_RADIUS);
    }
    if (part.empty() || part == "without") {
        printf(",\n  \"without_set\": ");
        print_feel(run, seeds, 0);
    }
    if (part.empty() || part == "cost") {
        for (uint32_t predicted : {1, 10, 100}) {
            printf(",\n  \"predicting_%u\": ", predicted);
            print_cost(run, predicted);
        }
    }
    printf("\n}\n");
}
