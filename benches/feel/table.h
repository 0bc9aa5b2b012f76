// The runs of a sweep: their rates, their names and their ranking.
#ifndef FEEL_TABLE_H
#define FEEL_TABLE_H

#include "feel.h"
#include "game.h"

enum { RATE_SETS = 3 * 4 * 2, MAX_RUNS = 2048 };

typedef struct {
    const char *kind;
    double figure;
    char name[64], note[96];
} row_t;

typedef struct {
    size_t count;
    row_t rows[MAX_RUNS];
} table_t;

// Each pairing of tick rate, frame rate and kind of command, for `index` below RATE_SETS.
rates_t rate_set(int index);
// A row named kind/variant/60hz/144fps/held for the caller to fill, or NULL if that run is not chosen.
row_t *table_add(table_t *table, const choice_t *choice, const char *kind, const char *variant, rates_t rates);
// Prints the worst runs, and the worst of each kind. Gives the worst figure, or -1 with no rows.
double table_print(table_t *table, const char *title, double goal);

#endif
