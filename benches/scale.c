// How a tick's cost grows with the world, the clients and the threads. docs/performance.md has the method.
#include <math.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../examples-c/loopback.h"
#include "measure.h"

enum { TICK = 16667, WARM_UP = 150, TIMED = 120, IN_VIEW = 300, ACTIVE = 10000, SPACING = 10 };

typedef struct {
    float position[3], velocity[3], yaw;
    uint32_t health;
} unit_t;

static const snw_field unit_fields[] = {
    SNW_ARRAY(unit_t, position, SNW_F32, .rate = "velocity"), SNW_ARRAY(unit_t, velocity, SNW_F32),
    SNW_FIELD(unit_t, yaw, SNW_F32), SNW_FIELD(unit_t, health, SNW_U32, .bits = 8),
};
static const snw_type unit_type = SNW_TYPE(unit_t, unit_fields);

typedef struct {
    uint32_t clients, threads;
    // Entities among which the clients stand, of which every tenth moves; and more that rest out of view.
    uint32_t active, idle;
} setup_t;

typedef struct {
    double tick_ns, in_view, rss_mib;
} figures_t;

// What crosses between the server's process and the clients'. No bytes ends a batch.
typedef struct {
    uint32_t client, length;
    uint8_t bytes[1200];
} parcel_t;

static void put(FILE *pipe, uint32_t client, const snw_datagram *datagram) {
    uint32_t head[2] = {client, datagram ? datagram->length : 0};
    REQUIRE(fwrite(head, sizeof head, 1, pipe) && (datagram ? fwrite(datagram->data, head[1], 1, pipe) : !fflush(pipe)));
}

static int take(FILE *pipe, parcel_t *parcel) {
    if (!fread(parcel, 2 * sizeof(uint32_t), 1, pipe)) exit(0);
    return parcel->length && fread(parcel->bytes, parcel->length, 1, pipe);
}

