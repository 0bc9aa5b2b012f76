// How well latency is hidden, on the virtual clock.  feel [MINUTES=10] [SWEEP=full|quick] [KIND=name]
// It fails on any misprediction or rewind mismatch, and if a sweep misses its goal.
// KIND skips the duel and makes only the runs whose names start so, such as hitch or hitch/1000ms.
// The whole name of a recovery run also prints its course.
#include "../measure.h"
#include "feel.h"

static int usage(void) {
    fprintf(stderr, "usage: feel [MINUTES=0.1 to 1440] [SWEEP=full|quick] [KIND=the start of a run's name]\n");
    return 2;
}

static bool is_option(const char *argument) {
    return !strncmp(argument, "MINUTES=", 8) || !strncmp(argument, "SWEEP=", 6) || !strncmp(argument, "KIND=", 5);
}

int main(int argc, char **argv) {
    char *end, duel[1024];
    double minutes = strtod(option(argv, "MINUTES", "10"), &end);
    const char *sweep = option(argv, "SWEEP", "full");
    choice_t choice = {.only = option(argv, "KIND", NULL), .quick = !strcmp(sweep, "quick")};
    if (*end || !(minutes >= 0.1 && minutes <= 1440) || (!choice.quick && strcmp(sweep, "full"))) return usage();
    for (int i = 1; i < argc; i++)
        if (!is_option(argv[i])) return usage();

    bool exact = choice.only || measure_duel(minutes, duel, sizeof duel);
    double recovery = sweep_recovery(&choice), extrapolated = sweep_extrapolation(&choice);
    if (recovery < 0 && extrapolated < 0) return usage();
    if (!choice.only)
        printf("{%s, \"worst_recovery_s\": %.2f, \"worst_extrapolated_share\": %.4f}\n", duel, recovery, extrapolated);
    return !exact || recovery > RECOVERY_GOAL || extrapolated > EXTRAPOLATED_GOAL;
}
