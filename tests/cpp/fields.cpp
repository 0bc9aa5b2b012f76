// What Type deduces, and that objects of any layout survive the trip.
#include <glm/ext/quaternion_float.hpp>
#include <glm/ext/vector_float2.hpp>
#include <glm/ext/vector_float3.hpp>
#include <glm/ext/vector_float4.hpp>
#include <glm/ext/vector_int2.hpp>

#include "common.hpp"

enum class Team : int8_t { red = -1, blue = 1 };
struct Padded { float x, y, z, unused; };
struct Rotation { float w, x, y, z; };
namespace snw {
template <> struct FieldTraits<Padded> : VectorOf<float, 3> {};
template <> struct FieldTraits<Rotation> : Quaternion {};
}  // namespace snw

template <class M, uint32_t Code, size_t Size, size_t Count> struct Deduces {
    using L = snw::FieldTraits<M>;
    static_assert(L::type == Code && L::element_size == Size && L::count == Count, "wrong layout");
};
template struct Deduces<uint8_t, SNW_U8, 1, 1>;
template struct Deduces<char, SNW_U8, 1, 1>;
template struct Deduces<int16_t, SNW_I16, 2, 1>;
template struct Deduces<uint32_t, SNW_U32, 4, 1>;
template struct Deduces<long long, SNW_I64, 8, 1>;
template struct Deduces<bool[3], SNW_BOOL, 1, 3>;
template struct Deduces<Team, SNW_I8, 1, 1>;
template struct Deduces<double[2][3], SNW_F64, 8, 6>;
template struct Deduces<char[9], SNW_STRING, 1, 9>;
template struct Deduces<std::array<char, 9>, SNW_STRING, 1, 9>;
template struct Deduces<std::array<glm::vec3, 2>, SNW_F32, 4, 6>;
template struct Deduces<glm::vec2, SNW_F32, 4, 2>;
template struct Deduces<glm::vec4, SNW_F32, 4, 4>;
template struct Deduces<glm::ivec2, SNW_I32, 4, 2>;
template struct Deduces<glm::quat, SNW_QUAT, 4, 4>;
template struct Deduces<Rotation[2], SNW_QUAT, 4, 8>;
template struct Deduces<Padded, SNW_F32, 4, 3>;

struct Plain {
    int32_t at;
    float position[3], velocity[3], turn[4];
    snw_trajectory path;
};

static void hints_reach_the_table() {
    std::string rate = "velocity";
    auto first = snw::Type<Plain>("plain")
                     .field("at", &Plain::at, snw::time_unit(1000), snw::flags(SNW_PRIVATE), snw::flags(SNW_WRAP))
                     .field("position", &Plain::position, snw::step(0.5), snw::bits(20), snw::rate(rate.c_str()),
                            snw::lerp(SNW_LERP_LINEAR))
                     .field("velocity", &Plain::velocity, snw::grid(0.25))
                     .field("turn", &Plain::turn, snw::as<SNW_QUAT>())
                     .field("path", &Plain::path, snw::flags(SNW_PRIVATE));
    const auto copy = first;
    first = snw::Type<Plain>("other");
    rate = "changed";
    const snw_type type = copy.get();
    const snw_field *f = type.fields;
    REQUIRE(type.name == std::string("plain") && type.struct_size == sizeof(Plain) && type.field_count == 10);
    REQUIRE(f[0].time_unit == 1000 && f[0].flags == (SNW_PRIVATE | SNW_WRAP) && !type.defaults);
    REQUIRE(f[1].step == 0.5 && f[1].bits == 20 && f[1].rate == std::string("velocity"));
    REQUIRE(f[1].lerp == SNW_LERP_LINEAR);
    REQUIRE(f[2].grid == 0.25 && f[2].offset == offsetof(Plain, velocity) && f[3].type == SNW_QUAT);
    REQUIRE(f[4].name == std::string("path.start") && f[4].time_unit == 1 && f[4].flags == SNW_PRIVATE);
    REQUIRE(f[9].name == std::string("path.kind") && f[9].bits == 4 && f[9].offset == offsetof(Plain, path.kind));
    snw::Codec codec;
    REQUIRE(codec.create(&type) == SNW_OK);
}

