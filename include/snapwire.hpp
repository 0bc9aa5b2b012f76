// snapwire for C++11 and later. MIT OR Apache-2.0.
//
// snw_server_commit(server, ...) is server.commit(...), and snw_version() is snw::version(): the arguments,
// results and rules are those that snapwire.h gives. The overloads that follow them in each class take a
// struct by reference in place of a pointer and a size, or give a range. A range puts the result of its
// last call in `*result`, which may be NULL. Nothing here throws, but to pass on an exception from a
// hook, a getter or a setter, or from an allocation.

#ifndef SNAPWIRE_HPP
#define SNAPWIRE_HPP

#include "snapwire.h"
#include "snapwire/fields.hpp"
#include "snapwire/handles.hpp"
#include "snapwire/storage.hpp"

namespace snw {

// In the flags for sending a reliable message: its channel, 0 to SNW_CHANNELS - 1.
constexpr uint32_t channel(uint32_t number) { return SNW_CHANNEL(number); }

inline uint32_t version() { return snw_version(); }
inline const char *result_name(int32_t result) { return snw_result_name(result); }
inline int32_t trajectory_evaluate(const snw_trajectory *trajectory, int64_t time, float *position, float *velocity) {
    return snw_trajectory_evaluate(trajectory, time, position, velocity);
}
inline int32_t trajectory_snap(snw_trajectory *trajectory) { return snw_trajectory_snap(trajectory); }
inline int32_t address_parse(const char *string, snw_address *address) { return snw_address_parse(string, address); }
inline int32_t address_format(const snw_address *address, char *string, size_t capacity) {
    return snw_address_format(address, string, capacity);
}
inline int32_t conditions_preset(uint32_t preset, snw_conditions *conditions) {
    return snw_conditions_preset(preset, conditions);
}
inline int32_t query(const char *address, int64_t timeout, snw_server_info *info, snw_error *error = nullptr) {
    return snw_query(address, timeout, info, error);
}
inline int32_t discover(const char *address, int64_t timeout, snw_server_info *servers, size_t capacity,
                        snw_error *error = nullptr) {
    return snw_discover(address, timeout, servers, capacity, error);
}
inline std::vector<snw_server_info> discover(const char *address, int64_t timeout, int32_t *result = nullptr) {
    // Room for the most that can answer, since a second call would ask again.
    std::vector<snw_server_info> servers(1024, SNW_INIT(snw_server_info));
    const int32_t count = discover(address, timeout, servers.data(), servers.size());
    if (result) *result = count;
    servers.resize(count > 0 ? static_cast<size_t>(count) : 0);
    servers.shrink_to_fit();
    return servers;
}
inline int32_t key_generate(uint8_t *secret_key) { return snw_key_generate(secret_key); }
inline int32_t key_public(const uint8_t *secret_key, uint8_t *public_key) {
    return snw_key_public(secret_key, public_key);
}
inline int32_t key_save(const char *path, const uint8_t *secret_key, snw_error *error = nullptr) {
    return snw_key_save(path, secret_key, error);
}
inline int32_t key_load(const char *path, uint8_t *secret_key, snw_error *error = nullptr) {
    return snw_key_load(path, secret_key, error);
}
inline int32_t digest(const void *data, size_t length, uint8_t *digest) { return snw_digest(data, length, digest); }
inline int32_t set_allocator(const snw_allocator *allocator) { return snw_set_allocator(allocator); }

class Client;

class Server : public detail::Owner<snw_server, snw_server_destroy> {
public:
    int32_t create(const snw_server_config *config, snw_error *error = nullptr) {
        snw_server *made = nullptr;
        return log_.drop(adopt(snw_server_create(config, &made, error), &made));
    }
    int32_t destroy() noexcept { return log_.drop(Owner::destroy()); }
    // Fills `client` as its own `create` would.
    int32_t connect_local(const snw_client_config *config, Client *client, snw_error *error = nullptr);

