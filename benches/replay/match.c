#include "match.h"

#include "../../examples-c/loopback.h"
#include "budget.h"
#include "cold.h"
#include "playback.h"
#include "sight.h"
#include "tape.h"
#include "truth.h"

enum { ACK_FRAMES = 5, MAX_ENTITIES = TRACE_VIEWS + TRACE_ENTITIES, SETTLE_FRAMES = 200 };

typedef struct {
    const trace_t *trace;
    const options_t *options;
    snw_server *server;
    snw_client *clients[TRACE_VIEWS];
    snw_client_id ids[TRACE_VIEWS];
    snw_address addresses[TRACE_VIEWS];
    truth_t truth;
    // One byte for each entity that a view must hold in this frame.
    uint8_t visible[TRACE_VIEWS][TRACE_ENTITIES];
    budget_t budgets[TRACE_VIEWS];
    // Whether this run only times the server.
    int timing;
    // Whether the caches are made cold before each timed part.
    int cold;
    queue_t snapshots, acks[ACK_FRAMES];
    int64_t now, frame_us;
    // The server's time in each frame.
    double *tick_ns;
    result_t result;
} match_t;

static void drain_client(snw_client *client) {
    snw_event event = SNW_INIT(snw_event);
    while (CLIENT(client, snw_client_poll(client, &event)))
        if (event.kind == SNW_EVENT_DISCONNECTED) fail(__FILE__, __LINE__, event.data);
}

static void drop_hints(snw_field *fields, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fields[i].rate = 0;
        fields[i].time_unit = 0;
        fields[i].grid = 0;
        fields[i].flags &= ~(uint32_t)(SNW_KIND | SNW_CLOCK);
    }
}

static void create(match_t *match) {
    const options_t *options = match->options;
    snw_field entity[sizeof entity_fields / sizeof(snw_field)], player[sizeof player_fields / sizeof(snw_field)];
    memcpy(entity, entity_fields, sizeof entity);
    memcpy(player, player_fields, sizeof player);
    entity[0].step = entity[1].step = player[0].step = options->step;
    if (options->no_hints) {
        drop_hints(entity, sizeof entity / sizeof *entity);
        drop_hints(player, sizeof player / sizeof *player);
    }
    const snw_type types[] = {SNW_TYPE(entity_t, entity), SNW_TYPE(player_t, player)};
    const snw_type command = SNW_TYPE(command_t, command_fields);
    uint32_t flags = options->encrypt ? 0 : SNW_PLAINTEXT;

    // Over sockets the match runs as fast as it can, so the limits that count real time are lifted.
    match->server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .flags = flags | (options->no_learning ? SNW_NO_LEARNING : 0),
        .address = options->udp ? "127.0.0.1:0" : NULL, .model = options->model, .model_length = options->model_length,
        .types = types, .type_count = TYPE_COUNT, .command = &command, .tick_rate = 1e6 / (double)match->frame_us,
        .seed = !options->encrypt, .max_entities = MAX_ENTITIES, .rate = options->udp ? 1000000000 : options->rate});
    snw_map map = SNW_INIT(snw_map);
    if (options->bsp) REQUIRE(snw_bsp_map(options->bsp, &map) == SNW_OK);
    SERVER(match->server, snw_server_set_map(match->server, &map));
    char address[SNW_ADDRESS_TEXT];
    if (options->udp) server_address(match->server, address);
    for (uint32_t view = 0; view < match->trace->view_count; view++) {
        match->addresses[view] = loopback_address(view);
        match->clients[view] = create_client(&(snw_client_config){
            .size = sizeof(snw_client_config), .flags = flags, .address = options->udp ? address : NULL,
            .types = types, .type_count = TYPE_COUNT, .command = &command, .seed = options->encrypt ? 0 : 2 + view,
            .packet_rate = options->udp ? 1000 : 0});
    }
}

