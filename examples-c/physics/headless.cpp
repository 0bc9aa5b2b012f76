// Bots play on a virtual clock and then stand still. Every client must end up drawing the server's world.
//
//   headless [SEED]
#include <cinttypes>

#include "bot.hpp"
#include "match.hpp"

constexpr int64_t FRAME = SECOND / 60;
constexpr int64_t PLAY_TIME = 20 * SECOND;
// Long enough for the last ball to end and the last crate to stop.
constexpr int64_t REST_TIME = 5 * SECOND;
// Twice the position's tolerance, which holds for each axis.
constexpr float NEAR = 0.02f;

static bool is_near(const Body &a, const Body &b) {
    return vector_of(a.position).distance(vector_of(b.position)) < NEAR;
}

static void check_no_ball_twice(const Scene &scene) {
    const std::vector<Ball> &balls = scene.balls.states;
    for (size_t i = 0; i < balls.size(); i++) {
        for (size_t j = 0; j < i; j++) REQUIRE(balls[i].owner != balls[j].owner || balls[i].shot != balls[j].shot);
    }
}

static void check_at_rest(Client &client, const Server &server) {
    const Scene &scene = client.scene();
    const Player &player = server.seats().at(scene.slot).player;
    const Client::SpawnCounts &spawns = client.spawns();
    printf("player %u: painted %u crates, fired %u balls (%u confirmed), replayed %" PRIu64 " steps\n", scene.slot,
           player.score, spawns.predicted, spawns.confirmed, client.prediction().replayed_steps());

    REQUIRE(scene.own() && is_near(scene.own()->body, player.body));
    REQUIRE(player.score > 0 && scene.own()->score == player.score);
    REQUIRE(spawns.confirmed > 0 && spawns.confirmed + spawns.refused == spawns.predicted);
    REQUIRE(scene.balls.states.empty());
    REQUIRE(scene.crates.states.size() == server.crates().size());
    for (size_t i = 0; i < server.crates().size(); i++) {
        const Crate &crate = server.crates()[i];
        REQUIRE(is_near(scene.crates.states[i].body, crate.body));
        REQUIRE(scene.crates.states[i].paint == crate.paint);
        const float distance = vector_of(crate.body.position).distance(vector_of(player.body.position));
        if (distance < PREDICTION_RADIUS - NEAR) REQUIRE(client.is_predicted(scene.crates.entities[i]));
        if (distance > PREDICTION_RADIUS * 1.25 + NEAR) REQUIRE(!client.is_predicted(scene.crates.entities[i]));
    }
}

int main(int argc, char **argv) {
    MatchOptions options;
    if (argc > 1) options.seed = strtoull(argv[1], nullptr, 10);
    printf("seed %" PRIu64 "\n", options.seed);
    Match match(options);
    std::vector<Bot> bots;
    for (uint32_t i = 0; i < options.players; i++) bots.emplace_back(options.seed * MAX_PLAYERS + i);

    std::vector<uint16_t> shots(options.players);
    for (int64_t now = 0; now < PLAY_TIME + REST_TIME; now += FRAME) {
        match.run_until(now);
        for (uint32_t i = 0; i < options.players; i++) {
            Client &client = match.clients[i];
            Input input = {};
            input.shots = shots[i];
            if (now < PLAY_TIME) input = bots[i].play(client.scene(), now);
            shots[i] = input.shots;
            client.frame(now, input);
            check_no_ball_twice(client.scene());
        }
    }
    for (Client &client : match.clients) check_at_rest(client, match.server);
}
