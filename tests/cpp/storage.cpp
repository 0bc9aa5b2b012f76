// Fields that are not plain bytes at an offset: lists, arrays of structs, bitfields, masks and properties.
#include <glm/ext/quaternion_float.hpp>
#include <glm/ext/vector_float3.hpp>

#include "common.hpp"

// The Type dies before the codec is used.
template <class T> static snw::Codec codec_of(snw::Type<T> declared) {
    const snw_type type = declared.get();
    snw::Codec codec;
    snw_error error;
    if (codec.create(&type, &error) < 0) std::fprintf(stderr, "%s\n", error.message), std::exit(1);
    return codec;
}

template <class T> static bool is_refused(const snw::Type<T> &declared) {
    const snw_type type = declared.get();
    return snw::Codec().create(&type) == SNW_ERROR_SCHEMA;
}

template <class T> static void carry(snw::Codec &codec, const T &sent, T &got) {
    uint8_t bytes[1024];
    const int32_t length = codec.encode(nullptr, sent, 0, bytes, sizeof bytes);
    REQUIRE(length > 0 && codec.decode(nullptr, got, 0, bytes, size_t(length)) == length);
}

struct Item {
    uint16_t id;
    unsigned worn : 1, local : 3;
    char label[4];
};
struct Scores { std::array<int16_t, 4> values; uint8_t count; };
struct Pack {
    size_t item_count;
    Item items[3], hands[2], hat;
    Scores scores;
    int steps;
    glm::vec3 trail[3];
    glm::quat turns[3];
    char names[3][4];
};

static void lists_and_structs_arrive() {
    auto item = snw::Type<Item>("item")
                    .field("id", &Item::id)
                    .field("worn", SNW_BITFIELD(Item, worn))
                    .field("label", &Item::label);
    const auto pack = snw::Type<Pack>("pack")
                          .field("items", snw::list_of(&Pack::items, &Pack::item_count), snw::members(item), snw::circle(2))
                          .field("hands", &Pack::hands, snw::members(item))
                          .field("hat", &Pack::hat, snw::members(item))
                          .field("scores", snw::list_of(snw::path(&Pack::scores, &Scores::values),
                                                     snw::path(&Pack::scores, &Scores::count)), snw::bits(9))
                          .field("trail", snw::list_of(&Pack::trail, &Pack::steps), snw::step(0.5), snw::flags(SNW_PRIVATE))
                          .field("turns", snw::list_of(&Pack::turns, &Pack::steps))
                          .field("names", snw::list_of(&Pack::names, &Pack::steps));
    item = snw::Type<Item>("other");
    const snw_field *f = pack.get().fields;
    REQUIRE(f[0].circle == 2 && f[0].count == 3 && f[0].member_count == 3 && f[0].length_size == sizeof(size_t));
    REQUIRE(f[3].type == SNW_I16 && f[3].count == 4 && f[4].flags == SNW_PRIVATE && f[5].type == SNW_QUAT);
    snw::Codec codec = codec_of(pack);

    Pack sent = {}, got = {}, loaded = {};
    sent.item_count = 2;
    sent.items[1] = sent.items[2] = sent.hands[1] = sent.hat = Item{7, 1, 5, "axe"};
    sent.scores = Scores{{{-200, 2, 3, 4}}, 1};
    sent.steps = 2;
    sent.trail[1] = sent.trail[2] = glm::vec3(1, 2, 3);
    sent.turns[1] = glm::quat(0, 0, 0, 1);
    std::strcpy(sent.names[1], "Ada");
    carry(codec, sent, got);
    REQUIRE(got.items[2].id == 0 && got.scores.values[1] == 0 && got.trail[2].x == 0);
    pack.load(loaded, &sent);
    for (const Pack *p : {&got, &loaded}) {
        for (const Item *one : {&p->items[1], &p->hands[1], &p->hat})
            REQUIRE(one->id == 7 && one->worn && !one->local && one->label == std::string("axe"));
        REQUIRE(p->item_count == 2 && p->scores.count == 1 && p->scores.values[0] == -200 && p->steps == 2);
        REQUIRE(p->trail[1].z == 3 && p->turns[1].z == 1 && p->names[1] == std::string("Ada"));
    }
    sent.item_count = 4;
    uint8_t bytes[1024];
    REQUIRE(codec.encode(nullptr, sent, 0, bytes, sizeof bytes) == SNW_ERROR_VALUE);
}

