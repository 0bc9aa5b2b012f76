// snapwire for C++: field tables from member pointers. MIT OR Apache-2.0. Include snapwire.hpp, not this.

#ifndef SNAPWIRE_FIELDS_HPP
#define SNAPWIRE_FIELDS_HPP

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../snapwire.h"
#include "storage.hpp"

namespace snw {

template <class T> class Type;

namespace detail {

template <uint32_t Code, size_t Size, size_t Count> struct Layout {
    static constexpr uint32_t type = Code;
    static constexpr size_t element_size = Size, count = Count;
    static constexpr bool is_at_offset = true;
};
// The layout of a value that is not plain bytes at an offset.
template <class L> struct Indirect : L { static constexpr bool is_at_offset = false; };
using Unsupported = Layout<0, 1, 1>;

template <class...> struct Void { using type = void; };
template <class T> struct Identity { using type = T; };
template <bool Condition> using If = typename std::enable_if<Condition>::type;

constexpr bool is_integer(uint32_t type) { return type >= SNW_U8 && type <= SNW_I64; }
constexpr bool is_float(uint32_t type) { return type == SNW_F32 || type == SNW_F64 || type == SNW_QUAT; }
constexpr uint32_t integer_type(size_t size, bool sign) {
    return size > 8 ? 0 : (size == 1 ? SNW_U8 : size == 2 ? SNW_U16 : size == 4 ? SNW_U32 : SNW_U64) + sign;
}

}  // namespace detail

// How a member of type M is sent. Specialise it for a type of your own, from VectorOf or Quaternion.
template <class M, class = void> struct FieldTraits : detail::Unsupported {};

// A type that starts with N elements of type E.
template <class E, size_t N>
struct VectorOf : detail::Layout<FieldTraits<E>::type, FieldTraits<E>::element_size, FieldTraits<E>::count * N> {
    static_assert(FieldTraits<E>::type == 0 || sizeof(E) == FieldTraits<E>::element_size * FieldTraits<E>::count,
                  "snapwire: the elements of an array must have no padding");
    static_assert(FieldTraits<E>::type != SNW_STRING, "snapwire: an array of strings cannot be one field");
};

// A type that starts with the four floats of a rotation, in any order.
struct Quaternion : detail::Layout<SNW_QUAT, sizeof(float), 4> {};

// Plain char counts as unsigned, so that platforms which differ in its sign agree on the wire.
template <class M>
struct FieldTraits<M, detail::If<std::is_integral<M>::value>>
    : detail::Layout<detail::integer_type(sizeof(M), std::is_signed<M>::value && !std::is_same<M, char>::value),
                     sizeof(M), 1> {};
template <class M>
struct FieldTraits<M, detail::If<std::is_enum<M>::value>> : FieldTraits<typename std::underlying_type<M>::type> {};
template <> struct FieldTraits<bool> : detail::Layout<SNW_BOOL, sizeof(bool), 1> {};
template <> struct FieldTraits<float> : detail::Layout<SNW_F32, sizeof(float), 1> {};
template <> struct FieldTraits<double> : detail::Layout<SNW_F64, sizeof(double), 1> {};
template <class E, size_t N> struct FieldTraits<E[N]> : VectorOf<E, N> {};
template <size_t N> struct FieldTraits<char[N]> : detail::Layout<SNW_STRING, 1, N> {};
template <class E, size_t N> struct FieldTraits<std::array<E, N>> : FieldTraits<E[N]> {};

namespace detail {

// GLM's types are known by their members, so that this header needs none of GLM's. Their length() is
// not always constexpr, and the sizeof of an aligned vec3 is that of a vec4.
template <class V> constexpr auto axes(int, int, int) -> decltype(void(sizeof(V::w)), size_t()) { return 4; }
template <class V> constexpr auto axes(int, int, long) -> decltype(void(sizeof(V::z)), size_t()) { return 3; }
template <class V> constexpr auto axes(int, long, long) -> decltype(void(sizeof(V::y)), size_t()) { return 2; }
template <class V> constexpr size_t axes(long, long, long) { return 1; }

// Of the two, only a vec has a bool_type.
template <class V, class = void>
struct Glm : std::conditional<std::is_same<typename V::value_type, float>::value && axes<V>(0, 0, 0) == 4,
                              Quaternion, Unsupported>::type {};
template <class V>
struct Glm<V, typename Void<typename V::bool_type>::type> : VectorOf<typename V::value_type, axes<V>(0, 0, 0)> {};

}  // namespace detail

template <class V>
struct FieldTraits<V, typename detail::Void<typename V::type, typename V::value_type, typename V::length_type,
                                            decltype(V::length()), decltype(V::x)>::type> : detail::Glm<V> {};

namespace detail {

// Each hint is a type of its own, so that apply can check it against the member's layout L.
struct BitsHint { uint32_t value; };
struct CircleHint { uint32_t value; };
struct FlagsHint { uint32_t value; };
struct GridHint { double value; };
struct LerpHint { uint32_t value; };
template <class V> struct MaskHint { uint64_t value; };
template <class Item> struct MembersHint { std::shared_ptr<const Type<Item>> type; };
struct RateHint { const char *value; };
struct RateScaleHint { double value; };
struct RefersHint { int64_t none; };
struct StepHint { double value; };
struct TimeUnitHint { uint32_t value; };
struct ToleranceHint { double value; };
template <uint32_t Code> struct AsHint {};

template <class L, class Other> void apply(snw_field &, Other) {
    static_assert(sizeof(Other) == 0, "snapwire: after the member come only hints, such as snw::bits(4)");
}
template <class L> void apply(snw_field &field, BitsHint hint) {
    static_assert(is_integer(L::type) || is_float(L::type), "snapwire: bits is for integers and floats");
    field.bits = hint.value;
}
template <class L> void apply(snw_field &field, CircleHint hint) { field.circle = hint.value; }
template <class L> void apply(snw_field &field, FlagsHint hint) { field.flags |= hint.value; }
template <class L> void apply(snw_field &field, GridHint hint) {
    static_assert(is_float(L::type), "snapwire: grid is for floats");
    field.grid = hint.value;
}
template <class L> void apply(snw_field &field, LerpHint hint) { field.lerp = hint.value; }
template <class L, class V> void apply(snw_field &field, MaskHint<V> hint) {
    static_assert(is_integer(L::type) && L::count == 1 && L::is_at_offset, "snapwire: mask is for one integer member");
    using Whole = Layout<integer_type(L::element_size, false), L::element_size, 1>;
    using Value = typename std::conditional<std::is_void<V>::value, Whole, FieldTraits<V>>::type;
    static_assert((is_integer(Value::type) || Value::type == SNW_BOOL) && Value::count == 1,
                  "snapwire: the bits of a mask are sent as an integer or a bool");
    // A negative int, such as ~FLAG, must not reach past its member.
    field.mask = hint.value & UINT64_MAX >> (64 - 8 * L::element_size);
    field.element_size = static_cast<uint32_t>(Value::element_size);
    field.type = Value::type;
    // The library would take no bits for all of them. With no type, it refuses the field.
    if (!field.mask) field.type = 0;
}
template <class L, class Item> void apply(snw_field &, MembersHint<Item>) {
    static_assert(sizeof(L) == 0, "snapwire: snw::members comes first, straight after a member or a list");
}
template <class L> void apply(snw_field &field, RateHint hint) {
    static_assert(is_integer(L::type) || is_float(L::type), "snapwire: rate is for integers and floats");
    field.rate = hint.value;
}
template <class L> void apply(snw_field &field, RateScaleHint hint) {
    static_assert(is_integer(L::type) || is_float(L::type), "snapwire: rate_scale is for integers and floats");
    field.rate_scale = hint.value;
}
template <class L> void apply(snw_field &field, RefersHint hint) {
    static_assert(is_integer(L::type) && L::element_size <= 4, "snapwire: refers is for integers of up to 32 bits");
    field.flags |= SNW_REFERS;
    field.none = hint.none;
}
template <class L> void apply(snw_field &field, StepHint hint) {
    static_assert(is_float(L::type), "snapwire: step is for floats; an integer takes bits");
    field.step = hint.value;
}
template <class L> void apply(snw_field &field, TimeUnitHint hint) {
    static_assert(is_integer(L::type) || is_float(L::type), "snapwire: time_unit is for integers and floats");
    field.time_unit = hint.value;
}
template <class L> void apply(snw_field &field, ToleranceHint hint) {
    static_assert(is_integer(L::type) || is_float(L::type), "snapwire: tolerance is for integers and floats");
    field.tolerance = hint.value;
}
template <class L, uint32_t Code> void apply(snw_field &field, AsHint<Code>) {
    static_assert(Code == L::type ||
                      (Code == SNW_QUAT ? L::type == SNW_F32 && L::count % 4 == 0
                       : Code == SNW_F32 ? L::type == SNW_QUAT
                       : Code == SNW_BOOL || Code == SNW_STRING || Code == SNW_BYTES
                           ? L::element_size == 1 && L::type != SNW_BOOL
                           : is_integer(Code) && !is_float(L::type) && L::type != SNW_BOOL &&
                                 (Code == integer_type(L::element_size, false) ||
                                  Code == integer_type(L::element_size, true))),
                  "snapwire: the element type of snw::as does not suit this member");
    field.type = Code;
}

template <class... Members> struct Path {};
template <class First, class... Rest> struct Path<First, Rest...> {
    Path(First head, Rest... tail) : first(head), rest(tail...) {}
    First first;
    Path<Rest...> rest;
};

// The cast down is ill-formed just where the base is virtual, ambiguous or private.
template <class C, class T, class = void> struct IsPlainBase : std::false_type {};
template <class C, class T>
struct IsPlainBase<C, T, decltype(void(static_cast<const T *>(std::declval<const C *>())))> : std::true_type {};

template <class T, class M, class C> const M &follow(const T &object, M C::*member) {
    static_assert(!std::is_function<M>::value, "snapwire: a member function cannot be a field");
    static_assert(!std::is_const<M>::value && !std::is_volatile<M>::value,
                  "snapwire: a const or volatile member cannot be a field");
    static_assert(std::is_base_of<C, T>::value || std::is_same<C, T>::value,
                  "snapwire: this is a member of another class");
    static_assert(!std::is_base_of<C, T>::value || IsPlainBase<C, T>::value,
                  "snapwire: a member of a virtual, ambiguous or private base cannot be a field");
    return object.*member;
}

template <class T, class Member> struct Leaf {
    static_assert(sizeof(Member) == 0, "snapwire: a field is named by a member pointer or by snw::path");
};
template <class T, class M, class C> struct Leaf<T, M C::*> {
    static const M &in(const T &object, M C::*member) { return follow(object, member); }
};
template <class T> struct Leaf<T, Path<>> {
    static const T &in(const T &object, Path<>) { return object; }
};
template <class T, class M, class C, class... Rest> struct Leaf<T, Path<M C::*, Rest...>> {
    using Next = Leaf<M, Path<Rest...>>;
    static auto in(const T &object, const Path<M C::*, Rest...> &path)
        -> decltype(Next::in(std::declval<const M &>(), path.rest)) {
        return Next::in(follow(object, path.first), path.rest);
    }
};

}  // namespace detail

// Hints. Each sets the member of snw_field that has its name.
inline detail::BitsHint bits(uint32_t width) { return {width}; }
inline detail::CircleHint circle(uint32_t number) { return {number}; }
inline detail::FlagsHint flags(uint32_t mask) { return {mask}; }
inline detail::GridHint grid(double multiple) { return {multiple}; }
inline detail::LerpHint lerp(uint32_t blend) { return {blend}; }
inline detail::RateHint rate(const char *field) { return {field}; }
inline detail::RateScaleHint rate_scale(double factor) { return {factor}; }
inline detail::StepHint step(double multiple) { return {multiple}; }
inline detail::TimeUnitHint time_unit(uint32_t microseconds) { return {microseconds}; }
inline detail::ToleranceHint tolerance(double difference) { return {difference}; }
// Only these bits of an integer member. They are sent as a V, or by default as an unsigned number.
template <class V = void> detail::MaskHint<V> mask(uint64_t which) { return {which}; }
// The fields of each struct in an array or a list. It comes before any other hint. `type` is copied, and its name and
// defaults do not count.
template <class Item> detail::MembersHint<Item> members(Type<Item> type) {
    return {std::make_shared<Type<Item>>(std::move(type))};
}
// Sets SNW_REFERS and `none`: each integer is another entity's number, or `none`.
inline detail::RefersHint refers(int64_t none) { return {none}; }
// Replaces the deduced element type: as<SNW_QUAT>() for a float[4], as<SNW_BYTES>() for a char array.
template <uint32_t Code> detail::AsHint<Code> as() { return {}; }

// A member of a member: path(&Player::body, &Body::position).
template <class First, class... Rest> detail::Path<First, Rest...> path(First first, Rest... rest) {
    return {first, rest...};
}

// Builds the snw_type of T. Offsets are measured in a live T, as offsetof is not defined for every class.
template <class T> class Type {
public:
    // The fields default to zero, as in C.
    explicit Type(const char *name) : sample_(std::make_shared<T>()) { begin(name); }
    // The fields default to their values in `defaults`. T needs no default constructor.
    Type(const char *name, T defaults) : sample_(std::make_shared<T>(std::move(defaults))) {
        begin(name);
        type_.defaults = sample_.get();
    }

    // Adds a field. `member` is a member pointer, a path, a list, a bitfield or a property. Names are copied.
    template <class Member, class... Hints> Type &field(const char *name, Member member, Hints... hints) & {
        locate(name, member, hints...);
        return *this;
    }
    template <class Member, class... Hints> Type field(const char *name, Member member, Hints... hints) && {
        return std::move(field(name, member, hints...));
    }

    // The C form, on which `priority` and `send_interval` can be set. What it points at lives until this
    // Type changes or dies.
    snw_type get() const & {
        snw_type type = type_;
        type.fields = fields_.data();
        type.field_count = static_cast<uint32_t>(fields_.size());
        return type;
    }
    snw_type get() const && = delete;

    // Copy the registered bytes between an object and a struct that the library lends. That struct was
    // never constructed, so it is no T if T has virtuals or owns anything. Properties are left out.
    void load(T &object, const void *lent) const { copy(std::addressof(object), lent); }
    void store(const T &object, void *lent) const { copy(lent, std::addressof(object)); }

private:
    void begin(const char *name) {
        type_.name = keep(name);
        type_.struct_size = sizeof(T);
    }

    // Shared, so that the text stays where it is when a Type is copied or moved.
    const char *keep(const char *text) {
        if (!text) return nullptr;
        const auto kept = std::make_shared<std::string>(text);
        kept_.push_back(kept);
        return kept->c_str();
    }

    void copy(void *to, const void *from) const {
        detail::copy_fields(fields_.data(), fields_.size(), static_cast<unsigned char *>(to),
                            static_cast<const unsigned char *>(from));
    }

    template <class M> uint32_t offset_of(const M &member) const {
        return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(std::addressof(member)) -
                                     reinterpret_cast<uintptr_t>(sample_.get()));
    }

