// Ends the program, with the library's message, when a call fails.
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "snapwire.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
// Each gives the call's result.
#define SERVER(server, call) checked((server), NULL, (call), __FILE__, __LINE__)
#define CLIENT(client, call) checked(NULL, (client), (call), __FILE__, __LINE__)

static inline void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    exit(1);
}

static inline int checked(snw_server *server, snw_client *client, int result, const char *file, int line) {
    if (result < 0) {
        snw_error error;
        int known = server ? snw_server_last_error(server, &error) : snw_client_last_error(client, &error);
        fail(file, line, known == SNW_OK ? error.message : snw_result_name(result));
    }
    return result;
}

static inline snw_server *create_server(const snw_server_config *config) {
    snw_server *server;
    snw_error error;
    if (snw_server_create(config, &server, &error) < 0) fail(__FILE__, __LINE__, error.message);
    return server;
}

static inline snw_client *create_client(const snw_client_config *config) {
    snw_client *client;
    snw_error error;
    if (snw_client_create(config, &client, &error) < 0) fail(__FILE__, __LINE__, error.message);
    return client;
}

// The server's own address as text, with the port that the system picked.
static inline void server_address(snw_server *server, char text[SNW_ADDRESS_TEXT]) {
    snw_address address;
    SERVER(server, snw_server_address(server, 0, &address));
    REQUIRE(snw_address_format(&address, text, SNW_ADDRESS_TEXT) > 0);
}

#endif
