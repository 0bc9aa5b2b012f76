// snapwire: id Tech 3's formats. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`.
//
// Contents
//
//    1. Quake 3's own structs
//    2. The codec, over messages in the caller's buffers
//    3. Demos, and the events that they share with a live client
//    4. The headless client, and queries
//    5. Visibility from maps
//
// The conventions of snapwire.h hold here, but:
//
// States.    Entities, players and commands are whole structs of the tables' sizes, Quake 3's by default.
//            No call takes their size, so none can check it; unregistered bytes may be read and written.
// Time.      A 32-bit time is the server's, in milliseconds.
// Text.      Strings in messages are ASCII: `%` and bytes above 127 become `.`.

#ifndef SNAPWIRE_CLASSIC_H
#define SNAPWIRE_CLASSIC_H

#include "snapwire.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- 1. Quake 3's own structs

// Quake 3's trajectory, as the preset tables lay it out, under the names that its engines use. It never
// grows.
typedef struct snw_q3_trajectory {
  int32_t trType;
  int32_t trTime;
  int32_t trDuration;
  float trBase[3];
  float trDelta[3];
} snw_q3_trajectory;

// Quake 3's entity, as the preset tables lay it out, under the names that its engines use. It never grows.
typedef struct snw_q3_entity {
  int32_t number;
  int32_t eType;
  int32_t eFlags;
  struct snw_q3_trajectory pos;
  struct snw_q3_trajectory apos;
  int32_t time;
  int32_t time2;
  float origin[3];
  float origin2[3];
  float angles[3];
  float angles2[3];
  int32_t otherEntityNum;
  int32_t otherEntityNum2;
  int32_t groundEntityNum;
  int32_t constantLight;
  int32_t loopSound;
  int32_t modelindex;
  int32_t modelindex2;
  int32_t clientNum;
  int32_t frame;
  int32_t solid;
  int32_t event;
  int32_t eventParm;
  int32_t powerups;
  int32_t weapon;
  int32_t legsAnim;
  int32_t torsoAnim;
  int32_t generic1;
} snw_q3_entity;

// Quake 3's player, as the preset tables lay it out, under the names that its engines use. The members named
// `unsent` do not travel. It never grows.
typedef struct snw_q3_player {
  int32_t commandTime;
  int32_t pm_type;
  int32_t bobCycle;
  int32_t pm_flags;
  int32_t pm_time;
  float origin[3];
  float velocity[3];
  int32_t weaponTime;
  int32_t gravity;
  int32_t speed;
  int32_t delta_angles[3];
  int32_t groundEntityNum;
  int32_t legsTimer;
  int32_t legsAnim;
  int32_t torsoTimer;
  int32_t torsoAnim;
  int32_t movementDir;
  float grapplePoint[3];
  int32_t eFlags;
  int32_t eventSequence;
  int32_t events[2];
  int32_t eventParms[2];
  int32_t externalEvent;
  int32_t externalEventParm;
  int32_t unsent1;
  int32_t clientNum;
  int32_t weapon;
  int32_t weaponstate;
  float viewangles[3];
  int32_t viewheight;
  int32_t damageEvent;
  int32_t damageYaw;
  int32_t damagePitch;
  int32_t damageCount;
  int32_t stats[16];
  int32_t persistant[16];
  int32_t powerups[16];
  int32_t ammo[16];
  int32_t generic1;
  int32_t loopSound;
  int32_t jumppad_ent;
  int32_t unsent2[4];
} snw_q3_player;

// Quake 3's user command, as the preset tables lay it out, under the names that its engines use. Its angles
// are in 1/65,536 of a turn. It never grows.
typedef struct snw_q3_command {
  int32_t serverTime;
  int32_t angles[3];
  int32_t buttons;
  uint8_t weapon;
  int8_t forwardmove;
  int8_t rightmove;
  int8_t upmove;
} snw_q3_command;

// ---- 2. The codec, over messages in the caller's buffers

// A flag for writing an entity: it is written even if it equals its base.
#define SNW_CLASSIC_FORCE 1

