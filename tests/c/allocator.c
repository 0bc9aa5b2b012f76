// All of a session's memory comes from the engine's allocator, and goes back to it.
#include <sys/wait.h>
#include <unistd.h>

#include "game.h"

// It never reuses memory, and never calls malloc, so that any call of malloc is the library's.
typedef struct {
    size_t used, blocks, live_blocks, live_bytes;
    uint8_t bytes[64 << 20];
} arena;
typedef struct { size_t size, alignment; } label;

static arena heap;
static int is_watching, mallocs;

static void *take(void *user, size_t size, size_t alignment) {
    arena *from = user;
    const label tag = {size, alignment};
    REQUIRE(size > 0 && alignment > 0 && !(alignment & (alignment - 1)));
    from->used += sizeof tag;
    from->used += -(uintptr_t)(from->bytes + from->used) & (alignment - 1);
    REQUIRE(from->used + size <= sizeof from->bytes);
    uint8_t *memory = from->bytes + from->used;
    from->used += size;
    from->blocks++;
    from->live_blocks++;
    from->live_bytes += size;
    memcpy(memory - sizeof tag, &tag, sizeof tag);
    // The library must not count on zeros.
    return memset(memory, 0xa5, size);
}

static void give_back(void *user, void *memory, size_t size, size_t alignment) {
    arena *to = user;
    const label tag = {size, alignment};
    REQUIRE((uintptr_t)memory - (uintptr_t)to->bytes < to->used);
    REQUIRE(!memcmp((uint8_t *)memory - sizeof tag, &tag, sizeof tag));
    // Without its label, a second free fails the check above.
    memset((uint8_t *)memory - sizeof tag, 0xdd, sizeof tag + size);
    to->live_blocks--;
    to->live_bytes -= size;
}

static const snw_allocator allocator = {.size = sizeof allocator, .allocate = take, .free = give_back, .user = &heap};

// AddressSanitizer calls this for each malloc in the process.
void __sanitizer_malloc_hook(const volatile void *memory, size_t size) {
    (void)memory, (void)size;
    mallocs += is_watching;
}

static void a_late_call_changes_nothing(void) {
    int status;
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (!child) {
        rig_destroy(game_start(0));
        FAILS(snw_set_allocator(&allocator), STATE);
        rig_destroy(game_start(1));
        EQUAL(heap.blocks, 0);
        _exit(failures != 0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void a_session_uses_no_other_memory(void) {
    const snw_client_config config = SNW_INIT(snw_client_config);
    snw_client *local;
    is_watching = 1;
    rig *r = game_start(2);
    REQUIRE(snw_server_connect_local(r->server, &config, &local, NULL) == SNW_OK);
    for (int32_t i = 0; i < 100; i++) {
        set_pawn(r, (uint32_t)i, i, 0);
        CLIENT(r->clients[0], move_by(r->clients[0], 1));
        SERVER(r->server, snw_server_send(r->server, r->ids[0], "hello", 5, 0));
        rig_run(r, 1);
    }
    EQUAL(read_pawn(r->clients[1], 99).x, 99);
    FAILS(snw_server_remove(r->server, 500), NOT_FOUND);
    EXPECT(heap.live_blocks > 100);
    snw_client_destroy(local);
    rig_destroy(r);
    is_watching = 0;
    EQUAL(heap.live_blocks, 0);
    EQUAL(heap.live_bytes, 0);
#ifdef __SANITIZE_ADDRESS__
    // That one is the rig itself, which shows that the watch works.
    EQUAL(mallocs, 1);
#endif
}

int main(void) {
    a_late_call_changes_nothing();
    // A refused call allocates nothing, so it does not use up the one chance.
    FAILS(snw_set_allocator(&(snw_allocator){.size = sizeof allocator, .allocate = take}), ARGUMENT);
    EQUAL(snw_set_allocator(&allocator), SNW_OK);
    FAILS(snw_set_allocator(&allocator), STATE);
    a_session_uses_no_other_memory();
    return finish("allocator");
}
