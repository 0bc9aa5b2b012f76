// Joining with a matchmaker's signed ticket. Link with -lsodium.
//
// The matchmaker gives a player a ticket and the server's public key, over a channel of its own such as HTTPS.
// The server needs only the matchmaker's public key. Whoever holds a ticket can use it until it expires, so the
// client pins the server's key, lest an impostor collect the ticket.
#include <sodium.h>
#include <time.h>

#include "loopback.h"

enum { TICK = 1000000 / 60, PATIENCE = 5000000, LIFETIME_SECONDS = 30 };

// Only bytes, so that it is the same on every machine. Numbers are little-endian.
typedef struct {
    uint8_t player[8];
    uint8_t expiry[8];                  // seconds since 1970
    uint8_t server_key[SNW_KEY_BYTES];  // or one server could spend its players' tickets at another
} claims_t;
typedef struct { claims_t claims; uint8_t signature[crypto_sign_BYTES]; } ticket_t;

typedef struct { uint8_t public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES]; } matchmaker_t;

typedef struct {
    snw_server *net;
    uint8_t public_key[SNW_KEY_BYTES], matchmaker_key[crypto_sign_PUBLICKEYBYTES];
    int64_t now;
    unsigned tickets_seen;
} host_t;

static void put_number(uint8_t bytes[8], uint64_t number) {
    for (int i = 0; i < 8; i++) bytes[i] = (uint8_t)(number >> 8 * i);
}

static uint64_t get_number(const uint8_t bytes[8]) {
    uint64_t number = 0;
    for (int i = 0; i < 8; i++) number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

static uint64_t wall_clock(void) {
    time_t now = time(NULL);
    REQUIRE(now != (time_t)-1);
    return (uint64_t)now;
}

static ticket_t issue(const matchmaker_t *matchmaker, uint64_t player, uint64_t expiry, const uint8_t *server_key) {
    ticket_t ticket;
    put_number(ticket.claims.player, player);
    put_number(ticket.claims.expiry, expiry);
    memcpy(ticket.claims.server_key, server_key, SNW_KEY_BYTES);
    REQUIRE(crypto_sign_detached(ticket.signature, NULL, (const uint8_t *)&ticket.claims, sizeof ticket.claims,
                                 matchmaker->secret_key) == 0);
    return ticket;
}

// What is wrong with the join data, or NULL. No claim is read before the signature has been checked.
static const char *objection(const host_t *host, const ticket_t *ticket, size_t length) {
    if (length != sizeof *ticket) return "no ticket";
    if (crypto_sign_verify_detached(ticket->signature, (const uint8_t *)&ticket->claims, sizeof ticket->claims,
                                    host->matchmaker_key) != 0)
        return "forged ticket";
    if (memcmp(ticket->claims.server_key, host->public_key, SNW_KEY_BYTES)) return "ticket for another server";
    return get_number(ticket->claims.expiry) <= wall_clock() ? "expired ticket" : NULL;
}

static void answer_join(host_t *host, const snw_event *join) {
    const ticket_t *ticket = join->data;
    const char *why = objection(host, ticket, join->length);
    int result = why ? snw_server_refuse(host->net, join->client, SNW_REASON_REFUSED, why)
                     : snw_server_accept(host->net, join->client, SNW_NONE);
    if (!why && result == SNW_OK)
        printf("server: player %llu is in\n", (unsigned long long)get_number(ticket->claims.player));
    if (result == SNW_ERROR_FULL) result = snw_server_refuse(host->net, join->client, SNW_REASON_FULL, NULL);
    if (result != SNW_ERROR_NOT_FOUND) SERVER(host->net, result);  // it may be gone already
    host->tickets_seen++;
}

static void host_tick(host_t *host) {
    snw_event event = SNW_INIT(snw_event);
    while (SERVER(host->net, snw_server_poll(host->net, &event)))
        if (event.kind == SNW_EVENT_JOIN) answer_join(host, &event);
    SERVER(host->net, snw_server_commit(host->net, host->now, 0));
}

// Joins, leaves again, and ends the program unless the session ends for `reason`, with `text` if that is not NULL.
static void visit(host_t *host, const ticket_t *ticket, const uint8_t *pinned, uint32_t reason, const char *text) {
    snw_client *client = create_client(&(snw_client_config){
        .size = sizeof(snw_client_config), .server_key = pinned,
        .join_data = ticket, .join_length = ticket ? sizeof *ticket : 0});
    snw_event event = SNW_INIT(snw_event);
    uint32_t ended = 0;
    // It runs on after the end, so that the server is done with this address before the next visit.
    for (int64_t deadline = host->now + PATIENCE; host->now < deadline; host->now += TICK) {
        loopback_exchange(host->net, &client, 1, host->now);
        host_tick(host);
        while (CLIENT(client, snw_client_poll(client, &event))) {
            if (event.kind == SNW_EVENT_READY) CLIENT(client, snw_client_disconnect(client, "goodbye"));
            if (event.kind != SNW_EVENT_DISCONNECTED) continue;
            printf("client: %s\n", (const char *)event.data);
            REQUIRE(!text || strcmp(event.data, text) == 0);
            ended = event.reason;
        }
    }
    REQUIRE(ended == reason && snw_client_destroy(client) == SNW_OK);
}

int main(void) {
    matchmaker_t matchmaker;
    uint8_t secret_key[SNW_KEY_BYTES], other_key[SNW_KEY_BYTES];
    REQUIRE(sodium_init() >= 0 && crypto_sign_keypair(matchmaker.public_key, matchmaker.secret_key) == 0);
    REQUIRE(snw_key_generate(secret_key) == SNW_OK && snw_key_public(secret_key, other_key) == SNW_OK);

    // A real server keeps its key, with snw_key_save and snw_key_load.
    REQUIRE(snw_key_generate(secret_key) == SNW_OK);
    host_t host = {.net = create_server(&(snw_server_config){
                       .size = sizeof(snw_server_config), .flags = SNW_APPROVE_JOINS, .secret_key = secret_key})};
    SERVER(host.net, snw_server_public_key(host.net, host.public_key));
    memcpy(host.matchmaker_key, matchmaker.public_key, sizeof host.matchmaker_key);

    uint64_t now = wall_clock();
    ticket_t good = issue(&matchmaker, 1001, now + LIFETIME_SECONDS, host.public_key), forged = good;
    ticket_t expired = issue(&matchmaker, 1002, now - 1, host.public_key);
    ticket_t elsewhere = issue(&matchmaker, 1003, now + LIFETIME_SECONDS, other_key);
    put_number(forged.claims.player, 1);

    visit(&host, &good, host.public_key, SNW_REASON_LEFT, NULL);
    visit(&host, &forged, host.public_key, SNW_REASON_REFUSED, "forged ticket");
    visit(&host, &expired, host.public_key, SNW_REASON_REFUSED, "expired ticket");
    visit(&host, &elsewhere, host.public_key, SNW_REASON_REFUSED, "ticket for another server");
    visit(&host, NULL, host.public_key, SNW_REASON_REFUSED, "no ticket");

    // To this client the server is an impostor, and never gets the ticket.
    unsigned seen = host.tickets_seen;
    visit(&host, &elsewhere, other_key, SNW_REASON_WRONG_KEY, NULL);
    REQUIRE(host.tickets_seen == seen && snw_server_destroy(host.net) == SNW_OK);
    return 0;
}
