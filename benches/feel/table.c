#include "table.h"

#include "../measure.h"

enum { WORST_SHOWN = 8 };

rates_t rate_set(int index) {
    static const int tick_rates[] = {20, 60, 128}, frame_rates[] = {30, 60, 144, 240};
    return (rates_t){tick_rates[index / 8], frame_rates[index / 2 % 4], index % 2};
}

static bool starts_with_parts(const char *name, const char *parts) {
    size_t length = strlen(parts);
    return !strncmp(name, parts, length) && (!name[length] || name[length] == '/');
}

row_t *table_add(table_t *table, const choice_t *choice, const char *kind, const char *variant, rates_t rates) {
    row_t row = {.kind = kind};
    snprintf(row.name, sizeof row.name, "%s/%s/%dhz/%dfps/%s", kind, variant, rates.tick_rate, rates.frame_rate,
             rates.held ? "held" : "timed");
    if (choice->quick && (rates.tick_rate != 60 || rates.frame_rate != 144)) return NULL;
    if (choice->only && !starts_with_parts(row.name, choice->only)) return NULL;
    REQUIRE(table->count < MAX_RUNS);
    table->rows[table->count] = row;
    return &table->rows[table->count++];
}

static int worst_first(const void *a, const void *b) {
    const row_t *first = a, *second = b;
    int order = compare_doubles(&second->figure, &first->figure);
    return order ? order : strcmp(first->name, second->name);
}

static void print_if_worst_of_kind(const table_t *table, const row_t *row, double goal) {
    int runs = 0, missed = 0;
    for (const row_t *other = table->rows; other < table->rows + table->count; other++) {
        if (strcmp(other->kind, row->kind)) continue;
        if (other < row) return;
        runs++;
        missed += other->figure > goal;
    }
    printf("  %7.4f  %-44s %d of %d runs over %g\n", row->figure, row->name, missed, runs, goal);
}

double table_print(table_t *table, const char *title, double goal) {
    if (!table->count) return -1;
    qsort(table->rows, table->count, sizeof *table->rows, worst_first);
    printf("%s, the worst of %zu runs:\n", title, table->count);
    for (size_t i = 0; i < table->count && i < WORST_SHOWN; i++)
        printf("  %7.4f  %-44s %s\n", table->rows[i].figure, table->rows[i].name, table->rows[i].note);
    printf("%s, the worst of each kind:\n", title);
    for (size_t i = 0; i < table->count; i++) print_if_worst_of_kind(table, &table->rows[i], goal);
    return table->rows[0].figure;
}
