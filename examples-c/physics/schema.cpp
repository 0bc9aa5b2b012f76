#include "schema.hpp"

#include "game.hpp"
#include "snapwire.hpp"

namespace {

// A client's Bullet world never matches the server's bit for bit: it has fewer bodies, starts from rounded states
// and forgets its contacts at each restore. Differences within the tolerances do not show, and are not worth a replay.
template <class T> snw::Type<T> type_with_body(const char *name) {
    return snw::Type<T>(name)
        .field("position", snw::path(&T::body, &Body::position), snw::step(1.0 / 1024), snw::tolerance(0.01),
               snw::rate("velocity"), snw::lerp(SNW_LERP_LINEAR))
        .field("rotation", snw::path(&T::body, &Body::rotation), snw::step(1.0 / 2048), snw::tolerance(0.01),
               snw::as<SNW_QUAT>())
        .field("velocity", snw::path(&T::body, &Body::velocity), snw::step(1.0 / 128), snw::tolerance(0.1))
        .field("spin", snw::path(&T::body, &Body::spin), snw::step(1.0 / 128), snw::tolerance(0.2));
}

}  // namespace

const snw_type *entity_types() {
    static const auto player = type_with_body<Player>("player")
                                   .field("loaded_at", &Player::loaded_at)
                                   .field("move", &Player::move)
                                   .field("shots", &Player::shots)
                                   .field("score", &Player::score, snw::flags(SNW_UNPREDICTED));
    static const auto crate = type_with_body<Crate>("crate").field("paint", &Crate::paint, snw::flags(SNW_UNPREDICTED));
    static const auto ball = type_with_body<Ball>("ball")
                                 .field("owner", &Ball::owner, snw::flags(SNW_SPAWN_KEY))
                                 .field("shot", &Ball::shot, snw::flags(SNW_SPAWN_KEY));
    static const snw_type types[TYPE_COUNT] = {player.get(), crate.get(), ball.get()};
    return types;
}

const snw_type *input_type() {
    static const auto input = snw::Type<Input>("input")
                                  .field("move", &Input::move)
                                  .field("aim", &Input::aim, snw::step(1.0 / 1024))
                                  .field("shots", &Input::shots)
                                  .field("paint", &Input::paint)
                                  .field("paint_lead", &Input::paint_lead);
    static const snw_type type = input.get();
    return &type;
}
