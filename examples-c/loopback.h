// An engine's own transport at its simplest: a server and its clients in one process, on one clock.
#ifndef LOOPBACK_H
#define LOOPBACK_H

#include <string.h>

#include "check.h"

// A client's address is its index.
static inline snw_address loopback_address(uint32_t index) {
    snw_address address;
    memset(&address, 0, sizeof address);
    address.length = sizeof index;
    memcpy(address.bytes, &index, sizeof index);
    return address;
}

static inline uint32_t loopback_index(const snw_address *address) {
    uint32_t index;
    memcpy(&index, address->bytes, sizeof index);
    return index;
}

static inline void loopback_set_clock(snw_server *server, snw_client *const *clients, uint32_t count, int64_t now) {
    SERVER(server, snw_server_set_clock(server, now));
    for (uint32_t i = 0; i < count; i++) CLIENT(clients[i], snw_client_set_clock(clients[i], now));
}

static inline void loopback_to_server(snw_server *server, snw_client *const *clients, uint32_t count) {
    snw_datagram datagram = SNW_INIT(snw_datagram);
    for (uint32_t i = 0; i < count; i++) {
        snw_address from = loopback_address(i);
        while (CLIENT(clients[i], snw_client_transmit(clients[i], &datagram)))
            SERVER(server, snw_server_receive(server, &from, datagram.data, datagram.length));
    }
}

static inline void loopback_to_clients(snw_server *server, snw_client *const *clients, uint32_t count) {
    snw_datagram datagram = SNW_INIT(snw_datagram);
    while (SERVER(server, snw_server_transmit(server, &datagram))) {
        uint32_t i = loopback_index(&datagram.to);
        if (i < count) CLIENT(clients[i], snw_client_receive(clients[i], datagram.data, datagram.length));
    }
}

// Moves every clock to `now`, and the datagrams that are due to the server and back.
static inline void loopback_exchange(snw_server *server, snw_client *const *clients, uint32_t count, int64_t now) {
    loopback_set_clock(server, clients, count, now);
    loopback_to_server(server, clients, count);
    loopback_to_clients(server, clients, count);
}

#endif