// Clients join one by one, so that slot i is view i.
static void join(match_t *match) {
    snw_event event = SNW_INIT(snw_event);
    for (uint32_t joined = 0; joined < match->trace->view_count;) {
        if (match->options->udp) SERVER(match->server, snw_server_wait(match->server, 1000));
        else loopback_exchange(match->server, match->clients, joined + 1, match->now += 1000);
        for (uint32_t view = 0; view <= joined; view++) drain_client(match->clients[view]);
        while (SERVER(match->server, snw_server_poll(match->server, &event)))
            if (event.kind == SNW_EVENT_READY) match->ids[joined++] = event.client;
    }
    for (int round = 0; round < 100 && !match->options->udp; round++)
        loopback_exchange(match->server, match->clients, match->trace->view_count, match->now += 1000);
    for (uint32_t view = 0; view < match->trace->view_count; view++) {
        const player_t *player = &match->trace->frames[0].views[view].player;
        SERVER(match->server, snw_server_set(match->server, view, PLAYER, player, sizeof *player));
        SERVER(match->server, snw_server_set_controller(match->server, view, match->ids[view]));
        if (match->options->bsp) SERVER(match->server, snw_server_set_audience(match->server, view, SNW_AUDIENCE_ONLY, NULL, 0));
        if (!match->options->link) continue;
        snw_conditions link = *match->options->link;
        link.seed += view;
        CLIENT(match->clients[view], snw_client_simulate(match->clients[view], &link));
    }
}

static void set_recorded_visibility(match_t *match, const frame_t *frame) {
    for (uint32_t view = 0; view < frame->view_count; view++) {
        uint32_t visible[TRACE_ENTITIES], count = 0;
        for (uint32_t number = 0; number < TRACE_ENTITIES; number++)
            if ((match->visible[view][number] = (uint8_t)is_visible(&frame->views[view], number))) visible[count++] = frame->view_count + number;
        SERVER(match->server, snw_server_set_visible(match->server, match->ids[view], visible, count));
    }
}

// Asks what each view will see, which costs what the commit then spends on it. Returns that time.
static int64_t ask_visibility(match_t *match, const frame_t *frame) {
    int64_t spent = 0;
    for (uint32_t view = 0; view < frame->view_count; view++) {
        uint32_t listed[MAX_ENTITIES];
        int64_t start = nanoseconds();
        int count = SERVER(match->server, snw_server_visible(match->server, match->ids[view], listed, MAX_ENTITIES));
        spent += nanoseconds() - start;
        if (match->timing) continue;
        memset(match->visible[view], 0, TRACE_ENTITIES);
        for (int i = 1; i < count; i++) match->visible[view][listed[i] - frame->view_count] = 1;
        for (uint32_t number = 0; number < TRACE_ENTITIES; number++) {
            const record_t *record = truth_now(&match->truth)[number];
            int differs = match->visible[view][number] != is_visible(&frame->views[view], number);
            match->result.visible_disagreements += differs && !(record && record->flags & ESTIMATED);
        }
    }
    return spent;
}

// Returns the time to leave out of the server's.
static int64_t place_frame(match_t *match, const frame_t *frame) {
    int64_t start = nanoseconds();
    snw_bsp *bsp = match->options->bsp;
    if (bsp && frame != match->trace->frames) set_doors(match->server, frame - 1, 0);
    if (bsp) set_doors(match->server, frame, 1);
    describe_frame(match->server, bsp, match->ids, frame);
    int64_t describing = nanoseconds() - start, asking = bsp ? ask_visibility(match, frame) : 0;
    match->result.visibility_ns += describing + asking;
    return nanoseconds() - start + asking;
}

