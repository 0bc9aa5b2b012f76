#include "cost.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "../../examples-c/physics/bot.hpp"

namespace {

constexpr uint32_t CRATES = 100;

double microseconds() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Runs the example's hooks, and adds up their time.
struct TimedHooks {
    Prediction &prediction;
    double spent = 0;
    uint64_t steps = 0;
    uint64_t stepped_entities = 0;

    static int32_t restore(void *user, const snw_step *step) noexcept {
        TimedHooks &hooks = *static_cast<TimedHooks *>(user);
        const double start = microseconds();
        hooks.prediction.restore(snw::Step(*step));
        hooks.spent += microseconds() - start;
        return 0;
    }

    static int32_t predict(void *user, const snw_step *step) noexcept {
        TimedHooks &hooks = *static_cast<TimedHooks *>(user);
        const double start = microseconds();
        const int32_t result = hooks.prediction.step(snw::Step(*step));
        hooks.spent += microseconds() - start;
        hooks.steps++;
        hooks.stepped_entities += step->count;
        return result;
    }
};

void predict_crates(snw::Client &net, uint32_t count) {
    std::vector<uint32_t> crates(count);
    std::iota(crates.begin(), crates.end(), FIRST_CRATE);
    snw_predicted_set set = SNW_INIT(snw_predicted_set);
    set.flags = SNW_STEP_BY_TICK;
    set.entities = crates.data();
    set.entity_count = crates.size();
    CHECK(net, net.set_predicted(&set));
}

}  // namespace

void print_cost(Run run, uint32_t predicted) {
    run.match.crates = CRATES;
    Match match(run.match);
    std::vector<Bot> bots;
    for (uint32_t i = 0; i < run.match.players; i++) bots.emplace_back(run.match.seed * MAX_PLAYERS + i);
    // The others only stir the crates, so they may as well be cheap.
    for (Client &other : match.clients) other.predict_within(0);

    Client &client = match.clients[0];
    TimedHooks hooks{client.prediction()};
    CHECK(client.net(), client.net().set_predict(TimedHooks::predict, &hooks));
    CHECK(client.net(), client.net().set_restore(TimedHooks::restore, &hooks));
    predict_crates(client.net(), predicted - 1);

    std::vector<double> library_times;
    double hook_time = 0;
    uint64_t replayed_steps = 0;
    for (int64_t now = 0; now < run.warm_up + run.length; now += run.frame) {
        match.run_until(now);
        for (size_t i = 1; i < bots.size(); i++) {
            match.clients[i].frame(now, bots[i].play(match.clients[i].scene(), now));
        }
        const Input input = bots[0].play(client.scene(), now);
        const uint64_t replayed_before = client.prediction().replayed_steps();
        hooks.spent = 0;
        const double start = microseconds();
        client.frame(now, input);
        const double spent = microseconds() - start;
        if (now < run.warm_up) continue;
        library_times.push_back(spent - hooks.spent);
        hook_time += hooks.spent;
        replayed_steps += client.prediction().replayed_steps() - replayed_before;
    }

    REQUIRE(hooks.steps > 0 && !library_times.empty());
    std::sort(library_times.begin(), library_times.end());
    const double library_time = std::accumulate(library_times.begin(), library_times.end(), 0.0);
    const size_t frames = library_times.size();
    printf("{\n    \"library_us_per_frame\": %.1f,\n", library_time / frames);
    printf("    \"library_us_median\": %.1f,\n", library_times[frames / 2]);
    printf("    \"library_us_p99\": %.1f,\n", library_times[frames * 99 / 100]);
    printf("    \"hooks_us_per_frame\": %.1f,\n", hook_time / frames);
    printf("    \"replayed_steps_per_frame\": %.2f,\n", double(replayed_steps) / frames);
    printf("    \"entities_per_step\": %.1f\n  }", double(hooks.stepped_entities) / hooks.steps);
}