    int32_t last_error(snw_error *error) { return snw_server_last_error(get(), error); }
    snw_error last_error() {
        snw_error error = snw_error();
        return last_error(&error), error;
    }
    int32_t poll(snw_event *event) { return detail::rethrow(snw_server_poll(get(), event)); }
    int32_t send(snw_client_id client, const void *data, size_t length, uint32_t flags = 0) {
        return snw_server_send(get(), client, data, length, flags);
    }
    int32_t broadcast(const void *data, size_t length, uint32_t flags = 0) {
        return snw_server_broadcast(get(), data, length, flags);
    }
    int32_t send_to_viewers(uint32_t entity, const void *data, size_t length, uint32_t flags = SNW_ONE_SHOT) {
        return snw_server_send_to_viewers(get(), entity, data, length, flags);
    }
    int32_t send_near(const float *position, float range, const void *data, size_t length,
                      uint32_t flags = SNW_ONE_SHOT) {
        return snw_server_send_near(get(), position, range, data, length, flags);
    }
    int32_t send_effect(uint32_t type, const void *state, size_t size, const snw_reach *reach = nullptr) {
        return detail::accessed(snw_server_send_effect(get(), type, state, size, reach));
    }
    int32_t set_rate(snw_client_id client, uint32_t rate, uint32_t snapshot_rate) {
        return snw_server_set_rate(get(), client, rate, snapshot_rate);
    }
    int32_t kick(snw_client_id client, const char *text = nullptr) { return snw_server_kick(get(), client, text); }
    int32_t clients(snw_client_id *clients, size_t capacity) { return snw_server_clients(get(), clients, capacity); }
    int32_t stats(snw_client_id client, snw_stats *stats) { return snw_server_stats(get(), client, stats); }
    int32_t totals(snw_totals *totals) { return snw_server_totals(get(), totals); }
    int32_t save_model(void *data, size_t capacity) { return snw_server_save_model(get(), data, capacity); }
    int32_t set(uint32_t entity, uint32_t type, const void *state, size_t size) {
        return detail::accessed(snw_server_set(get(), entity, type, state, size));
    }
    int32_t set_many(const uint32_t *entities, uint32_t first, size_t count, uint32_t type, const void *states,
                     size_t stride) {
        return detail::accessed(snw_server_set_many(get(), entities, first, count, type, states, stride));
    }
    int32_t set_for(uint32_t entity, snw_client_id client, const void *state, size_t size) {
        return detail::accessed(snw_server_set_for(get(), entity, client, state, size));
    }
    int32_t submit(uint32_t entity, snw_client_id client, uint32_t type, const void *state, size_t size) {
        return detail::accessed(snw_server_submit(get(), entity, client, type, state, size));
    }
    int32_t remove(uint32_t entity) { return snw_server_remove(get(), entity); }
    int32_t finish(uint32_t entity) { return snw_server_finish(get(), entity); }
    int32_t teleport(uint32_t entity) { return snw_server_teleport(get(), entity); }
    int32_t rewind(uint32_t entity, int64_t time, void *state, size_t size, snw_entity_info *info = nullptr) {
        return detail::accessed(snw_server_rewind(get(), entity, time, state, size, info));
    }
    int32_t rewind_many(uint32_t type, int64_t time, const uint32_t *among, size_t among_count, uint32_t *entities,
                        void *states, size_t stride, size_t capacity) {
        return detail::accessed(
            snw_server_rewind_many(get(), type, time, among, among_count, entities, states, stride, capacity));
    }
    int32_t commit(int64_t time, uint32_t flags = 0) { return snw_server_commit(get(), time, flags); }
    int32_t set_tick(uint64_t tick) { return snw_server_set_tick(get(), tick); }
    int32_t set_tick_rate(double tick_rate) { return snw_server_set_tick_rate(get(), tick_rate); }
    int32_t quantize(uint32_t type, void *state, size_t size) {
        return detail::accessed(snw_server_quantize(get(), type, state, size));
    }
    int32_t set_controller(uint32_t entity, snw_client_id client) {
        return snw_server_set_controller(get(), entity, client);
    }
    int32_t set_group(uint32_t entity, uint32_t group) { return snw_server_set_group(get(), entity, group); }
    int32_t set_map(const snw_map *map) { return snw_server_set_map(get(), map); }
    int32_t set_door(uint32_t area, uint32_t other_area, uint32_t open) {
        return snw_server_set_door(get(), area, other_area, open);
    }
    int32_t set_place(uint32_t entity, const snw_place *place) { return snw_server_set_place(get(), entity, place); }
    int32_t set_positions(const uint32_t *entities, uint32_t first, size_t count, const float *positions,
                          size_t stride) {
        return snw_server_set_positions(get(), entities, first, count, positions, stride);
    }
    int32_t set_viewpoints(snw_client_id client, const snw_viewpoint *viewpoints, size_t count) {
        return snw_server_set_viewpoints(get(), client, viewpoints, count);
    }
    int32_t set_audience(uint32_t entity, uint32_t audience, const snw_client_id *clients, size_t count) {
        return snw_server_set_audience(get(), entity, audience, clients, count);
    }
    int32_t set_circle(uint32_t entity, uint32_t circle, const snw_client_id *clients, size_t count) {
        return snw_server_set_circle(get(), entity, circle, clients, count);
    }
    int32_t set_view(uint32_t entity, snw_client_id client, uint32_t view) {
        return snw_server_set_view(get(), entity, client, view);
    }
    int32_t set_visible(snw_client_id client, const uint32_t *entities, size_t count) {
        return snw_server_set_visible(get(), client, entities, count);
    }
    int32_t set_visible_bits(snw_client_id client, const void *bits, size_t length) {
        return snw_server_set_visible_bits(get(), client, bits, length);
    }
    int32_t visible(snw_client_id client, uint32_t *entities, size_t capacity) {
        return snw_server_visible(get(), client, entities, capacity);
    }
    int32_t set_priority(uint32_t entity, snw_client_id client, float priority) {
        return snw_server_set_priority(get(), entity, client, priority);
    }
    int32_t address(snw_client_id client, snw_address *address) { return snw_server_address(get(), client, address); }
    int32_t clock(int64_t *now) { return snw_server_clock(get(), now); }
    int32_t flush() { return snw_server_flush(get()); }
    int32_t timeout() { return snw_server_timeout(get()); }
    int32_t wait(int64_t most) { return snw_server_wait(get(), most); }
    int32_t socket(int64_t *socket) { return snw_server_socket(get(), socket); }
    int32_t set_clock(int64_t now) { return snw_server_set_clock(get(), now); }
    int32_t receive(const snw_address *from, const void *data, size_t length) {
        return snw_server_receive(get(), from, data, length);
    }
    int32_t transmit(snw_datagram *datagram) { return snw_server_transmit(get(), datagram); }
    int32_t simulate(const snw_conditions *conditions) { return snw_server_simulate(get(), conditions); }
    int32_t accept(snw_client_id client, uint32_t slot) { return snw_server_accept(get(), client, slot); }
    int32_t refuse(snw_client_id client, uint32_t reason, const char *text = nullptr) {
        return snw_server_refuse(get(), client, reason, text);
    }
    int32_t shutdown(const char *text = nullptr) { return snw_server_shutdown(get(), text); }
    int32_t set_level(const snw_level *level) { return snw_server_set_level(get(), level); }
    int32_t set_table(uint32_t key, const void *data, size_t length, uint32_t flags = 0) {
        return snw_server_set_table(get(), key, data, length, flags);
    }
    int32_t table(uint32_t key, void *data, size_t capacity) { return snw_server_table(get(), key, data, capacity); }
    int32_t transfer(snw_client_id client, uint32_t tag, const void *data, size_t length) {
        return snw_server_transfer(get(), client, tag, data, length);
    }
    int32_t cancel(snw_client_id client, uint32_t tag, uint32_t flags = 0) {
        return snw_server_cancel(get(), client, tag, flags);
    }
    int32_t send_foreign(const snw_address *to, const void *data, size_t length) {
        return snw_server_send_foreign(get(), to, data, length);
    }
    int32_t public_key(uint8_t *public_key) { return snw_server_public_key(get(), public_key); }
    int32_t record(const char *path) { return snw_server_record(get(), path); }
    int32_t set_profiling(uint32_t on) { return snw_server_set_profiling(get(), on); }
    int32_t cost(uint32_t index, snw_cost *cost) { return snw_server_cost(get(), index, cost); }
    int32_t set_log(snw_log_fn log, void *user) { return log_.drop(snw_server_set_log(get(), log, user)); }

