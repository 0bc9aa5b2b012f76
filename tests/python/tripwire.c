// Raises signals from within a call into the library, where Python cannot yet run their handlers.
#include <signal.h>
#include <stdint.h>

typedef int32_t (*callback)(void *, void *, void *);

// The test sets these.
callback target;
int before, after, also;

// What the library was told.
int32_t result;

static void fire(int *countdown) {
    if (*countdown == 0 || --*countdown > 0) return;
    raise(SIGINT);
    if (also) raise(also);
}

// Stands between the library and a callback. Each takes at most three words, in registers.
int32_t relay(void *user, void *first, void *second) {
    fire(&before);
    result = target(user, first, second);
    fire(&after);
    return result;
}
