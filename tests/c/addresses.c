// Which address answers, sends that fail, and finding servers. On Linux all of 127/8 is loopback, and
// 127.255.255.255 is its broadcast address, so nothing here leaves the host.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "game.h"

enum { PATIENCE = 20000000, MOCKS = 3 };

static snw_server *listen_on(const char *address, uint32_t flags, const char *name) {
    return create_server(&(snw_server_config){.size = sizeof(snw_server_config), .address = address, .flags = flags,
                                              .name = name, .types = game_types, .type_count = 2});
}

static int port_of(snw_server *server) {
    char text[SNW_ADDRESS_TEXT];
    server_address(server, text);
    return atoi(strrchr(text, ':') + 1);
}

static int64_t now(snw_server *server) {
    int64_t time;
    SERVER(server, snw_server_clock(server, &time));
    return time;
}

// Echoes foreign datagrams.
static void serve(snw_server *server) {
    snw_event event = SNW_INIT(snw_event);
    REQUIRE(now(server) < PATIENCE);
    while (SERVER(server, snw_server_poll(server, &event)))
        if (event.kind == SNW_EVENT_FOREIGN)
            SERVER(server, snw_server_send_foreign(server, &event.address, event.data, event.length));
    SERVER(server, snw_server_commit(server, now(server), 0));
    SERVER(server, snw_server_wait(server, 2000));
}

static struct sockaddr_in ipv4(const char *host, int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    REQUIRE(inet_pton(AF_INET, host, &address.sin_addr) == 1);
    return address;
}

static int open_socket(const char *host) {
    struct sockaddr_in address = ipv4(host, 0);
    int made = socket(AF_INET, SOCK_DGRAM, 0), on = 1;
    REQUIRE(made >= 0 && !setsockopt(made, SOL_SOCKET, SO_BROADCAST, &on, sizeof on));
    REQUIRE(!bind(made, (struct sockaddr *)&address, sizeof address));
    return made;
}

static void send_to(int from, struct sockaddr_in to, const void *data, size_t length) {
    REQUIRE(sendto(from, data, length, 0, (struct sockaddr *)&to, sizeof to) == (ssize_t)length);
}

static size_t take(int from, int milliseconds, uint8_t buffer[1500], struct sockaddr_in *sender) {
    socklen_t size = sizeof *sender;
    if (poll(&(struct pollfd){from, POLLIN, 0}, 1, milliseconds) != 1) return 0;
    ssize_t length = recvfrom(from, buffer, 1500, 0, (struct sockaddr *)sender, &size);
    REQUIRE(length > 0);
    return (size_t)length;
}

static void expect_answer_from(snw_server *server, int asker, const char *host) {
    uint8_t buffer[1500];
    struct sockaddr_in sender;
    while (!take(asker, 0, buffer, &sender)) serve(server);
    EQUAL(ntohl(sender.sin_addr.s_addr), ntohl(ipv4(host, 0).sin_addr.s_addr));
}

// Carries a client's datagrams by hand, to see where each answer comes from.
static void play_through(snw_server *server, const char *host) {
    snw_client *client = create_client(&(snw_client_config){.size = sizeof(snw_client_config)});
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_event event = SNW_INIT(snw_event);
    struct sockaddr_in asked = ipv4(host, port_of(server)), sender;
    uint8_t buffer[1500];
    int carrier = open_socket("127.0.0.1"), strays = 0;
    while (client_stats(client).snapshots < 3) {
        CLIENT(client, snw_client_set_clock(client, now(server)));
        while (CLIENT(client, snw_client_transmit(client, &datagram))) send_to(carrier, asked, datagram.data, datagram.length);
        serve(server);
        for (size_t length; (length = take(carrier, 0, buffer, &sender));) {
            strays += sender.sin_addr.s_addr != asked.sin_addr.s_addr;
            CLIENT(client, snw_client_receive(client, buffer, length));
        }
        while (CLIENT(client, snw_client_poll(client, &event))) continue;
    }
    EQUAL(strays, 0);
    snw_client_destroy(client);
    close(carrier);
}

