// Colour, for terminals only.
//
//     const Palette *colour = palette_for(STDOUT_FILENO);
//     printf("%s%s%s\n", colour->bold, title, colour->reset);
#pragma once

typedef struct {
    const char *reset, *bold, *dim, *red, *green, *yellow, *blue, *magenta, *cyan;
} Palette;

// Every string is empty unless the descriptor is a terminal with colours and NO_COLOR is not set.
const Palette *palette_for(int descriptor);
