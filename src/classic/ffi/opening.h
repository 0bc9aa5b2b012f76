// snapwire: id Tech 3's formats. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`.
//
// @CONTENTS@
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
