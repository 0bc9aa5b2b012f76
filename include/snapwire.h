// snapwire: snapshot netcode for C and C++ engines. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`.
//
// Contents
//
//    1. The calls of a first program
//    2. Version, results and errors
//    3. Types and fields
//    4. Server and client handles, and the flags that both take
//    5. Addresses
//    6. Events
//    7. Server: configuration and clients
//    8. Server: entities, ticks and rewinding
//    9. Server: visibility and priority
//   10. Client: configuration and status
//   11. Client: reading entities
//   12. Client: frames, smoothing and the lagometer
//   13. Client: commands
//   14. Client: prediction
//   15. Client: predicting more than the controlled entities
//   16. Client: inspecting types
//   17. Messages
//   18. Typed effects
//   19. Joins, levels, content, the keyed table and shutdown
//   20. Large transfers and foreign datagrams
//   21. Trajectories
//   22. Sockets, clocks and an engine's own transport
//   23. The link simulator
//   24. Status queries and LAN discovery
//   25. Recording and playback
//   26. Statistics
//   27. The bandwidth profile and the log
//   28. Server keys and content digests
//   29. The delta codec by itself
//   30. Memory
//
// A server, each tick:                             A client, each frame:
//
//   while (snw_server_poll(sv, &ev) > 0)             while (snw_client_poll(cl, &ev) > 0)
//       if (ev.kind == SNW_EVENT_COMMAND)                handle(&ev);
//           move(&players[ev.slot], ev.data);        snw_client_frame(cl, NULL);
//   for (i = 0; i < n; i++)                          snw_client_command(cl, &in, sizeof in, SNW_AUTO);
//       snw_server_set(sv, i, PLAYER, &players[i],   n = snw_client_entities(cl, ids, MAX);
//                      sizeof players[i]);           for (i = 0; i < n; i++)
//   snw_server_commit(sv, game_time, 0);                 snw_client_read(cl, ids[i], &drawn[ids[i]],
//                                                                        sizeof drawn[0], NULL);
//
// Conventions, which hold for every function:
//
// Results.   Zero or more is success. A negative result is an SNW_ERROR_ code, and the call changed
//            nothing. The handle's last_error function gives a message for people. It names the
//            culprit, except for routine misses such as an entity out of view, which allocate nothing.
//            Any call can give ARGUMENT, REENTERED or INTERNAL; each function lists its other errors.
// Structs.   One that starts with `size` may grow in later releases. Set `size` to its sizeof, as
//            SNW_INIT does, whether the library reads it or fills it. A zero member means the default.
//            In an array of them, the first element's `size` is the stride. The library touches no
//            byte past `size`, and refuses a longer struct only if the part it does not know is not zero.
//            A member named `reserved` must be zero.
// Pointers.  None may be NULL unless its function says so, or its length is zero. The library copies
//            what it keeps. A pointer that it lends says which call ends its life; destroying the
//            handle ends it too.
// Lists.     A function that fills an array returns the full count, which may exceed `capacity`.
// States.    The library reads and writes only the registered bytes of an engine's struct. One that is
//            too short gives ARGUMENT as an input, and BUFFER as an output. snapwire_classic.h differs:
//            it takes whole structs, with no size.
// Time.      Signed 64-bit microseconds. Rates are per second.
// Text.      UTF-8 that ends with a zero. So are paths, on Windows too.
// Threads.   Any thread may use a handle; others wait meanwhile. Handles share nothing. Destroy a
//            handle only when no other thread can still use it.
// Fork.      Sessions and recordings that exist at a fork stay with the parent. In the child they end, with
//            the usual events but with no datagram and no write, so destroying a handle there is safe. A
//            server can go on in the child, with new clients and threads of its own; the two processes share
//            its socket, so only one may poll it. A handle on which another of the engine's threads was in a
//            call is lost to the child: calls give STATE, and destroying it frees nothing.
// Hooks.     A hook runs on the caller's thread and must not throw or longjmp. If it calls into the
//            handle that runs it, that call gives SNW_ERROR_REENTERED.
// Playback.  A client that plays a recording has no socket, and takes no commands, messages or prediction.
//            It runs by the system's clock, and snw_client_wait just sleeps, for 10 ms at most. After
//            snw_client_set_clock it runs by the engine's, and waiting gives STATE. Its slot is the
//            recorded client's, or SNW_NONE in a server's recording.
// Growth.    Skip event kinds and flag bits that you do not know. The library refuses flag bits that it
//            does not know.

#ifndef SNAPWIRE_H
#define SNAPWIRE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each is described under its topic.
struct snw_error;
struct snw_server;
struct snw_client;
struct snw_event;
struct snw_server_config;
struct snw_client_config;
struct snw_entity_info;
struct snw_frame;
struct snw_content;

// ---- 1. The calls of a first program

// Makes a server; with an address it listens at once. `error` may be NULL. Errors: SCHEMA (also for a model
// of another schema), VALUE, FORMAT (a damaged model), SYSTEM.
int32_t snw_server_create(const struct snw_server_config *config,
                          struct snw_server **server,
                          struct snw_error *error);

// Takes in datagrams and gives the next event: 1 if there is one, else 0. Call it until it gives 0, at least
// once a tick.
int32_t snw_server_poll(struct snw_server *server, struct snw_event *event);

// Creates or updates an entity for the next commit; it keeps that state until it is set again. The engine
// picks the number. Setting another type replaces the entity: clients get DESTROYED, then SPAWN. `size` is at
// least the type's. Errors: LIMIT (beyond max_entities), VALUE, STATE (it is finished).
int32_t snw_server_set(struct snw_server *server,
                       uint32_t entity,
                       uint32_t type,
                       const void *state,
                       size_t size);

// Ends a tick and sends the snapshots. `time` is the game's clock, which may pause or run at any speed, but
// goes back only with the flag SNW_TIME_JUMP. Commit at `tick_rate` even while the game is paused. Ticks
// count the commits, from 1, unless snw_server_set_tick numbers them.
int32_t snw_server_commit(struct snw_server *server, int64_t time, uint32_t flags);

// Frees a server, or does nothing with NULL. With its own socket it tells the clients, without waiting for
// acks.
int32_t snw_server_destroy(struct snw_server *server);

// Makes a client, which connects as it is polled. Looking up a host name may block. `error` may be NULL.
// Errors: SCHEMA, SYSTEM, FORMAT (a recording that is empty, foreign, newer or damaged at its start).
int32_t snw_client_create(const struct snw_client_config *config,
                          struct snw_client **client,
                          struct snw_error *error);

// Takes in datagrams and gives the next event: 1 if there is one, else 0. Call it until it gives 0, once a
// frame; that last call brings the prediction up to date. Errors: HOOK, VALUE (after a predicted step).
//
// Events come by level, then by tick, and within a tick as table values, spawns, messages, effects, removals.
// An entity that replaces another of its number comes right after that one's removal. What is not timed is
// given as it arrives, and so is what loss has made late. A timed message or an effect waits up to 250 ms for
// a lost snapshot, so it follows the spawns of its tick unless they were deferred by the bandwidth limit.
int32_t snw_client_poll(struct snw_client *client,
                        struct snw_event *event);

// Fixes the view time for this frame; call it after polling. From the level's first call on, reads are
// interpolated, and entity events and timed messages wait for the view time. `frame` may be NULL. Errors:
// STATE (before SNW_EVENT_READY), HOOK, VALUE.
int32_t snw_client_frame(struct snw_client *client, struct snw_frame *frame);

// Predicts a command and sends it; the server polls each once and in order. It covers `duration`, up to a
// second, or SNW_AUTO. Errors: STATE (before SNW_EVENT_READY), FULL (1,024 are pending), VALUE, HOOK.
int32_t snw_client_command(struct snw_client *client, const void *command, size_t size, int64_t duration);

// Lists the entities that snw_client_read can give, in rising order. Errors: STATE.
int32_t snw_client_entities(struct snw_client *client, uint32_t *entities, size_t capacity);

// Copies the state to draw: the hook's prediction if it has the entity, else interpolated at the view time,
// or the newest before the level's first frame. An entity that is drawn ahead of the view ends ahead of it
// too, and so before its event. `state` holds `size` bytes. `state` or `info` may be NULL. Errors: STATE,
// NOT_FOUND (not in view), BUFFER.
int32_t snw_client_read(struct snw_client *client,
                        uint32_t entity,
                        void *state,
                        size_t size,
                        struct snw_entity_info *info);

// Frees a client, or does nothing with NULL. With its own socket it tells the server, without waiting for an
// ack.
int32_t snw_client_destroy(struct snw_client *client);

// ---- 2. Version, results and errors

// The version of this header: major * 10000 + minor * 100 + patch.
#define SNW_VERSION 10100

// A result: success.
#define SNW_OK 0

// A result: an argument is null, out of range or inconsistent.
#define SNW_ERROR_ARGUMENT -1

// A result: the call does not suit the handle's present state.
#define SNW_ERROR_STATE -2

// A result: a type or field table is invalid.
#define SNW_ERROR_SCHEMA -3

// A result: a value does not fit its field.
#define SNW_ERROR_VALUE -4

// A result: no such entity, client or key.
#define SNW_ERROR_NOT_FOUND -5

// A result: a queue is full for now; try again later.
#define SNW_ERROR_FULL -6

// A result: a stated limit would be exceeded.
#define SNW_ERROR_LIMIT -7

// A result: the caller's buffer is too small.
#define SNW_ERROR_BUFFER -8

// A result: bytes or a file are damaged or of another format.
#define SNW_ERROR_FORMAT -9

// A result: the operating system refused.
#define SNW_ERROR_SYSTEM -10

// A result: the engine's hook reported a failure.
#define SNW_ERROR_HOOK -11

// A result: a hook called into the handle that is running it.
#define SNW_ERROR_REENTERED -12

// A result: a bug in the library. Every later call on the handle fails too, but it can be destroyed.
#define SNW_ERROR_INTERNAL -13

// No slot, entity or type.
#define SNW_NONE 4294967295

// A result code with its message. This struct never grows.
typedef struct snw_error {
  // SNW_OK or an SNW_ERROR_ code.
  int32_t code;
  // Says what went wrong; empty after success.
  char message[252];
} snw_error;

// The SNW_VERSION of the library that is running.
uint32_t snw_version(void);

// A few words for a result code. The string is static.
const char *snw_result_name(int32_t result);

#ifdef __cplusplus
extern "C++" {
template <typename T> inline T snw_zeroed_with_size_() {
    T value = T();
    value.size = sizeof(T);
    return value;
}
}
// Initialises a struct that starts with `size`:  snw_event event = SNW_INIT(snw_event);
#define SNW_INIT(T) snw_zeroed_with_size_<T>()
#else
// Initialises a struct that starts with `size`:  snw_event event = SNW_INIT(snw_event);
#define SNW_INIT(T) { .size = sizeof(T) }
#endif

// ---- 3. Types and fields

// An element type for `snw_field.type`: an unsigned integer of 8 bits.
#define SNW_U8 1

// An element type for `snw_field.type`: a signed integer of 8 bits.
#define SNW_I8 2

// An element type for `snw_field.type`: an unsigned integer of 16 bits.
#define SNW_U16 3

// An element type for `snw_field.type`: a signed integer of 16 bits.
#define SNW_I16 4

// An element type for `snw_field.type`: an unsigned integer of 32 bits.
#define SNW_U32 5

// An element type for `snw_field.type`: a signed integer of 32 bits.
#define SNW_I32 6

// An element type for `snw_field.type`: an unsigned integer of 64 bits.
#define SNW_U64 7

// An element type for `snw_field.type`: a signed integer of 64 bits.
#define SNW_I64 8

// An element type for `snw_field.type`: a boolean of one byte; anything but zero arrives as 1.
#define SNW_BOOL 9

// An element type for `snw_field.type`: a float.
#define SNW_F32 10

// An element type for `snw_field.type`: a double.
#define SNW_F64 11

// An element type for `snw_field.type`: each four floats are a quaternion, in any order. A step rounds each;
// only blending makes it unit length. With SNW_EITHER_SIGN it may arrive with the opposite sign.
#define SNW_QUAT 12

// An element type for `snw_field.type`: a char array that holds a terminating zero. Bytes after it are not
// sent.
#define SNW_STRING 13

// An element type for `snw_field.type`: an array of opaque bytes.
#define SNW_BYTES 14

// An element type for `snw_field.type`: a struct with the fields `members`. SNW_MEMBERS sets it.
#define SNW_STRUCT 255

// A blend for `snw_field.lerp`: none; a value holds until the next. The default for all but quaternions.
#define SNW_LERP_STEP 1

// A blend for `snw_field.lerp`: along a line, or along a Hermite curve if the field has a rate. The default
// for quaternions.
#define SNW_LERP_LINEAR 2

// A blend for `snw_field.lerp`: an angle in degrees, by the short way.
#define SNW_LERP_DEGREES 3

// A blend for `snw_field.lerp`: an angle in radians, by the short way.
#define SNW_LERP_RADIANS 4

// A blend for `snw_field.lerp`: an integer angle whose full turn is its bit width, by the short way.
#define SNW_LERP_WRAPPED 5

// A blend for `snw_field.lerp`: along a line even if the field has a rate.
#define SNW_LERP_STRAIGHT 6

