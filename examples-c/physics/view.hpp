// A window that shows the yard from above.
#ifndef PHYSICS_VIEW_HPP
#define PHYSICS_VIEW_HPP

#include <SDL.h>

#include "client.hpp"

class View {
public:
    View();
    ~View();
    View(const View &) = delete;
    View &operator=(const View &) = delete;

    // Predicted crates have a white edge, and `radius` is drawn round the player.
    void draw(Client &client, float aim, double radius);
    void set_title(const char *title);
    // The point of the yard that is under the mouse.
    btVector3 pointer() const;

private:
    void fill(const std::vector<SDL_FPoint> &outline, SDL_Color colour);
    void stroke(const std::vector<SDL_FPoint> &outline, SDL_Color colour);
    void draw_crate(const Crate &crate, bool is_predicted);

    SDL_Window *window_ = nullptr;
    SDL_Renderer *renderer_ = nullptr;
};

#endif