    // Keeps `hook`, which takes a level and a line. What it throws leaves the poll that ran it.
    template <class F> int32_t set_log(F hook) {
        return log_.keep(std::move(hook), [this](void *kept) {
            return snw_server_set_log(get(), detail::LogHook<F>::run, kept);
        });
    }
    int32_t set_log(std::nullptr_t) { return set_log(nullptr, nullptr); }

    template <class T> int32_t set(uint32_t entity, uint32_t type, const T &state) {
        return set(entity, type, std::addressof(state), detail::state_size<T>());
    }
    template <class T>
    int32_t set_many(const uint32_t *entities, uint32_t first, size_t count, uint32_t type, const T *states) {
        return set_many(entities, first, count, type, states, detail::state_size<T>());
    }
    template <class T> int32_t set_for(uint32_t entity, snw_client_id client, const T &state) {
        return set_for(entity, client, std::addressof(state), detail::state_size<T>());
    }
    int32_t set_for(uint32_t entity, snw_client_id client, std::nullptr_t) { return set_for(entity, client, nullptr, 0); }
    template <class T> int32_t submit(uint32_t entity, snw_client_id client, uint32_t type, const T &state) {
        return submit(entity, client, type, std::addressof(state), detail::state_size<T>());
    }
    template <class T> int32_t send_effect(uint32_t type, const T &state, const snw_reach *reach = nullptr) {
        return send_effect(type, std::addressof(state), detail::state_size<T>(), reach);
    }
    template <class T> int32_t rewind(uint32_t entity, int64_t time, T &state, snw_entity_info *info = nullptr) {
        return rewind(entity, time, std::addressof(state), detail::state_size<T>(), info);
    }
    template <class T>
    int32_t rewind_many(uint32_t type, int64_t time, const uint32_t *among, size_t among_count, uint32_t *entities,
                        T *states, size_t capacity) {
        return rewind_many(type, time, among, among_count, entities, states, detail::state_size<T>(), capacity);
    }
    template <class T> int32_t rewind_many(uint32_t type, int64_t time, uint32_t *entities, T *states, size_t capacity) {
        return rewind_many(type, time, nullptr, 0, entities, states, capacity);
    }
    template <class T> int32_t quantize(uint32_t type, T &state) {
        return quantize(type, std::addressof(state), detail::state_size<T>());
    }