static void answers_come_from_the_address_that_was_asked(const char *address, uint32_t flags, int64_t delay) {
    snw_server *server = listen_on(address, flags | SNW_FOREIGN, "a");
    int asker = open_socket("127.0.0.1"), port = port_of(server);
    if (delay) SERVER(server, snw_server_simulate(server, &(snw_conditions){.size = sizeof(snw_conditions), .delay = delay}));
    send_to(asker, ipv4("127.0.0.2", port), "x", 1);
    expect_answer_from(server, asker, "127.0.0.2");
    send_to(asker, ipv4("127.255.255.255", port), "x", 1);
    expect_answer_from(server, asker, "127.0.0.1");
    play_through(server, "127.0.0.3");
    snw_server_destroy(server);
    close(asker);
}

typedef struct {
    char address[SNW_ADDRESS_TEXT];
    void *found;
    size_t capacity;
    int32_t result;
    int done[2];
    pthread_t thread;
} search;

static void *run_search(void *argument) {
    search *s = argument;
    s->result = snw_discover(s->address, 1500000, s->found, s->capacity, NULL);
    close(s->done[1]);
    return NULL;
}

static void start_search(search *s, int port) {
    snprintf(s->address, sizeof s->address, "127.255.255.255:%d", port);
    REQUIRE(!pipe(s->done) && !pthread_create(&s->thread, NULL, run_search, s));
}

static int has_ended(search *s) {
    if (poll(&(struct pollfd){s->done[0], POLLIN, 0}, 1, 0) != 1) return 0;
    REQUIRE(!pthread_join(s->thread, NULL) && !close(s->done[0]));
    return 1;
}

static void a_broadcast_finds_a_server_at_an_address_that_serves(void) {
    snw_server *server = listen_on(":0", 0, "near");
    snw_server_info info = SNW_INIT(snw_server_info);
    search s = {.found = &info, .capacity = 1};
    char text[SNW_ADDRESS_TEXT], wanted[SNW_ADDRESS_TEXT];
    for (start_search(&s, port_of(server)); !has_ended(&s);) serve(server);
    EQUAL(s.result, 1);
    MENTIONS(info.name, "near");
    snprintf(wanted, sizeof wanted, "127.0.0.1:%d", port_of(server));
    EXPECT(snw_address_format(&info.address, text, sizeof text) > 0 && !strcmp(text, wanted));
    EXPECT(info.round_trip > 0);
    EQUAL(snw_discover(s.address, 1000, NULL, 0, NULL), 0);  // nobody polls the server now
    FAILS(snw_discover(s.address, 1000, NULL, 1, NULL), ARGUMENT);
    FAILS(snw_discover(s.address, 0, &info, 1, NULL), ARGUMENT);
    FAILS(snw_discover(NULL, 1000, &info, 1, NULL), ARGUMENT);
    snw_server_destroy(server);
}

// One socket hears the broadcast for several servers, and each answers from a socket of its own.
static void a_broadcast_counts_all_servers_and_fills_what_fits(void) {
    struct { snw_server_info info; uint64_t newer; } found[MOCKS];
    const char *names[MOCKS] = {"a", "b", "c"};
    snw_server *servers[MOCKS];
    int mouths[MOCKS], ear = open_socket("127.255.255.255");
    struct sockaddr_in heard_at, asker;
    REQUIRE(!getsockname(ear, (struct sockaddr *)&heard_at, &(socklen_t){sizeof heard_at}));
    for (int i = 0; i < MOCKS; i++) {
        servers[i] = listen_on(NULL, 0, names[i]);
        mouths[i] = open_socket("127.0.0.1");
    }
    memset(found, 0xff, sizeof found);
    found[0].info.size = sizeof found[0];
    search s = {.found = found, .capacity = MOCKS - 1};
    for (start_search(&s, ntohs(heard_at.sin_port)); !has_ended(&s);) {
        uint8_t query[1500];
        size_t length = take(ear, 10, query, &asker);
        for (int i = 0; length && i < MOCKS; i++) {
            snw_datagram answer = SNW_INIT(snw_datagram);
            SERVER(servers[i], snw_server_receive(servers[i], &(snw_address){1, {0}}, query, length));
            while (SERVER(servers[i], snw_server_transmit(servers[i], &answer))) send_to(mouths[i], asker, answer.data, answer.length);
        }
    }
    EQUAL(s.result, MOCKS);
    EXPECT(found[0].info.name[0] != found[1].info.name[0] && strlen(found[1].info.name) == 1);
    EXPECT(found[1].info.size == sizeof found[0] && found[1].newer == 0);
    EQUAL(found[2].info.size, UINT32_MAX);
    for (int i = 0; i < MOCKS; i++) {
        snw_server_destroy(servers[i]);
        close(mouths[i]);
    }
    close(ear);
}

