// The field tables of the structs in game.hpp.
#ifndef PHYSICS_SCHEMA_HPP
#define PHYSICS_SCHEMA_HPP

#include "snapwire.h"

// TYPE_COUNT types, in the order of EntityType.
const snw_type *entity_types();
const snw_type *input_type();

#endif