enum Stance : uint8_t { STANDING, CROUCHED, PRONE };
struct Base {
    Base() : lean(-2) {}
    virtual ~Base() {}
    std::string local = "long enough to live on the heap";
    int lean : 5;
};
struct Soldier : Base {
    Soldier() : stance(CROUCHED), unsent(3), alive(true), wide(0) {}
    Stance stance : 2;
    unsigned unsent : 2;
    bool alive : 1;
    uint64_t wide : 40;
    int flags = 0;
};

static void bits_arrive_and_touch_no_others() {
    const auto soldier = snw::Type<Soldier>("soldier", Soldier())
                             .field("lean", SNW_BITFIELD(Soldier, lean))
                             .field("stance", SNW_BITFIELD(Soldier, stance))
                             .field("alive", SNW_BITFIELD(Soldier, alive))
                             .field("wide", SNW_BITFIELD(Soldier, wide))
                             .field("ducked", &Soldier::flags, snw::mask<bool>(0x100))
                             .field("tilt", &Soldier::flags, snw::mask<int8_t>(0x0e))
                             .field("top", &Soldier::flags, snw::mask(uint64_t(~0xffffff)));
    const Soldier &defaults = *static_cast<const Soldier *>(soldier.get().defaults);
    REQUIRE(defaults.lean == -2 && defaults.stance == CROUCHED && defaults.alive && defaults.wide == 0);
    REQUIRE(soldier.get().fields[6].mask == 0xff000000 && soldier.get().fields[6].type == SNW_U32);
    snw::Codec codec = codec_of(soldier);

    Soldier sent, got, loaded;
    sent.lean = -16;
    sent.stance = PRONE;
    sent.unsent = 0;
    sent.alive = false;
    sent.wide = 0x8000000001;
    sent.flags = -1;
    got.flags = loaded.flags = 0x20;
    carry(codec, sent, got);
    soldier.load(loaded, &sent);
    for (const Soldier *s : {&got, &loaded}) {
        REQUIRE(s->lean == -16 && s->stance == PRONE && !s->alive && s->wide == 0x8000000001);
        REQUIRE(unsigned(s->flags) == 0xff00012e && s->unsent == 3 && s->local == Base().local);
    }
    REQUIRE(is_refused(snw::Type<Soldier>("soldier").field("none", &Soldier::flags, snw::mask(0))));
    REQUIRE(is_refused(snw::Type<Soldier>("soldier").field("none", snw::bitfield<int>([](Soldier &, int) {}))));
}

class Door {
public:
    virtual ~Door() {}
    virtual int16_t angle() const { return angle_; }
    virtual void set_angle(int16_t angle) { angle_ = angle; }
    int16_t speed() const noexcept { return speed_; }
    Door &set_speed(int16_t speed) { return speed_ = speed, *this; }
    void set_only_speed(int16_t speed) { speed_ = speed; }
    const glm::vec3 &hinge() const { return hinge_.front(); }
    void set_hinge(const glm::vec3 &hinge) { hinge_.front() = hinge; }
    bool is_locked = false;

private:
    int16_t angle_ = 0, speed_ = 0;
    std::vector<glm::vec3> hinge_{glm::vec3(0, 0, 0)};
};
static bool locked(const Door &door) { return door.is_locked; }

static snw::Type<Door> door_type() {
    return snw::Type<Door>("door")
        .field("angle", snw::property(&Door::angle, &Door::set_angle), snw::bits(10))
        .field("speed", snw::property(&Door::speed, &Door::set_speed))
        .field("hinge", snw::property(&Door::hinge, &Door::set_hinge), snw::step(0.25))
        .field("locked", snw::property(locked, [](Door &door, bool is_locked) { door.is_locked = is_locked; }));
}