    Events<Server> events(int32_t *result = nullptr) { return {*this, result}; }
    std::vector<snw_client_id> clients(int32_t *result = nullptr) {
        return detail::list<snw_client_id>(result, [this](snw_client_id *to, size_t n) { return clients(to, n); });
    }
    std::vector<uint32_t> visible(snw_client_id client, int32_t *result = nullptr) {
        return detail::list<uint32_t>(result, [&](uint32_t *to, size_t n) { return visible(client, to, n); });
    }

private:
    detail::Kept log_;
};

// Lives until the prediction or restore hook returns.
class World {
public:
    explicit World(const snw_world *world) : world_(world) {}
    const snw_world *get() const noexcept { return world_; }

    int32_t entities(uint32_t *entities, size_t capacity) const {
        return snw_world_entities(get(), entities, capacity);
    }
    int32_t read(uint32_t entity, void *state, size_t size, snw_entity_info *info = nullptr) const {
        return detail::accessed(snw_world_read(get(), entity, state, size, info));
    }
    int32_t spawn(uint32_t type, const void *state, size_t size, snw_error *error = nullptr) const {
        return detail::accessed(snw_world_spawn(get(), type, state, size, error));
    }

    template <class T> int32_t read(uint32_t entity, T &state, snw_entity_info *info = nullptr) const {
        return read(entity, std::addressof(state), detail::state_size<T>(), info);
    }
    template <class T> int32_t spawn(uint32_t type, const T &state, snw_error *error = nullptr) const {
        return spawn(type, std::addressof(state), detail::state_size<T>(), error);
    }
    std::vector<uint32_t> entities(int32_t *result = nullptr) const {
        return detail::list<uint32_t>(result, [this](uint32_t *to, size_t n) { return entities(to, n); });
    }

private:
    const snw_world *world_;
};

// What a prediction or restore hook gets. T must be the class that was registered: see `types`. A restore hook
// has no command.
struct Step : snw_step {
    explicit Step(const snw_step &from) : snw_step(from) {}