static void a_scale_a_clock_and_a_sign_reach_the_table() {
    const auto plain = snw::Type<Plain>("plain")
                           .field("at", &Plain::at, snw::time_unit(20000), snw::flags(SNW_CLOCK))
                           .field("position", &Plain::position, snw::rate("velocity"), snw::rate_scale(-50.0 / 256))
                           .field("velocity", &Plain::velocity)
                           .field("turn", &Plain::turn, snw::as<SNW_QUAT>(), snw::step(0.001),
                                  snw::flags(SNW_EITHER_SIGN));
    const snw_type type = plain.get();
    const snw_field *f = type.fields;
    REQUIRE(f[0].flags == SNW_CLOCK && f[1].rate_scale == -50.0 / 256 && f[2].rate_scale == 0);
    REQUIRE(f[3].flags == SNW_EITHER_SIGN);
    snw::Codec codec;
    REQUIRE(codec.create(&type) == SNW_OK);
}

static void prediction_hints_reach_the_table() {
    const auto plain = snw::Type<Plain>("plain")
                           .field("at", &Plain::at, snw::flags(SNW_SPAWN_KEY))
                           .field("position", &Plain::position, snw::tolerance(0.125))
                           .field("turn", &Plain::turn, snw::as<SNW_QUAT>(), snw::tolerance(0.01))
                           .field("path", &Plain::path, snw::flags(SNW_UNPREDICTED));
    const snw_type type = plain.get();
    const snw_field *f = type.fields;
    REQUIRE(f[0].flags == SNW_SPAWN_KEY && f[0].tolerance == 0 && f[1].tolerance == 0.125 && f[2].tolerance == 0.01);
    REQUIRE(f[3].flags == SNW_UNPREDICTED && f[8].flags == SNW_UNPREDICTED);
    snw::Codec codec;
    REQUIRE(codec.create(&type) == SNW_OK);
}

struct Named {
    virtual ~Named() {}
    virtual int legs() const { return 0; }
    std::string local = "long enough to live on the heap";
    char name[8] = "";
};
struct Pose { glm::vec3 position{0, 0, 0}; glm::quat turn{1, 0, 0, 0}; };
struct Body { int32_t mass = 0; Pose pose; };
struct Monster : Named, Body {
    explicit Monster(int16_t points) : health(points) {}
    int legs() const override { return 6; }
    int16_t health;
    Team team = Team::blue;
};

static void a_class_with_virtuals_and_two_bases_round_trips() {
    snw::Type<Monster> monster("monster", Monster(100));
    monster.field("name", &Monster::name)
        .field("mass", &Body::mass)
        .field("position", snw::path(&Monster::pose, &Pose::position))
        .field("turn", snw::path(&Monster::pose, &Pose::turn))
        .field("health", &Monster::health)
        .field("team", &Monster::team);
    const snw_type type = monster.get();
    REQUIRE(static_cast<const Monster *>(type.defaults)->health == 100);
    snw::Codec codec;
    REQUIRE(codec.create(&type) == SNW_OK);

    Monster sent(7), got(0), loaded(0);
    std::strcpy(sent.name, "ant");
    sent.local = "not sent";
    sent.mass = -3, sent.pose.position.z = 2.5f, sent.pose.turn = glm::quat(0, 1, 0, 0), sent.team = Team::red;
    uint8_t bytes[256];
    const int32_t length = codec.encode(nullptr, sent, 0, bytes, sizeof bytes);
    REQUIRE(length > 0 && codec.decode(nullptr, got, 0, bytes, size_t(length)) == length);
    REQUIRE(codec.encode(&got, sent, 0, bytes, sizeof bytes) < length);

    unsigned char lent[sizeof(Monster)] = {};
    monster.store(sent, lent);
    monster.load(loaded, lent);
    for (const Monster *m : {&got, &loaded}) {
        REQUIRE(m->name == std::string("ant") && m->mass == -3 && m->health == 7 && m->team == Team::red);
        REQUIRE(m->pose.position.z == 2.5f && m->pose.turn.x == 1 && m->pose.turn.w == 0);
        REQUIRE(m->legs() == 6 && m->local == Named().local);
    }
}

int main() {
    hints_reach_the_table();
    a_scale_a_clock_and_a_sign_reach_the_table();
    prediction_hints_reach_the_table();
    a_class_with_virtuals_and_two_bases_round_trips();
}
