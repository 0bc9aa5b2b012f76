#include "relay.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

// Each datagram's jitter is its own, either way, so neighbours may swap.
enum { DELAY = 50 * MILLISECOND, JITTER = 10 * MILLISECOND, QUEUE = 2 * SECOND, IP_AND_UDP = 28 };

struct parcel {
    parcel *next;
    int64_t due;
    size_t length;
    uint8_t bytes[];
};

// SplitMix64.
uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

static double uniform(uint64_t *state) { return (double)(next_random(state) >> 11) * 0x1p-53; }

void relay_open(relay *path, uint16_t server_port, uint64_t seed) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int buffer = 1 << 20;  // or a burst would add losses of the kernel's own
    *path = (relay){.socket = socket(AF_INET, SOCK_DGRAM, 0)};
    REQUIRE(path->socket >= 0 && fcntl(path->socket, F_SETFL, O_NONBLOCK) == 0);
    REQUIRE(setsockopt(path->socket, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer) == 0);
    REQUIRE(bind(path->socket, (struct sockaddr *)&address, size) == 0);
    REQUIRE(getsockname(path->socket, (struct sockaddr *)&address, &size) == 0);
    path->port = ntohs(address.sin_port);
    address.sin_port = htons(server_port);
    path->lanes[UP].to = address;
    for (int way = 0; way < DIRECTIONS; way++) path->lanes[way].random = next_random(&seed);
}

static void admit(const relay *path, relay_lane *lane, const uint8_t *bytes, size_t length) {
    bool lost = uniform(&lane->random) < path->loss;
    int64_t jitter = (int64_t)((2 * uniform(&lane->random) - 1) * JITTER), leaves = microseconds();
    if (lost) return;
    if (path->bandwidth) {
        if (lane->busy_until - leaves > QUEUE) return;
        if (lane->busy_until - leaves > lane->longest_queue) lane->longest_queue = lane->busy_until - leaves;
        if (lane->busy_until > leaves) leaves = lane->busy_until;
        lane->busy_until = leaves += (int64_t)(length + IP_AND_UDP) * SECOND / path->bandwidth;
    }
    parcel *added = allocate(1, sizeof *added + length), **place = &lane->first;
    added->due = leaves + DELAY + jitter;
    added->length = length;
    memcpy(added->bytes, bytes, length);
    while (*place && (*place)->due <= added->due) place = &(*place)->next;
    added->next = *place;
    *place = added;
}

void relay_take(relay *path) {
    for (;;) {
        uint8_t bytes[4096];
        struct sockaddr_in from, *client = &path->lanes[DOWN].to;
        socklen_t size = sizeof from;
        ssize_t length = recvfrom(path->socket, bytes, sizeof bytes, 0, (struct sockaddr *)&from, &size);
        if (length < 0) break;
        bool from_server = from.sin_port == path->lanes[UP].to.sin_port;
        if (!from_server && !client->sin_port) *client = from;
        if (from_server || from.sin_port == client->sin_port)
            admit(path, &path->lanes[from_server ? DOWN : UP], bytes, (size_t)length);
    }
    REQUIRE(errno == EAGAIN || errno == EINTR);
}

static void drop_first(relay_lane *lane) {
    parcel *first = lane->first;
    lane->first = first->next;
    free(first);
}

void relay_deliver(relay *path) {
    int64_t now = microseconds();
    for (relay_lane *lane = path->lanes; lane < path->lanes + DIRECTIONS; lane++)
        for (; lane->first && lane->first->due <= now; drop_first(lane)) {
            REQUIRE(sendto(path->socket, lane->first->bytes, lane->first->length, 0, (struct sockaddr *)&lane->to,
                           sizeof lane->to) >= 0);
            lane->bytes += lane->first->length + IP_AND_UDP;
        }
}

void relay_close(relay *path) {
    for (int way = 0; way < DIRECTIONS; way++)
        while (path->lanes[way].first) drop_first(&path->lanes[way]);
    REQUIRE(close(path->socket) == 0);
}