// Codes structs as id Tech 3 does, bit for bit. A read copies the base's unregistered bytes too.
typedef struct snw_classic_codec snw_classic_codec;

// A fork's structs, with their fields in wire order. Of a field's hints only `bits` counts, and a signed one
// is sign-extended. NULL, for the whole or for one type, means Quake 3's.
typedef struct snw_classic_tables {
  uint32_t size;
  // The width of an entity's number, 1 to 16. The highest number ends a list. Default 10.
  uint32_t number_bits;
  // The entity's type. Its first four bytes are its number. Up to 255 fields, each one SNW_F32, SNW_I32 or
  // SNW_U32.
  const snw_type *entity;
  // The player's type. Up to 255 fields, each one SNW_F32, SNW_I32 or SNW_U32, and after them any arrays of
  // up to 32 integers.
  const snw_type *player;
  // The user command's type. The first field is the time, of 32 bits. Each other is one integer of up to 32.
  const snw_type *command;
} snw_classic_tables;

// A message in the caller's buffer, and how far it has been written or read. This struct never grows.
typedef struct snw_classic_message {
  void *data;
  // The room for writing, or the bytes to read; less than 128 KiB.
  size_t length;
  // Start it at 0. A written message has `bits / 8 + 1` bytes.
  size_t bits;
} snw_classic_message;

// Makes a codec for a fork's tables, or with NULL for Quake 3's. `error` may be NULL. Errors: SCHEMA.
int32_t snw_classic_codec_create(const struct snw_classic_tables *tables,
                                 struct snw_classic_codec **codec,
                                 snw_error *error);

// Frees a codec, or does nothing with NULL.
int32_t snw_classic_codec_destroy(struct snw_classic_codec *codec);

// Copies the code and message of the last call on this codec that failed.
int32_t snw_classic_codec_last_error(struct snw_classic_codec *codec, snw_error *error);

// Writes the low `bits` of a value, 1 to 32. Errors: BUFFER.
int32_t snw_classic_codec_write_value(struct snw_classic_codec *codec,
                                      struct snw_classic_message *message,
                                      uint32_t value,
                                      uint32_t bits);

// Reads a value of `bits` bits, 1 to 32, with no sign extension. Errors: FORMAT.
int32_t snw_classic_codec_read_value(struct snw_classic_codec *codec,
                                     struct snw_classic_message *message,
                                     uint32_t *value,
                                     uint32_t bits);

// Writes a string of any bytes; `%` and those above 127 become `.`. The original reads up to 1,023, or 8,191
// in a gamestate. Errors: LIMIT, BUFFER.
int32_t snw_classic_codec_write_string(struct snw_classic_codec *codec,
                                       struct snw_classic_message *message,
                                       const char *text);

// Reads a string into `text` with its zero, and returns its length. Errors: FORMAT, BUFFER.
int32_t snw_classic_codec_read_string(struct snw_classic_codec *codec,
                                      struct snw_classic_message *message,
                                      char *text,
                                      size_t capacity);

// Writes an entity's number and its delta against `from`, or against zeros if that is NULL. With `to` NULL it
// writes that `from` is gone. `flags`: SNW_CLASSIC_FORCE. Errors: VALUE (the number), BUFFER.
int32_t snw_classic_codec_write_entity(struct snw_classic_codec *codec,
                                       struct snw_classic_message *message,
                                       const void *from,
                                       const void *to,
                                       uint32_t flags);

// Reads the delta after an entity's `number`, which is a value of `number_bits`. Returns 1, or 0 for a
// removal, which leaves `to` alone. A NULL `from` is zeros, and `to` may be `from`. Errors: FORMAT.
int32_t snw_classic_codec_read_entity(struct snw_classic_codec *codec,
                                      struct snw_classic_message *message,
                                      uint32_t number,
                                      const void *from,
                                      void *to);

// Writes a snapshot's list and its end. `from` and `to` point at entities in rising order of number.
// `baselines` is NULL for zeros, or an array with a struct for every number. Errors: VALUE, BUFFER.
int32_t snw_classic_codec_write_entities(struct snw_classic_codec *codec,
                                         struct snw_classic_message *message,
                                         const void *const *from,
                                         size_t from_count,
                                         const void *const *to,
                                         size_t to_count,
                                         const void *baselines);