// A bit of `snw_field.flags`: sent only to clients that see the entity privately.
#define SNW_PRIVATE 1

// A bit of `snw_field.flags`: a value that does not fit keeps its low bits, rather than failing the call.
#define SNW_WRAP 2

// A bit of `snw_field.flags`: a value that does not fit becomes the nearest that does; a string is cut. NaN
// still fails.
#define SNW_CLAMP 4

// A bit of `snw_field.flags`: this integer tells kinds of entity within the type apart; each kind learns its
// own code tables.
#define SNW_KIND 8

// A bit of `snw_field.flags`: this time says as of when the entity's fields with rates hold, so that the
// codec moves them by its change instead of by game time. It affects coding only. A type has at most one: an
// integer of up to 32 bits with a `time_unit`, which is public if any public field has a rate.
#define SNW_CLOCK 16

// A bit of `snw_field.flags`: this SNW_QUAT with a step may arrive, and be rewound, with the opposite sign,
// which is the same rotation. A value close to the negation of the entity's last is stored negated, so that
// the flip costs nothing. Commands, snw_codec_encode and an entity that is set while a client controls it
// keep their sign.
#define SNW_EITHER_SIGN 32

// A bit of `snw_field.flags`, read by clients: only the server changes this field, as with health or score.
// On a predicted entity it has the server's latest value whatever the hook writes, and it never causes a
// replay.
#define SNW_UNPREDICTED 64

// A bit of `snw_field.flags`, read by clients: the server's entity that has the same values in all such
// fields takes over a spawn of snw_world_spawn. Use the owner and a count of its shots: public integers, up
// to four of 32 bits.
#define SNW_SPAWN_KEY 128

// A bit of `snw_field.flags`: each integer is the number of another entity, or `none`. It reads as `none`
// while that entity is gone or not in view, and after its number is used again; to name the new entity, set
// another value for a tick. It is tied to the entity that the number has at the commit. Other negative values
// arrive as they are. The number and the generation are sent even if the client cannot see that entity. It is
// not predicted. SNW_REFERENCE sets it.
#define SNW_REFERS 256

// Copies a field's elements from the struct `state` to `value`, and returns 0. With any other result, the
// call that ran it fails with SNW_ERROR_HOOK and changes nothing.
typedef int32_t (*snw_get_fn)(void *user, const void *state, void *value);

// Copies a field's elements from `value` into the struct `state`.
typedef void (*snw_set_fn)(void *user, void *state, const void *value);

// One member of an engine's struct. The SNW_FIELD macros fill the members through `type`.
typedef struct snw_field {
  uint32_t size;
  // Bytes from the start of the struct.
  uint32_t offset;
  // 1 to 63 bytes. Server and client match fields by it.
  const char *name;
  // The field that holds this one's change per second (see `rate_scale`), with as many elements; or NULL. It
  // is public if this one is, and may have a rate itself, in a chain of up to three.
  const char *rate;
  // The sizeof of one element, which must suit `type`.
  uint32_t element_size;
  // Elements in the field. Default 1.
  uint32_t count;
  // The type of each element, such as SNW_U8 or SNW_F32.
  uint32_t type;
  // SNW_PRIVATE, SNW_WRAP, SNW_CLAMP, SNW_KIND, SNW_CLOCK, SNW_EITHER_SIGN, SNW_UNPREDICTED, SNW_SPAWN_KEY,
  // SNW_REFERS.
  uint32_t flags;
  // The width of an integer, or of a float's signed count of steps. Default: all its bits, or 32.
  uint32_t bits;
  // SNW_LERP_STEP to SNW_LERP_STRAIGHT.
  uint32_t lerp;
  // Rounds a float to multiples of this, 1e-12 to 1e12. Default: lossless.
  double step;
  // A lossless hint that most of a float's values are multiples of this. Default 1.
  double grid;
  // Marks a time that runs with the game's: the microseconds in one of its units, such as 1000.
  uint32_t time_unit;
  uint32_t reserved;
  // The value of `rate` times this is the change per second: 50.0 / 256 for a velocity in 1/256 units a tick
  // at 50 Hz. 1e-12 to 1e12, of either sign. Default 1.
  double rate_scale;
  // Read by clients: how far each predicted element of a number or a quaternion may be from the server's
  // before that causes a replay. Default: it must be equal.
  double tolerance;
  // The value is only these bits of the bytes at `offset`, lowest byte first. Default: all of the element.
  uint64_t mask;
  // For SNW_BITFIELD: a struct in which only the value's bits are set. It stands for `offset` and `mask`.
  const void *bitfield;
  // With SNW_REFERS: the value that stands for no entity, such as -1.
  int64_t none;
  // With SNW_STRUCT: the fields of each struct. They are sent as "name.member", take on this field's
  // SNW_PRIVATE, SNW_UNPREDICTED and `circle` unless they are private themselves, and hold no list or
  // SNW_STRUCT of their own.
  const struct snw_field *members;
  uint32_t member_count;
  // Read by servers: 1 to 8 makes the field private, and sends it also to that circle of
  // snw_server_set_circle.
  uint32_t circle;
  // Makes an array a list: an integer of `length_size` bytes at this offset says how many items are in use.
  // Only those are read, sent and written. They do not blend. An item is one element, so make a list of
  // vectors or of strings with SNW_STRUCT.
  uint32_t length_offset;
  uint32_t length_size;
  // With either of these the value is behind functions, in place of `offset`. They are hooks, and run only on
  // a struct that the engine passes in, to a rewind or snw_server_quantize too. A step's states and an
  // event's data lack the value, so it is not predicted.
  snw_get_fn get;
  snw_set_fn set;
  // Passed to `get` and `set`. It must outlive every handle made with this field.
  void *user;
} snw_field;

// One struct of the engine's. SNW_TYPE fills it.
typedef struct snw_type {
  uint32_t size;
  // The sizeof of the struct, up to 16 MiB.
  uint32_t struct_size;
  // 1 to 63 bytes. Server and client match entity types by it.
  const char *name;
  // The fields, which hold at most 16,381 values and 31 KiB. Those of a command fit one datagram.
  const struct snw_field *fields;
  // A struct of default values, or NULL for zeros.
  const void *defaults;
  uint32_t field_count;
  // The fewest ticks between two states of one entity, 1 to 255. Default 1. For what the game itself moves
  // only every n ticks, give n. Entities with blended fields are then drawn and rewound about 1.25 intervals
  // late, so that they move evenly. It holds back no spawn, removal or teleport, and nothing that is
  // controlled or grouped.
  uint32_t send_interval;
  // The weight of these entities when a tick exceeds a client's rate, 0.001 to 1000. Default 1.
  double priority;
} snw_type;

#ifndef __cplusplus

// Gives the snw_field for member `m` of struct `T`, a single value. The element type comes next, and then any
// hints as designators:  SNW_FIELD(player_t, weapon, SNW_U8, .bits = 4)
#define SNW_FIELD(T, m, ...) SNW_MEMBER_(T, m, sizeof(((T *)0)->m), __VA_ARGS__)

// Gives the snw_field for member `m` of struct `T`: an array, a quaternion held in a float[4], a string or
// bytes. The element type comes next, and then any hints as designators.
#define SNW_ARRAY(T, m, ...) SNW_MEMBER_(T, m, sizeof(((T *)0)->m[0]), __VA_ARGS__)

// Gives the snw_field for member `m` of struct `T`: a struct that holds nothing but elements of the C type `E`,
// such as a vec3. The element type comes next, and then any hints as designators.
#define SNW_VECTOR(T, m, E, ...) SNW_MEMBER_(T, m, sizeof(E), __VA_ARGS__)

// Gives the snw_field for the array `m` of struct `T`, of which the integer member `n` says how many items are in
// use. The element type comes next, and then any hints as designators.
#define SNW_LIST(T, m, n, ...) SNW_ARRAY(T, m, __VA_ARGS__, SNW_LENGTH_(T, n))

// Stands for the element type of an array or a list of structs, each of which has the fields in the array `table`:
// SNW_LIST(player_t, items, item_count, SNW_MEMBERS(item_fields))
#define SNW_MEMBERS(table) SNW_STRUCT, .members = table, .member_count = sizeof(table) / sizeof((table)[0])

// Gives the snw_field for the bitfield `m` of struct `T`; use it at file scope. A type that can hold the value comes
// next, and then any hints as designators:  SNW_BITFIELD(player_t, stance, SNW_U8)
#define SNW_BITFIELD(T, m, ...) { .size = sizeof(snw_field), .name = #m, .bitfield = &(const T){ .m = -1 }, .type = __VA_ARGS__ }

// Gives the snw_field named `label` for some bits of the integer member `m` of struct `T`. A type that can hold them
// comes next, and then any hints as designators:  SNW_BITS(player_t, flags, FL_DUCKED, "ducked", SNW_BOOL)
#define SNW_BITS(T, m, bit_mask, label, ...) \
    { .size = sizeof(snw_field), .name = label, .offset = offsetof(T, m), .mask = (bit_mask), .type = __VA_ARGS__ }

// Gives the snw_field named `label` for a value behind an snw_get_fn and an snw_set_fn, of which one may be NULL. The
// element type comes next, and then any hints as designators, such as `.count`.
#define SNW_PROPERTY(label, getter, setter, ...) \
    { .size = sizeof(snw_field), .name = label, .get = getter, .set = setter, .type = __VA_ARGS__ }

// Gives the snw_field for the integer member `m` of struct `T`, which is another entity's number or `no_entity`:
// SNW_REFERENCE(monster_t, enemy, SNW_I32, -1)
#define SNW_REFERENCE(T, m, element_type, no_entity) SNW_FIELD(T, m, element_type, .flags = SNW_REFERS, .none = (no_entity))

// Gives the six snw_field entries for member `m` of struct `T`, an snw_trajectory.
#define SNW_TRAJECTORY(T, m)                                                             \
    SNW_FIELD(T, m.start, SNW_I64, .time_unit = 1), SNW_FIELD(T, m.duration, SNW_I64),   \
    SNW_ARRAY(T, m.base, SNW_F32), SNW_ARRAY(T, m.delta, SNW_F32),                       \
    SNW_ARRAY(T, m.gravity, SNW_F32), SNW_FIELD(T, m.kind, SNW_U32, .bits = 4)

// Internal to the field macros.
#define SNW_LENGTH_(T, n) .length_offset = offsetof(T, n), .length_size = sizeof(((T *)0)->n)

// Internal to the field macros.
#define SNW_MEMBER_(T, m, element, ...)                                                         \
    { .size = sizeof(snw_field), .name = #m, .offset = offsetof(T, m), .element_size = element, \
      .count = sizeof(((T *)0)->m) / (element), .type = __VA_ARGS__ }

// Gives the snw_type of struct `T`, named as `T` is, from an array of its fields.
#define SNW_TYPE(T, table) SNW_TYPE_WITH(T, table, .name = #T)

// Gives the snw_type of struct `T` from an array of its fields and designators, of which one is `.name`.
#define SNW_TYPE_WITH(T, table, ...)                                     \
    { .size = sizeof(snw_type), .struct_size = sizeof(T), .fields = table, \
      .field_count = sizeof(table) / sizeof((table)[0]), __VA_ARGS__ }

#endif

// ---- 4. Server and client handles, and the flags that both take

// Replicates a world to its clients.
typedef struct snw_server snw_server;

// One session with a server.
typedef struct snw_client snw_client;

// Names one client's session on a server. It is never 0, and never names another session. It is valid from
// its first event until its SNW_EVENT_DISCONNECTED is polled.
typedef uint64_t snw_client_id;

// A bit of a server's or client's config `flags`: nothing is encrypted. For transports that encrypt; both
// sides must agree.
#define SNW_PLAINTEXT 1

// A bit of a server's or client's config `flags`: a thread takes and timestamps datagrams as they come, and
// keeps the link alive while the engine makes no call, as when it loads. It answers no status queries. It
// needs an address. Sleep with the wait function, not by selecting the socket.
#define SNW_IO_THREAD 8

// A bit of a server's or client's config `flags`: datagrams whose first byte is outside 0x90 to 0x9f become
// SNW_EVENT_FOREIGN. Up to 64 wait.
#define SNW_FOREIGN 16

// ---- 5. Addresses

// Room for any address as text, with its zero.
#define SNW_ADDRESS_TEXT 64

// Names a peer: the first `length` bytes count. An engine's own transport puts any bytes there, such as a
// platform's user id. This struct never grows.
typedef struct snw_address {
  uint8_t length;
  uint8_t bytes[31];
} snw_address;

// Parses "1.2.3.4:port", "[ipv6]:port" or "[ipv6%interface]:port". It looks up no host names. The interface
// is an index, or on Unix also a name. Errors: ARGUMENT (also for an unknown interface), SYSTEM.
int32_t snw_address_parse(const char *string,
                          struct snw_address *address);

// Writes an IP address as snw_address_parse reads it, and any other in hexadecimal. Returns the length.
// Errors: BUFFER (never with SNW_ADDRESS_TEXT bytes).
int32_t snw_address_format(const struct snw_address *address, char *string, size_t capacity);

// ---- 6. Events