    template <class M> struct Checked : FieldTraits<M> {
        using L = FieldTraits<M>;
        static constexpr bool pointer = std::is_pointer<typename std::remove_all_extents<M>::type>::value;
        static_assert(!pointer, "snapwire: a pointer cannot be a field; send an entity number or an index");
        static_assert(pointer || L::type != 0,
                      "snapwire: unsupported member type; name its members with snw::path or snw::members, or "
                      "specialise snw::FieldTraits");
        static_assert(L::element_size * L::count <= sizeof(M), "snapwire: FieldTraits claims more than the type holds");
        static_assert(L::type == 0 || !std::is_polymorphic<M>::value, "snapwire: a vector type cannot have virtuals");
    };

    template <class L, class... Hints> snw_field describe(const char *name, uint32_t offset, Hints... hints) {
        snw_field entry = SNW_INIT(snw_field);
        entry.offset = offset;
        entry.element_size = static_cast<uint32_t>(L::element_size);
        entry.count = static_cast<uint32_t>(L::count);
        entry.type = L::type;
        const int in_order[] = {0, (detail::apply<L>(entry, hints), 0)...};
        (void)in_order;
        entry.name = keep(name);
        entry.rate = keep(entry.rate);
        return entry;
    }

    template <class Member, class... Hints> void locate(const char *name, Member member, Hints... hints) {
        add(name, detail::Leaf<T, Member>::in(*sample_, member), hints...);
    }

