// Draws a client's scene with SDL.
#ifndef ARENA_DRAW_H
#define ARENA_DRAW_H

#include <SDL.h>

#include "client.h"

#define SDL_CHECK(succeeded) ((succeeded) ? (void)0 : fail(__FILE__, __LINE__, SDL_GetError()))

enum { PANEL_LINES = 4, WINDOW_HEIGHT = HEIGHT + 12 + 20 * PANEL_LINES };

// The map and all in it. `ghost` is where the server has the player now, or NULL.
void draw_scene(SDL_Renderer *renderer, const arena_client *client, const float *ghost);
// Lines of text and the lagometer, below the map.
void draw_panel(SDL_Renderer *renderer, const arena_client *client, const char *const lines[PANEL_LINES]);

#endif