// An event of servers and clients: the client has a slot, and messages can be sent. Sets `slot`, and on a
// server `client`. On a server without SNW_APPROVE_JOINS, `data` and `length` are its join data.
#define SNW_EVENT_CONNECTED 1

// An event of servers and clients: the client is in the level. On the server snapshots start; on the client
// the first has come. On a server it sets `client` and `slot`.
#define SNW_EVENT_READY 2

// An event of servers and clients: the session's last. Sets `reason`; `data` is the text, with no control
// characters. On a server it also sets `client` and `slot`.
#define SNW_EVENT_DISCONNECTED 3

// An event of servers and clients: a message has arrived. Sets `data`, `length`, `flags` (SNW_UNRELIABLE
// unless it was reliable, SNW_UNORDERED, SNW_EARLIER_LEVEL); `number` is its channel, or 0 if it has none. On
// a client it also sets `tick`, and on a server `client` and `slot`. A client polls it within the level that
// it was sent in, so before the next SNW_EVENT_LEVEL; an unreliable one that comes too late is dropped.
#define SNW_EVENT_MESSAGE 4

// A server's event: a client's command. `data` is the engine's command struct. Sets `client`, `slot`,
// `number`, `duration`, `tick`, `time` and `flags` (SNW_COMMAND_CUT).
#define SNW_EVENT_COMMAND 5

// A client's event: an entity has come into view, or snw_world_spawn has made one. Sets `entity`, `type` and
// `tick`.
#define SNW_EVENT_SPAWN 6

// A client's event: an entity still exists but is no longer seen. Sets `entity`, `type` and `tick`.
#define SNW_EVENT_OUT_OF_VIEW 7

// A client's event: an entity that was in view is gone. Sets `entity`, `type` and `tick`. After
// snw_server_finish, `data` is its last state, as the struct of its type; otherwise `length` is 0.
#define SNW_EVENT_DESTROYED 8

// A client's event: everything that was in view on entering the level has arrived.
#define SNW_EVENT_WORLD_COMPLETE 9

// A server's event: with SNW_APPROVE_JOINS, `client` asks to join. `data` and `length` are the join data. It
// has no slot yet.
#define SNW_EVENT_JOIN 10

// A client's event: a level begins, and every entity of the last is gone without an event. `data` is its
// name.
#define SNW_EVENT_LEVEL 11

// A client's event: `data` is the name of a content that the client lacks, or has in another form.
#define SNW_EVENT_CONTENT 12

// A client's event: key `number` of the table has the value `data`, `length`. Sets `tick`.
#define SNW_EVENT_TABLE 13

// An event of servers and clients: a transfer has begun or moved on. `number` is its tag. Sets `done`,
// `total` and `flags` (SNW_OUTGOING). On a server it also sets `client` and `slot`.
#define SNW_EVENT_TRANSFER_PROGRESS 14

// An event of servers and clients: a transfer is complete. `number` is its tag. Sets `done`, `total`, `flags`
// (SNW_OUTGOING), and at the receiver `data` and `length`. On a server it also sets `client` and `slot`.
#define SNW_EVENT_TRANSFER_DONE 15

// An event of servers and clients: either side cancelled a transfer, or it exceeds the receiver's
// max_transfer. `number` is its tag. On a server it also sets `client` and `slot`.
#define SNW_EVENT_TRANSFER_CANCELLED 16

// An event of servers and clients: with SNW_FOREIGN, a datagram that is not the library's has arrived. Sets
// `data`, `length` and `address`.
#define SNW_EVENT_FOREIGN 17

// An event of servers and clients: the recording could not be written, and has stopped. `data` is the cause.
#define SNW_EVENT_RECORDING_FAILED 18

// A client's event: playback has reached the end, from where it can still seek. `data` is empty, or says
// where the file is cut or damaged.
#define SNW_EVENT_PLAYBACK_ENDED 19

// A server's event: `number` messages sent with SNW_SKIP_FULL have skipped this client since its last such
// event. The engine may send it the missing state later, or kick it. Sets `client` and `slot`.
#define SNW_EVENT_MESSAGES_SKIPPED 20

// A client's event: the view time has reached an effect of snw_server_send_effect. `data` is the struct of
// its type, whose private fields are defaults unless they were sent. Sets `type` and `tick`.
#define SNW_EVENT_EFFECT 21

// A client's event: the predicted spawn that had the local number `number` goes on as the server's `entity`,
// which has no SNW_EVENT_SPAWN of its own. Sets `type` and `tick`.
#define SNW_EVENT_SPAWN_CONFIRMED 22

// A client's event: the predicted spawn `entity` is gone, since the server made no such entity. Sets `type`
// and `tick`.
#define SNW_EVENT_SPAWN_REFUSED 23

// A client's event, with SNW_SNAPSHOT_EVENTS: all of a snapshot has arrived, and snw_client_read_at can give
// its entities. Sets `tick`, which rises, `time` and `flags` (SNW_DEFERRED).
#define SNW_EVENT_SNAPSHOT 24

// Why a session ended, in `snw_event.reason`: the server's engine refused the join.
#define SNW_REASON_REFUSED 1

// Why a session ended, in `snw_event.reason`: the server has no free slot.
#define SNW_REASON_FULL 2

// Why a session ended, in `snw_event.reason`: the two sides differ in protocol version, or in whether they
// encrypt.
#define SNW_REASON_VERSION 3

// Why a session ended, in `snw_event.reason`: the client's types clash with the server's.
#define SNW_REASON_SCHEMA 4

// Why a session ended, in `snw_event.reason`: the client's content differs from the server's list.
#define SNW_REASON_CONTENT 5

// Why a session ended, in `snw_event.reason`: the server's key is not the pinned one.
#define SNW_REASON_WRONG_KEY 6

// Why a session ended, in `snw_event.reason`: the peer was silent for longer than the timeout.
#define SNW_REASON_TIMED_OUT 7

// Why a session ended, in `snw_event.reason`: the server's engine removed the client.
#define SNW_REASON_KICKED 8

// Why a session ended, in `snw_event.reason`: the client left.
#define SNW_REASON_LEFT 9

// Why a session ended, in `snw_event.reason`: the server shut down.
#define SNW_REASON_SHUTDOWN 10

// Why a session ended, in `snw_event.reason`: the peer broke the protocol or one of its limits.
#define SNW_REASON_PROTOCOL 11

// Why a session ended, in `snw_event.reason`: the peer answers, but something cannot get through, or a client
// is too many levels behind. The text says what is stuck.
#define SNW_REASON_STUCK 12

// Why a session ended, in `snw_event.reason`: the server does not know the session. Only a client gets this.
// The server has given the client up, or has restarted with the same `secret_key` or in plaintext. Connecting
// again may work.
#define SNW_REASON_RESET 13

// In a command's `flags`: the client ran past its time allowance, and `duration` is less than it claimed.
#define SNW_COMMAND_CUT 8

// In a transfer's `flags`: this side sends it.
#define SNW_OUTGOING 16

// In a message's `flags`, on a server: the client sent it before it knew of the present level.
#define SNW_EARLIER_LEVEL 128

// In a snapshot's `flags`: the bandwidth limit has left some entities with older states.
#define SNW_DEFERRED 256

// What a poll gives. Members that its kind does not set are 0 or SNW_NONE.
typedef struct snw_event {
  uint32_t size;
  // An SNW_EVENT_ constant.
  uint32_t kind;
  snw_client_id client;
  // A command's number, counting from 1; a message's channel; a table's key; a transfer's tag; the count of
  // skipped messages; or a predicted spawn's local number.
  uint64_t number;
  // The tick that it is for. A held command that came late names one that is past.
  uint64_t tick;
  // The time that a command covers.
  int64_t duration;
  // A command's view time, for snw_server_rewind; or a snapshot's game time.
  int64_t time;
  // Aligned for any struct, and followed by a zero byte. It lives until the handle's next poll.
  const void *data;
  size_t length;
  // The client's place among the server's clients, from 0 to max_clients - 1.
  uint32_t slot;
  uint32_t entity;
  // An index into the config's types.
  uint32_t type;
  uint32_t flags;
  // An SNW_REASON_ constant.
  uint32_t reason;
  // A transfer's bytes that have arrived.
  uint32_t done;
  // A transfer's length in bytes.
  uint32_t total;
  uint32_t reserved;
  // Who sent a foreign datagram; on a server also the client of SNW_EVENT_JOIN or SNW_EVENT_CONNECTED.
  struct snw_address address;
} snw_event;

// ---- 7. Server: configuration and clients

// A bit of `snw_server_config.flags`: each command waits for the tick that it is for, and clients steer their
// clocks to be just in time. For fixed-step engines; see `snw_frame.commands_due`.
#define SNW_HOLD_COMMANDS 2

// A bit of `snw_server_config.flags`: interpolated reads and rewinds show a controlled entity as its commands
// arrive, rather than evened out by showing its states up to 120 ms late. The plain reads always do.
#define SNW_NO_SKIP_CORRECTION 4

// A bit of `snw_server_config.flags`: each join waits, as SNW_EVENT_JOIN, for snw_server_accept or
// snw_server_refuse.
#define SNW_APPROVE_JOINS 32

// A bit of `snw_server_config.flags`: status queries get no answer.
#define SNW_NO_STATUS 64

// A bit of `snw_server_config.flags`: the server keeps to the built-in code tables, or to `model`, and learns
// none from its traffic.
#define SNW_NO_LEARNING 128

// A bit of `snw_server_config.flags`: each commit removes the entities that were not set since the last, and
// ends what snw_server_set_for did not set again. An entity that is set in every tick keeps its controller,
// place and the rest.
#define SNW_IMMEDIATE 1024

// A server's settings. A first server sets `address`, `types`, `type_count`, `command` and `tick_rate`.
typedef struct snw_server_config {
  uint32_t size;
  // SNW_PLAINTEXT to SNW_NO_LEARNING, and SNW_IMMEDIATE.
  uint32_t flags;
  // Where to listen: "host:port", or ":port" for every address of both IP versions. With NULL the engine
  // moves the datagrams and sets the clock.
  const char *address;
  // Up to 256 entity types. An index into this array names a type.
  const struct snw_type *types;
  // The type of the clients' commands, or NULL for commands with no fields. It has no accessors and no
  // references.
  const struct snw_type *command;
  // The server's secret key, SNW_KEY_BYTES long. Default: a new one.
  const uint8_t *secret_key;
  // What status queries give, up to 63 bytes.
  const char *name;
  // What snw_server_save_model gave, to start tuned; or NULL.
  const void *model;
  size_t model_length;
  // Ticks a second, 1 to 1000. Clients keep time by it. Default 60.
  double tick_rate;
  // How long replaced states are kept, as baselines and for rewinding: up to 600 s, and clamped to 4 to 512
  // ticks. It should exceed the round trip plus the longest deferral. Default 2 s.
  int64_t history;
  // The silence after which a playing client is dropped, 0.5 s to 30 minutes. A stall of the server's own
  // counts as at most a quarter of it, or 250 ms if that is more. Default 10 s.
  int64_t timeout;
  // The silence after which a client that is loading, or whose join awaits an answer, is dropped; 0.5 s to 30
  // minutes. Clients also wait this long, if their own `timeout` is shorter, for a server that blocks after
  // snw_server_set_level. Default 120 s.
  int64_t loading_timeout;
  // How far a client's commands may run ahead of the clock, up to 60 s and at least two ticks. Beyond it
  // their durations are cut. Default 500 ms.
  int64_t command_allowance;
  // The oldest view time that a command may claim, up to 60 s; the history limits it too. Default 1 s.
  int64_t max_rewind;
  // Only with SNW_PLAINTEXT: makes the bytes the same in every run, for tests. Default: random.
  uint64_t seed;
  uint32_t type_count;
  // 1 to 16,384. Default 64.
  uint32_t max_clients;
  // Entities are numbered below this, 1 to 4,194,304. Default 16,384.
  uint32_t max_entities;
  // The largest datagram either way, 512 to 1,472 bytes. On a path that drops large ones a session falls back
  // to 512 and probes upwards; `snw_stats.datagram_size` gives its present size. Default 1,200.
  uint32_t datagram_size;
  // The most bytes a second to one client, IP and UDP headers counted; 2,000 to 1e9. Snapshots, messages and
  // transfers share it 6:3:1, and each may use what the others leave. Default 1,000,000.
  uint32_t rate;
  // The most datagrams a second to one client that carry messages or acks alone, 5 to 1,000. It does not
  // limit snapshots, or a backlog that fills whole datagrams. Default 60.
  uint32_t packet_rate;
  // The largest reliable message either way, up to 1 MiB. Default 64 KiB.
  uint32_t max_message;
  // Threads that build and seal datagrams, the caller's included, 1 to 64. The bytes are the same with any
  // number. Default 1: none is started.
  uint32_t threads;
  // So many of the highest slots are given only when snw_server_accept names them; up to max_clients.
  uint32_t reserved_slots;
  // The largest transfer that a client may send, up to 1 GiB. Default 4 MiB.
  uint32_t max_transfer;
} snw_server_config;

// Copies the code and message of the last call on this server that failed.
int32_t snw_server_last_error(struct snw_server *server, struct snw_error *error);

// Sets one client's caps on bytes and snapshots a second; 0 is the config's `rate`, and every tick. The
// client may ask for less. Errors: NOT_FOUND.
int32_t snw_server_set_rate(struct snw_server *server,
                            snw_client_id client,
                            uint32_t rate,
                            uint32_t snapshot_rate);

