#include "view.hpp"

#define SDL_CHECK(call) ((call) == 0 ? (void)0 : fail(__FILE__, __LINE__, SDL_GetError()))

constexpr int WIDTH = 768;
constexpr float PIXELS_PER_METRE = WIDTH / (2 * YARD_HALF_WIDTH);

constexpr SDL_Color FLOOR = {28, 32, 38, 255};
constexpr SDL_Color GUIDE = {80, 90, 104, 255};
constexpr SDL_Color WOOD = {130, 104, 72, 255};
constexpr SDL_Color WHITE = {255, 255, 255, 255};
constexpr SDL_Color TEAMS[MAX_PLAYERS] = {
    {80, 160, 255, 255},  {240, 90, 80, 255},  {90, 200, 110, 255}, {240, 200, 70, 255},
    {190, 120, 240, 255}, {70, 210, 210, 255}, {245, 140, 50, 255}, {240, 130, 190, 255},
};

static SDL_FPoint on_screen(const btVector3 &point) {
    return {WIDTH / 2 + point.x() * PIXELS_PER_METRE, WIDTH / 2 - point.y() * PIXELS_PER_METRE};
}

// An outline ends with its first point.
static std::vector<SDL_FPoint> circle(const Body &body, float radius) {
    const int sides = 48;
    std::vector<SDL_FPoint> outline;
    for (int i = 0; i <= sides; i++) {
        outline.push_back(on_screen(vector_of(body.position) + direction_of(SIMD_2_PI * i / sides) * radius));
    }
    return outline;
}

View::View() {
    SDL_CHECK(SDL_Init(SDL_INIT_VIDEO));
    SDL_CHECK(SDL_CreateWindowAndRenderer(WIDTH, WIDTH, 0, &window_, &renderer_));
}

View::~View() {
    SDL_DestroyRenderer(renderer_);
    SDL_DestroyWindow(window_);
    SDL_Quit();
}

void View::set_title(const char *title) { SDL_SetWindowTitle(window_, title); }

btVector3 View::pointer() const {
    int x, y;
    SDL_GetMouseState(&x, &y);
    return btVector3(x - WIDTH / 2, WIDTH / 2 - y, 0) / PIXELS_PER_METRE;
}

void View::fill(const std::vector<SDL_FPoint> &outline, SDL_Color colour) {
    std::vector<SDL_Vertex> triangles;
    for (size_t i = 2; i + 1 < outline.size(); i++) {
        for (SDL_FPoint corner : {outline[0], outline[i - 1], outline[i]}) triangles.push_back({corner, colour, {}});
    }
    SDL_CHECK(SDL_RenderGeometry(renderer_, nullptr, triangles.data(), int(triangles.size()), nullptr, 0));
}

void View::stroke(const std::vector<SDL_FPoint> &outline, SDL_Color colour) {
    SDL_CHECK(SDL_SetRenderDrawColor(renderer_, colour.r, colour.g, colour.b, colour.a));
    SDL_CHECK(SDL_RenderDrawLinesF(renderer_, outline.data(), int(outline.size())));
}

// Of each two opposite faces, draws the one that looks up.
void View::draw_crate(const Crate &crate, bool is_predicted) {
    const btTransform transform = transform_of(crate.body);
    const btMatrix3x3 &axes = transform.getBasis();
    for (int axis = 0; axis < 3; axis++) {
        const btVector3 out = axes.getColumn(axis) * CRATE_HALF_WIDTH;
        const btVector3 u = axes.getColumn((axis + 1) % 3) * CRATE_HALF_WIDTH;
        const btVector3 v = axes.getColumn((axis + 2) % 3) * CRATE_HALF_WIDTH;
        const btVector3 centre = transform.getOrigin() + (out.z() < 0 ? -out : out);
        std::vector<SDL_FPoint> face;
        for (const btVector3 &corner : {u + v, u - v, -u - v, v - u, u + v}) face.push_back(on_screen(centre + corner));
        fill(face, crate.paint ? TEAMS[(crate.paint - 1) % MAX_PLAYERS] : WOOD);
        stroke(face, is_predicted ? WHITE : GUIDE);
    }
}

void View::draw(Client &client, float aim, double radius) {
    const Scene &scene = client.scene();
    SDL_CHECK(SDL_SetRenderDrawColor(renderer_, FLOOR.r, FLOOR.g, FLOOR.b, FLOOR.a));
    SDL_CHECK(SDL_RenderClear(renderer_));
    if (const Player *own = scene.own()) {
        const btVector3 position = vector_of(own->body.position);
        stroke(circle(own->body, float(radius)), GUIDE);
        stroke({on_screen(position), on_screen(position + direction_of(aim) * 2)}, WHITE);
    }
    for (size_t i = 0; i < scene.crates.states.size(); i++) {
        draw_crate(scene.crates.states[i], client.is_predicted(scene.crates.entities[i]));
    }
    for (size_t i = 0; i < scene.players.states.size(); i++) {
        fill(circle(scene.players.states[i].body, PLAYER_RADIUS), TEAMS[scene.players.entities[i] % MAX_PLAYERS]);
    }
    for (const Ball &ball : scene.balls.states) fill(circle(ball.body, BALL_RADIUS), TEAMS[ball.owner % MAX_PLAYERS]);
    SDL_RenderPresent(renderer_);
}