static void serve(match_t *match, uint32_t index) {
    // The engine's own arrays, which it has just written.
    static entity_t states[TRACE_ENTITIES];
    static player_t players[TRACE_VIEWS];
    const frame_t *frame = frame_at(match->trace, index);
    snw_server *server = match->server;
    uint32_t entities[TRACE_ENTITIES], count = 0, views = frame->view_count;
    uint32_t gone_count = index < match->trace->frame_count ? frame->gone_count : 0;
    if (!match->options->bsp) set_recorded_visibility(match, frame);
    if (match->cold) make_caches_cold();
    for (uint32_t i = 0; i < (match->options->set_all ? TRACE_ENTITIES : frame->record_count); i++) {
        const record_t *record = match->options->set_all ? truth_now(&match->truth)[i] : &frame->records[i];
        if (record) states[count] = record->entity, entities[count++] = views + record->entity.number;
    }
    for (uint32_t view = 0; view < views; view++) players[view] = frame->views[view].player;
    queue_t *acks = &match->acks[index % ACK_FRAMES];
    snw_event event = SNW_INIT(snw_event);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    int64_t game_time = (int64_t)frame->time_ms * 1000 + (index - (frame - match->trace->frames)) * match->frame_us;

    int64_t start = nanoseconds();
    if (!match->options->udp) SERVER(server, snw_server_set_clock(server, match->now));
    for (const packet_t *ack = next_packet(acks, NULL); ack; ack = next_packet(acks, ack))
        SERVER(server, snw_server_receive(server, &match->addresses[ack->view], ack + 1, ack->length));
    while (SERVER(server, snw_server_poll(server, &event))) REQUIRE(event.kind == SNW_EVENT_COMMAND);
    for (uint32_t i = 0; i < gone_count; i++) SERVER(server, snw_server_remove(server, views + frame->gone[i]));
    SERVER(server, snw_server_set_many(server, entities, 0, count, ENTITY, states, sizeof *states));
    SERVER(server, snw_server_set_many(server, NULL, 0, views, PLAYER, players, sizeof *players));
    if (match->options->bsp || match->options->rate) start += place_frame(match, frame);
    SERVER(server, snw_server_commit(server, game_time, 0));
    while (!match->options->udp && SERVER(server, snw_server_transmit(server, &datagram)))
        enqueue(&match->snapshots, loopback_index(&datagram.to), datagram.data, datagram.length);
    int64_t spent = nanoseconds() - start;

    acks->length = 0;
    if (index >= match->trace->frame_count) return;
    match->result.server_ns += spent;
    match->tick_ns[index] = (double)spent;
}

static void await_tick(snw_client *client, uint64_t tick) {
    snw_status status = SNW_INIT(snw_status);
    for (int tries = 0; tries < 100; tries++) {
        drain_client(client);
        CLIENT(client, snw_client_status(client, &status));
        if (status.complete_tick == tick) return;
        CLIENT(client, snw_client_wait(client, 1000));
    }
}

// Hands one client its datagrams of this frame.
static void deliver(match_t *match, uint32_t view, uint32_t index, const queue_t *datagrams) {
    snw_client *client = match->clients[view];
    if (match->options->udp) {
        await_tick(client, index + 1);
        return;
    }
    CLIENT(client, snw_client_set_clock(client, match->now));
    if (match->cold) make_caches_cold();
    for (const packet_t *packet = next_packet(datagrams, NULL); packet; packet = next_packet(datagrams, packet)) {
        if (packet->view != view) continue;
        uint8_t received[1200];
        memcpy(received, packet + 1, packet->length);
        int64_t start = nanoseconds();
        CLIENT(client, snw_client_receive(client, received, packet->length));
        match->result.client_ns += nanoseconds() - start;
    }
}

static void answer(match_t *match, uint32_t view, uint32_t index) {
    snw_client *client = match->clients[view];
    snw_datagram datagram = SNW_INIT(snw_datagram);
    snw_status status = SNW_INIT(snw_status);
    CLIENT(client, snw_client_status(client, &status));
    if (match->options->commands && status.state == SNW_STATE_PLAYING) {
        const command_t *command = &frame_at(match->trace, index)->views[view].command;
        CLIENT(client, snw_client_command(client, command, sizeof *command, match->frame_us));
    }
    drain_client(client);
    uint32_t due = index + (match->options->link ? 1 : 2 + view % 3);
    while (!match->options->udp && CLIENT(client, snw_client_transmit(client, &datagram)))
        enqueue(&match->acks[due % ACK_FRAMES], view, datagram.data, datagram.length);
}