// Removes a client, after delivering its queued messages for up to a second. It is told `text`, which may be
// NULL and is cut to 255 bytes. SNW_EVENT_DISCONNECTED follows. Errors: NOT_FOUND.
int32_t snw_server_kick(struct snw_server *server, snw_client_id client, const char *text);

// Lists the clients that have a slot, in slot order.
int32_t snw_server_clients(struct snw_server *server, snw_client_id *clients, size_t capacity);

// Copies the newest learnt model, for `snw_server_config.model`, and returns its length; with NULL and 0,
// only the length, which holds until the next commit. Errors: BUFFER.
int32_t snw_server_save_model(struct snw_server *server, void *data, size_t capacity);

// ---- 8. Server: entities, ticks and rewinding

// A flag of snw_server_commit: game time jumps at this tick, forwards or back.
#define SNW_TIME_JUMP 1

// Sets `count` entities of one type from structs that lie `stride` bytes apart. Their numbers are `entities`,
// or if that is NULL they run from `first`. If one is refused, none is set. Errors: LIMIT, VALUE, STATE (one
// is finished).
int32_t snw_server_set_many(struct snw_server *server,
                            const uint32_t *entities,
                            uint32_t first,
                            size_t count,
                            uint32_t type,
                            const void *states,
                            size_t stride);

// Gives one client this state of a live entity in place of the one that others get, until the entity ends or
// `state` is NULL. Later changes of the entity do not reach that client meanwhile. It gets only the fields
// that it would get anyway, and rewinds and the server's recording have the usual state. Errors: NOT_FOUND,
// VALUE.
int32_t snw_server_set_for(struct snw_server *server,
                           uint32_t entity,
                           snw_client_id client,
                           const void *state,
                           size_t size);

// With SNW_IMMEDIATE, for an engine that builds a snapshot for each client: sets an entity as this client is
// to see it in this tick. The clients that it is submitted for replace its audience, which is empty in a
// later tick that only sets it, until snw_server_set_audience. The tick's first state is the usual one, which
// those with an equal state share; a differing one is that client's own, as with snw_server_set_for. Errors:
// STATE (no SNW_IMMEDIATE, or it is finished), NOT_FOUND, LIMIT, VALUE.
int32_t snw_server_submit(struct snw_server *server,
                          uint32_t entity,
                          snw_client_id client,
                          uint32_t type,
                          const void *state,
                          size_t size);

// Destroys an entity at the next commit, with its controller, group and visibility. Its number can be set
// again at once. Errors: NOT_FOUND.
int32_t snw_server_remove(struct snw_server *server, uint32_t entity);

// Makes an entity's state its last, as when a rocket has hit: the next commit sends it, and the one after
// destroys the entity. Every client that sees it then gets that state as the data of SNW_EVENT_DESTROYED,
// however few snapshots it takes, unless it goes without one for the whole history. Until the next commit,
// setting the number fails with STATE. Errors: NOT_FOUND.
int32_t snw_server_finish(struct snw_server *server,
                          uint32_t entity);

// Says that an entity jumps in this tick, so that nothing blends between its old and new states. Errors:
// NOT_FOUND.
int32_t snw_server_teleport(struct snw_server *server,
                            uint32_t entity);

// Copies an entity as it was at a game time. With a command's `time`, that is what the client drew, bit for
// bit if it held the ticks on both sides. For an entity that the client predicts, have it send the time from
// snw_client_draw_time instead. The time is clamped to the history, and to game time's last jump; `info`
// tells which was used. `state` or `info` may be NULL. Errors: NOT_FOUND (none then), BUFFER.
int32_t snw_server_rewind(struct snw_server *server,
                          uint32_t entity,
                          int64_t time,
                          void *state,
                          size_t size,
                          struct snw_entity_info *info);

// Copies, as snw_server_rewind does, every entity that had one type at a game time: lists them in rising
// order, and fills structs that lie `stride` bytes apart. Both arrays have room for `capacity`. Unless
// `among` is NULL, it takes only those `among_count` entities, in their order. Errors: BUFFER.
int32_t snw_server_rewind_many(struct snw_server *server,
                               uint32_t type,
                               int64_t time,
                               const uint32_t *among,
                               size_t among_count,
                               uint32_t *entities,
                               void *states,
                               size_t stride,
                               size_t capacity);

// Numbers the tick under way; call it before that tick's polls. Every tick that the server and its clients
// then give or take has the engine's numbers, on a client from SNW_EVENT_READY on. A level's first tick may
// have any number from 1. After that the numbers rise, and a commit may come up to 1,024 after the last: the
// ticks between are taken to have passed at the tick rate. Held commands are polled for each numbered tick,
// even if it gets no commit.
int32_t snw_server_set_tick(struct snw_server *server,
                            uint64_t tick);

// Changes the ticks a second, 1 to 1000, at any time: the next commit is the first that the new interval
// follows. Clients follow it, and `snw_status.tick_interval` tells them. The history keeps the number of
// ticks that it had, so create the server with a `history` that is long enough at the highest rate.
int32_t snw_server_set_tick_rate(struct snw_server *server,
                                 double tick_rate);

// Rounds a struct in place as the wire would. Call it after each command if the type has a `step`, so that
// the server steps from the values that the client predicts from. Errors: VALUE.
int32_t snw_server_quantize(struct snw_server *server, uint32_t type, void *state, size_t size);

// Gives an entity to a client, who sees it privately and predicts it; with client 0, to nobody. A client
// controls up to 16, which with their groups may take at most 31 KiB. Errors: NOT_FOUND, LIMIT.
int32_t snw_server_set_controller(struct snw_server *server, uint32_t entity, snw_client_id client);

// Puts an entity in a group whose members arrive together or not at all. The engine picks the number; 0 is no
// group. Errors: NOT_FOUND, LIMIT (the group could exceed 31 KiB).
int32_t snw_server_set_group(struct snw_server *server, uint32_t entity, uint32_t group);

// ---- 9. Server: visibility and priority

// How one client sees one entity, for snw_server_set_view: the visibility rules decide, and what they show is
// public.
#define SNW_VIEW_RULES 0

// How one client sees one entity, for snw_server_set_view: never sent.
#define SNW_VIEW_HIDDEN 1

// How one client sees one entity, for snw_server_set_view: always sent, without private fields.
#define SNW_VIEW_PUBLIC 2

// How one client sees one entity, for snw_server_set_view: always sent, with private fields.
#define SNW_VIEW_PRIVATE 3

// Whom the rules may show an entity to, for snw_server_set_audience: all but the listed clients.
#define SNW_AUDIENCE_EXCEPT 0

// Whom the rules may show an entity to, for snw_server_set_audience: the listed clients and no others.
#define SNW_AUDIENCE_ONLY 1

// A bit of `snw_place.flags`: seen from anywhere, and whatever the engine's own lists say.
#define SNW_EVERYWHERE 1

// A level's potentially visible set.
typedef struct snw_map {
  uint32_t size;
  // Up to 65,536.
  uint32_t cluster_count;
  // Up to 65,536. With none, areas are not tested.
  uint32_t area_count;
  // The bytes from one row to the next. Default: (cluster_count + 7) / 8.
  uint32_t row_bytes;
  // `cluster_count * row_bytes` bytes. Cluster a sees b if row a has bit b % 8 of byte b / 8. With NULL each
  // sees all.
  const uint8_t *rows;
} snw_map;

// A point that a client sees from. It sees what passes both its cluster test and its radius test; a test that
// the viewpoint or the entity gives no data for is passed. SNW_NONE is a cluster or area inside a wall.
typedef struct snw_viewpoint {
  uint32_t size;
  // The area that it is in, if the map has any.
  uint32_t area;
  // Three floats, or NULL. A radius needs it, and it lets near entities go first at the bandwidth limit.
  const float *position;
  // The clusters that the viewpoint is in. It sees what any of them sees.
  const uint32_t *clusters;
  uint32_t cluster_count;
  // How far it sees, up to 1e15. Default: no radius test.
  float radius;
  // How much further an entity that is seen may go before it is lost. Default: a tenth of the radius.
  float hysteresis;
  uint32_t reserved;
} snw_viewpoint;

// Where an entity is.
typedef struct snw_place {
  uint32_t size;
  // SNW_EVERYWHERE.
  uint32_t flags;
  // Three floats, or NULL.
  const float *position;
  // The clusters that it touches. NULL passes every cluster test; any other empty list passes none.
  const uint32_t *clusters;
  // The areas that it touches. With none, or if it has no cluster test, doors do not hide it.
  const uint32_t *areas;
  // Whoever sees the entity from a viewpoint also sees from this one; or NULL.
  const struct snw_viewpoint *portal;
  uint32_t cluster_count;
  uint32_t area_count;
  // The portal works only from this near to `position`. Default: any distance.
  float portal_range;
  uint32_t reserved;
} snw_place;

// Replaces the map, with every door closed. Entities and viewpoints keep their numbers. Errors: LIMIT.
int32_t snw_server_set_map(struct snw_server *server, const struct snw_map *map);

// Opens the door between two areas if `open` is not 0, else closes it.
int32_t snw_server_set_door(struct snw_server *server, uint32_t area, uint32_t other_area, uint32_t open);

// Says where an entity is, until the next such call. An entity with no place is seen from anywhere. Errors:
// NOT_FOUND.
int32_t snw_server_set_place(struct snw_server *server, uint32_t entity, const struct snw_place *place);

// Sets only the positions of `count` entities, placed before or not. Their numbers are `entities`, or if that
// is NULL they run from `first`. Each position is three floats, and they lie `stride` bytes apart. If one is
// refused, none is set. Errors: NOT_FOUND.
int32_t snw_server_set_positions(struct snw_server *server,
                                 const uint32_t *entities,
                                 uint32_t first,
                                 size_t count,
                                 const float *positions,
                                 size_t stride);

// Replaces a client's viewpoints, up to 64. It sees what any of them sees; with none, everything. Errors:
// NOT_FOUND, LIMIT.
int32_t snw_server_set_viewpoints(struct snw_server *server,
                                  snw_client_id client,
                                  const struct snw_viewpoint *viewpoints,
                                  size_t count);

// Limits whom the rules may show an entity to, by an SNW_AUDIENCE_ constant and a list of clients. Errors:
// NOT_FOUND.
int32_t snw_server_set_audience(struct snw_server *server,
                                uint32_t entity,
                                uint32_t audience,
                                const snw_client_id *clients,
                                size_t count);

// Says which clients get an entity's fields that have this `snw_field.circle`, 1 to 8, until the next such
// call: a team, a squad, the spectators. At first none does, but for those that see it privately. Errors:
// NOT_FOUND.
int32_t snw_server_set_circle(struct snw_server *server,
                              uint32_t entity,
                              uint32_t circle,
                              const snw_client_id *clients,
                              size_t count);

// Sets how one client sees one entity, to an SNW_VIEW_ constant, for as long as both last. A controller sees
// its entity privately whatever this says. Errors: NOT_FOUND.
int32_t snw_server_set_view(struct snw_server *server, uint32_t entity, snw_client_id client, uint32_t view);

// The engine's own visibility: limits a client to the listed entity numbers, in any order, until the next
// such call. It still sees what it controls. Errors: NOT_FOUND, LIMIT.
int32_t snw_server_set_visible(struct snw_server *server,
                               snw_client_id client,
                               const uint32_t *entities,
                               size_t count);

// The engine's own visibility: limits a client to the entities in a bit set of `length` bytes, until the
// limit is next set. Entity k is bit k % 8 of byte k / 8. NULL lifts the limit, even one from
// snw_server_set_visible. Errors: NOT_FOUND.
int32_t snw_server_set_visible_bits(struct snw_server *server,
                                    snw_client_id client,
                                    const void *bits,
                                    size_t length);

// Lists, in rising order, the entities that a client would see if the tick ended now. Errors: NOT_FOUND.
int32_t snw_server_visible(struct snw_server *server,
                           snw_client_id client,
                           uint32_t *entities,
                           size_t capacity);

// Weights an entity, 0.001 to 1000, for one client or with client 0 for all. When a tick exceeds a client's
// rate, records wait by the product of these two, the type's priority and nearness. Errors: NOT_FOUND.
int32_t snw_server_set_priority(struct snw_server *server,
                                uint32_t entity,
                                snw_client_id client,
                                float priority);

// ---- 10. Client: configuration and status

// A bit of `snw_client_config.flags`: entity events and typed effects come as the data arrives, not at the
// view time.
#define SNW_EVENTS_ON_ARRIVAL 256

// A bit of `snw_client_config.flags`: after each SNW_EVENT_LEVEL the client stays loading until
// snw_client_ready.
#define SNW_MANUAL_READY 512

// A bit of `snw_client_config.flags`: each snapshot that has arrived whole gives SNW_EVENT_SNAPSHOT.
#define SNW_SNAPSHOT_EVENTS 2048

// A value of `snw_status.state`: the server has not accepted the client yet.
#define SNW_STATE_CONNECTING 1

// A value of `snw_status.state`: accepted, with no snapshot of this level yet.
#define SNW_STATE_LOADING 2

