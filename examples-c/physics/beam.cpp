#include "beam.hpp"

#include <LinearMath/btAabbUtil2.h>

constexpr float BEAM_LENGTH = 20;

std::optional<size_t> trace_beam(const Player &player, float aim, const std::vector<Crate> &crates) {
    const btVector3 from = vector_of(player.body.position);
    const btVector3 to = from + direction_of(aim) * BEAM_LENGTH;
    const btVector3 corner = btVector3(1, 1, 1) * CRATE_HALF_WIDTH;
    std::optional<size_t> first;
    // Each hit lowers it, and the next must be nearer.
    btScalar fraction = 1;
    for (size_t i = 0; i < crates.size(); i++) {
        const btTransform crate = transform_of(crates[i].body);
        btVector3 normal;
        if (btRayAabb(crate.invXform(from), crate.invXform(to), -corner, corner, fraction, normal)) first = i;
    }
    return first;
}