// Reads a snapshot's list of entities into an array of `capacity` structs, unchanged ones included, and
// returns their count. `from` points at the base's entities in rising order of number, and `to` may hold
// them. `baselines` is NULL for zeros, or an array with a struct for every number. Errors: FORMAT, BUFFER
// (they exceed `capacity`).
int32_t snw_classic_codec_read_entities(struct snw_classic_codec *codec,
                                        struct snw_classic_message *message,
                                        const void *const *from,
                                        size_t from_count,
                                        void *to,
                                        size_t capacity,
                                        const void *baselines);

// Writes a player's delta against `from`, or against zeros if that is NULL. Errors: BUFFER.
int32_t snw_classic_codec_write_player(struct snw_classic_codec *codec,
                                       struct snw_classic_message *message,
                                       const void *from,
                                       const void *to);

// Reads a player's delta into `to`. A NULL `from` is zeros, and `to` may be `from`. Errors: FORMAT.
int32_t snw_classic_codec_read_player(struct snw_classic_codec *codec,
                                      struct snw_classic_message *message,
                                      const void *from,
                                      void *to);

// Writes a user command's delta against `from`, or against zeros if that is NULL, scrambled with `key`.
// Errors: BUFFER.
int32_t snw_classic_codec_write_command(struct snw_classic_codec *codec,
                                        struct snw_classic_message *message,
                                        uint32_t key,
                                        const void *from,
                                        const void *to);

// Reads a user command's delta, scrambled with `key`, into `to`. A NULL `from` is zeros, and `to` may be
// `from`. Errors: FORMAT.
int32_t snw_classic_codec_read_command(struct snw_classic_codec *codec,
                                       struct snw_classic_message *message,
                                       uint32_t key,
                                       const void *from,
                                       void *to);

// Codes up to 65,535 bytes with the connect packet's adaptive Huffman code. Returns the length. Errors:
// LIMIT, BUFFER.
int32_t snw_classic_compress(const void *data,
                             size_t length,
                             void *coded,
                             size_t capacity);

// Decodes bytes in the connect packet's adaptive Huffman code, and returns their length. Errors: FORMAT,
// BUFFER.
int32_t snw_classic_decompress(const void *coded, size_t length, void *data, size_t capacity);

// ---- 3. Demos, and the events that they share with a live client

// A kind of snw_classic_event: a level begins. `number` is the client's slot, and `entities` are the
// baselines.
#define SNW_CLASSIC_GAMESTATE 1

// A kind of snw_classic_event: a snapshot. `number` is that of its message. Sets `time`, `flags`, `player`,
// `entities` and `areas`.
#define SNW_CLASSIC_SNAPSHOT 2

// A kind of snw_classic_event: a snapshot of this `time` is lost, because its base is missing.
#define SNW_CLASSIC_INVALID_SNAPSHOT 3

// A kind of snw_classic_event: a server command that is no repeat. Sets `number` and `text`.
#define SNW_CLASSIC_COMMAND 4

// A kind of snw_classic_event: the server command just polled has changed config string `number` to `text`.
#define SNW_CLASSIC_CONFIG_STRING 5

// How many config strings there are.
#define SNW_CLASSIC_CONFIG_STRINGS 1024

// Reads a demo.
typedef struct snw_classic_demo snw_classic_demo;

// Writes a demo.
typedef struct snw_classic_writer snw_classic_writer;

// One thing that a server said. Its pointers live until the handle's next poll.
typedef struct snw_classic_event {
  uint32_t size;
  // SNW_CLASSIC_GAMESTATE or a kind after it.
  uint32_t kind;
  int32_t number;
  // The server's time in milliseconds.
  int32_t time;
  // 1: delayed by the rate. 2: the client is not in the game yet. 4: toggles with each map load or restart.
  uint32_t flags;
  // The bits that a snapshot's player and entities took.
  uint32_t bits;
  // ASCII, with any control characters that the server sent; empty if the kind has none.
  const char *text;
  const void *player;
  // An array of structs in rising order of number.
  const void *entities;
  size_t entity_count;
  // Up to 32 bytes, with a bit set for each hidden area.
  const uint8_t *areas;
  size_t area_length;
} snw_classic_event;

