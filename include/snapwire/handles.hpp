// snapwire for C++: what the owners are built from. MIT OR Apache-2.0. Include snapwire.hpp, not this.

#ifndef SNAPWIRE_HANDLES_HPP
#define SNAPWIRE_HANDLES_HPP

#include <atomic>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "../snapwire.h"

#if defined(__cpp_exceptions) || defined(__EXCEPTIONS) || defined(_CPPUNWIND)
#define SNW_EXCEPTIONS_ 1
#endif

namespace snw {
namespace detail {

template <class Handle, int32_t (*Destroy)(Handle *)> class Owner {
public:
    // The C handle, or NULL. Calls on an empty owner give SNW_ERROR_ARGUMENT.
    Handle *get() const noexcept { return handle_.get(); }
    explicit operator bool() const noexcept { return handle_ != nullptr; }

    // Empties the owner. From the handle's own hook it gives SNW_ERROR_REENTERED, and changes nothing.
    int32_t destroy() noexcept {
        const int32_t result = Destroy(get());
        if (result != SNW_ERROR_REENTERED) (void)handle_.release();
        return result;
    }

protected:
    // Takes what a create function made. A failure keeps the present handle.
    int32_t adopt(int32_t result, Handle *const *made) noexcept {
        if (result < 0) return result;
        std::unique_ptr<Handle, Deleter> fresh(*made);
        if (destroy() == SNW_ERROR_REENTERED) return SNW_ERROR_REENTERED;
        handle_ = std::move(fresh);
        return result;
    }

private:
    struct Deleter {
        void operator()(Handle *handle) const noexcept { Destroy(handle); }
    };
    std::unique_ptr<Handle, Deleter> handle_;
};

// Guards the overloads that take a struct by reference against a pointer to it.
template <class T> constexpr size_t state_size() {
    static_assert(std::is_class<T>::value || std::is_union<T>::value,
                  "snapwire: pass the struct itself, or a pointer and a size");
    return sizeof(T);
}

template <class T> T &lent(typename std::conditional<std::is_const<T>::value, const void, void>::type *bytes) {
    static_assert(std::is_trivially_copyable<T>::value && !std::is_pointer<T>::value,
                  "snapwire: lent bytes can only be viewed as a trivially copyable type; use Type::load");
    return *static_cast<T *>(bytes);
}

// Another thread may lengthen the list between two calls, hence the loop.
template <class Item, class Fill> std::vector<Item> list(int32_t *result, Fill fill) {
    std::vector<Item> items;
    int32_t count;
    while ((count = fill(items.data(), items.size())) > 0 && size_t(count) > items.size()) items.resize(size_t(count));
    items.resize(count < 0 ? 0 : size_t(count));
    if (result) *result = count;
    return items;
}

#ifdef SNW_EXCEPTIONS_
// Per thread, not per client: a hook runs on its caller's thread, and threads may share a client.
inline std::exception_ptr &thrown() {
    static thread_local std::exception_ptr exception;
    return exception;
}
#endif

// Goes round every call that can run the hook.
inline int32_t rethrow(int32_t result) {
#ifdef SNW_EXCEPTIONS_
    if ((result == SNW_ERROR_HOOK || result == 0) && thrown()) {
        const std::exception_ptr exception = thrown();
        thrown() = nullptr;
        std::rethrow_exception(exception);
    }
#endif
    return result;
}

#ifdef SNW_EXCEPTIONS_
// What a getter or a setter threw. It is kept apart from a hook's, as the library's call goes on and may run one.
inline std::exception_ptr &thrown_by_accessor() {
    static thread_local std::exception_ptr exception;
    return exception;
}

// Spares every set and read the look-up of a thread-local, until an accessor first throws.
inline std::atomic<bool> &has_accessor_thrown() {
    static std::atomic<bool> has(false);
    return has;
}

inline void rethrow_from_accessor() {
    const std::exception_ptr exception = thrown_by_accessor();
    thrown_by_accessor() = nullptr;
    if (exception) std::rethrow_exception(exception);
}
#endif

// Returns 1 if the accessor threw, and otherwise 0.
template <class F> int32_t run_accessor(F accessor) noexcept {
#ifdef SNW_EXCEPTIONS_
    try {
        accessor();
    } catch (...) {
        if (!thrown_by_accessor()) thrown_by_accessor() = std::current_exception();
        has_accessor_thrown().store(true, std::memory_order_relaxed);
        return 1;
    }
#else
    accessor();
#endif
    return 0;
}

// Goes round every call that takes or fills one of the engine's structs.
inline int32_t accessed(int32_t result) {
#ifdef SNW_EXCEPTIONS_
    if (has_accessor_thrown().load(std::memory_order_relaxed)) rethrow_from_accessor();
#endif
    return result;
}

template <class F, class Argument> struct Hook {
    using Result = decltype(std::declval<F &>()(std::declval<const Argument &>()));
    // With a bool, `return true` would fail the call.
    static_assert(std::is_void<Result>::value ||
                      (std::is_integral<Result>::value && !std::is_same<Result, bool>::value),
                  "snapwire: a prediction hook returns void, or an integer that is 0 for success");

    static bool fails(F &hook, const Argument &step, std::true_type) { return void(hook(step)), false; }
    static bool fails(F &hook, const Argument &step, std::false_type) { return hook(step) != 0; }

    static int32_t run(void *hook, const snw_step *step) noexcept {
#ifdef SNW_EXCEPTIONS_
        try {
            if (!fails(*static_cast<F *>(hook), Argument(*step), std::is_void<Result>())) return 0;
            // One may be left from a call made through the C handle.
            thrown() = nullptr;
        } catch (...) {
            thrown() = std::current_exception();
        }
        return 1;
#else
        return fails(*static_cast<F *>(hook), Argument(*step), std::is_void<Result>());
#endif
    }
};

template <class F> struct LogHook {
    static void run(void *hook, uint32_t level, const char *line) noexcept {
#ifdef SNW_EXCEPTIONS_
        try {
            (*static_cast<F *>(hook))(level, line);
        } catch (...) {
            if (!thrown()) thrown() = std::current_exception();
        }
#else
        (*static_cast<F *>(hook))(level, line);
#endif
    }
};

// A copy of a hook. It is on the heap, so that the library's pointer to it survives a move of the owner.
class Kept {
public:
    // `install` gives the copy's address to the library.
    template <class F, class Install> int32_t keep(F hook, Install install) {
        Pointer kept(new F(std::move(hook)), [](void *copy) { delete static_cast<F *>(copy); });
        const int32_t result = install(kept.get());
        if (result >= 0) hook_ = std::move(kept);
        return result;
    }
    int32_t drop(int32_t result) noexcept {
        if (result >= 0) hook_.reset();
        return result;
    }

private:
    using Pointer = std::unique_ptr<void, void (*)(void *)>;
    Pointer hook_{nullptr, nullptr};
};

}  // namespace detail

struct Event : snw_event {
    Event() : snw_event(SNW_INIT(snw_event)) {}