    template <class Array, class Length, class... Hints>
    void locate(const char *name, detail::List<Array, Length> list, Hints... hints) {
        const auto &items = detail::Leaf<T, Array>::in(*sample_, list.items);
        const auto &length = detail::Leaf<T, Length>::in(*sample_, list.length);
        using N = typename std::decay<decltype(length)>::type;
        static_assert(std::is_integral<N>::value && !std::is_same<N, bool>::value,
                      "snapwire: the length of a list is an integer");
        add_items(name, items, hints...);
        fields_.back().length_offset = offset_of(length);
        fields_.back().length_size = sizeof(N);
    }

    // The bits are those that differ between the value 0 and the value with all of them set. A live object is used, as
    // zeroed bytes are no T if it has virtuals.
    template <class M, class Assign, class... Hints>
    void locate(const char *name, detail::Bitfield<M, Assign> bitfield, Hints... hints) {
        static_assert(std::is_integral<M>::value || std::is_enum<M>::value,
                      "snapwire: a bitfield is an integer, a bool or an enum");
        snw_field entry = describe<detail::Indirect<Checked<M>>>(name, 0, hints...);
        unsigned char *bytes = reinterpret_cast<unsigned char *>(sample_.get());
        const std::vector<unsigned char> before(bytes, bytes + sizeof(T));
        bitfield.assign(*sample_, static_cast<M>(0));
        const auto probe = std::make_shared<std::vector<unsigned char>>(bytes, bytes + sizeof(T));
        bitfield.assign(*sample_, static_cast<M>(int64_t(-1)));
        for (size_t i = sizeof(T); i-- > 0;) {
            (*probe)[i] ^= bytes[i];
            if (!(*probe)[i]) continue;
            bytes[i] = before[i];
            entry.offset = static_cast<uint32_t>(i);
            entry.mask = entry.mask << 8 | (*probe)[i];
        }
        // `load` and `store` use the mask. The library checks the probe, and refuses what is not one run of bits.
        entry.bitfield = probe->data();
        kept_.push_back(probe);
        fields_.push_back(entry);
    }

