// Real UDP on the loopback interface. Time is real here, so waits have only loose upper bounds.
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "game.h"

enum { PATIENCE = 10000000 };

static int64_t now(rig *r) {
    int64_t time;
    SERVER(r->server, snw_server_clock(r->server, &time));
    return time;
}

static void pump(rig *r) {
    snw_event event = SNW_INIT(snw_event);
    rig_poll_server(r);
    if (now(r) >= r->now + TICK) SERVER(r->server, snw_server_commit(r->server, r->now = now(r), 0));
    for (uint32_t i = 0; i < r->count; i++)
        while (CLIENT(r->clients[i], snw_client_poll(r->clients[i], &event))) log_add(&r->logs[i], &event);
    SERVER(r->server, snw_server_wait(r->server, 1000));
}

static int arrives(rig *r, const event_log *log, uint32_t kind, int64_t within) {
    int64_t deadline = now(r) + within;
    while (!log_count(log, kind, SNW_NONE) && now(r) < deadline) pump(r);
    return log_count(log, kind, SNW_NONE);
}

static rig *connect_on(const char *host) {
    char text[SNW_ADDRESS_TEXT], target[SNW_ADDRESS_TEXT];
    snw_server_config server = {.size = sizeof server, .address = text, .types = game_types, .type_count = 2,
                                .tick_rate = 1e6 / TICK};
    snw_client_config client = {.size = sizeof client, .address = target, .types = game_types, .type_count = 2};
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    snprintf(text, sizeof text, "%s:0", host);
    r->server = create_server(&server);
    server_address(r->server, text);
    snprintf(target, sizeof target, "%s%s", host, strrchr(text, ':'));
    r->clients[r->count++] = create_client(&client);
    set_pawn(r, 0, 5, 0);
    REQUIRE(arrives(r, &r->logs[0], SNW_EVENT_SPAWN, PATIENCE));
    r->ids[0] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    return r;
}

static int has_ipv6(void) {
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int probe = socket(AF_INET6, SOCK_DGRAM, 0);
    int bound = probe >= 0 && bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
    if (probe >= 0) close(probe);
    return bound;
}

static void a_session_runs_from_join_to_destroy(const char *host) {
    rig *r = connect_on(host);
    char text[SNW_ADDRESS_TEXT];
    snw_address peer;
    EQUAL(read_pawn(r->clients[0], 0).x, 5);
    EQUAL(snw_server_address(r->server, r->ids[0], &peer), SNW_OK);
    EXPECT(snw_address_format(&peer, text, sizeof text) > 0);
    if (strcmp(host, "localhost")) MENTIONS(text, host);
    snw_client_destroy(r->clients[--r->count]);
    EXPECT(arrives(r, &r->server_log, SNW_EVENT_DISCONNECTED, PATIENCE));
    EQUAL(log_last(&r->server_log, SNW_EVENT_DISCONNECTED)->reason, SNW_REASON_LEFT);
    rig_destroy(r);
}

static void a_flushed_message_reaches_the_peers_socket(void) {
    rig *r = connect_on("127.0.0.1");
    snw_client *client = r->clients[0];
    snw_event event = SNW_INIT(snw_event);
    int64_t server_socket = -1, client_socket = -1;
    EQUAL(snw_server_socket(r->server, &server_socket), SNW_OK);
    EQUAL(snw_client_socket(client, &client_socket), SNW_OK);
    struct pollfd server_end = {(int)server_socket, POLLIN, 0}, client_end = {(int)client_socket, POLLIN, 0};
    rig_poll_server(r);
    EQUAL(snw_client_send(client, "up", 2, 0), SNW_OK);
    EQUAL(snw_client_flush(client), SNW_OK);
    // A message may have to wait for its sender's next datagram, which can be several timeouts away.
    while (poll(&server_end, 1, 0) == 0 && now(r) < r->now + PATIENCE) {
        poll(NULL, 0, snw_client_timeout(client) / 1000 + 1);
        EQUAL(snw_client_flush(client), SNW_OK);
    }
    EQUAL(server_end.revents, POLLIN);
    int64_t start = now(r);
    EXPECT(snw_server_wait(r->server, PATIENCE) >= 0 && now(r) - start < PATIENCE / 2);
    EXPECT(arrives(r, &r->server_log, SNW_EVENT_MESSAGE, PATIENCE));
    while (CLIENT(client, snw_client_poll(client, &event))) continue;
    EQUAL(snw_server_send(r->server, r->ids[0], "down", 4, 0), SNW_OK);
    while (poll(&client_end, 1, 0) == 0 && now(r) < r->now + PATIENCE) {
        poll(NULL, 0, snw_server_timeout(r->server) / 1000 + 1);
        EQUAL(snw_server_flush(r->server), SNW_OK);
    }
    EQUAL(client_end.revents, POLLIN);
    start = now(r);
    EXPECT(snw_client_wait(client, PATIENCE) >= 0 && now(r) - start < PATIENCE / 2);
    EXPECT(arrives(r, &r->logs[0], SNW_EVENT_MESSAGE, PATIENCE));
    rig_destroy(r);
}