// Opens a demo of protocol 66 to 71. `tables` and `error` may be NULL. Errors: SYSTEM, SCHEMA, FORMAT (no
// gamestate at its start; or, with Quake 3's tables, a suffix that names another protocol).
int32_t snw_classic_demo_create(const char *path,
                                const struct snw_classic_tables *tables,
                                struct snw_classic_demo **demo,
                                snw_error *error);

// Frees a demo, or does nothing with NULL.
int32_t snw_classic_demo_destroy(struct snw_classic_demo *demo);

// Copies the code and message of the last call on this demo that failed.
int32_t snw_classic_demo_last_error(struct snw_classic_demo *demo, snw_error *error);

// Gives the next event: 1 if there is one, or 0 at the end. An error names the place and the cause of a cut
// or of damage; polling on skips a damaged message. Errors: FORMAT, SYSTEM.
int32_t snw_classic_demo_poll(struct snw_classic_demo *demo,
                              struct snw_classic_event *event);

// Copies a config string, as of the last message read, with its zero. Returns its length; with NULL and 0,
// only that. Errors: LIMIT, BUFFER.
int32_t snw_classic_demo_config_string(struct snw_classic_demo *demo,
                                       uint32_t index,
                                       char *text,
                                       size_t capacity);

// Starts a new demo; it never replaces a file. `tables` and `error` may be NULL. Errors: SYSTEM, SCHEMA,
// FORMAT (the suffix).
int32_t snw_classic_writer_create(const char *path,
                                  const struct snw_classic_tables *tables,
                                  struct snw_classic_writer **writer,
                                  snw_error *error);

// Writes the end marker and frees a writer, or does nothing with NULL.
int32_t snw_classic_writer_destroy(struct snw_classic_writer *writer);

// Copies the code and message of the last call on this writer that failed.
int32_t snw_classic_writer_last_error(struct snw_classic_writer *writer, snw_error *error);

// Begins a level. `config_strings` go by index, and NULL is an empty one; together they have under 16,000
// bytes. `baselines` is an array of structs in rising order of number. Errors: LIMIT (16 KiB a message),
// VALUE, STATE, SYSTEM.
int32_t snw_classic_writer_gamestate(struct snw_classic_writer *writer,
                                     int32_t slot,
                                     const char *const *config_strings,
                                     size_t string_count,
                                     const void *baselines,
                                     size_t baseline_count);

// Adds a server command of up to 1,023 bytes. A config string changes by `cs INDEX "text"`. Errors: LIMIT (16
// KiB a message), VALUE, STATE, SYSTEM.
int32_t snw_classic_writer_command(struct snw_classic_writer *writer, const char *text);

// Adds a snapshot, from an event's `time`, `flags`, `player`, `entities` and `areas`. Errors: LIMIT (16 KiB a
// message), VALUE, STATE, SYSTEM.
int32_t snw_classic_writer_snapshot(struct snw_classic_writer *writer,
                                    const struct snw_classic_event *snapshot);

// ---- 4. The headless client, and queries

// A kind of snw_classic_event that only a client gives: the server has accepted it.
#define SNW_CLASSIC_CONNECTED 6

// A kind of snw_classic_event that only a client gives: the last event. `number` is SNW_REASON_REFUSED,
// _KICKED, _TIMED_OUT, _STUCK, _LEFT or _PROTOCOL. Sets `text`, which names a wait that did not end.
#define SNW_CLASSIC_DISCONNECTED 7

// A kind of snw_classic_event that only a client gives: the demo has ended early; `text` says why. The
// session goes on.
#define SNW_CLASSIC_RECORDING_FAILED 8

// What snw_classic_query asks for: an info string with `hostname`, `mapname`, `clients` and so on.
#define SNW_CLASSIC_QUERY_INFO 1