static void properties_outlive_their_type() {
    snw::Codec codec = codec_of(door_type());
    Door sent, got, loaded;
    sent.set_angle(-90);
    sent.set_speed(4).set_hinge(glm::vec3(1, 2, 3.3f));
    sent.is_locked = true;
    carry(codec, sent, got);
    REQUIRE(got.angle() == -90 && got.speed() == 4 && got.hinge().z == 3.25f && got.is_locked);

    const auto first = door_type(), second = door_type();
    REQUIRE(first.get().fields[0].user == second.get().fields[0].user);
    first.load(loaded, &sent);
    REQUIRE(loaded.angle() == 0);

    // Two pairs of one C++ type stay apart.
    snw::Codec out = codec_of(snw::Type<Door>("door").field("a", snw::property(&Door::angle, nullptr)));
    for (const auto set : {&Door::set_angle, &Door::set_only_speed}) {
        snw::Codec in = codec_of(snw::Type<Door>("door").field("a", snw::property<int16_t>(nullptr, set)));
        uint8_t bytes[16];
        const int32_t length = out.encode(nullptr, sent, 0, bytes, sizeof bytes);
        REQUIRE(length > 0 && in.decode(nullptr, loaded, 0, bytes, size_t(length)) == length);
    }
    REQUIRE(loaded.angle() == -90 && loaded.speed() == -90);
}

#ifdef __cpp_exceptions
struct Fragile {
    int value;
    bool is_broken;
    int get() const { return is_broken ? throw 42 : value; }
    void set(int given) { value = is_broken ? throw 42 : given; }
};

#define THROWS(...)                \
    try {                          \
        __VA_ARGS__;               \
        REQUIRE(!#__VA_ARGS__);    \
    } catch (int thrown) {         \
        REQUIRE(thrown == 42);     \
    }

static void an_exception_leaves_the_call_that_ran_the_accessor() {
    const auto fragile = snw::Type<Fragile>("fragile").field("value", snw::property(&Fragile::get, &Fragile::set));
    // A server only lends commands, so its type for them has no accessors.
    const auto plain = snw::Type<Fragile>("fragile").field("value", &Fragile::value);
    const snw_type type = fragile.get(), command = plain.get();
    snw::Server server;
    snw::Client client;
    create(server, SNW_INIT(snw_server_config), &type, 1, &command);
    create(client, SNW_INIT(snw_client_config), &type, 1, &type);
    Fragile whole = {5, false}, broken = {6, true};
    snw_client_id id = 0;
    int64_t now = 0;
    for (int tick = 0; tick < 30; tick++) {
        exchange(server, client, now += TICK);
        for (const snw::Event &event : server.events()) id = event.client;
        REQUIRE(server.set(0, 0, whole) == SNW_OK && server.commit(now) >= 0);
        for (const snw::Event &event : client.events()) (void)event;
    }
    uint32_t entity;
    uint8_t bytes[16];
    snw::Codec codec = codec_of(fragile);
    THROWS(server.set(1, 0, broken));
    THROWS(server.set_many(nullptr, 1, 1, 0, &broken));
    REQUIRE(server.remove(1) == SNW_ERROR_NOT_FOUND);
    THROWS(server.set_for(0, id, broken));
    THROWS(server.send_effect(0, broken));
    THROWS(server.quantize(0, broken));
    THROWS(server.rewind(0, now, broken));
    THROWS(server.rewind_many(0, now, &entity, &broken, 1));
    THROWS(client.command(broken));
    REQUIRE(client.command(whole) >= 0);
    THROWS(client.pending(1, broken));
    THROWS(client.read(0, broken));
    THROWS(client.read_many(0, &entity, &broken, 1));
    THROWS(client.latest(0, broken));
    THROWS(client.read_at(0, 25, broken));
    THROWS(client.pair(0, now - 3 * TICK, whole, broken));
    THROWS(codec.encode(nullptr, broken, 0, bytes, sizeof bytes));
    const int32_t length = codec.encode(nullptr, whole, 0, bytes, sizeof bytes);
    THROWS(codec.decode(nullptr, broken, 0, bytes, size_t(length)));
    whole.value = 0;
    REQUIRE(client.latest(0, whole) >= 0 && whole.value == 5 && broken.value == 6);
}
#endif

int main() {
    lists_and_structs_arrive();
    bits_arrive_and_touch_no_others();
    properties_outlive_their_type();
#ifdef __cpp_exceptions
    an_exception_leaves_the_call_that_ran_the_accessor();
#endif
}