static void a_query_that_cannot_be_sent_says_why(void) {
    snw_server_info info = SNW_INIT(snw_server_info);
    snw_error error;
    // Linux refuses to send to port 0.
    FAILS(snw_discover("127.0.0.1:0", 1000, &info, 1, &error), SYSTEM);
    MENTIONS(error.message, "cannot send to 127.0.0.1:0: ");
    FAILS(snw_query("127.0.0.1:0", 1000, &info, &error), NOT_FOUND);
    MENTIONS(error.message, "cannot send");
}

static char logged[4096];
static int refusal_lines;

static void keep_refusals(void *user, uint32_t level, const char *line) {
    (void)user;
    if (level != SNW_LOG_WARNING || !strstr(line, "not sent")) return;
    refusal_lines++;
    snprintf(logged + strlen(logged), sizeof logged - strlen(logged), "%s\n", line);
}

static void failed_sends_are_counted_and_logged_by_cause(void) {
    enum { CAUSES = 3, EACH = 50 };
    snw_server *server = listen_on("127.0.0.1:0", 0, "a");
    char text[SNW_ADDRESS_TEXT];
    server_address(server, text);
    snw_client *client = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .address = text});
    snw_event event = SNW_INIT(snw_event);
    snw_address bad[CAUSES] = {{4, "user"}};
    snprintf(text, sizeof text, "[::1]:%d", port_of(server));
    REQUIRE(!snw_address_parse(text, &bad[1]));
    snprintf(text, sizeof text, "127.255.255.255:%d", port_of(server));
    REQUIRE(!snw_address_parse(text, &bad[2]));
    CLIENT(client, snw_client_set_log(client, keep_refusals, NULL));
    for (int i = 0; i < CAUSES * EACH; i++) CLIENT(client, snw_client_send_foreign(client, &bad[i % CAUSES], "x", 1));
    // The hello is queued behind them, and must still leave.
    while (status_of(client).state != SNW_STATE_PLAYING || refusal_lines < CAUSES) {
        while (CLIENT(client, snw_client_poll(client, &event))) continue;
        serve(server);
    }
    EQUAL(client_stats(client).send_failures, CAUSES * EACH);
    EQUAL(refusal_lines, CAUSES);
    MENTIONS(logged, "50, the last to 75736572: the address is not an IP address");
    MENTIONS(logged, "the address is IPv6 and the socket is IPv4");
    MENTIONS(logged, "Permission denied");

    snw_client_id id;
    REQUIRE(snw_server_clients(server, &id, 1) == 1);
    SERVER(server, snw_server_send_foreign(server, &bad[2], "x", 1));
    SERVER(server, snw_server_flush(server));
    EQUAL(server_stats(server, id).send_failures, 1);
    snw_client_destroy(client);
    snw_server_destroy(server);
}

int main(void) {
    const char *wildcards[] = {":0", "0.0.0.0:0"};
    for (size_t i = 0; i < COUNT(wildcards); i++) {
        answers_come_from_the_address_that_was_asked(wildcards[i], 0, 0);
        answers_come_from_the_address_that_was_asked(wildcards[i], SNW_IO_THREAD, 0);
        answers_come_from_the_address_that_was_asked(wildcards[i], 0, 5000);
        answers_come_from_the_address_that_was_asked(wildcards[i], SNW_IO_THREAD, 5000);
    }
    a_broadcast_finds_a_server_at_an_address_that_serves();
    a_broadcast_counts_all_servers_and_fills_what_fits();
    a_query_that_cannot_be_sent_says_why();
    failed_sends_are_counted_and_logged_by_cause();
    return finish("addresses");
}
