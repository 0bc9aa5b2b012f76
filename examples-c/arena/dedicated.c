// A server for other programs to join:  dedicated ADDRESS [SECONDS]
#include "server.h"

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s HOST:PORT [SECONDS]\n", argv[0]);
        return 2;
    }
    static arena_server server;
    char address[SNW_ADDRESS_TEXT];
    int64_t end = argc > 2 ? parse_seconds(argv[2]) : INT64_MAX;
    REQUIRE(setvbuf(stdout, NULL, _IONBF, 0) == 0);  // a script may be waiting for the address
    server_open(&server, &(server_options){.address = argv[1], .log = stdout});
    server_address(server.net, address);
    printf("listening on %s\n", address);
    for (int64_t now = 0; now < end; SERVER(server.net, snw_server_clock(server.net, &now)))
        SERVER(server.net, snw_server_wait(server.net, server_update(&server)));
    server_close(&server);
    return 0;
}
