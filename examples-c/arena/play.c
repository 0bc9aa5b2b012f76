// Play against bots on a local server, over a simulated link:  play [SECONDS]
#include <string.h>

#include "bot.h"
#include "draw.h"
#include "server.h"

enum { BOTS = 7, FRAME = 1000000 / 120 };

typedef struct {
    arena_server server;
    arena_client client;
    arena_bot bots[BOTS];
    snw_conditions link;
    bool no_interpolation, typing, quit;
    char draft[MAX_CHAT + 1];
} game_t;

static void apply_settings(game_t *game) {
    snw_client *net = game->client.net;
    snw_smoothing smoothing = {.size = sizeof smoothing, .flags = game->no_interpolation ? SNW_NO_INTERPOLATION : 0};
    CLIENT(net, snw_client_simulate(net, &game->link));
    CLIENT(net, snw_client_set_smoothing(net, &smoothing));
}

static void press_while_typing(game_t *game, SDL_Keycode key) {
    size_t length = strlen(game->draft);
    if (key == SDLK_BACKSPACE && length) game->draft[length - 1] = 0;
    if (key == SDLK_RETURN && length) client_say(&game->client, game->draft);
    if (key == SDLK_RETURN || key == SDLK_ESCAPE) game->typing = false;
}

// Each of these steps to its next setting, and from the last to none.
static void cycle_stalls(snw_conditions *link) {
    int64_t length = link->stall_length;
    link->stall_length = length < 100000 ? 100000 : length < 300000 ? 300000 : length < SECOND ? SECOND : 0;
    link->stall_spacing = 3 * SECOND;
}

static void cycle_bursts(snw_conditions *link) { link->burst = link->burst < 3 ? 3 : link->burst < 10 ? 10 : 0; }

static void cycle_bottleneck(snw_conditions *link) {
    uint32_t bandwidth = link->bandwidth;
    link->bandwidth = !bandwidth || bandwidth > 16000 ? 16000 : bandwidth > 4000 ? bandwidth / 2 : 0;
    link->queue = SECOND / 2;
}

static void choose_preset(snw_conditions *link, uint32_t preset) { REQUIRE(snw_conditions_preset(preset, link) == SNW_OK); }

static void press(game_t *game, SDL_Keycode key) {
    snw_conditions *link = &game->link;
    switch (key) {
    case SDLK_1: link->delay = SDL_max(link->delay - 25000, 0); break;
    case SDLK_2: link->delay = SDL_min(link->delay + 25000, 400000); break;
    case SDLK_3: link->loss = SDL_max(link->loss - 0.05, 0); break;
    case SDLK_4: link->loss = SDL_min(link->loss + 0.05, 0.5); break;
    case SDLK_5: cycle_stalls(link); break;
    case SDLK_6: cycle_bursts(link); break;
    case SDLK_7: cycle_bottleneck(link); break;
    case SDLK_F1: choose_preset(link, SNW_PRESET_LAN); break;
    case SDLK_F2: choose_preset(link, SNW_PRESET_DSL); break;
    case SDLK_F3: choose_preset(link, SNW_PRESET_WIFI); break;
    case SDLK_F4: choose_preset(link, SNW_PRESET_MOBILE); break;
    case SDLK_i: game->no_interpolation = !game->no_interpolation; break;
    case SDLK_p: client_set_prediction(&game->client, !game->client.predicting); return;
    case SDLK_r: game->server.options.no_rewind = !game->server.options.no_rewind; return;
    case SDLK_RETURN: game->typing = true, game->draft[0] = 0; return;
    case SDLK_ESCAPE: game->quit = true; return;
    default: return;
    }
    apply_settings(game);
}

static void handle_events(game_t *game) {
    for (SDL_Event event; SDL_PollEvent(&event);) {
        if (event.type == SDL_QUIT) game->quit = true;
        if (event.type == SDL_KEYDOWN) (game->typing ? press_while_typing : press)(game, event.key.keysym.sym);
        if (event.type == SDL_TEXTINPUT && game->typing) {
            size_t used = strlen(game->draft);
            printable(game->draft + used, sizeof game->draft - used, event.text.text, strlen(event.text.text));
        }
    }
}

static input_t read_input(const game_t *game) {
    int x, y;
    Uint32 mouse = SDL_GetMouseState(&x, &y);
    const Uint8 *keys = SDL_GetKeyboardState(NULL);
    const float *me = game->client.players[game->client.slot].body.position;
    input_t input = {.aim = aim_at(me, (float[2]){(float)x, (float)y})};
    if (game->typing) return input;
    input.move[0] = (int8_t)(keys[SDL_SCANCODE_D] - keys[SDL_SCANCODE_A]);
    input.move[1] = (int8_t)(keys[SDL_SCANCODE_S] - keys[SDL_SCANCODE_W]);
    input.buttons = (mouse & SDL_BUTTON_LMASK ? FIRE_RAIL : 0) | (mouse & SDL_BUTTON_RMASK ? FIRE_ROCKET : 0);
    return input;
}

