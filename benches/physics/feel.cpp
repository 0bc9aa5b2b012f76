#include "feel.hpp"

#include <algorithm>
#include <set>

#include "../../examples-c/physics/bot.hpp"
#include "switches.hpp"

namespace {

// A tenth of the player's width, which is a crate's too.
constexpr float OVERLAP_DEPTH = 2 * PLAYER_RADIUS / 10;
constexpr float CONTACT_GAP = 0.02f;
// An entity at rest has no step to divide by. One that is slower than this counts as moving at this speed.
constexpr double LEAST_SPEED = WALK_SPEED / 10;
constexpr double STRIDES_TARGET = 3;

struct Tally {
    double frames = 0;
    double contact_frames = 0;
    double overlap_frames = 0;
    double duplicate_frames = 0;
    double replayed_steps = 0;
    double spawns = 0;
    double spawns_confirmed = 0;
    double spawns_refused = 0;
    // One for each switch.
    std::vector<double> strides;
    double switches_to_predicted = 0;
    double moving_switches = 0;
    double worst_strides[TYPE_COUNT] = {};
    double worst_moving_strides = 0;
    double worst_resting_step = 0;
};

// How far the player's sphere reaches into the crate; negative if there is a gap.
float depth_in(const Crate &crate, const Player &player) {
    const btVector3 centre = transform_of(crate.body).invXform(vector_of(player.body.position));
    btVector3 outside = centre.absolute() - btVector3(1, 1, 1) * CRATE_HALF_WIDTH;
    const float inside = std::min(outside[outside.maxAxis()], 0.0f);
    outside.setMax({0, 0, 0});
    return PLAYER_RADIUS - outside.length() - inside;
}

void count_frame(const Scene &scene, Tally &tally) {
    float depth = -BT_LARGE_FLOAT;
    for (const Crate &crate : scene.crates.states) depth = std::max(depth, depth_in(crate, *scene.own()));
    tally.frames++;
    tally.contact_frames += depth > -CONTACT_GAP;
    tally.overlap_frames += depth > OVERLAP_DEPTH;
}

bool shows_a_ball_twice(const Scene &scene) {
    std::set<Identity> balls;
    for (const Ball &ball : scene.balls.states) balls.insert(identity_of(ball));
    return balls.size() < scene.balls.states.size();
}

void count_switch(const Switch &change, const Truth &truth, int64_t frame, Tally &tally) {
    const double speed = truth.top_speed(change.identity, change.from, change.to);
    const double strides = change.longest_step / (std::max(speed, LEAST_SPEED) * frame / SECOND);
    tally.strides.push_back(strides);
    tally.switches_to_predicted += change.to_predicted;
    tally.worst_strides[change.identity.type] = std::max(tally.worst_strides[change.identity.type], strides);
    if (speed >= LEAST_SPEED) {
        tally.moving_switches++;
        tally.worst_moving_strides = std::max(tally.worst_moving_strides, strides);
    } else {
        tally.worst_resting_step = std::max(tally.worst_resting_step, change.longest_step);
    }
}

void play_match(const Run &run, double radius, Tally &tally) {
    Match match(run.match);
    Truth truth;
    match.after_tick = [&] { truth.record(match.server); };
    std::vector<SwitchWatch> watches(run.match.players);
    std::vector<Bot> bots;
    for (Client &client : match.clients) {
        client.predict_within(radius);
        bots.emplace_back(run.match.seed * MAX_PLAYERS + bots.size());
    }

    const int64_t end = run.warm_up + run.length;
    for (int64_t now = 0; now < end; now += run.frame) {
        match.run_until(now);
        for (size_t i = 0; i < bots.size(); i++) {
            Client &client = match.clients[i];
            const uint64_t replayed_before = client.prediction().replayed_steps();
            client.frame(now, bots[i].play(client.scene(), now));
            tally.duplicate_frames += shows_a_ball_twice(client.scene());
            if (now < run.warm_up || !client.scene().own()) continue;
            tally.replayed_steps += client.prediction().replayed_steps() - replayed_before;
            count_frame(client.scene(), tally);
            watches[i].observe(client);
        }
    }
    for (const Client &client : match.clients) {
        tally.spawns += client.spawns().predicted;
        tally.spawns_confirmed += client.spawns().confirmed;
        tally.spawns_refused += client.spawns().refused;
    }
    // The last frames were drawn ahead of the server.
    match.run_until(end + SECOND);
    for (const SwitchWatch &watch : watches) {
        for (const Switch &change : watch.switches()) count_switch(change, truth, run.frame, tally);
    }
}

void print(Tally &tally) {
    std::vector<double> &strides = tally.strides;
    std::sort(strides.begin(), strides.end());
    const auto quantile = [&](double share) {
        return strides.empty() ? 0 : strides[size_t(share * (strides.size() - 1))];
    };
    const std::pair<const char *, double> figures[] = {
        {"overlap_share", tally.overlap_frames / tally.frames},
        {"worst_switch_strides", quantile(1)},
        {"spawn_duplicates", tally.duplicate_frames},
        {"replayed_steps_per_frame", tally.replayed_steps / tally.frames},
        {"frames", tally.frames},
        {"contact_frames", tally.contact_frames},
        {"overlap_frames", tally.overlap_frames},
        {"switches", strides.size()},
        {"switches_to_predicted", tally.switches_to_predicted},
        {"switches_of_moving_entities", tally.moving_switches},
        {"switches_over_target", strides.end() - std::upper_bound(strides.begin(), strides.end(), STRIDES_TARGET)},
        {"switch_strides_p99", quantile(0.99)},
        {"worst_player_switch_strides", tally.worst_strides[PLAYER]},
        {"worst_crate_switch_strides", tally.worst_strides[CRATE]},
        {"worst_ball_switch_strides", tally.worst_strides[BALL]},
        {"worst_moving_switch_strides", tally.worst_moving_strides},
        {"worst_resting_switch_step_metres", tally.worst_resting_step},
        {"spawns", tally.spawns},
        {"spawns_confirmed", tally.spawns_confirmed},
        {"spawns_refused", tally.spawns_refused},
    };
    const char *separator = "{";
    for (const auto &[name, value] : figures) {
        printf("%s\n    \"%s\": %.*g", separator, name, value == int64_t(value) ? 12 : 3, value);
        separator = ",";
    }
    printf("\n  }");
}

}  // namespace

void print_feel(Run run, uint32_t seeds, double radius) {
    Tally tally;
    for (uint32_t i = 0; i < seeds; i++) {
        play_match(run, radius, tally);
        run.match.seed++;
    }
    REQUIRE(tally.frames > 0);
    print(tally);
}
