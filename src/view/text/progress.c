// The line is drawn at the right edge and the cursor is put back, so the program's output goes on
// where it was, and a prompt of the program's is not erased.

#include "view/text/progress.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { WIDTH = 40, QUIET_S = 1, LONG_RUN_S = 10 };

static bool shown;
static int drawn_width = WIDTH;

bool progress_wanted(void) {
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

// Not while we are in the background, or the program has taken over the terminal.
static bool terminal_is_free(void) {
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return (foreground <= 0 || foreground == getpgrp()) && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           modes.c_lflag & ICANON && modes.c_lflag & ECHO;
}

static int terminal_columns(void) {
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return size.ws_col ? size.ws_col : 80;
}

static void draw(const char *text) {
    int columns = terminal_columns();
    drawn_width = MAX(drawn_width, (int)strlen(text));
    if (columns > drawn_width && terminal_is_free())
        fprintf(stderr, "\0337\033[%dG%*s\0338", columns - drawn_width, drawn_width, text);
}

static void show(uint64_t instructions, double elapsed_s, const char *hint) {
    static uint64_t previous;
    bool waiting = instructions == previous; // perhaps for what the user is typing
    previous = instructions;
    if (elapsed_s < QUIET_S || waiting) {
        progress_clear();
        return;
    }
    g_autofree char *text = g_strdup_printf("misscope: %.2f G instructions, %.0f s%s",
                                            (double)instructions / 1e9, elapsed_s, hint);
    draw(text);
    shown = true;
}

void progress_show(uint64_t instructions, double elapsed_s) {
    show(instructions, elapsed_s, "");
}

void progress_show_with_hint(uint64_t instructions, double elapsed_s) {
    static const char hint[] = "; --sample is faster";
    const bool has_room = terminal_columns() > WIDTH + (int)sizeof hint;
    show(instructions, elapsed_s, elapsed_s >= LONG_RUN_S && has_room ? hint : "");
}

void progress_clear(void) {
    if (shown) draw("");
    shown = false;
}

void progress_status(const char *text) {
    if ((text || shown) && terminal_is_free()) {
        g_autofree char *cut = g_utf8_make_valid(text ? text : "", -1);
        if (g_utf8_strlen(cut, -1) >= terminal_columns())
            *g_utf8_offset_to_pointer(cut, terminal_columns() - 1) = '\0';
        fprintf(stderr, "\r%s\033[K", cut);
    }
    shown = text != NULL;
}
