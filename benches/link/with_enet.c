// ENet with its default timeouts and throttle. Each kind of traffic has a channel, and a transfer is one packet.
#include <enet/enet.h>

#include "session.h"

enum { TICKS, MESSAGES, TRANSFERS, CHANNELS };

// Each is indexed by the direction in which it sends.
typedef struct {
    ENetHost *hosts[DIRECTIONS];
    ENetPeer *peers[DIRECTIONS];
} ends;

static void open_ends(session *s, uint64_t seed) {
    ends *e = s->ends = allocate(1, sizeof *e);
    ENetAddress address = {ENET_HOST_TO_NET_32(INADDR_LOOPBACK), 0};
    REQUIRE(enet_initialize() == 0);
    for (int way = 0; way < DIRECTIONS; way++)
        REQUIRE((e->hosts[way] = enet_host_create(&address, 1, CHANNELS, RATE, RATE)) != NULL);
    relay_open(&s->path, e->hosts[DOWN]->address.port, seed);
    address.port = s->path.port;
    REQUIRE(enet_host_connect(e->hosts[UP], &address, CHANNELS, 0));
}

static void send_on(session *s, int direction, enet_uint8 channel, const void *data, size_t length) {
    ends *e = s->ends;
    ENetPacket *packet = enet_packet_create(data, length, channel == TICKS ? 0 : ENET_PACKET_FLAG_RELIABLE);
    REQUIRE(packet && enet_peer_send(e->peers[direction], channel, packet) == 0);
}

static void tick(session *s, const snapshot_t *snapshot, const command_t *command) {
    if (s->ready_ends < 2) return;
    send_on(s, DOWN, TICKS, snapshot, sizeof *snapshot);
    send_on(s, UP, TICKS, command, sizeof *command);
}

static void send_message(session *s, int direction, const message_t *message) {
    send_on(s, direction, MESSAGES, message, sizeof *message);
}

static void transfer(session *s, const uint8_t *data) { send_on(s, DOWN, TRANSFERS, data, TRANSFER_BYTES); }

static void receive(session *s, int direction, enet_uint8 channel, ENetPacket *packet) {
    if (channel == MESSAGES) on_message(s, direction, packet->data, packet->dataLength);
    if (channel == TRANSFERS) on_transfer(s, packet->data, packet->dataLength);
    if (channel == TICKS && direction == DOWN) {
        snapshot_t snapshot;
        REQUIRE(packet->dataLength == sizeof snapshot);
        memcpy(&snapshot, packet->data, sizeof snapshot);
        on_snapshot(s, snapshot.number);
    }
    enet_packet_destroy(packet);
}

static void service(session *s) {
    ends *e = s->ends;
    for (int way = 0; way < DIRECTIONS; way++) {
        ENetEvent event;
        int result;
        while ((result = enet_host_service(e->hosts[way], &event, 0)) > 0) {
            if (event.type == ENET_EVENT_TYPE_CONNECT) e->peers[way] = event.peer, s->ready_ends++;
            if (event.type == ENET_EVENT_TYPE_DISCONNECT) on_lost(s);
            if (event.type == ENET_EVENT_TYPE_RECEIVE) receive(s, way == UP ? DOWN : UP, event.channelID, event.packet);
        }
        REQUIRE(result == 0);
    }
}

static void close_ends(session *s) {
    ends *e = s->ends;
    for (int way = 0; way < DIRECTIONS; way++) enet_host_destroy(e->hosts[way]);
    enet_deinitialize();
    free(e);
}

const library enet_library = {"enet_", open_ends, tick, send_message, transfer, service, close_ends};