// The clients have a process of their own, so that the server's memory can be measured. The two take turns.
static void run_clients(uint32_t count, FILE *in, FILE *out) {
    snw_client **clients = allocate(count, sizeof *clients);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_event event = SNW_INIT(snw_event);
    for (uint32_t i = 0; i < count; i++)
        clients[i] = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .timeout = 60000000});
    for (int64_t now = 0;; now += TICK) {
        parcel_t parcel;
        for (uint32_t i = 0; i < count; i++) {
            CLIENT(clients[i], snw_client_set_clock(clients[i], now));
            while (CLIENT(clients[i], snw_client_poll(clients[i], &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
            while (CLIENT(clients[i], snw_client_transmit(clients[i], &datagram))) put(out, i, &datagram);
        }
        put(out, 0, NULL);
        while (take(in, &parcel)) REQUIRE(snw_client_receive(clients[parcel.client], parcel.bytes, parcel.length) == SNW_OK);
    }
}

static float chance(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (float)(state >> 40) / (1 << 24);
}

static double peak_rss_mib(void) {
    char line[256];
    double kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %lf", &kib) != 1) continue;
    REQUIRE(kib > 0);
    return kib / 1024;
}

static figures_t run_server(setup_t setup, FILE *in, FILE *out) {
    uint32_t total = setup.active + setup.idle, movers = setup.active / 10, ready = 0;
    snw_server *server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .types = &unit_type, .type_count = 1, .max_clients = setup.clients,
        .max_entities = total, .threads = setup.threads});
    float side = SPACING * sqrtf((float)setup.active), radius = SPACING * sqrtf(IN_VIEW / 3.14159f);
    unit_t *units = allocate(total, sizeof *units), *moving = allocate(movers, sizeof *moving);
    uint32_t *mover_ids = allocate(movers, sizeof *mover_ids);
    for (uint32_t i = 0; i < total; i++) {
        float x = i < setup.active ? chance() : 1.5f + chance() * (float)setup.idle / (float)setup.active;
        units[i] = (unit_t){{x * side, chance() * side, 0}, {0, 0, 0}, chance() * 360, 100};
    }
    for (uint32_t i = 0; i < movers; i++) moving[i] = units[mover_ids[i] = 10 * i];
    SERVER(server, snw_server_set_many(server, NULL, 0, total, 0, units, sizeof *units));
    SERVER(server, snw_server_set_positions(server, NULL, 0, total, units[0].position, sizeof *units));

    parcel_t *acks = allocate(4 * setup.clients + 1, sizeof *acks);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_event event = SNW_INIT(snw_event);
    double ticks[TIMED], seen = 0;
    for (int64_t now = 0, settled = 0; settled < WARM_UP + TIMED; now += TICK, settled += ready == setup.clients) {
        uint32_t ack_count = 0;
        while (take(in, &acks[ack_count])) REQUIRE(++ack_count <= 4 * setup.clients);
        for (unit_t *unit = moving; unit != moving + movers; unit++) {
            unit->yaw += 2 * chance();
            unit->velocity[0] = 20 * cosf(unit->yaw / 57.3f), unit->velocity[1] = 20 * sinf(unit->yaw / 57.3f);
            for (int axis = 0; axis < 2; axis++) unit->position[axis] += unit->velocity[axis] * TICK / 1e6f;
        }
        int64_t start = nanoseconds();
        SERVER(server, snw_server_set_clock(server, now));
        for (uint32_t i = 0; i < ack_count; i++) {
            snw_address from = loopback_address(acks[i].client);
            SERVER(server, snw_server_receive(server, &from, acks[i].bytes, acks[i].length));
        }
        while (SERVER(server, snw_server_poll(server, &event))) {
            REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
            if (event.kind != SNW_EVENT_READY) continue;
            float eye[3] = {radius + chance() * (side - 2 * radius), radius + chance() * (side - 2 * radius), 0};
            snw_viewpoint viewpoint = {.size = sizeof viewpoint, .position = eye, .radius = radius};
            SERVER(server, snw_server_set_viewpoints(server, event.client, &viewpoint, 1));
            seen += SERVER(server, snw_server_visible(server, event.client, NULL, 0));
            ready++;
        }
        SERVER(server, snw_server_set_many(server, mover_ids, 0, movers, 0, moving, sizeof *moving));
        SERVER(server, snw_server_set_positions(server, mover_ids, 0, movers, moving[0].position, sizeof *moving));
        SERVER(server, snw_server_commit(server, now, 0));
        if (settled >= WARM_UP) ticks[settled - WARM_UP] = (double)(nanoseconds() - start);
        while (SERVER(server, snw_server_transmit(server, &datagram))) put(out, loopback_index(&datagram.to), &datagram);
        put(out, 0, NULL);
    }
    return (figures_t){quantile(ticks, TIMED, 0.5), seen / setup.clients, peak_rss_mib()};
}

static figures_t measure(setup_t setup) {
    int answer[2], link[2];
    figures_t figures;
    REQUIRE(!fflush(stdout) && !pipe(answer));
    if (!fork()) {
        REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, link));
        int is_server = fork() != 0;
        FILE *in = fdopen(link[is_server], "r"), *out = fdopen(dup(link[is_server]), "w");
        REQUIRE(in && out && !close(link[!is_server]));
        if (!is_server) run_clients(setup.clients, in, out);
        figures = run_server(setup, in, out);
        exit(write(answer[1], &figures, sizeof figures) != sizeof figures);
    }
    REQUIRE(!close(answer[1]) && read(answer[0], &figures, sizeof figures) == sizeof figures && wait(NULL) > 0);
    printf("%5u clients, %6u entities, %u threads: %6.2f ms a tick, %.0f in view, %.0f MiB\n", setup.clients,
           setup.active + setup.idle, setup.threads, figures.tick_ns / 1e6, figures.in_view, figures.rss_mib);
    return figures;
}

int main(void) {
    double base = measure((setup_t){256, 1, ACTIVE, 0}).tick_ns;
    double idle = measure((setup_t){256, 1, ACTIVE, 9 * ACTIVE}).tick_ns;
    double crowded = measure((setup_t){2560, 1, ACTIVE, 0}).tick_ns;
    double threaded = measure((setup_t){256, 2, ACTIVE, 0}).tick_ns;
    double rss = measure((setup_t){1000, 1, 10 * ACTIVE, 0}).rss_mib;
    printf("{\"tick_ms\": %.2f, \"idle_x10\": %.2f, \"clients_x10\": %.2f, \"threads_x2\": %.2f, \"rss_mib\": %.0f}\n",
           base / 1e6, idle / base, crowded / base, base / threaded, rss);
    return 0;
}