    template <class T> T &state_as(size_t index) const { return detail::lent<T>(states[index]); }
    template <class T> const T &command_as() const { return detail::lent<const T>(command); }
};

class Client : public detail::Owner<snw_client, snw_client_destroy> {
public:
    int32_t create(const snw_client_config *config, snw_error *error = nullptr) {
        snw_client *made = nullptr;
        return drop_hooks(adopt(snw_client_create(config, &made, error), &made));
    }
    int32_t destroy() noexcept { return drop_hooks(Owner::destroy()); }
    int32_t set_predict(snw_predict_fn predict, void *user) {
        return predict_.drop(snw_client_set_predict(get(), predict, user));
    }
    int32_t set_restore(snw_predict_fn restore, void *user) {
        return restore_.drop(snw_client_set_restore(get(), restore, user));
    }

    int32_t last_error(snw_error *error) { return snw_client_last_error(get(), error); }
    snw_error last_error() {
        snw_error error = snw_error();
        return last_error(&error), error;
    }
    int32_t poll(snw_event *event) { return detail::rethrow(snw_client_poll(get(), event)); }
    int32_t status(snw_status *status) { return snw_client_status(get(), status); }
    int32_t stats(snw_stats *stats) { return snw_client_stats(get(), stats); }
    int32_t command(const void *command, size_t size, int64_t duration) {
        return detail::rethrow(detail::accessed(snw_client_command(get(), command, size, duration)));
    }
    int32_t pending(uint64_t number, void *command, size_t size) {
        return detail::accessed(snw_client_pending(get(), number, command, size));
    }
    int32_t pending_tick(uint64_t number, uint64_t *tick) { return snw_client_pending_tick(get(), number, tick); }
    int32_t set_predicted(const snw_predicted_set *set) { return snw_client_set_predicted(get(), set); }
    int32_t predicted(uint32_t *entities, size_t capacity) { return snw_client_predicted(get(), entities, capacity); }
    int32_t send(const void *data, size_t length, uint32_t flags = 0) {
        return snw_client_send(get(), data, length, flags);
    }
    int32_t set_rate(uint32_t rate, uint32_t snapshot_rate) { return snw_client_set_rate(get(), rate, snapshot_rate); }
    int32_t disconnect(const char *text = nullptr) { return snw_client_disconnect(get(), text); }
    int32_t entities(uint32_t *entities, size_t capacity) { return snw_client_entities(get(), entities, capacity); }
    int32_t controlled(uint32_t *entities, size_t capacity) { return snw_client_controlled(get(), entities, capacity); }
    int32_t read(uint32_t entity, void *state, size_t size, snw_entity_info *info = nullptr) {
        return detail::accessed(snw_client_read(get(), entity, state, size, info));
    }
    int32_t read_many(uint32_t type, uint32_t *entities, void *states, size_t stride, size_t capacity) {
        return detail::accessed(snw_client_read_many(get(), type, entities, states, stride, capacity));
    }
    int32_t latest(uint32_t entity, void *state, size_t size, snw_entity_info *info = nullptr) {
        return detail::accessed(snw_client_latest(get(), entity, state, size, info));
    }
    int32_t read_at(uint32_t entity, uint64_t tick, void *state, size_t size, snw_entity_info *info = nullptr) {
        return detail::accessed(snw_client_read_at(get(), entity, tick, state, size, info));
    }
    int32_t entities_at(uint64_t tick, uint32_t *entities, size_t capacity) {
        return snw_client_entities_at(get(), tick, entities, capacity);
    }
    int32_t changed(uint64_t tick, uint32_t *entities, size_t capacity) {
        return snw_client_changed(get(), tick, entities, capacity);
    }
    int32_t draw_time(uint32_t entity, int64_t *time) { return snw_client_draw_time(get(), entity, time); }
    int32_t pair(uint32_t entity, int64_t time, void *from, void *to, size_t size, snw_entity_info *from_info = nullptr,
                 snw_entity_info *to_info = nullptr) {
        return detail::accessed(snw_client_pair(get(), entity, time, from, to, size, from_info, to_info));
    }
    int32_t type(uint32_t index, snw_type *type) { return snw_client_type(get(), index, type); }
    int32_t field(uint32_t type, uint32_t index, snw_field *field) {
        return snw_client_field(get(), type, index, field);
    }
    int32_t frame(snw_frame *frame = nullptr) { return detail::rethrow(snw_client_frame(get(), frame)); }
    int32_t set_smoothing(const snw_smoothing *smoothing) { return snw_client_set_smoothing(get(), smoothing); }
    int32_t misprediction(snw_misprediction *misprediction) { return snw_client_misprediction(get(), misprediction); }
    int32_t lagometer(uint32_t graph, int32_t *samples, size_t capacity) {
        return snw_client_lagometer(get(), graph, samples, capacity);
    }
    int32_t clock(int64_t *now) { return snw_client_clock(get(), now); }
    int32_t flush() { return snw_client_flush(get()); }
    int32_t timeout() { return snw_client_timeout(get()); }
    int32_t wait(int64_t most) { return snw_client_wait(get(), most); }
    int32_t socket(int64_t *socket) { return snw_client_socket(get(), socket); }
    int32_t set_clock(int64_t now) { return snw_client_set_clock(get(), now); }
    int32_t receive(const void *data, size_t length) { return snw_client_receive(get(), data, length); }
    int32_t transmit(snw_datagram *datagram) { return snw_client_transmit(get(), datagram); }
    int32_t simulate(const snw_conditions *conditions) { return snw_client_simulate(get(), conditions); }
    int32_t content(uint32_t index, snw_content *content) { return snw_client_content(get(), index, content); }
    int32_t ready(const snw_content *contents, size_t count) { return snw_client_ready(get(), contents, count); }
    int32_t table(uint32_t key, void *data, size_t capacity) { return snw_client_table(get(), key, data, capacity); }
    int32_t transfer(uint32_t tag, const void *data, size_t length) {
        return snw_client_transfer(get(), tag, data, length);
    }
    int32_t cancel(uint32_t tag, uint32_t flags = 0) { return snw_client_cancel(get(), tag, flags); }
    int32_t send_foreign(const snw_address *to, const void *data, size_t length) {
        return snw_client_send_foreign(get(), to, data, length);
    }
    int32_t record(const char *path) { return snw_client_record(get(), path); }
    int32_t set_profiling(uint32_t on) { return snw_client_set_profiling(get(), on); }
    int32_t cost(uint32_t index, snw_cost *cost) { return snw_client_cost(get(), index, cost); }
    int32_t set_log(snw_log_fn log, void *user) { return log_.drop(snw_client_set_log(get(), log, user)); }
    int32_t playback(snw_playback *playback) { return snw_client_playback(get(), playback); }
    int32_t set_speed(double speed) { return snw_client_set_speed(get(), speed); }
    int32_t seek(int64_t position) { return snw_client_seek(get(), position); }

