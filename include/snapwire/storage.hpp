// snapwire for C++: lists, bitfields and properties. MIT OR Apache-2.0. Include snapwire.hpp, not this.

#ifndef SNAPWIRE_STORAGE_HPP
#define SNAPWIRE_STORAGE_HPP

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "../snapwire.h"
#include "handles.hpp"

// Names the bitfield `m` of class `T` for Type::field, as no member pointer can.
#define SNW_BITFIELD(T, m) ::snw::bitfield<decltype(T::m)>([](T &snw_to_, decltype(T::m) snw_bits_) { snw_to_.m = snw_bits_; })

namespace snw {
namespace detail {

template <class Array, class Length> struct List {
    Array items;
    Length length;
};

template <class M> struct ArrayOf {
    using Item = M;
    static constexpr size_t count = 1;
    static constexpr bool is_array = false;
};
template <class E, size_t N> struct ArrayOf<E[N]> {
    using Item = E;
    static constexpr size_t count = N;
    static constexpr bool is_array = true;
};
template <class E, size_t N> struct ArrayOf<std::array<E, N>> : ArrayOf<E[N]> {};

template <class M, class Assign> struct Bitfield { Assign assign; };

template <class F, class T, class... Values>
auto call(const F &function, T &object, Values &...values) -> decltype(function(object, values...)) {
    return function(object, values...);
}
template <class F, class T, class... Values>
auto call(const F &method, T &object, Values &...values) -> decltype((object.*method)(values...)) {
    return (object.*method)(values...);
}

template <class F> struct IsStateless
    : std::integral_constant<bool, std::is_empty<F>::value || std::is_scalar<F>::value> {};

template <class F> bool is_same_function(const F &a, const F &b, std::true_type) { return a == b; }
template <class F> bool is_same_function(const F &, const F &, std::false_type) { return true; }

template <class V, class Get, class Set> struct Property {
    static_assert(IsStateless<Get>::value && IsStateless<Set>::value,
                  "snapwire: a getter or a setter must capture nothing");
    static_assert(!std::is_same<Get, std::nullptr_t>::value || !std::is_same<Set, std::nullptr_t>::value,
                  "snapwire: a property needs a getter or a setter");
    Get get;
    Set set;

    // A handle uses the pair for longer than its Type lives, so one copy of each distinct pair is kept for good.
    Property *lasting() const {
        struct Node {
            Property pair;
            Node *next;
        };
        static std::atomic<Node *> first(nullptr);
        for (Node *node = first.load(); node; node = node->next) {
            if (is_same_function(get, node->pair.get, std::is_scalar<Get>()) &&
                is_same_function(set, node->pair.set, std::is_scalar<Set>()))
                return &node->pair;
        }
        Node *added = new Node{*this, first.load()};
        while (!first.compare_exchange_weak(added->next, added)) {}
        return &added->pair;
    }
};

template <class T, class V, class Get> struct ValueOf { using type = V; };
template <class T, class Get> struct ValueOf<T, void, Get> {
    using type = typename std::decay<decltype(call(std::declval<const Get &>(), std::declval<const T &>()))>::type;
};
template <class T> struct ValueOf<T, void, std::nullptr_t> {
    static_assert(sizeof(T) == 0, "snapwire: with no getter, name the value's type: snw::property<int>(...)");
    using type = int;
};

// The C functions for a property P of T, whose value is the first `Bytes` of a V.
template <class T, class V, size_t Bytes, class P> struct Accessors {
    static snw_get_fn getter(std::nullptr_t) { return nullptr; }
    template <class Get> static snw_get_fn getter(const Get &) {
        return [](void *pair, const void *state, void *value) {
            return run_accessor([=] {
                const V got = call(static_cast<const P *>(pair)->get, *static_cast<const T *>(state));
                std::memcpy(value, std::addressof(got), Bytes);
            });
        };
    }

    static snw_set_fn setter(std::nullptr_t) { return nullptr; }
    template <class Set> static snw_set_fn setter(const Set &) {
        return [](void *pair, void *state, const void *value) {
            run_accessor([=] {
                V given = V();
                std::memcpy(static_cast<void *>(std::addressof(given)), value, Bytes);
                (void)call(static_cast<const P *>(pair)->set, *static_cast<T *>(state), given);
            });
        };
    }
};

// Copies the bits that the fields have in one struct. A value behind accessors has none.
inline void copy_fields(const snw_field *fields, size_t count, unsigned char *to, const unsigned char *from) {
    for (const snw_field *f = fields; f != fields + count; f++) {
        if (f->get || f->set) continue;
        std::memcpy(to + f->length_offset, from + f->length_offset, f->length_size);
        if (f->mask) {
            size_t at = f->offset;
            for (uint64_t mask = f->mask; mask; mask >>= 8, at++)
                to[at] = static_cast<unsigned char>((to[at] & ~mask) | (from[at] & mask));
        } else if (f->members) {
            for (size_t i = 0, at = f->offset; i < f->count; i++, at += f->element_size)
                copy_fields(f->members, f->member_count, to + at, from + at);
        } else {
            std::memcpy(to + f->offset, from + f->offset, size_t(f->element_size) * f->count);
        }
    }
}

}  // namespace detail

// An array, and the integer that says how many of its items are in use. Each is a member pointer or a path.
template <class Array, class Length> detail::List<Array, Length> list_of(Array items, Length length) {
    return {items, length};
}

// A bitfield of type M, to which `assign(object, value)` writes. SNW_BITFIELD(T, m) gives one.
template <class M, class Assign> detail::Bitfield<M, Assign> bitfield(Assign assign) { return {assign}; }

// A value behind `get(object)` and `set(object, value)`: member functions, functions, or lambdas that capture nothing.
// One may be nullptr. The value is sent as a V, or by default as what `get` returns.
template <class V = void, class Get, class Set> detail::Property<V, Get, Set> property(Get get, Set set) {
    return {get, set};
}

}  // namespace snw

#endif  // SNAPWIRE_STORAGE_HPP