// What snw_classic_query asks for: the public info string, then a line for each player: `SCORE PING "NAME"`.
#define SNW_CLASSIC_QUERY_STATUS 2

// A bit of `snw_classic_status.flags`: checksum mode, not legacy mode; certain from the first gamestate on.
#define SNW_CLASSIC_CHECKSUMS 1

// A bit of `snw_classic_status.flags`: a demo is being written.
#define SNW_CLASSIC_RECORDING 2

// One session with a Quake 3 server that has `sv_pure` 0.
typedef struct snw_classic_client snw_classic_client;

// A classic client's settings. A first client sets only `address`.
typedef struct snw_classic_client_config {
  uint32_t size;
  // None yet.
  uint32_t flags;
  // The server: "host:port" or "[ipv6]:port". With NULL the engine moves the datagrams and sets the clock.
  const char *address;
  // An info string, or NULL. The library sets `protocol`, `challenge` and `qport`, and has defaults for
  // `name`, `rate`, `snaps` and `cl_guid`; with those it has at most 890 bytes.
  const char *userinfo;
  // The game's name in the challenge. Default: the server's if it is asked, or else "Quake3Arena".
  const char *game;
  // Default: Quake 3's.
  const struct snw_classic_tables *tables;
  // The longest silence, and the longest wait for a step of the join, a snapshot or a command's
  // acknowledgement: 0.5 s to 30 minutes. Default 30 s.
  int64_t timeout;
  // Makes `qport` and the default `cl_guid` the same in every run, for tests. Default: random.
  uint64_t seed;
  // With 0 the server is asked, and checksum mode is preferred. A number gets the mode that the server has
  // for it.
  uint32_t protocol;
  uint32_t reserved;
} snw_classic_client_config;

// A client's state and running counts.
typedef struct snw_classic_status {
  uint32_t size;
  // An SNW_STATE_ constant. PLAYING: in the game, so that moves count.
  uint32_t state;
  // SNW_CLASSIC_CHECKSUMS, SNW_CLASSIC_RECORDING.
  uint32_t flags;
  // -1, not SNW_NONE, before the first gamestate.
  int32_t slot;
  // 0 until it is known.
  uint32_t protocol;
  // The newest snapshot's time plus the time since, in milliseconds; 0 unless playing.
  int32_t server_time;
  // Client commands that are not acknowledged yet.
  uint32_t pending_commands;
  uint32_t reserved;
  // Datagrams that arrived, good or bad.
  uint64_t datagrams;
  // The bytes of all datagrams that arrived.
  uint64_t bytes;
  // Datagrams that were damaged, late, repeated or a stranger's, or found 1,024 events unpolled.
  uint64_t dropped;
  // The server's messages that were never read.
  uint64_t lost;
  // Valid snapshots.
  uint64_t snapshots;
} snw_classic_status;

// Starts connecting. A host name is looked up here, which may block. `error` may be NULL. Errors: LIMIT,
// SCHEMA, SYSTEM.
int32_t snw_classic_client_create(const struct snw_classic_client_config *config,
                                  struct snw_classic_client **client,
                                  snw_error *error);

// Frees a client, or does nothing with NULL. It finishes any demo, and with a socket tells the server.
int32_t snw_classic_client_destroy(struct snw_classic_client *client);

// Copies the code and message of the last call on this client that failed.
int32_t snw_classic_client_last_error(struct snw_classic_client *client, snw_error *error);

// Receives, sends, and gives the next event: 1 if there is one, else 0. Call it until it gives 0, 20 or more
// times a second. A map change gives a new SNW_CLASSIC_GAMESTATE, and the client enters the game again by
// itself.
int32_t snw_classic_client_poll(struct snw_classic_client *client,
                                struct snw_classic_event *event);

// Gives the state and counts as of the last message read, which may be ahead of the events.
int32_t snw_classic_client_status(struct snw_classic_client *client, struct snw_classic_status *status);

// Sends a user command (snw_q3_command, or the tables' own) with the server's time in place of its own.
// Returns 1, or 0 if it is ignored because the client is not playing. Up to 125 messages go out a second,
// each with the newest 32 moves at most. Errors: STATE (the session is over).
int32_t snw_classic_client_move(struct snw_classic_client *client,
                                const void *command);