    // Keeps `hook`, which takes a level and a line. What it throws leaves the poll that ran it.
    template <class F> int32_t set_log(F hook) {
        return log_.keep(std::move(hook), [this](void *kept) {
            return snw_client_set_log(get(), detail::LogHook<F>::run, kept);
        });
    }
    int32_t set_log(std::nullptr_t) { return set_log(nullptr, nullptr); }

    // Keeps `hook`, which takes a const Step & and returns void, or 0 for success. What it throws leaves
    // the poll, command or frame that ran it. Two threads must not set one client's hook at once.
    template <class F> int32_t set_predict(F hook) {
        return predict_.keep(std::move(hook), [this](void *kept) {
            return snw_client_set_predict(get(), detail::Hook<F, Step>::run, kept);
        });
    }
    int32_t set_predict(std::nullptr_t) { return set_predict(nullptr, nullptr); }

    // Keeps `hook`, which takes a const Step & with no command and returns void, or 0 for success. What it throws
    // leaves the poll, command or frame that ran it. Two threads must not set one client's hook at once.
    template <class F> int32_t set_restore(F hook) {
        return restore_.keep(std::move(hook), [this](void *kept) {
            return snw_client_set_restore(get(), detail::Hook<F, Step>::run, kept);
        });
    }
    int32_t set_restore(std::nullptr_t) { return set_restore(nullptr, nullptr); }

    template <class T> int32_t command(const T &input, int64_t duration = SNW_AUTO) {
        return command(std::addressof(input), detail::state_size<T>(), duration);
    }
    template <class T> int32_t pending(uint64_t number, T &input) {
        return pending(number, std::addressof(input), detail::state_size<T>());
    }
    template <class T> int32_t read(uint32_t entity, T &state, snw_entity_info *info = nullptr) {
        return read(entity, std::addressof(state), detail::state_size<T>(), info);
    }
    template <class T> int32_t read_many(uint32_t type, uint32_t *entities, T *states, size_t capacity) {
        return read_many(type, entities, states, detail::state_size<T>(), capacity);
    }
    template <class T> int32_t latest(uint32_t entity, T &state, snw_entity_info *info = nullptr) {
        return latest(entity, std::addressof(state), detail::state_size<T>(), info);
    }
    template <class T> int32_t read_at(uint32_t entity, uint64_t tick, T &state, snw_entity_info *info = nullptr) {
        return read_at(entity, tick, std::addressof(state), detail::state_size<T>(), info);
    }
    template <class T>
    int32_t pair(uint32_t entity, int64_t time, T &from, T &to, snw_entity_info *from_info = nullptr,
                 snw_entity_info *to_info = nullptr) {
        return pair(entity, time, std::addressof(from), std::addressof(to), detail::state_size<T>(), from_info,
                    to_info);
    }

