// The paint beam, which the client traces through the crates it draws and the server through those it rewinds.
#ifndef PHYSICS_BEAM_HPP
#define PHYSICS_BEAM_HPP

#include <optional>
#include <vector>

#include "game.hpp"

// The index of the first crate along a player's aim.
std::optional<size_t> trace_beam(const Player &player, float aim, const std::vector<Crate> &crates);

#endif