// A value of `snw_status.state`: receiving snapshots.
#define SNW_STATE_PLAYING 3

// A value of `snw_status.state`: the session is over, but the client is still telling the server so.
#define SNW_STATE_CLOSING 4

// A value of `snw_status.state`: the session is over, and nothing more is sent.
#define SNW_STATE_CLOSED 5

// A client's settings. A first client sets `address`, `types`, `type_count` and `command`.
typedef struct snw_client_config {
  uint32_t size;
  // SNW_PLAINTEXT, SNW_IO_THREAD, SNW_FOREIGN, SNW_EVENTS_ON_ARRIVAL, SNW_MANUAL_READY, SNW_SNAPSHOT_EVENTS.
  uint32_t flags;
  // The server: "host:port" or "[ipv6]:port". With NULL the engine moves the datagrams and sets the clock.
  const char *address;
  // The path of a recording to play, in place of an address. See Playback in the conventions.
  const char *recording;
  // Matched with the server's by name. Entities of other types are skipped, as are fields that this build
  // lacks; fields that the server lacks read as their defaults. Fields of one name must agree in count and
  // element type, but integers of one sign may differ in size if the server's bits fit. With no types, the
  // server's are taken.
  const struct snw_type *types;
  // The type of the commands. With NULL, the server's is taken.
  const struct snw_type *command;
  // The server's public key, SNW_KEY_BYTES long; a server with another never gets the join data. With NULL
  // the session is encrypted, but the server is not authenticated.
  const uint8_t *server_key;
  // Up to 4,096 opaque bytes for the server's engine, such as a name or a ticket.
  const void *join_data;
  size_t join_length;
  // What the client has, to compare with each level's list; snw_client_ready replaces it.
  const struct snw_content *contents;
  // The silence after which the server is given up, 0.5 s to 30 minutes; while the server starts a level, its
  // `loading_timeout` if that is longer. Once connected, a stall of the client's own counts as at most a
  // quarter of it, or 250 ms if that is more. Default 10 s.
  int64_t timeout;
  // The most bytes of entity history that a server can make this client hold, 1 MiB to 64 GiB. Default 256
  // MiB.
  uint64_t max_memory;
  // Only with SNW_PLAINTEXT: makes the bytes the same in every run, for tests. Default: random.
  uint64_t seed;
  uint32_t type_count;
  // The most bytes a second that the server should send, 2,000 to 1e9. Default: the server's cap.
  uint32_t rate;
  // The most snapshots a second. Default: one every tick.
  uint32_t snapshot_rate;
  // Datagrams a second that carry commands and acks, 5 to 1,000. New messages may add a quarter as many, and
  // a backlog that fills whole datagrams is not limited by it. Default 60.
  uint32_t packet_rate;
  uint32_t content_count;
  // The largest transfer that the server may send, up to 1 GiB. Default 256 MiB.
  uint32_t max_transfer;
} snw_client_config;

// A client's state and progress, from snw_client_status.
typedef struct snw_status {
  uint32_t size;
  // An SNW_STATE_ constant.
  uint32_t state;
  // The server's time per tick.
  int64_t tick_interval;
  // The newest tick of which anything has arrived.
  uint64_t tick;
  // The game time of `tick`.
  int64_t time;
  // The newest tick that arrived whole with nothing deferred.
  uint64_t complete_tick;
  // The tick of the latest server state of the controlled entities.
  uint64_t applied_tick;
  // The last command that the server had applied by `applied_tick`.
  uint64_t applied_command;
  // The number that the next command will have. Those between `applied_command` and it are pending.
  uint64_t next_command;
  // The public key that the server proved, pinned or not; zeros in plaintext.
  uint8_t server_key[32];
  // The client's place among the server's clients, or SNW_NONE.
  uint32_t slot;
  uint32_t reserved;
  // The server tick that prediction starts from: the newest for which all of the predicted set has arrived.
  // With no set, that is `applied_tick` once the events are polled.
  uint64_t rollback_tick;
  // The last command that the server had applied by `rollback_tick`.
  uint64_t rollback_command;
} snw_status;

// Makes a client of a server in this process, for a listen server. It joins, plays and is destroyed like any
// other, and either handle may be destroyed first. It has no socket, no encryption and no limit on its rate,
// and draws one snapshot behind the newest. It runs by the system's clock until snw_client_set_clock. The
// config has no `address` or `recording`; its `server_key`, `packet_rate` and SNW_IO_THREAD do not count.
// `error` may be NULL. Errors: SCHEMA.
int32_t snw_server_connect_local(struct snw_server *server,
                                 const struct snw_client_config *config,
                                 struct snw_client **client,
                                 struct snw_error *error);

// Copies the code and message of the last call on this client that failed.
int32_t snw_client_last_error(struct snw_client *client, struct snw_error *error);

// Gives the client's state, its slot, and its latest ticks and commands.
int32_t snw_client_status(struct snw_client *client, struct snw_status *status);

// Changes the config's `rate` and `snapshot_rate`. Errors: FULL.
int32_t snw_client_set_rate(struct snw_client *client, uint32_t rate, uint32_t snapshot_rate);

// Leaves, after delivering the queued messages for up to a second. The server is told `text`, which may be
// NULL. Poll until the state is SNW_STATE_CLOSED.
int32_t snw_client_disconnect(struct snw_client *client, const char *text);

// ---- 11. Client: reading entities

// A bit of `snw_entity_info.flags`: the state has its private fields, or those of a circle; otherwise they
// are defaults.
#define SNW_ENTITY_PRIVATE 1

// A bit of `snw_entity_info.flags`: this client controls the entity.
#define SNW_ENTITY_CONTROLLED 2

// A bit of `snw_entity_info.flags`: the state comes from the client's prediction.
#define SNW_ENTITY_PREDICTED 4

// A bit of `snw_entity_info.flags`: the view time is past what is known of the entity.
#define SNW_ENTITY_EXTRAPOLATED 8

// A bit of `snw_entity_info.flags`: the rewound entity has been destroyed since, even if another has its
// number.
#define SNW_ENTITY_GONE 16

// A bit of `snw_entity_info.flags`: the rewound entity has teleported since.
#define SNW_ENTITY_TELEPORTED 32

// What is known of the state that a read gave.
typedef struct snw_entity_info {
  uint32_t size;
  // An index into the config's types.
  uint32_t type;
  // The tick since which the client has seen this state.
  uint64_t tick;
  // The game time of `tick`.
  int64_t time;
  // The tick through which the state is known to have stood.
  uint64_t known_tick;
  // The game time of `known_tick`.
  int64_t known_time;
  // Differs between the successive entities of one number; it wraps at 16 bits.
  uint32_t generation;
  // Counts the entity's teleports; it wraps at 16 bits.
  uint32_t teleports;
  // SNW_ENTITY_ bits.
  uint32_t flags;
  uint32_t reserved;
} snw_entity_info;

// Lists the entities that this client controls, in rising order.
int32_t snw_client_controlled(struct snw_client *client, uint32_t *entities, size_t capacity);

// Reads the state to draw, predicted or interpolated, of every entity of one type: lists them in rising
// order, and fills structs that lie `stride` bytes apart. Both arrays have room for `capacity`. Errors:
// STATE, BUFFER.
int32_t snw_client_read_many(struct snw_client *client,
                             uint32_t type,
                             uint32_t *entities,
                             void *states,
                             size_t stride,
                             size_t capacity);

// Copies the latest server state of an entity, neither blended nor predicted. `state` or `info` may be NULL.
// Errors: STATE, NOT_FOUND, BUFFER.
int32_t snw_client_latest(struct snw_client *client,
                          uint32_t entity,
                          void *state,
                          size_t size,
                          struct snw_entity_info *info);

// Copies the server's state of an entity at a tick, neither blended nor predicted. It is sure if `known_tick`
// reaches that tick, and for the predicted set at `snw_status.rollback_tick`, except that under a rate limit
// a member can be older in its first round trip, or while no tick of the set arrives whole. `state` or `info`
// may be NULL. Errors: STATE, NOT_FOUND (not in view then, or before the history), BUFFER.
int32_t snw_client_read_at(struct snw_client *client,
                           uint32_t entity,
                           uint64_t tick,
                           void *state,
                           size_t size,
                           struct snw_entity_info *info);

// Lists the entities that snw_client_read_at can give for a tick, in rising order. Errors: STATE, NOT_FOUND
// (before the history).
int32_t snw_client_entities_at(struct snw_client *client, uint64_t tick, uint32_t *entities, size_t capacity);

// Lists, in rising order, the entities that have changed, come or gone through `tick`, and that no earlier
// call has listed for that change; the first call lists all. UINT64_MAX is the newest tick. Read each with
// snw_client_read_at, where NOT_FOUND means that it is gone. Those beyond `capacity` stay for the next call.
// Its time follows the number of changes, not of entities. An entity is not listed because one that it refers
// to has gone. Errors: STATE.
int32_t snw_client_changed(struct snw_client *client,
                           uint64_t tick,
                           uint32_t *entities,
                           size_t capacity);

// Gives the game time that snw_client_read shows an entity for: the view time, the predicted time, or one
// between them while it switches. Evaluate its trajectory or animation at that time. Errors: STATE,
// NOT_FOUND.
int32_t snw_client_draw_time(struct snw_client *client,
                             uint32_t entity,
                             int64_t *time);

// Copies an entity's unblended states at or before a game time, and after it. `from` stood until its
// `known_time`, and `to` from its `time`. With no later state of the same entity, both are the earlier. Any
// state or info may be NULL. Errors: STATE, NOT_FOUND (not in view then, or before the history), BUFFER.
int32_t snw_client_pair(struct snw_client *client,
                        uint32_t entity,
                        int64_t time,
                        void *from,
                        void *to,
                        size_t size,
                        struct snw_entity_info *from_info,
                        struct snw_entity_info *to_info);

// ---- 12. Client: frames, smoothing and the lagometer

// For a time in snw_smoothing: none at all, where 0 would mean the default.
#define SNW_ZERO -1

// A bit of `snw_smoothing.flags`: reads give the newest states as they are.
#define SNW_NO_INTERPOLATION 1

// A bit of `snw_frame.flags`: the view time is past the newest tick received.
#define SNW_FRAME_EXTRAPOLATED 1

// A graph of snw_client_lagometer: for each frame, the time of data in hand; negative while extrapolating.
#define SNW_LAG_FRAMES 0

// A graph of snw_client_lagometer: for each snapshot datagram, the round trip, SNW_LAG_LOST or
// SNW_LAG_DEFERRED.
#define SNW_LAG_SNAPSHOTS 1

// A sample of the graph SNW_LAG_SNAPSHOTS: the datagram was lost.
#define SNW_LAG_LOST -1

// A sample of the graph SNW_LAG_SNAPSHOTS: something was deferred by the bandwidth limit.
#define SNW_LAG_DEFERRED -2

// The samples that each graph of snw_client_lagometer keeps.
#define SNW_LAG_SAMPLES 128

// How a client hides latency.
typedef struct snw_smoothing {
  uint32_t size;
  // SNW_NO_INTERPOLATION.
  uint32_t flags;
  // How far behind the snapshots' usual arrival to draw, up to 2 s, or SNW_ZERO. Default: the least that the
  // measured jitter and loss allow.
  int64_t delay;
  // Added to the delay, within a second either way.
  int64_t nudge;
  // How far past its data an entity may be carried, up to 1 s, or SNW_ZERO. Default 100 ms.
  int64_t max_extrapolation;
  // How long a prediction error takes to fade, up to 10 s, or SNW_ZERO. Default 100 ms.
  int64_t error_time;
  // An error longer than this, in any blended field but an angle, is not smoothed. Default: no limit.
  double snap_distance;
  // The most that the default delay may grow to, up to 2 s, or SNW_ZERO. Default 1.5 s.
  int64_t max_delay;
  // How long an entity takes to go from interpolated to predicted or back, up to 10 s, or SNW_ZERO. Default:
  // twice the time by which prediction leads the view, within 0.1 to 4 s, or none if `error_time` is
  // SNW_ZERO.
  int64_t switch_time;
} snw_smoothing;

// The times of one frame.
typedef struct snw_frame {
  uint32_t size;
  // SNW_FRAME_EXTRAPOLATED.
  uint32_t flags;
  // The view time: the game time that reads show. It never goes back, unless game time jumps.
  int64_t time;
  // The tick at or before the view time.
  uint64_t tick;
  // How far the view time lies from `tick` toward the next, from 0 to 1.
  double fraction;
  // How far the view time trails the snapshots' usual arrival.
  int64_t delay;
  // With SNW_HOLD_COMMANDS: the tick that the next command is for.
  uint64_t command_tick;
  // With SNW_HOLD_COMMANDS: how far the command clock lies into its tick.
  double command_fraction;
  // With SNW_HOLD_COMMANDS: how many commands to make now.
  uint32_t commands_due;
  uint32_t reserved;
} snw_frame;

// Replaces all the smoothing settings, at any time.
int32_t snw_client_set_smoothing(struct snw_client *client, const struct snw_smoothing *smoothing);

// Lists the samples of SNW_LAG_FRAMES or SNW_LAG_SNAPSHOTS, newest first.
int32_t snw_client_lagometer(struct snw_client *client, uint32_t graph, int32_t *samples, size_t capacity);

