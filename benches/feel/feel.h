// The parts of the benchmark.
#ifndef FEEL_H
#define FEEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECOVERY_GOAL 2.0  // seconds
#define EXTRAPOLATED_GOAL 0.02

// Prints its progress, and writes its JSON members. False on any misprediction or rewind mismatch.
bool measure_duel(double minutes, char *json, size_t capacity);

// Which runs of a sweep to make.
typedef struct {
    const char *only;  // the leading parts of their names, or NULL
    bool quick;        // only at 60 ticks and 144 frames a second
} choice_t;

// Each prints its worst runs and gives the worst figure, or -1 if it made no run.
double sweep_recovery(const choice_t *choice);
double sweep_extrapolation(const choice_t *choice);

#endif