// Counts the entities whose state was never true, and leaves in `behind` those that differ from this frame.
static uint64_t check_view(match_t *match, uint32_t view, uint32_t index, uint64_t *behind) {
    snw_client *client = match->clients[view];
    const frame_t *frame = frame_at(match->trace, index);
    uint8_t *visible = match->visible[view], stale[TRACE_ENTITIES];
    memcpy(stale, visible, sizeof stale);
    uint32_t held[MAX_ENTITIES], expected = 1, current = 0;
    uint64_t untrue = 0;
    for (uint32_t number = 0; number < TRACE_ENTITIES; number++) expected += visible[number];
    uint32_t count = (uint32_t)CLIENT(client, snw_client_entities(client, held, MAX_ENTITIES));
    for (uint32_t i = 0; i < count; i++) {
        union { entity_t entity; player_t player; } state;
        snw_entity_info info = SNW_INIT(snw_entity_info);
        memset(&state, 0, sizeof state);
        CLIENT(client, snw_client_latest(client, held[i], &state, sizeof state, &info));
        int in_view = held[i] < frame->view_count || visible[held[i] - frame->view_count];
        int is_current = in_view && is_true(&match->truth, view, index, held[i], &state);
        current += (uint32_t)is_current;
        if (is_current && held[i] >= frame->view_count) stale[held[i] - frame->view_count] = 0;
        if (!is_current || info.known_tick != index + 1)
            untrue += !is_true(&match->truth, view, info.known_tick - 1, held[i], &state);
    }
    if (match->options->rate && index < match->trace->frame_count) {
        snw_stats stats = SNW_INIT(snw_stats);
        SERVER(match->server, snw_server_stats(match->server, match->ids[view], &stats));
        note_bytes(&match->budgets[view], index, match->now, &stats, &match->result);
        note_staleness(&match->budgets[view], &match->truth, &frame->views[view], visible, stale, match->now, &match->result);
    }
    *behind = (count > expected ? count : expected) - current;
    return untrue;
}

static void add_traffic(match_t *match, uint64_t sign) {
    snw_stats stats = SNW_INIT(snw_stats);
    for (uint32_t view = 0; view < match->trace->view_count; view++) {
        SERVER(match->server, snw_server_stats(match->server, match->ids[view], &stats));
        match->result.datagram_bytes += sign * stats.bytes_sent;
        match->result.body_bytes += sign * (stats.bytes_sent - stats.header_bytes);
        CLIENT(match->clients[view], snw_client_stats(match->clients[view], &stats));
        match->result.command_bytes += sign * stats.command_bytes;
    }
}

static match_t *begin(const trace_t *trace, const options_t *options) {
    match_t *match = allocate(1, sizeof *match);
    const frame_t *last = &trace->frames[trace->frame_count - 1];
    match->trace = match->truth.trace = trace;
    match->options = options;
    match->truth.step = options->step;
    match->frame_us = (int64_t)(last->time_ms - trace->frames[0].time_ms) * 1000 / (trace->frame_count - 1);
    match->tick_ns = allocate(trace->frame_count, sizeof(double));
    create(match);
    join(match);
    return match;
}

static void advance_clock(match_t *match, uint32_t index) {
    const frame_t *frame = frame_at(match->trace, index);
    match->now += index && index < match->trace->frame_count ? (frame->time_ms - frame[-1].time_ms) * 1000 : match->frame_us;
}

