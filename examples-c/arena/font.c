#include "font.h"

#include "../check.h"

// From ' ' to '_'. Each octal digit is a row, the top one first.
static const uint16_t glyphs[64] = {
    000000, 022202, 055000, 057575, 036236, 051245, 025253, 022000, 012221, 042224, 005250, 002720, 000024,
    000700, 000002, 011244, 075557, 026227, 071747, 071317, 055711, 074717, 074757, 071122, 075757, 075717,
    002020, 002024, 012421, 007070, 042124, 061202, 025743, 025755, 065656, 034443, 065556, 074647, 074644,
    034553, 055755, 072227, 011152, 055655, 044447, 057755, 065555, 025552, 065644, 025563, 065655, 034216,
    072222, 055557, 055552, 055775, 055255, 055222, 071247, 064446, 044211, 031113, 025000, 000007};

int draw_text(SDL_Renderer *renderer, int x, int y, const char *text) {
    for (; *text; text++, x += LETTER_WIDTH) {
        int letter = SDL_toupper((unsigned char)*text), count = 0;
        unsigned glyph = glyphs[(letter >= ' ' && letter <= '_' ? letter : '?') - ' '];
        SDL_Rect dots[15];
        for (int dot = 0; dot < 15; dot++)
            if (glyph >> (14 - dot) & 1) dots[count++] = (SDL_Rect){x + dot % 3 * 2, y + dot / 3 * 2, 2, 2};
        if (count) REQUIRE(SDL_RenderFillRects(renderer, dots, count) == 0);
    }
    return x;
}