    const char *text() const { return data ? static_cast<const char *>(data) : ""; }

    // The channel that a message came on. It is 0 for one that has none, and for other events.
    uint32_t channel() const { return kind == SNW_EVENT_MESSAGE ? static_cast<uint32_t>(number) : 0; }
    // Whether the client sent a message before it knew of the server's present level.
    bool from_earlier_level() const { return (flags & SNW_EARLIER_LEVEL) != 0; }
    // Whether the bandwidth limit has left some of a snapshot's entities with older states.
    bool deferred() const { return kind == SNW_EVENT_SNAPSHOT && (flags & SNW_DEFERRED) != 0; }

    // `data` as a T, or NULL if its length is not that of a T.
    template <class T> const T *as() const {
        return data && length == sizeof(T) ? std::addressof(detail::lent<const T>(data)) : nullptr;
    }
    // The state that a destroyed entity was finished with. It is NULL if the entity was only removed, if the
    // state's length is not that of a T, and for other events. `type` tells which struct it is.
    template <class T> const T *last_state() const { return kind == SNW_EVENT_DESTROYED ? as<T>() : nullptr; }
    // The struct of an effect. It is NULL if its length is not that of a T, and for other events. `type` tells
    // which struct it is.
    template <class T> const T *effect() const { return kind == SNW_EVENT_EFFECT ? as<T>() : nullptr; }
};

// Polls as a range-for advances, so a `break` loses no event. An error ends the loop.
template <class Source, class Item = Event> class Events {
public:
    class Iterator {
    public:
        explicit Iterator(Events *events) : events_(events) {}
        const Item &operator*() const { return events_->event_; }
        Iterator &operator++() { return *this = events_->begin(); }
        bool operator==(const Iterator &other) const { return events_ == other.events_; }
        bool operator!=(const Iterator &other) const { return events_ != other.events_; }

    private:
        Events *events_;
    };

    Events(Source &source, int32_t *result) : source_(&source), result_(result) {}

    Iterator begin() {
        const int32_t result = source_->poll(&event_);
        if (result_) *result_ = result;
        return Iterator(result > 0 ? this : nullptr);
    }
    Iterator end() { return Iterator(nullptr); }

private:
    Source *source_;
    int32_t *result_;
    Item event_;
};

}  // namespace snw

#undef SNW_EXCEPTIONS_

#endif  // SNAPWIRE_HANDLES_HPP