// ---- 13. Client: commands

// As a command's duration: the time since the last command, or one tick if commands are held.
#define SNW_AUTO -1

// Copies a command after `snw_status.rollback_command`, as the server will see it. Returns its duration.
// Errors: STATE, NOT_FOUND.
int32_t snw_client_pending(struct snw_client *client, uint64_t number, void *command, size_t size);

// Gives the tick that a pending command is for; 0 unless the server has SNW_HOLD_COMMANDS. Errors: STATE,
// NOT_FOUND.
int32_t snw_client_pending_tick(struct snw_client *client,
                                uint64_t number,
                                uint64_t *tick);

// ---- 14. Client: prediction

// The first of the local numbers that predicted spawns have. No entity of a server has so high a number.
#define SNW_FIRST_LOCAL_ENTITY 1073741824

// A bit of `snw_step.flags`: this step has not been run before, so sounds and effects may fire.
#define SNW_FIRST_RUN 1

// What a prediction hook can read and spawn into.
typedef struct snw_world snw_world;

// One command to apply to the predicted entities. It and all that it points at live until the hook returns.
typedef struct snw_step {
  uint32_t size;
  // SNW_FIRST_RUN.
  uint32_t flags;
  uint64_t number;
  int64_t duration;
  // The engine's command struct, as the server will see it. NULL for the restore hook.
  const void *command;
  // The number of predicted entities: at least one, except for the restore hook.
  size_t count;
  // Their numbers: the controlled ones in rising order, the predicted set in rising order, then the spawns.
  const uint32_t *entities;
  // The type of each of `entities`.
  const uint32_t *types;
  // The struct of each of `entities`, to step in place. Bytes that no field covers are zero.
  void *const *states;
  // Every entity as the server last sent it, for collisions.
  const struct snw_world *world;
  // How many of `entities` the client controls.
  size_t controlled;
  // The server tick whose states this step makes, or that the restore hook is given. It is an estimate unless
  // the server has SNW_HOLD_COMMANDS.
  uint64_t tick;
  // The game time of those states.
  int64_t time;
} snw_step;

// The first differing field of a misprediction.
typedef struct snw_misprediction {
  uint32_t size;
  uint32_t entity;
  // The command after which the client's and the server's states were compared.
  uint64_t command;
  // The client's value. For a string or bytes: four bytes as a little-endian number.
  double predicted;
  // The server's value. For a string or bytes: four bytes as a little-endian number.
  double actual;
  char field[64];
  // The index within an array.
  uint32_t element;
  uint32_t reserved;
} snw_misprediction;

// Applies one command as the server will. It returns 0, or anything else to fail the call that ran it.
typedef int32_t (*snw_predict_fn)(void *user, const struct snw_step *step);

// Sets the hook that predicts commands; NULL switches prediction off. `user` is passed to it. Any field that
// the server changes and the hook does not counts as a misprediction and causes a replay, unless it is
// SNW_UNPREDICTED.
int32_t snw_client_set_predict(struct snw_client *client,
                               snw_predict_fn predict,
                               void *user);

// Sets a hook for an engine that keeps a physics world of its own; NULL removes it. It must make that world
// hold the step's entities, in the step's states, and no other that moves. It runs before the first step,
// before each replay, and whenever the entities have changed, other than by snw_world_spawn. What it writes
// to the states is ignored.
int32_t snw_client_set_restore(struct snw_client *client,
                               snw_predict_fn restore,
                               void *user);

// Describes the latest misprediction: 1 if there has been one, else 0. `snw_stats.mispredictions` counts
// them.
int32_t snw_client_misprediction(struct snw_client *client,
                                 struct snw_misprediction *misprediction);

// From a prediction hook: lists the entities in view as of the newest snapshot, in rising order.
int32_t snw_world_entities(const struct snw_world *world, uint32_t *entities, size_t capacity);

// From a prediction hook: copies the latest server state of an entity, neither blended nor predicted. `state`
// or `info` may be NULL. Errors: NOT_FOUND, BUFFER.
int32_t snw_world_read(const struct snw_world *world,
                       uint32_t entity,
                       void *state,
                       size_t size,
                       struct snw_entity_info *info);

// From a prediction hook, on its own thread: makes an entity that the server will make too, such as a rocket,
// with the same values in its SNW_SPAWN_KEY fields. `state` is the entity at the end of this step, and later
// steps have it. Call it in replays too. Returns its number, which is local until SNW_EVENT_SPAWN_CONFIRMED.
// `error` may be NULL. Errors: SCHEMA (the type has no key), VALUE, LIMIT (256 at once), STATE (from the
// restore hook).
int32_t snw_world_spawn(const struct snw_world *world,
                        uint32_t type,
                        const void *state,
                        size_t size,
                        struct snw_error *error);

// ---- 15. Client: predicting more than the controlled entities

// A bit of `snw_predicted_set.flags`: if the server has SNW_HOLD_COMMANDS, the hook gets one step for each
// server tick, with the newest command that is due by then, rather than one for each command.
#define SNW_STEP_BY_TICK 1

// The entities that a client predicts beside those it controls: up to 1,024, the listed ones first and then
// the nearest. An entity that a `send_interval` holds back is left out.
typedef struct snw_predicted_set {
  uint32_t size;
  // SNW_STEP_BY_TICK.
  uint32_t flags;
  // These entities, in any order, while they are in view.
  const uint32_t *entities;
  size_t entity_count;
  // Also those within this distance of a controlled entity, until they are a quarter further. Default: none.
  double radius;
  // With a radius: the name of the field that holds a position, in one to three numbers.
  const char *position;
  // With a radius: the types that it takes. Default: all that have the field.
  const uint32_t *types;
  uint32_t type_count;
  // The most steps by which prediction runs ahead of the server, and so in one replay: 1 to 1,024. There it
  // waits. Default 256.
  uint32_t max_replay;
} snw_predicted_set;

// Chooses what is predicted beside the controlled entities, or with NULL nothing. Call it as often as every
// frame; it takes effect with the next snapshot, and outlasts levels. The server keeps the set together under
// loss and a rate limit, so all of it goes back to one tick for a replay. With no prediction hook, the engine
// can step it from `snw_status.rollback_tick` itself. Errors: LIMIT.
int32_t snw_client_set_predicted(struct snw_client *client,
                                 const struct snw_predicted_set *set);

// Lists the predicted set as of `snw_status.rollback_tick`, in rising order, without what the client
// controls.
int32_t snw_client_predicted(struct snw_client *client,
                             uint32_t *entities,
                             size_t capacity);

// ---- 16. Client: inspecting types

// Describes one of the client's types, from index 0 on, or with SNW_NONE its command: 1 if there is one, else
// 0. A client that declared none has the server's, laid out as a C compiler would. `fields` is NULL; the
// other pointers live as long as the client. Errors: STATE (before SNW_EVENT_CONNECTED).
int32_t snw_client_type(struct snw_client *client, uint32_t index, struct snw_type *type);

// Describes field `index`, from 0 on, of one of the client's types, or with type SNW_NONE of its command: 1
// if there is one, else 0. The names live as long as the client; the other pointers are NULL. Errors: STATE
// (before SNW_EVENT_CONNECTED).
int32_t snw_client_field(struct snw_client *client,
                         uint32_t type,
                         uint32_t index,
                         struct snw_field *field);

// ---- 17. Messages

// A flag for sending a message: it goes in one datagram, which may be lost. It has at most datagram_size - 50
// bytes.
#define SNW_UNRELIABLE 1

// A flag for sending a message: it goes in one datagram, repeated for up to half a second until acked. It
// arrives at most once, and has at most datagram_size - 50 bytes.
#define SNW_REPEATED 2

// A flag for sending a message: the client gets it when its view time reaches the next commit. Only a server
// may give it. A reliable one holds back those sent after it on its channel.
#define SNW_TIMED 4

// A flag for sending a message: SNW_REPEATED and SNW_TIMED together, for an effect such as an explosion.
#define SNW_ONE_SHOT 6

// A flag for sending a message: reliable, but without order: it arrives once, as soon as it is whole. It
// takes no channel.
#define SNW_UNORDERED 32

// A flag for snw_server_send and snw_server_broadcast: a client whose queue is full is skipped, where
// otherwise the call would fail for all. The call returns how many were, and SNW_EVENT_MESSAGES_SKIPPED names
// each.
#define SNW_SKIP_FULL 64

// The number of ordered message channels in each direction.
#define SNW_CHANNELS 8

// Where SNW_CHANNEL(n) puts the channel within the flags.
#define SNW_CHANNEL_SHIFT 8

// Queues a message for one client. `flags`: at most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and
// SNW_REPEATED; SNW_TIMED; SNW_SKIP_FULL. With none, it arrives once, and in order on channel 0. Each client
// has a queue for each channel and one for unordered messages, of 4,096 unacked messages or 6 MiB each, and
// one of 1,024 unreliable messages. Returns 0, or 1 if SNW_SKIP_FULL skipped the client. Errors: NOT_FOUND,
// STATE (not accepted yet), LIMIT (too large), FULL.
int32_t snw_server_send(struct snw_server *server,
                        snw_client_id client,
                        const void *data,
                        size_t length,
                        uint32_t flags);

// Queues a message for every client that has a slot, in the queues that snw_server_send fills. `flags`: at
// most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and SNW_REPEATED; SNW_TIMED; SNW_SKIP_FULL. If
// one's queue is full, nobody gets it; with SNW_SKIP_FULL the others do, and it returns how many were
// skipped. Errors: LIMIT, FULL.
int32_t snw_server_broadcast(struct snw_server *server, const void *data, size_t length, uint32_t flags);

// Queues a message for whoever sees an entity at their next snapshot, or, if it is destroyed before that, saw
// it at their last. `flags`: SNW_UNRELIABLE or SNW_REPEATED; SNW_TIMED. Up to 16,384 such messages are sent a
// second. SNW_SKIP_FULL has no effect. Errors: NOT_FOUND, LIMIT, FULL.
int32_t snw_server_send_to_viewers(struct snw_server *server,
                                   uint32_t entity,
                                   const void *data,
                                   size_t length,
                                   uint32_t flags);

// Queues a message for clients with a viewpoint within `range` of `position`, three floats. `flags`:
// SNW_UNRELIABLE or SNW_REPEATED; SNW_TIMED. SNW_SKIP_FULL has no effect. Up to 16,384 such messages are sent
// a second. Beyond half the range ever fewer get it, and none who is at the bandwidth limit. Errors: LIMIT,
// FULL.
int32_t snw_server_send_near(struct snw_server *server,
                             const float *position,
                             float range,
                             const void *data,
                             size_t length,
                             uint32_t flags);

// Queues a message for the server. `flags`: at most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and
// SNW_REPEATED. With none, it arrives once, and in order on channel 0. There is a queue for each channel and
// one for unordered messages, of 4,096 unacked messages or 6 MiB each, and one of 1,024 unreliable messages.
// Errors: STATE, LIMIT (too large), FULL.
int32_t snw_client_send(struct snw_client *client, const void *data, size_t length, uint32_t flags);

// A flag for sending a reliable message: it goes on ordered channel `n`, 0 to SNW_CHANNELS - 1. No channel
// waits for another. With no flag, a message arrives once, and in order on channel 0.
#define SNW_CHANNEL(n) ((uint32_t)(n) << SNW_CHANNEL_SHIFT)

// ---- 18. Typed effects

// A bit of `snw_reach.flags`: only for whoever sees `entity` at their next snapshot, or saw it until it was
// destroyed. Those who see it privately get the effect's private fields.
#define SNW_TO_VIEWERS 1

// A bit of `snw_reach.flags`: everyone who gets the effect gets its private fields.
#define SNW_WITH_PRIVATE 2

// Who gets an effect. With all zeros, every client in the level does, without its private fields.
typedef struct snw_reach {
  uint32_t size;
  // SNW_TO_VIEWERS, SNW_WITH_PRIVATE.
  uint32_t flags;
  // Three floats: only for clients with a viewpoint within `range` of them. Beyond half the range ever fewer
  // get it, and none who is at the bandwidth limit. NULL for no such test, and with SNW_TO_VIEWERS.
  const float *position;
  // The clients that `audience` leaves out, or limits the effect to.
  const snw_client_id *clients;
  uint32_t client_count;
  // SNW_AUDIENCE_EXCEPT or SNW_AUDIENCE_ONLY.
  uint32_t audience;
  // The entity of SNW_TO_VIEWERS.
  uint32_t entity;
  // The distance from `position`, up to 1e15.
  float range;
} snw_reach;

// Sends a struct of any registered type as an effect of the next commit, such as an explosion or a sound. It
// rides in the snapshots, coded like an entity, and is repeated for up to half a second until acked. A client
// polls it at most once, as SNW_EVENT_EFFECT, when its view time reaches that tick. `size` is at least the
// type's. With `reach` NULL, every client in the level gets it. Up to 16,384 effects and messages for viewers
// or those near are sent a second. Errors: NOT_FOUND (the entity or a client), VALUE, FULL.
int32_t snw_server_send_effect(struct snw_server *server,
                               uint32_t type,
                               const void *state,
                               size_t size,
                               const struct snw_reach *reach);

// ---- 19. Joins, levels, content, the keyed table and shutdown