static const char *on_off(bool on) { return on ? "on" : "off"; }

static void describe_link(const snw_conditions *link, char *text, size_t capacity) {
    char bottleneck[24] = "off";
    if (link->bandwidth) snprintf(bottleneck, sizeof bottleneck, "%u kB/s", (unsigned)(link->bandwidth / 1000));
    snprintf(text, capacity, "[1/2] lag %d ms   [3/4] loss %.1f%%   [5] stalls %d ms   [6] bursts %.0f   [7] bottleneck %s",
             (int)(link->delay / 500), link->loss * 100, (int)(link->stall_length / 1000), SDL_max(link->burst, 1),
             bottleneck);
}

static void draw(SDL_Renderer *renderer, const game_t *game, bool playing) {
    const arena_client *client = &game->client;
    const seat_t *seat = playing ? &game->server.seats[client->slot] : NULL;
    snw_stats stats = SNW_INIT(snw_stats);
    char link[160], settings[160], figures[160], prompt[MAX_CHAT + 8];
    CLIENT(client->net, snw_client_stats(client->net, &stats));
    describe_link(&game->link, link, sizeof link);
    snprintf(settings, sizeof settings,
             "[F1-F4] LAN, DSL, Wi-Fi, mobile   [P] prediction %s   [I] interpolation %s   [R] rewind %s",
             on_off(client->predicting), on_off(!game->no_interpolation), on_off(!game->server.options.no_rewind));
    snprintf(figures, sizeof figures, "ping %d ms   view delay %d ms   mispredictions %u   rail hits %u of %u",
             (int)(stats.round_trip / 1000), (int)(stats.delay / 1000), (unsigned)stats.mispredictions,
             seat ? (unsigned)seat->hits : 0, seat ? (unsigned)seat->shots : 0);
    snprintf(prompt, sizeof prompt, "say: %s_", game->draft);
    const char *help = "WASD move   left click rail   right click rocket   enter chat   ring: where the server has you";
    draw_scene(renderer, client, seat ? seat->body.position : NULL);
    draw_panel(renderer, client, (const char *[PANEL_LINES]){link, settings, figures, game->typing ? prompt : help});
    SDL_RenderPresent(renderer);
}

int main(int argc, char **argv) {
    static game_t game;
    int64_t end = argc > 1 ? parse_seconds(argv[1]) : INT64_MAX;
    SDL_Window *window;
    SDL_Renderer *renderer;
    SDL_CHECK(!SDL_Init(SDL_INIT_VIDEO));
    SDL_CHECK(!SDL_CreateWindowAndRenderer(WIDTH, WINDOW_HEIGHT, 0, &window, &renderer));
    SDL_CHECK(!SDL_SetRenderDrawBlendMode(renderer, SDL_BLENDMODE_BLEND));
    SDL_SetWindowTitle(window, "snapwire arena");

    char address[SNW_ADDRESS_TEXT];
    server_open(&game.server, &(server_options){.address = "127.0.0.1:0"});
    snw_server *net = game.server.net;
    server_address(net, address);
    client_open(&game.client, &(client_options){.address = address});
    for (uint32_t i = 0; i < BOTS; i++) bot_open(&game.bots[i], &(client_options){.address = address, .seed = i + 1});
    game.link = (snw_conditions){.size = sizeof game.link, .delay = 50000, .loss = 0.05};
    apply_settings(&game);

    for (int64_t now = 0, next_frame = 0; now < end && !game.quit && !game.client.closed;) {
        int64_t until_tick = server_update(&game.server);
        if (now >= next_frame) {
            next_frame = now + FRAME;
            handle_events(&game);
            for (int i = 0; i < BOTS; i++) bot_update(&game.bots[i]);
            bool playing = client_update(&game.client);
            if (playing) {
                input_t input = read_input(&game);
                client_command(&game.client, &input);
            }
            draw(renderer, &game, playing);
        } else {
            SERVER(net, snw_server_wait(net, SDL_min(until_tick, next_frame - now)));
        }
        SERVER(net, snw_server_clock(net, &now));
    }
    if (game.client.closed) fprintf(stderr, "Disconnected: %s\n", game.client.farewell);
    for (int i = 0; i < BOTS; i++) client_close(&game.bots[i].client);
    client_close(&game.client);
    server_close(&game.server);
    SDL_DestroyRenderer(renderer);
    SDL_DestroyWindow(window);
    SDL_Quit();
    return game.client.closed;
}