static void an_idle_server_sleeps_and_keeps_its_port(void) {
    char text[SNW_ADDRESS_TEXT] = "127.0.0.1:0";
    snw_server_config config = {.size = sizeof config, .address = text};
    snw_server *server = create_server(&config), *second;
    int64_t before = 0, after = 0;
    int32_t timeout = snw_server_timeout(server);
    snw_error error;
    EXPECT(timeout > 0 && timeout <= 1000000);
    EXPECT(snw_server_clock(server, &before) == SNW_OK && snw_server_wait(server, 30000) >= 0);
    EXPECT(snw_server_clock(server, &after) == SNW_OK && after - before >= 29000);
    server_address(server, text);
    FAILS(snw_server_create(&config, &second, &error), SYSTEM);
    MENTIONS(error.message, text);
    snw_server_destroy(server);
}

static void a_socket_excludes_the_engines_transport(void) {
    rig *r = connect_on("127.0.0.1");
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_address from = loopback_address(0);
    FAILS(snw_server_set_clock(r->server, 1), STATE);
    FAILS(snw_server_receive(r->server, &from, "x", 1), STATE);
    FAILS(snw_server_transmit(r->server, &datagram), STATE);
    FAILS(snw_client_set_clock(r->clients[0], 1), STATE);
    FAILS(snw_client_receive(r->clients[0], "x", 1), STATE);
    FAILS(snw_client_transmit(r->clients[0], &datagram), STATE);
    FAILS(snw_server_socket(r->server, NULL), ARGUMENT);
    FAILS(snw_client_socket(r->clients[0], NULL), ARGUMENT);
    rig_destroy(r);
}

static void the_simulator_delays_and_loses(void) {
    snw_conditions slow = {.size = sizeof slow, .delay = 60000}, dead = {.size = sizeof dead, .loss = 1};
    rig *r = connect_on("127.0.0.1");
    int64_t start = now(r);
    EQUAL(snw_server_simulate(r->server, &slow), SNW_OK);
    EQUAL(snw_client_send(r->clients[0], "up", 2, 0), SNW_OK);
    EXPECT(arrives(r, &r->server_log, SNW_EVENT_MESSAGE, PATIENCE) && now(r) - start >= slow.delay);
    EQUAL(snw_server_simulate(r->server, NULL), SNW_OK);
    EQUAL(snw_client_simulate(r->clients[0], &dead), SNW_OK);
    EQUAL(snw_server_broadcast(r->server, "down", 4, 0), SNW_OK);
    EXPECT(!arrives(r, &r->logs[0], SNW_EVENT_MESSAGE, 200000));
    EQUAL(snw_client_simulate(r->clients[0], NULL), SNW_OK);
    EXPECT(arrives(r, &r->logs[0], SNW_EVENT_MESSAGE, PATIENCE));
    rig_destroy(r);
}

static void addresses_round_trip_as_text(void) {
    const char *good[] = {"127.0.0.1:27960", "[::1]:65535", "[fe80::1%1]:5"};
    const char *bad[] = {"", "127.0.0.1", "127.0.0.1:65536", "::1:80", "localhost:80", "\xff:1", "[fe80::1%absent0]:5"};
    snw_address address, own = {2, {0x12, 0x34}};
    char text[SNW_ADDRESS_TEXT];
    for (size_t i = 0; i < COUNT(good); i++) {
        EQUAL(snw_address_parse(good[i], &address), SNW_OK);
        FAILS(snw_address_format(&address, text, strlen(good[i])), BUFFER);
        EQUAL(snw_address_format(&address, text, strlen(good[i]) + 1), strlen(good[i]));
        MENTIONS(text, good[i]);
    }
    for (size_t i = 0; i < COUNT(bad); i++) FAILS(snw_address_parse(bad[i], &address), ARGUMENT);
#ifdef __linux__
    EQUAL(snw_address_parse("[fe80::1%lo]:5", &address), SNW_OK);
    EXPECT(snw_address_format(&address, text, sizeof text) > 0 && MENTIONS(text, "[fe80::1%1]:5"));
#endif
    own.length = sizeof own.bytes;
    EQUAL(snw_address_format(&own, text, sizeof text), 2 * sizeof own.bytes);
    MENTIONS(text, "1234");
}

int main(void) {
    int ipv6 = has_ipv6();
    a_session_runs_from_join_to_destroy("127.0.0.1");
    a_session_runs_from_join_to_destroy("localhost");
    if (ipv6) a_session_runs_from_join_to_destroy("[::1]");
    a_flushed_message_reaches_the_peers_socket();
    an_idle_server_sleeps_and_keeps_its_port();
    a_socket_excludes_the_engines_transport();
    the_simulator_delays_and_loses();
    addresses_round_trip_as_text();
    return finish(ipv6 ? "sockets" : "sockets (no IPv6 here)");
}