    template <class V, class Get, class Set, class... Hints>
    void locate(const char *name, detail::Property<V, Get, Set> property, Hints... hints) {
        using Value = typename detail::ValueOf<T, V, Get>::type;
        using L = Checked<Value>;
        using Functions = detail::Accessors<T, Value, L::element_size * L::count, decltype(property)>;
        snw_field entry = describe<detail::Indirect<L>>(name, 0, hints...);
        entry.get = Functions::getter(property.get);
        entry.set = Functions::setter(property.set);
        entry.user = property.lasting();
        fields_.push_back(entry);
    }

    template <class M, class... Hints> void add(const char *name, const M &member, Hints... hints) {
        fields_.push_back(describe<Checked<M>>(name, offset_of(member), hints...));
    }

    template <class M, class Item, class... Hints>
    void add(const char *name, const M &member, detail::MembersHint<Item> hint, Hints... hints) {
        static_assert(std::is_same<typename detail::ArrayOf<M>::Item, Item>::value,
                      "snapwire: snw::members needs the Type of this member's structs");
        using L = detail::Layout<SNW_STRUCT, sizeof(Item), detail::ArrayOf<M>::count>;
        snw_field entry = describe<L>(name, offset_of(member), hints...);
        const snw_type item = hint.type->get();
        entry.members = item.fields;
        entry.member_count = item.field_count;
        kept_.push_back(hint.type);
        fields_.push_back(entry);
    }