static result_t end(match_t *match) {
    result_t result = match->result;
    for (uint32_t view = 0; view < match->trace->view_count; view++) snw_client_destroy(match->clients[view]);
    snw_server_destroy(match->server);
    for (int i = 0; i < ACK_FRAMES; i++) free(match->acks[i].bytes);
    free(match->snapshots.bytes), free(match->tick_ns), free(match);
    return result;
}

static void keep_model(snw_server *server, result_t *result) {
    result->model_length = (size_t)SERVER(server, snw_server_save_model(server, NULL, 0));
    result->model = allocate(result->model_length, 1);
    SERVER(server, snw_server_save_model(server, result->model, result->model_length));
}

static void check_recordings(match_t *match, const uint32_t *live) {
    const snw_type types[] = {SNW_TYPE(entity_t, entity_fields), SNW_TYPE(player_t, player_fields)};
    const char *view = match->options->record, *world = match->options->record_world;
    CLIENT(match->clients[0], snw_client_record(match->clients[0], NULL));
    SERVER(match->server, snw_server_record(match->server, NULL));
    if (view) match->result.playback_mismatches += check_recording(view, types, &match->truth, match->frame_us, live);
    if (world) match->result.playback_mismatches += check_recording(world, types, &match->truth, match->frame_us, NULL);
}

static result_t run_together(const trace_t *trace, const options_t *options, taped_frame_t *tape) {
    match_t *match = begin(trace, options);
    add_traffic(match, (uint64_t)-1);
    // With loss or a rate a client may lag; then the world stands still at the end, and all must catch up.
    int may_lag = options->link || options->rate;
    uint32_t frames = trace->frame_count + (may_lag ? SETTLE_FRAMES : 0);
    uint32_t *live = allocate(frames + 1, sizeof *live);
    if (options->record) CLIENT(match->clients[0], snw_client_record(match->clients[0], options->record));
    if (options->record_world) SERVER(match->server, snw_server_record(match->server, options->record_world));
    for (uint32_t index = 0; index < frames; index++) {
        int taping = tape && index < trace->frame_count;
        advance_clock(match, index);
        truth_advance(&match->truth);
        if (taping) copy_queue(&tape[index].acks, &match->acks[index % ACK_FRAMES]);
        serve(match, index);
        if (taping) copy_queue(&tape[index].snapshots, &match->snapshots);
        for (uint32_t view = 0; view < trace->view_count; view++) {
            uint64_t behind;
            deliver(match, view, index, &match->snapshots);
            answer(match, view, index);
            uint64_t untrue = check_view(match, view, index, &behind);
            match->result.mismatches += untrue || (behind && !may_lag);
            match->result.unconverged += behind && index + 1 == frames;
        }
        if (options->record) {
            snw_status status = SNW_INIT(snw_status);
            CLIENT(match->clients[0], snw_client_status(match->clients[0], &status));
            live[status.tick] = hash_held(match->clients[0]);
        }
        match->snapshots.length = 0;
        if (index + 1 == trace->frame_count) add_traffic(match, 1);
    }
    check_recordings(match, live);
    free(live);
    keep_model(match->server, &match->result);
    match->result.snapshots = (uint64_t)trace->frame_count * trace->view_count;
    return end(match);
}

// The server must send exactly what was taped, and checked. Lowers `best_ticks` to this run's times.
static result_t time_server(const trace_t *trace, const options_t *options, const taped_frame_t *tape, double *best_ticks) {
    match_t *match = begin(trace, options);
    match->timing = 1;
    match->cold = options->cold;
    for (uint32_t index = 0; index < trace->frame_count; index++) {
        advance_clock(match, index);
        if (options->set_all) truth_advance(&match->truth);
        copy_queue(&match->acks[index % ACK_FRAMES], &tape[index].acks);
        serve(match, index);
        REQUIRE(queues_equal(&match->snapshots, &tape[index].snapshots));
        match->snapshots.length = 0;
        if (!best_ticks[index] || match->tick_ns[index] < best_ticks[index]) best_ticks[index] = match->tick_ns[index];
    }
    return end(match);
}