// Queues a reliable command of up to 1,023 bytes, such as `say "hello"`. By default a server ignores a game
// command within a second of the command before. Errors: LIMIT, FULL (63 are unacknowledged), STATE.
int32_t snw_classic_client_command(struct snw_classic_client *client, const char *text);

// Copies a config string, as of the last message read, with its zero. Returns its length; with NULL and 0,
// only that. Errors: LIMIT, BUFFER.
int32_t snw_classic_client_config_string(struct snw_classic_client *client,
                                         uint32_t index,
                                         char *text,
                                         size_t capacity);

// Records what arrives from now on as a demo, or with NULL finishes that, as the end of the session does. It
// never replaces a file. Errors: STATE, SYSTEM, LIMIT, FORMAT (the suffix).
int32_t snw_classic_client_record(struct snw_classic_client *client,
                                  const char *path);

// Leaves, after delivering the queued commands for up to a second. Poll until SNW_CLASSIC_DISCONNECTED.
int32_t snw_classic_client_disconnect(struct snw_classic_client *client);

// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
// threads wait meanwhile. Errors: STATE (no socket).
int32_t snw_classic_client_wait(struct snw_classic_client *client, int64_t most);

// Returns the microseconds that the client may be left alone if no datagram arrives, at most a second.
int32_t snw_classic_client_timeout(struct snw_classic_client *client);

// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
// STATE.
int32_t snw_classic_client_socket(struct snw_classic_client *client, int64_t *socket);

// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back. Errors:
// STATE (the client has an address).
int32_t snw_classic_client_set_clock(struct snw_classic_client *client, int64_t now);

// For an engine's own transport: hands over a datagram from the server. A bad one is dropped and counted, and
// is no error. Errors: STATE.
int32_t snw_classic_client_receive(struct snw_classic_client *client, const void *data, size_t length);

// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until it
// gives 0 once a frame, and whenever the timeout has passed. Errors: STATE.
int32_t snw_classic_client_transmit(struct snw_classic_client *client, snw_datagram *datagram);

// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up to
// 65,536 datagrams are under way in each direction.
int32_t snw_classic_client_simulate(struct snw_classic_client *client, const snw_conditions *conditions);

// Asks a server without joining it, and blocks for up to `timeout`, at most 60 s. Copies the answer with its
// zero, and returns its length. It is ASCII, with any control characters that the server sent. `error` may be
// NULL. Errors: NOT_FOUND (no answer), BUFFER (never with 16 KiB), SYSTEM.
int32_t snw_classic_query(const char *address,
                          int64_t timeout,
                          uint32_t what,
                          char *text,
                          size_t capacity,
                          snw_error *error);

// ---- 5. Visibility from maps

// The visibility data of a `.bsp` map.
typedef struct snw_bsp snw_bsp;

// Reads the bytes of an IBSP file, version 46 or 47. `error` may be NULL. Errors: FORMAT, naming the lump.
int32_t snw_bsp_create(const void *data, size_t length, struct snw_bsp **bsp, snw_error *error);

// Frees a map, or does nothing with NULL.
int32_t snw_bsp_destroy(struct snw_bsp *bsp);

// Copies the code and message of the last call on this map that failed.
int32_t snw_bsp_last_error(struct snw_bsp *bsp, snw_error *error);

// Gives the table for snw_server_set_map. Its rows live as long as `bsp`.
int32_t snw_bsp_map(struct snw_bsp *bsp, snw_map *map);

// Sets a viewpoint's cluster and area from its `position`, and leaves its other members. The cluster lives
// until the next such call on `bsp`.
int32_t snw_bsp_locate(struct snw_bsp *bsp, snw_viewpoint *viewpoint);

// Sets a place's clusters and areas to all that a box touches, and leaves its other members. `min` and `max`
// are three floats each. The lists live until the next such call on `bsp`.
int32_t snw_bsp_touch(struct snw_bsp *bsp, const float *min, const float *max, snw_place *place);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // SNAPWIRE_CLASSIC_H