    Events<Client> events(int32_t *result = nullptr) { return {*this, result}; }
    std::vector<uint32_t> entities(int32_t *result = nullptr) {
        return detail::list<uint32_t>(result, [this](uint32_t *to, size_t n) { return entities(to, n); });
    }
    std::vector<uint32_t> controlled(int32_t *result = nullptr) {
        return detail::list<uint32_t>(result, [this](uint32_t *to, size_t n) { return controlled(to, n); });
    }
    std::vector<uint32_t> predicted(int32_t *result = nullptr) {
        return detail::list<uint32_t>(result, [this](uint32_t *to, size_t n) { return predicted(to, n); });
    }
    std::vector<uint32_t> entities_at(uint64_t tick, int32_t *result = nullptr) {
        return detail::list<uint32_t>(result, [&](uint32_t *to, size_t n) { return entities_at(tick, to, n); });
    }
    // Lists each change once, through `tick` or by default the newest. One that arrives meanwhile may wait for the next.
    std::vector<uint32_t> changed(uint64_t tick = UINT64_MAX, int32_t *result = nullptr) {
        int32_t count = changed(tick, nullptr, 0);
        std::vector<uint32_t> numbers(count > 0 ? static_cast<size_t>(count) : 0);
        // Not detail::list: a call takes what it lists, so filling the vector again would lose that.
        if (count > 0) count = changed(tick, numbers.data(), numbers.size());
        if (count < static_cast<int32_t>(numbers.size())) numbers.resize(count > 0 ? static_cast<size_t>(count) : 0);
        if (result) *result = count < 0 ? count : static_cast<int32_t>(numbers.size());
        return numbers;
    }

private:
    friend class Server;

    int32_t drop_hooks(int32_t result) noexcept { return predict_.drop(restore_.drop(log_.drop(result))); }

    detail::Kept predict_, restore_, log_;
};

inline int32_t Server::connect_local(const snw_client_config *config, Client *client, snw_error *error) {
    snw_client *made = nullptr;
    const int32_t result = snw_server_connect_local(get(), config, client ? &made : nullptr, error);
    return client ? client->drop_hooks(client->adopt(result, &made)) : result;
}

class Codec : public detail::Owner<snw_codec, snw_codec_destroy> {
public:
    int32_t create(const snw_type *type, snw_error *error = nullptr) {
        snw_codec *made = nullptr;
        return adopt(snw_codec_create(type, &made, error), &made);
    }

    int32_t last_error(snw_error *error) { return snw_codec_last_error(get(), error); }
    int32_t max_bytes() { return snw_codec_max_bytes(get()); }
    int32_t encode(const void *baseline, const void *state, size_t size, int64_t elapsed, void *data, size_t capacity) {
        return detail::accessed(snw_codec_encode(get(), baseline, state, size, elapsed, data, capacity));
    }
    int32_t decode(const void *baseline, void *state, size_t size, int64_t elapsed, const void *data, size_t length) {
        return detail::accessed(snw_codec_decode(get(), baseline, state, size, elapsed, data, length));
    }

    template <class T>
    int32_t encode(const typename detail::Identity<T>::type *baseline, const T &state, int64_t elapsed, void *data,
                   size_t capacity) {
        return encode(baseline, std::addressof(state), detail::state_size<T>(), elapsed, data, capacity);
    }
    template <class T>
    int32_t decode(const typename detail::Identity<T>::type *baseline, T &state, int64_t elapsed, const void *data,
                   size_t length) {
        return decode(baseline, std::addressof(state), detail::state_size<T>(), elapsed, data, length);
    }
};

}  // namespace snw

#endif  // SNAPWIRE_HPP