// A bit of `snw_level.flags`: a client whose content differs stays, loading, so that the engine can send it
// what it lacks. Otherwise it is disconnected.
#define SNW_ALLOW_DOWNLOADS 1

// A file, or anything else that server and client must agree on.
typedef struct snw_content {
  uint32_t size;
  // Any digest that both sides compute alike, such as snw_digest's.
  uint8_t digest[32];
  // From a server it is any text: never use it as a path unchecked.
  char name[256];
} snw_content;

// What a server says of its level.
typedef struct snw_level {
  uint32_t size;
  // SNW_ALLOW_DOWNLOADS.
  uint32_t flags;
  // Up to 63 bytes, or NULL.
  const char *name;
  // Up to 4,096 things that a client must have.
  const struct snw_content *contents;
  size_t content_count;
} snw_level;

// Answers SNW_EVENT_JOIN, now or later: the client gets `slot`, reserved or not, or with SNW_NONE the lowest
// open one. Errors: NOT_FOUND, STATE, FULL (it is taken, or none is open), LIMIT.
int32_t snw_server_accept(struct snw_server *server, snw_client_id client, uint32_t slot);

// Answers SNW_EVENT_JOIN, now or later, by turning the client away. `reason` is SNW_REASON_REFUSED, _FULL,
// _VERSION or _CONTENT; `text` may be NULL and is cut to 255 bytes. Errors: NOT_FOUND, STATE.
int32_t snw_server_refuse(struct snw_server *server, snw_client_id client, uint32_t reason, const char *text);

// Ends every session after delivering its messages, and turns later joins away. `text` may be NULL. Returns
// how many sessions are still ending: poll and call it again until that is 0, about 2 s at most.
int32_t snw_server_shutdown(struct snw_server *server, const char *text);

// Starts a level. Every entity, the map and all viewpoints go; each client gets SNW_EVENT_LEVEL and is READY
// again. The table stays, and game time may start anywhere. Call it before a load that blocks: clients then
// wait up to `loading_timeout` for the server. Errors: LIMIT.
int32_t snw_server_set_level(struct snw_server *server, const struct snw_level *level);

// Copies one entry of the level's content list, from index 0 on: 1 if there is one, else 0. Errors: STATE.
int32_t snw_client_content(struct snw_client *client, uint32_t index, struct snw_content *content);

// Says that the level is loaded, with this content: after SNW_EVENT_LEVEL with SNW_MANUAL_READY, or after a
// download. Returns 1 if that matches the server's list. Else it returns 0, SNW_EVENT_CONTENT names each
// difference, and the session ends unless the level allows downloads. Call it again only once the content has
// changed, not from that event, which it would raise anew. Errors: STATE.
int32_t snw_client_ready(struct snw_client *client, const struct snw_content *contents, size_t count);

// Sets a value of the keyed table (Quake's config strings); an empty one is no value. Each client gets each
// key's latest value, and all of them before a level. Keys are below 65,536, a value has up to 16 KiB, and
// all together 1 MiB. `flags`: SNW_TIMED. Errors: LIMIT.
int32_t snw_server_set_table(struct snw_server *server,
                             uint32_t key,
                             const void *data,
                             size_t length,
                             uint32_t flags);

// Copies a value of the keyed table and returns its length; with NULL and 0, only the length. Errors: LIMIT,
// BUFFER.
int32_t snw_server_table(struct snw_server *server, uint32_t key, void *data, size_t capacity);

// Copies a value of the keyed table, as of the events polled so far, and returns its length; with NULL and 0,
// only the length. Errors: LIMIT, BUFFER.
int32_t snw_client_table(struct snw_client *client, uint32_t key, void *data, size_t capacity);

// ---- 20. Large transfers and foreign datagrams

// Copies up to 1 GiB and sends it in the rate that snapshots and messages leave. Up to 16 wait for each
// client and go one by one; `tag` names one in events. Errors: NOT_FOUND, STATE (the tag is in use), LIMIT,
// FULL.
int32_t snw_server_transfer(struct snw_server *server,
                            snw_client_id client,
                            uint32_t tag,
                            const void *data,
                            size_t length);

// Cancels a transfer from the client, or with the flag SNW_OUTGOING one to it. Errors: NOT_FOUND, STATE.
int32_t snw_server_cancel(struct snw_server *server, snw_client_id client, uint32_t tag, uint32_t flags);

// Copies up to 1 GiB and sends it to the server in the bandwidth that other traffic leaves. Up to 16 wait and
// go one by one; `tag` names one in events. Errors: STATE (also if the tag is in use), LIMIT, FULL.
int32_t snw_client_transfer(struct snw_client *client, uint32_t tag, const void *data, size_t length);

// Cancels a transfer from the server, or with the flag SNW_OUTGOING one to it. Errors: NOT_FOUND, STATE.
int32_t snw_client_cancel(struct snw_client *client, uint32_t tag, uint32_t flags);

// Sends a datagram of the engine's own from the server's port, with the next poll or flush. It has up to
// 1,472 bytes, and its first must be outside 0x90 to 0x9f. Errors: LIMIT, FULL.
int32_t snw_server_send_foreign(struct snw_server *server,
                                const struct snw_address *to,
                                const void *data,
                                size_t length);

// Sends a datagram of the engine's own from the client's port, with the next poll or flush. It has up to
// 1,472 bytes, and its first must be outside 0x90 to 0x9f. Errors: LIMIT, FULL.
int32_t snw_client_send_foreign(struct snw_client *client,
                                const struct snw_address *to,
                                const void *data,
                                size_t length);

// ---- 21. Trajectories

// A value of `snw_trajectory.kind`: it stays at `base`.
#define SNW_TRAJECTORY_STATIONARY 0

// A value of `snw_trajectory.kind`: it moves by `delta` a second.
#define SNW_TRAJECTORY_LINEAR 1

// A value of `snw_trajectory.kind`: it moves by `delta` a second, from `start` until `duration` has passed.
#define SNW_TRAJECTORY_LINEAR_STOP 2

// A value of `snw_trajectory.kind`: it swings by `delta` about `base`, once every `duration`.
#define SNW_TRAJECTORY_SINE 3

// A value of `snw_trajectory.kind`: it starts at velocity `delta` and accelerates by `gravity`.
#define SNW_TRAJECTORY_GRAVITY 4

// A path that costs no bytes while it is followed. Embed it in an entity, register it with SNW_TRAJECTORY,
// and evaluate it at the view time. This struct never grows.
typedef struct snw_trajectory {
  // The game time at which it is at `base`.
  int64_t start;
  int64_t duration;
  float base[3];
  float delta[3];
  float gravity[3];
  uint32_t kind;
} snw_trajectory;

// Writes three floats each of position and velocity at a game time. Either may be NULL.
int32_t snw_trajectory_evaluate(const struct snw_trajectory *trajectory,
                                int64_t time,
                                float *position,
                                float *velocity);

// Rounds `base` and `delta` to whole numbers, which take about half the bytes. Call it at spawn.
int32_t snw_trajectory_snap(struct snw_trajectory *trajectory);

// ---- 22. Sockets, clocks and an engine's own transport

// A datagram for an engine's own transport to send.
typedef struct snw_datagram {
  uint32_t size;
  uint32_t length;
  // From a client it is empty: all its datagrams are for the server.
  struct snw_address to;
  // It lives until the next call on the handle.
  const void *data;
} snw_datagram;

// With client 0, gives the address of the server's socket, with the port that the system picked for port 0.
// Otherwise that client's address. Errors: STATE (no socket), NOT_FOUND, SYSTEM.
int32_t snw_server_address(struct snw_server *server, snw_client_id client, struct snw_address *address);

// Gives the link's clock: the time since creation, or since the engine first set it. It serves as a portable
// timer.
int32_t snw_server_clock(struct snw_server *server, int64_t *now);

// Sends what is due now, rather than at the next poll or commit.
int32_t snw_server_flush(struct snw_server *server);

// Returns the microseconds that the server may be left alone if no datagram arrives, at most a second.
int32_t snw_server_timeout(struct snw_server *server);

// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
// threads wait meanwhile. Errors: STATE (no socket).
int32_t snw_server_wait(struct snw_server *server, int64_t most);

// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
// STATE.
int32_t snw_server_socket(struct snw_server *server, int64_t *socket);

// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back. Errors:
// STATE (the server has an address).
int32_t snw_server_set_clock(struct snw_server *server, int64_t now);

// For an engine's own transport: hands over a datagram. A bad one is dropped and counted, and is no error.
// Errors: STATE.
int32_t snw_server_receive(struct snw_server *server,
                           const struct snw_address *from,
                           const void *data,
                           size_t length);

// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until it
// gives 0 after each commit, and whenever the timeout has passed. Errors: STATE.
int32_t snw_server_transmit(struct snw_server *server, struct snw_datagram *datagram);

// Gives the link's clock: the time since creation, or since the engine first set it. It serves as a portable
// timer.
int32_t snw_client_clock(struct snw_client *client, int64_t *now);

// Sends what is due now, rather than at the next poll.
int32_t snw_client_flush(struct snw_client *client);

// Returns the microseconds that the client may be left alone if no datagram arrives, at most a second.
int32_t snw_client_timeout(struct snw_client *client);

// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
// threads wait meanwhile. Errors: STATE (no socket).
int32_t snw_client_wait(struct snw_client *client, int64_t most);

// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
// STATE.
int32_t snw_client_socket(struct snw_client *client, int64_t *socket);

// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back. Errors:
// STATE (the client has an address).
int32_t snw_client_set_clock(struct snw_client *client, int64_t now);

// For an engine's own transport: hands over a datagram from the server. A bad one is dropped and counted, and
// is no error. Errors: STATE.
int32_t snw_client_receive(struct snw_client *client, const void *data, size_t length);

// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until it
// gives 0 once a frame, and whenever the timeout has passed. Errors: STATE.
int32_t snw_client_transmit(struct snw_client *client, struct snw_datagram *datagram);

// ---- 23. The link simulator

// A typical LAN link, for snw_conditions_preset. In each direction: 0.5 ms of delay and 0.2 ms of jitter.
#define SNW_PRESET_LAN 1

// A typical DSL link, for snw_conditions_preset. In each direction: 15 ms of delay and 2 ms of jitter; 0.1%
// lost; 125,000 bytes a second with a queue of 200 ms.
#define SNW_PRESET_DSL 2

// A typical Wi-Fi link, for snw_conditions_preset. In each direction: 15 ms of delay and 8 ms of jitter; 1%
// lost, in bursts of 2; a stall of 150 ms about every 10 s.
#define SNW_PRESET_WIFI 3

// A typical mobile link, for snw_conditions_preset. In each direction: 40 ms of delay and 15 ms of jitter; 1%
// lost, in bursts of 3; 250,000 bytes a second with a queue of 500 ms; a stall of 300 ms about every 20 s.
#define SNW_PRESET_MOBILE 4

// What the link simulator does to each direction. All zeros is a perfect link.
typedef struct snw_conditions {
  uint32_t size;
  // Bytes a second, IP and UDP headers counted; a server's clients share them. Default: unlimited.
  uint32_t bandwidth;
  // One way, up to 10 s: half of the round trip.
  int64_t delay;
  // Each datagram's delay varies by up to this much either way, up to 10 s.
  int64_t jitter;
  // The longest wait for bandwidth before a datagram is dropped, up to 60 s. Default 1 s.
  int64_t queue;
  // The share of datagrams lost, 0 to 1.
  double loss;
  // The mean number lost in a row, up to 1e6. Default: losses are independent.
  double burst;
  // The share that arrive twice, 0 to 1.
  double duplicate;
  // The share held back by up to 100 ms more, 0 to 1.
  double reorder;
  // Equal seeds give equal faults.
  uint64_t seed;
  // In a stall, neither direction delivers anything for this long; then all that was held arrives, in the
  // order of sending. Up to 60 s, and less than the spacing. A server's clients stall together. Default:
  // none.
  int64_t stall_length;
  // The mean time from one stall's start to the next, up to an hour. Default 10 s.
  int64_t stall_spacing;
} snw_conditions;

// Fills `conditions` with an SNW_PRESET_ link and a seed of 0. Change what you like, and pass it to a
// simulate call.
int32_t snw_conditions_preset(uint32_t preset,
                              struct snw_conditions *conditions);

// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up to
// 65,536 datagrams are under way in each direction.
int32_t snw_server_simulate(struct snw_server *server, const struct snw_conditions *conditions);

// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up to
// 65,536 datagrams are under way in each direction.
int32_t snw_client_simulate(struct snw_client *client, const struct snw_conditions *conditions);

// ---- 24. Status queries and LAN discovery

// What a server tells anyone who asks. Nothing in it is authenticated.
typedef struct snw_server_info {
  uint32_t size;
  uint32_t players;
  uint32_t max_clients;
  uint32_t reserved;
  // The round trip of the query that was answered.
  int64_t round_trip;
  // The server's name, with no control characters.
  char name[64];
  // The level's name, with no control characters.
  char level[64];
  // Where the answer came from. snw_address_format gives the text for a client's config.
  struct snw_address address;
  // The version of the server's protocol: 1 for release 1.0, and 2 for 1.1.
  uint32_t protocol;
  // 1 if this library speaks that protocol, else 0: a join would end with SNW_REASON_VERSION.
  uint32_t compatible;
} snw_server_info;

