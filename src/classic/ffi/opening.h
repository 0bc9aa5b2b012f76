// snapwire: id Tech 3's formats. MIT OR Apache-2.0.
// Generated from the Rust source by `make header`. The conventions of snapwire.h hold here too.

#ifndef SNAPWIRE_CLASSIC_H
#define SNAPWIRE_CLASSIC_H

#include "snapwire.h"
