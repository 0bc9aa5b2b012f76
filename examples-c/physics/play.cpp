// Push crates with three bots, over a simulated link of 150 ms round trip, 20 ms jitter and 5% loss.
//
//   play [SECONDS]
#include <cmath>

#include "bot.hpp"
#include "match.hpp"
#include "view.hpp"

constexpr int64_t FRAME = SECOND / 120;
// After a longer stall, such as a drag of the window, the match goes on from where it was.
constexpr int64_t LONGEST_FRAME = SECOND / 10;

struct Controls {
    Input input = {};
    double radius = PREDICTION_RADIUS;
    bool quit = false;
};

static void handle_events(Controls &controls, Client &client) {
    controls.input.paint = false;
    for (SDL_Event event; SDL_PollEvent(&event);) {
        const SDL_Keycode key = event.type == SDL_KEYDOWN && !event.key.repeat ? event.key.keysym.sym : SDLK_UNKNOWN;
        const int button = event.type == SDL_MOUSEBUTTONDOWN ? event.button.button : 0;
        if (event.type == SDL_QUIT || key == SDLK_ESCAPE) controls.quit = true;
        if (button == SDL_BUTTON_LEFT) controls.input.shots++;
        if (button == SDL_BUTTON_RIGHT) controls.input.paint = true;
        if (key == SDLK_p) {
            controls.radius = controls.radius > 0 ? 0 : PREDICTION_RADIUS;
            client.predict_within(controls.radius);
        }
    }
}

static void steer_and_aim(Input &input, const Scene &scene, const View &view) {
    const Uint8 *keys = SDL_GetKeyboardState(nullptr);
    input.move[0] = int8_t(127 * (keys[SDL_SCANCODE_D] - keys[SDL_SCANCODE_A]));
    input.move[1] = int8_t(127 * (keys[SDL_SCANCODE_W] - keys[SDL_SCANCODE_S]));
    if (const Player *own = scene.own()) {
        const btVector3 way = view.pointer() - vector_of(own->body.position);
        input.aim = std::atan2(way.y(), way.x());
    }
}

static void show_status(View &view, const Scene &scene, const Controls &controls) {
    char title[160];
    snprintf(title, sizeof title, "WASD move | left click ball | right click paint | [P] predicted set %s | score %d",
             controls.radius > 0 ? "on" : "off", scene.own() ? scene.own()->score : 0);
    view.set_title(title);
}

static int64_t wall_clock() { return int64_t(SDL_GetTicks64()) * 1000; }

int main(int argc, char **argv) {
    const double seconds = argc > 1 ? atof(argv[1]) : INFINITY;
    const MatchOptions options;
    Match match(options);
    Client &client = match.clients[0];
    std::vector<Bot> bots;
    for (uint32_t i = 1; i < options.players; i++) bots.emplace_back(i);
    View view;
    Controls controls;

    for (int64_t now = 0; now < seconds * SECOND && !controls.quit;) {
        const int64_t started_at = wall_clock();
        match.run_until(now);
        for (size_t i = 0; i < bots.size(); i++) {
            Client &other = match.clients[i + 1];
            other.frame(now, bots[i].play(other.scene(), now));
        }
        handle_events(controls, client);
        steer_and_aim(controls.input, client.scene(), view);
        client.frame(now, controls.input);
        view.draw(client, controls.input.aim, controls.radius);
        show_status(view, client.scene(), controls);

        const int64_t spare = started_at + FRAME - wall_clock();
        if (spare > 0) SDL_Delay(Uint32(spare / 1000));
        now += std::min(wall_clock() - started_at, LONGEST_FRAME);
    }
}