// Asks the server at "host:port" for its status, and blocks for up to `timeout`, at most 60 s. `error` may be
// NULL. Errors: NOT_FOUND (no answer), SYSTEM.
int32_t snw_query(const char *address,
                  int64_t timeout,
                  struct snw_server_info *info,
                  struct snw_error *error);

// Finds servers: sends a status query four times a second to a broadcast or multicast "host:port", such as
// "255.255.255.255:27960", and blocks for `timeout`, at most 60 s. Only a server that listens on all
// addresses hears it. Fills `servers` in the order of first answers, each server once, with its latest status
// and shortest round trip. Set `size` in the first element only. Returns how many answered: 0 to 1,024, which
// may exceed `capacity`. `error` may be NULL. Errors: SYSTEM (also if no query could be sent).
int32_t snw_discover(const char *address,
                     int64_t timeout,
                     struct snw_server_info *servers,
                     size_t capacity,
                     struct snw_error *error);

// ---- 25. Recording and playback

// A bit of `snw_playback.flags`: it holds a server's whole world, rather than one client's view.
#define SNW_WHOLE_WORLD 1

// Where playback stands. Tick t of the present level lies at the position (t - first_tick) * tick_interval.
typedef struct snw_playback {
  uint32_t size;
  // SNW_WHOLE_WORLD.
  uint32_t flags;
  int64_t position;
  // The position of the end, as the file was when it was opened.
  int64_t duration;
  // It is 0 if the level has numbered its ticks anew, so that it would be negative.
  uint64_t first_tick;
  double speed;
  // Empty, or the first cut or damage found so far. Play goes on from the next keyframe after damage.
  char fault[128];
  // The length of a tick at the recording's start. Positions count every tick as this long, even after
  // snw_server_set_tick_rate; the speed of play follows the true rate.
  int64_t tick_interval;
} snw_playback;

// Starts recording to a new file: every entity with its private fields, the table, the levels, the effects,
// and the messages that are not for one client. NULL finishes the file, as destroying does. It never replaces
// a file. If a later write fails, SNW_EVENT_RECORDING_FAILED follows. Errors: STATE (recording already),
// SYSTEM.
int32_t snw_server_record(struct snw_server *server,
                          const char *path);

// Starts recording all that the client gets but transfers to a new file, from any moment. Its predictions are
// not recorded. NULL finishes the file, as destroying does. It never replaces a file. If a later write fails,
// SNW_EVENT_RECORDING_FAILED follows. Errors: STATE (recording already, or playing a recording), SYSTEM.
int32_t snw_client_record(struct snw_client *client,
                          const char *path);

// Gives the position, duration and speed of playback. Errors: STATE (no `recording` in the config).
int32_t snw_client_playback(struct snw_client *client, struct snw_playback *playback);

// Sets the speed of playback, from 0, which pauses, to 1,000. It starts at 1. Errors: STATE.
int32_t snw_client_set_speed(struct snw_client *client, double speed);

// Moves playback to a position, clamped to the recording. Events then tell of the entities, table values and
// level that differ. Messages on the way are skipped, unless it moves forward by a second or less. Errors:
// STATE.
int32_t snw_client_seek(struct snw_client *client, int64_t position);

// ---- 26. Statistics

// The statistics of one connection. Counts run from its start; bytes leave out IP and UDP headers.
typedef struct snw_stats {
  uint32_t size;
  // The bytes a second now allowed to the peer.
  uint32_t rate;
  // The smoothed round-trip time.
  int64_t round_trip;
  // The mean deviation of the round trip.
  int64_t jitter;
  // Client: how far the last frame trailed the snapshots' usual arrival.
  int64_t delay;
  // The recent share of datagrams lost on the way to the peer.
  float loss_out;
  // The recent share of datagrams lost on the way from the peer.
  float loss_in;
  uint64_t datagrams_sent;
  uint64_t datagrams_received;
  // Dropped by the whole server or client as malformed, forged, repeated or too late.
  uint64_t datagrams_dropped;
  uint64_t bytes_sent;
  uint64_t bytes_received;
  // Of the bytes sent: fixed headers and tags.
  uint64_t header_bytes;
  // Of the bytes sent: messages of every kind, the library's own included.
  uint64_t message_bytes;
  // Bytes of snapshots sent by the server, or accepted by the client.
  uint64_t snapshot_bytes;
  // Bytes of commands sent by the client, or accepted by the server.
  uint64_t command_bytes;
  // Ticks sent by the server, or received at least in part by the client.
  uint64_t snapshots;
  // Server: records deferred by the bandwidth limit, once for each tick.
  uint64_t deferred;
  // Client: times that the server's state differed from what was predicted.
  uint64_t mispredictions;
  // Client: calls of the prediction hook, replays included.
  uint64_t prediction_steps;
  // Datagrams that the system refused to send, for the whole server or client. The log names the causes.
  uint64_t send_failures;
  // The largest datagram now sent to the peer: the configured size, or less if the path drops large ones.
  uint32_t datagram_size;
  uint32_t reserved;
  // Client: the mispredictions in which a controlled entity differed, and not only another of the predicted
  // set.
  uint64_t controlled_mispredictions;
} snw_stats;

// The statistics of a whole server, fit for a metrics endpoint. Each `uint64_t` is a counter: it runs from
// the server's start, takes in the clients that have left, and never falls. The others tell of the present.
typedef struct snw_totals {
  uint32_t size;
  // The clients that have a slot.
  uint32_t clients;
  // The entities of the last commit.
  uint32_t entities;
  // The highest recent share of lost datagrams among the clients, either way.
  float worst_loss;
  // The longest smoothed round trip among the clients.
  int64_t worst_round_trip;
  uint64_t commits;
  // Clients that were given a slot.
  uint64_t joins;
  uint64_t datagrams_sent;
  uint64_t datagrams_received;
  // Dropped as malformed, forged, repeated or too late.
  uint64_t datagrams_dropped;
  // Datagrams that the system refused to send.
  uint64_t send_failures;
  // Within sessions, and without IP and UDP headers.
  uint64_t bytes_sent;
  uint64_t bytes_received;
  // Of the bytes sent: snapshots.
  uint64_t snapshot_bytes;
  // Of the bytes sent: messages of every kind, the library's own included.
  uint64_t message_bytes;
  // One for each tick and client.
  uint64_t snapshots;
  // Records deferred by a bandwidth limit, once for each tick.
  uint64_t deferred;
} snw_totals;

// Gives the statistics of one client's connection. With client 0, only `datagrams_dropped` and
// `send_failures`. Errors: NOT_FOUND.
int32_t snw_server_stats(struct snw_server *server, snw_client_id client, struct snw_stats *stats);

// Gives the statistics of the whole server.
int32_t snw_server_totals(struct snw_server *server, struct snw_totals *totals);

// Gives the statistics of the client's connection.
int32_t snw_client_stats(struct snw_client *client, struct snw_stats *stats);

// ---- 27. The bandwidth profile and the log

// A value of `snw_cost.part`: one field of one type. `count` is of changed values.
#define SNW_COST_FIELD 1

// A value of `snw_cost.part`: a type's change masks, generations and counts of teleports. `count` is of coded
// states.
#define SNW_COST_MASKS 2

// A value of `snw_cost.part`: the snapshots' headers, and each record's entity number and ticks. `count` is
// of datagrams.
#define SNW_COST_FRAMING 3

// A level of a log's line: the usual course of things.
#define SNW_LOG_INFO 1

// A level of a log's line: something that may need a look.
#define SNW_LOG_WARNING 2

// A level of a log's line: something has stopped working.
#define SNW_LOG_ERROR 3

// One row of a profile. The rows add up to all the bits of the snapshots.
typedef struct snw_cost {
  uint32_t size;
  // An SNW_COST_ constant.
  uint32_t part;
  uint64_t bits;
  uint64_t count;
  // The server's name for the type, or empty if the part has none.
  char type_name[64];
  // The server's name for the field, or empty if the part has none.
  char field[64];
} snw_cost;

// Takes one line, with no control characters, which lives until it returns. `level` is an SNW_LOG_ constant.
typedef void (*snw_log_fn)(void *user, uint32_t level, const char *line);

// Starts counting, from zero, where the bits of all clients' snapshots go; or with 0 stops, and costs
// nothing.
int32_t snw_server_set_profiling(struct snw_server *server,
                                 uint32_t on);

// Copies one row of the bandwidth profile, from index 0 on: 1 if there is one, else 0.
int32_t snw_server_cost(struct snw_server *server, uint32_t index, struct snw_cost *cost);

// Sets the hook for the library's diagnostics; NULL for none. It is told of sessions, models and failures,
// and at most once a second of drops and deferrals. It runs only within a poll that gives 0.
int32_t snw_server_set_log(struct snw_server *server, snw_log_fn log, void *user);

// Starts counting, from zero, where the bits go in the snapshots that the client gets or plays; or with 0
// stops, and costs nothing.
int32_t snw_client_set_profiling(struct snw_client *client, uint32_t on);

// Copies one row of the bandwidth profile, from index 0 on: 1 if there is one, else 0.
int32_t snw_client_cost(struct snw_client *client, uint32_t index, struct snw_cost *cost);

// Sets the hook for the library's diagnostics; NULL for none. It is told of sessions, models and failures,
// and at most once a second of drops and deferrals. It runs only within a poll that gives 0.
int32_t snw_client_set_log(struct snw_client *client, snw_log_fn log, void *user);

// ---- 28. Server keys and content digests

// The bytes of a secret or public key.
#define SNW_KEY_BYTES 32

// Makes a secret key of SNW_KEY_BYTES, for `snw_server_config.secret_key`. Errors: SYSTEM.
int32_t snw_key_generate(uint8_t *secret_key);

// Derives the public key, which clients pin as `snw_client_config.server_key`.
int32_t snw_key_public(const uint8_t *secret_key, uint8_t *public_key);

// Writes a key to a new text file, which on Unix only its owner can read. It never replaces a file. `error`
// may be NULL. Errors: SYSTEM.
int32_t snw_key_save(const char *path, const uint8_t *secret_key, struct snw_error *error);

// Reads a key file. `error` may be NULL. Errors: SYSTEM, FORMAT.
int32_t snw_key_load(const char *path, uint8_t *secret_key, struct snw_error *error);

// Copies the public key of a running server. Errors: STATE (plaintext).
int32_t snw_server_public_key(struct snw_server *server, uint8_t *public_key);

// Writes the 32 bytes of the BLAKE2s digest of `data`, for `snw_content.digest`.
int32_t snw_digest(const void *data, size_t length, uint8_t *digest);

// ---- 29. The delta codec by itself

// Codes one struct against another, for engines that keep their own transport and loop.
typedef struct snw_codec snw_codec;

// Makes a codec for all the fields of a type, with the built-in tables. `error` may be NULL. Errors: SCHEMA,
// VALUE.
int32_t snw_codec_create(const struct snw_type *type,
                         struct snw_codec **codec,
                         struct snw_error *error);

// Frees a codec, or does nothing with NULL.
int32_t snw_codec_destroy(struct snw_codec *codec);

// Copies the code and message of the last call on this codec that failed.
int32_t snw_codec_last_error(struct snw_codec *codec, struct snw_error *error);

// Returns the most bytes that snw_codec_encode writes.
int32_t snw_codec_max_bytes(struct snw_codec *codec);

// Codes `state` against `baseline`, which is `elapsed` older, or against the defaults if that is NULL. Both
// hold `size` bytes. Returns the bytes written to `data`. Errors: VALUE, BUFFER.
int32_t snw_codec_encode(struct snw_codec *codec,
                         const void *baseline,
                         const void *state,
                         size_t size,
                         int64_t elapsed,
                         void *data,
                         size_t capacity);

// Undoes snw_codec_encode, given the same baseline and elapsed time; `state` may be the baseline itself.
// Returns the bytes used. They have no checksum: damaged ones may decode to other values. Errors: FORMAT,
// VALUE.
int32_t snw_codec_decode(struct snw_codec *codec,
                         const void *baseline,
                         void *state,
                         size_t size,
                         int64_t elapsed,
                         const void *data,
                         size_t length);

// ---- 30. Memory

// Returns `size` bytes, at least 1, at a multiple of `alignment`, which is a power of two.
typedef void *(*snw_allocate_fn)(void *user, size_t size, size_t alignment);

// Frees what the snw_allocate_fn gave for this size and alignment.
typedef void (*snw_free_fn)(void *user, void *memory, size_t size, size_t alignment);

// An engine's allocator. Any thread may call its functions, at once, and they must not call the library.
typedef struct snw_allocator {
  uint32_t size;
  uint32_t reserved;
  // If it returns NULL, the process is aborted.
  snw_allocate_fn allocate;
  snw_free_fn free;
  // Passed to both.
  void *user;
} snw_allocator;

// Makes the library take its memory from the engine, but for thread stacks and what the C library allocates
// itself. Rust has one allocator for all of its code, so this holds for every handle in the process, and for
// good. It must be the first call into the library. Errors: STATE (the library has allocated already, or
// plain `cargo build` made it).
int32_t snw_set_allocator(const struct snw_allocator *allocator);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // SNAPWIRE_H