// Reads all that a client holds, as a renderer would, at a time that moves about between this frame and the next.
static void draw(match_t *match, uint32_t view, uint32_t index) {
    static struct {
        union { entity_t entity; player_t player; } state;
        snw_entity_info info;
    } drawn[MAX_ENTITIES];
    snw_client *client = match->clients[view];
    int64_t gap = (int64_t)(frame_at(match->trace, index + 1)->time_ms - frame_at(match->trace, index)->time_ms) * 1000;
    CLIENT(client, snw_client_set_clock(client, match->now + gap * (index % 7) / 7));
    uint32_t held[MAX_ENTITIES];
    snw_status status = SNW_INIT(snw_status);
    CLIENT(client, snw_client_status(client, &status));
    if (status.state != SNW_STATE_PLAYING) return;

    int64_t start = nanoseconds();
    CLIENT(client, snw_client_frame(client, NULL));
    uint32_t count = (uint32_t)CLIENT(client, snw_client_entities(client, held, MAX_ENTITIES));
    for (uint32_t i = 0; i < count; i++) {
        drawn[i].info.size = sizeof drawn[i].info;
        CLIENT(client, snw_client_read(client, held[i], &drawn[i].state, sizeof drawn[i].state, &drawn[i].info));
    }
    match->result.read_ns += nanoseconds() - start;

    match->result.reads += count;
    match->result.read_hash = hash_bytes(match->result.read_hash, drawn, count * sizeof *drawn);
    memset(drawn, 0, count * sizeof *drawn);
}

static result_t time_clients(const trace_t *trace, const options_t *options, const taped_frame_t *tape, int drawing) {
    match_t *match = begin(trace, options);
    match->cold = options->cold;
    int64_t joined = match->now;
    snw_stats stats = SNW_INIT(snw_stats);
    for (uint32_t view = 0; view < trace->view_count; view++) {
        match->now = joined;
        for (uint32_t index = 0; index < trace->frame_count; index++) {
            advance_clock(match, index);
            deliver(match, view, index, &tape[index].snapshots);
            answer(match, view, index);
            if (drawing) draw(match, view, index);
            for (int i = 0; i < ACK_FRAMES; i++) match->acks[i].length = 0;
        }
        CLIENT(match->clients[view], snw_client_stats(match->clients[view], &stats));
        REQUIRE(options->link || !stats.datagrams_dropped);
    }
    return end(match);
}

result_t run_match(const trace_t *trace, const options_t *options, int timed_runs) {
    taped_frame_t *tape = allocate(trace->frame_count, sizeof *tape);
    double *ticks = allocate(trace->frame_count, sizeof *ticks);
    result_t result = run_together(trace, options, timed_runs ? tape : NULL);
    for (int run = 0; run < timed_runs; run++) {
        result_t alone = time_server(trace, options, tape, ticks);
        int64_t client_ns = time_clients(trace, options, tape, 0).client_ns;
        if (!run || alone.server_ns < result.server_ns) result.server_ns = alone.server_ns;
        if (!run || alone.visibility_ns < result.visibility_ns) result.visibility_ns = alone.visibility_ns;
        if (!run || client_ns < result.client_ns) result.client_ns = client_ns;
        if (!options->reads) continue;
        // A run of its own, so that reading does not disturb the caches of the one above.
        result_t drawn = time_clients(trace, options, tape, 1);
        if (!run || drawn.read_ns < result.read_ns) result.read_ns = drawn.read_ns;
        result.reads = drawn.reads;
        result.read_hash = drawn.read_hash;
    }
    result.tick_ns = ticks;
    for (uint32_t index = 0; index < trace->frame_count; index++) free(tape[index].acks.bytes), free(tape[index].snapshots.bytes);
    free(tape);
    return result;
}

void free_result(result_t *result) {
    free(result->tick_ns), free(result->model);
}
