// snapwire: snapshot netcode for C and C++ engines. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`.
//
// @CONTENTS@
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
