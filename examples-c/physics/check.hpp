// Ends the program, with the library's message, when a call fails.
#ifndef PHYSICS_CHECK_HPP
#define PHYSICS_CHECK_HPP

#include "../check.h"
#include "snapwire.hpp"

// Gives the result of a call on `net`, an snw::Server or an snw::Client.
#define CHECK(net, ...) checked_on((net), (__VA_ARGS__), __FILE__, __LINE__)

template <class Net> int32_t checked_on(Net &net, int32_t result, const char *file, int line) {
    if (result < 0) fail(file, line, net.last_error().message);
    return result;
}

#endif
