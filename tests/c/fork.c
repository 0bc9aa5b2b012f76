// Sessions and recordings stay with the parent of a fork, and a server can go on in the child.
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "game.h"

// A child that hangs is ended after this many seconds.
enum { PATIENCE = 30 };

// True in the child, whose checks count from zero.
static int in_child(void) {
    fflush(NULL);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (!child) {
        failures = 0;
        alarm(PATIENCE);
        return 1;
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
    return 0;
}

// Without exit handlers: the leak checker would report what the parent's threads owned.
static void end_child(void) { _exit(failures != 0); }

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    REQUIRE(tasks);
    for (struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static snw_server *listen_with(uint32_t flags, uint32_t threads) {
    return create_server(&(snw_server_config){.size = sizeof(snw_server_config), .address = "127.0.0.1:0", .flags = flags,
                                              .threads = threads, .types = game_types, .type_count = 2});
}

static snw_client *connect_to(snw_server *server, uint32_t flags) {
    char address[SNW_ADDRESS_TEXT];
    server_address(server, address);
    return create_client(&(snw_client_config){.size = sizeof(snw_client_config), .address = address, .flags = flags});
}

// Runs until each client has new snapshots. Nobody may leave meanwhile.
static void play(snw_server *server, snw_client **clients, int count) {
    snw_event event = SNW_INIT(snw_event);
    int64_t now, start;
    SERVER(server, snw_server_clock(server, &start));
    for (int i = 0; i < count; i++) {
        for (uint64_t wanted = client_stats(clients[i]).snapshots + 3; client_stats(clients[i]).snapshots < wanted;) {
            SERVER(server, snw_server_clock(server, &now));
            REQUIRE(now - start < PATIENCE * 1000000);
            while (SERVER(server, snw_server_poll(server, &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
            SERVER(server, snw_server_commit(server, now, 0));
            for (int k = 0; k < count; k++)
                while (CLIENT(clients[k], snw_client_poll(clients[k], &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
            SERVER(server, snw_server_wait(server, 2000));
        }
    }
}

static int has_datagram(int64_t socket, int milliseconds) { return poll(&(struct pollfd){(int)socket, POLLIN, 0}, 1, milliseconds); }

static long size_of(const char *path) {
    struct stat file;
    REQUIRE(!stat(path, &file));
    return (long)file.st_size;
}

// With the simulator on, datagrams are under way at the fork.
static void the_child_seals_nothing(int64_t delay) {
    snw_conditions slow = {.size = sizeof slow, .delay = delay};
    snw_datagram datagram = SNW_INIT(snw_datagram);
    rig *r = game_start(2);
    snw_client *joining = create_client(&(snw_client_config){.size = sizeof(snw_client_config)});
    if (delay) SERVER(r->server, snw_server_simulate(r->server, &slow));
    if (delay) CLIENT(r->clients[0], snw_client_simulate(r->clients[0], &slow));
    set_pawn(r, 0, 1, 0);
    CLIENT(r->clients[0], move_by(r->clients[0], 1));
    CLIENT(joining, snw_client_flush(joining));
    SERVER(r->server, snw_server_commit(r->server, r->now += TICK, 0));
    if (in_child()) {
        snw_client *clients[] = {r->clients[0], r->clients[1], joining};
        snw_event event = SNW_INIT(snw_event);
        int sent = 0, ended = 0;
        snw_server_kick(r->server, r->ids[1], "from the child");
        snw_client_disconnect(r->clients[1], "from the child");
        for (int tick = 0; tick < 200; tick++) {
            sent += SERVER(r->server, snw_server_transmit(r->server, &datagram));
            for (size_t i = 0; i < COUNT(clients); i++) {
                sent += CLIENT(clients[i], snw_client_transmit(clients[i], &datagram));
                while (CLIENT(clients[i], snw_client_poll(clients[i], &event))) ended += event.kind == SNW_EVENT_DISCONNECTED;
            }
            loopback_set_clock(r->server, clients, COUNT(clients), r->now += TICK);
            rig_poll_server(r);
            SERVER(r->server, snw_server_commit(r->server, r->now, 0));
        }
        EQUAL(sent, 0);
        EQUAL(ended, 3);
        EQUAL(log_count(&r->server_log, SNW_EVENT_DISCONNECTED, SNW_NONE), 2);
        MENTIONS(log_last(&r->server_log, SNW_EVENT_DISCONNECTED)->data, "fork");
        EQUAL(snw_server_clients(r->server, NULL, 0), 0);
        end_child();
    }
    EQUAL(snw_client_transmit(joining, &datagram), 1);
    set_pawn(r, 0, 2, 0);
    rig_run(r, 20);
    EQUAL(read_pawn(r->clients[0], 0).x, 2);
    EQUAL(log_count(&r->server_log, SNW_EVENT_DISCONNECTED, SNW_NONE), 0);
    snw_client_destroy(joining);
    rig_destroy(r);
}

static void the_child_writes_nothing_to_a_recording(void) {
    char path[64];
    rig *r = game_start(1);
    snprintf(path, sizeof path, "/tmp/snapwire-fork-%ld.snw", (long)getpid());
    SERVER(r->server, snw_server_record(r->server, path));
    rig_run(r, 5);
    long size = size_of(path);
    if (in_child()) {
        EQUAL(snw_server_destroy(r->server), SNW_OK);
        end_child();
    }
    if (in_child()) {
        rig_run(r, 5);
        MENTIONS(log_last(&r->server_log, SNW_EVENT_RECORDING_FAILED)->data, "fork");
        end_child();
    }
    EQUAL(size_of(path), size);
    rig_destroy(r);
    EXPECT(size_of(path) > size);
    remove(path);
}

static void a_clients_child_leaves_the_socket_alone(void) {
    snw_server *server = listen_with(0, 0);
    snw_client *client = connect_to(server, 0);
    snw_event event = SNW_INIT(snw_event);
    int64_t socket, now;
    play(server, &client, 1);
    CLIENT(client, snw_client_socket(client, &socket));
    while (!has_datagram(socket, 10)) {
        SERVER(server, snw_server_clock(server, &now));
        SERVER(server, snw_server_commit(server, now, 0));
    }
    if (in_child()) {
        while (CLIENT(client, snw_client_poll(client, &event))) continue;
        EQUAL(status_of(client).state, SNW_STATE_CLOSED);
        end_child();
    }
    EXPECT(has_datagram(socket, 0));
    snw_client_destroy(client);
    snw_server_destroy(server);
}

// The parent goes away first, as a daemon's does; the grandchild serves.
static void a_server_goes_on_in_a_daemon(void) {
    int parent_gone[2], verdict[2];
    char passed = 0;
    REQUIRE(!pipe(verdict));
    if (in_child()) {
        snw_server *server = listen_with(SNW_IO_THREAD, 3);
        char address[SNW_ADDRESS_TEXT];
        REQUIRE(!pipe(parent_gone));
        if (fork()) {
            EQUAL(snw_server_destroy(server), SNW_OK);
            end_child();
        }
        alarm(PATIENCE);
        close(parent_gone[1]);
        REQUIRE(read(parent_gone[0], &passed, 1) == 0);
        int before = thread_count();
        snw_client *clients[] = {connect_to(server, 0), connect_to(server, 0)};
        play(server, clients, 2);
        EQUAL(thread_count() - before, 3);
        server_address(server, address);
        EQUAL(snw_server_destroy(server), SNW_OK);
        // The port is free, so no copy of the socket was left open.
        EQUAL(snw_server_create(&(snw_server_config){.size = sizeof(snw_server_config), .address = address}, &server, NULL), SNW_OK);
        passed = !failures;
        REQUIRE(write(verdict[1], &passed, 1) == 1);
        end_child();
    }
    close(verdict[1]);
    EXPECT(read(verdict[0], &passed, 1) == 1 && passed);
    close(verdict[0]);
}

// Each I/O thread takes its handle's lock twenty times a second, so some of these forks meet one that holds it.
static void forks_at_any_moment_leave_the_parent_playing(void) {
    enum { CLIENTS = 24, FORKS = 400 };
    snw_server *server = listen_with(SNW_IO_THREAD, 2);
    snw_client *clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) clients[i] = connect_to(server, SNW_IO_THREAD);
    play(server, clients, CLIENTS);
    for (int round = 0; round < FORKS && !failures; round++) {
        if (in_child()) {
            if (round % 2) EQUAL(snw_server_flush(server), SNW_OK);
            EQUAL(snw_server_destroy(server), SNW_OK);
            for (int i = 0; i < CLIENTS; i++) {
                if (round % 2) EQUAL(snw_client_flush(clients[i]), SNW_OK);
                EQUAL(snw_client_destroy(clients[i]), SNW_OK);
            }
            end_child();
        }
        if (round % 50 == 0) play(server, clients, 1);
    }
    play(server, clients, CLIENTS);
    for (int i = 0; i < CLIENTS; i++) snw_client_destroy(clients[i]);
    snw_server_destroy(server);
}

static pthread_barrier_t meeting;

static void hold_the_handle(void *user, uint32_t level, const char *line) {
    (void)user, (void)level, (void)line;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void *poll_server(void *r) {
    rig_poll_server(r);
    return NULL;
}

static void a_handle_in_use_at_the_fork_is_lost_to_the_child(void) {
    rig *r = game_start(0);
    pthread_t thread;
    // A bad datagram gives the log one line.
    SERVER(r->server, snw_server_set_log(r->server, hold_the_handle, NULL));
    SERVER(r->server, snw_server_receive(r->server, &(snw_address){1, {0}}, "x", 1));
    REQUIRE(!pthread_barrier_init(&meeting, NULL, 2));
    REQUIRE(!pthread_create(&thread, NULL, poll_server, r));
    pthread_barrier_wait(&meeting);
    if (in_child()) {
        FAILS(snw_server_flush(r->server), STATE);
        MENTIONS(server_message(r->server), "fork");
        EQUAL(snw_server_destroy(r->server), SNW_OK);
        end_child();
    }
    pthread_barrier_wait(&meeting);
    REQUIRE(!pthread_join(thread, NULL));
    EQUAL(snw_server_flush(r->server), SNW_OK);
    rig_destroy(r);
}

int main(void) {
    the_child_seals_nothing(0);
    the_child_seals_nothing(3 * TICK);
    the_child_writes_nothing_to_a_recording();
    a_clients_child_leaves_the_socket_alone();
    for (int i = 0; i < 10; i++) a_server_goes_on_in_a_daemon();
    forks_at_any_moment_leave_the_parent_playing();
    a_handle_in_use_at_the_fork_is_lost_to_the_child();
    return finish("fork");
}
