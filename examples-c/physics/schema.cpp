#include "schema.hpp"

#include <map>

#include "game.hpp"
#include "snapwire.hpp"

namespace {

// A client's Bullet world never matches the server's bit for bit: it has fewer bodies, starts from rounded states
// and forgets its contacts at each restore. Differences this small do not show, so they are not worth a replay.
const std::map<std::string, double> TOLERANCES = {
    {"position", 0.01},
    {"rotation", 0.01},
    {"velocity", 0.1},
    {"spin", 0.2},
};

template <class T> snw::Type<T> type_with_body(const char *name) {
    const auto linear = snw::lerp(SNW_LERP_LINEAR);
    return snw::Type<T>(name)
        .field("position", snw::path(&T::body, &Body::position), snw::step(1.0 / 1024), snw::rate("velocity"), linear)
        .field("rotation", snw::path(&T::body, &Body::rotation), snw::step(1.0 / 2048), snw::as<SNW_QUAT>())
        .field("velocity", snw::path(&T::body, &Body::velocity), snw::step(1.0 / 128))
        .field("spin", snw::path(&T::body, &Body::spin), snw::step(1.0 / 128));
}

// Gives `type` a copy of its fields, kept in `fields`, that has the tolerances.
snw_type with_tolerances(snw_type type, std::vector<snw_field> &fields) {
    fields.assign(type.fields, type.fields + type.field_count);
    for (snw_field &field : fields) {
        if (TOLERANCES.count(field.name)) field.tolerance = TOLERANCES.at(field.name);
    }
    type.fields = fields.data();
    return type;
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
    static std::vector<snw_field> fields[TYPE_COUNT];
    static const snw_type types[TYPE_COUNT] = {
        with_tolerances(player.get(), fields[PLAYER]),
        with_tolerances(crate.get(), fields[CRATE]),
        with_tolerances(ball.get(), fields[BALL]),
    };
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