    template <class M, class Item, class... Hints>
    void add_items(const char *name, const M &items, detail::MembersHint<Item> hint, Hints... hints) {
        static_assert(detail::ArrayOf<M>::is_array, "snapwire: the items of a list are an array");
        add(name, items, hint, hints...);
    }

    template <class M, class... Hints> void add_items(const char *name, const M &items, Hints... hints) {
        using Array = detail::ArrayOf<M>;
        using E = Checked<typename Array::Item>;
        static_assert(Array::is_array, "snapwire: the items of a list are an array");
        snw_field entry = describe<detail::Indirect<E>>(name, offset_of(items), hints...);
        // The library's length counts elements or quaternions. Any other item becomes a struct with one member.
        const size_t elements = entry.type == SNW_QUAT ? 4 : 1;
        if (entry.type == SNW_STRING || sizeof(typename Array::Item) != elements * E::element_size) {
            const auto value = std::make_shared<snw_field>(entry);
            value->name = "value";
            value->offset = 0;
            kept_.push_back(value);
            entry = describe<detail::Layout<SNW_STRUCT, sizeof(typename Array::Item), 1>>(name, entry.offset);
            entry.flags = value->flags & (SNW_PRIVATE | SNW_UNPREDICTED);
            entry.circle = value->circle;
            entry.members = value.get();
            entry.member_count = 1;
        }
        entry.count *= static_cast<uint32_t>(Array::count);
        fields_.push_back(entry);
    }

    // The same six fields as SNW_TRAJECTORY gives, so that C and C++ peers match.
    void add(const char *name, const snw_trajectory &member, detail::FlagsHint hint = detail::FlagsHint()) {
        const auto part = [name](const char *suffix) { return name ? std::string(name) + suffix : std::string(); };
        add(part(".start").c_str(), member.start, hint, time_unit(1));
        add(part(".duration").c_str(), member.duration, hint);
        add(part(".base").c_str(), member.base, hint);
        add(part(".delta").c_str(), member.delta, hint);
        add(part(".gravity").c_str(), member.gravity, hint);
        add(part(".kind").c_str(), member.kind, hint, bits(4));
    }
    template <class First, class... Rest> void add(const char *, const snw_trajectory &, First, Rest...) {
        static_assert(sizeof(First) == 0, "snapwire: a trajectory takes no hint but one snw::flags");
    }

    std::shared_ptr<T> sample_;
    // All that the fields point at.
    std::vector<std::shared_ptr<const void>> kept_;
    std::vector<snw_field> fields_;
    snw_type type_ = SNW_INIT(snw_type);
};

}  // namespace snw

#endif  // SNAPWIRE_FIELDS_HPP
