
#include "view/common/palette.h"

#include <glib.h>
#include <unistd.h>

const Palette *palette_for(int descriptor) {
    static const Palette plain = {"", "", "", "", "", "", "", "", ""};
    static const Palette ansi = {"\033[0m",  "\033[1m",  "\033[2m",  "\033[31m", "\033[32m",
                                 "\033[33m", "\033[34m", "\033[35m", "\033[36m"};
    const char *no_colour = g_getenv("NO_COLOR");
    if ((no_colour && *no_colour) || g_strcmp0(g_getenv("TERM"), "dumb") == 0) return &plain;
    return isatty(descriptor) ? &ansi : &plain;
}
