// Text in a built-in font of 3 by 5 dots, which spares the example a font library.
#ifndef ARENA_FONT_H
#define ARENA_FONT_H

#include <SDL.h>

enum { LETTER_WIDTH = 8, LINE_HEIGHT = 15 };

// Draws capitals in the current colour. Returns the x after them.
int draw_text(SDL_Renderer *renderer, int x, int y, const char *text);

#endif
