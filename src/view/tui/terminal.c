#include "view/tui/terminal.h"

#include "base/error.h"
#include "base/text.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

enum { MARK_RESET = 1, MARK_BOLD, MARK_DIM, MARK_FIRST_COLOUR = 0x11 };

// A colour's mark is 0x10 plus its number in curses, which is also the number of its pair.
const Palette terminal_palette = {"\1", "\2", "\3", "\x11", "\x12", "\x13", "\x14", "\x15", "\x16"};

enum { PAIR_BAR = COLOR_WHITE, ESCAPE_DELAY_MS = 50 };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                    SIGPIPE, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGTRAP};

static struct {
    SCREEN *screen;
    FILE *keyboard;
    bool has_colour, asks_for_text;
    struct termios modes;
    char farewell[256]; // what endwin() would send, for a signal handler
    struct sigaction actions[G_N_ELEMENTS(fatal_signals)];
} terminal;

// Standard input may be the profile.
static int open_keyboard(void) {
    return isatty(STDIN_FILENO) ? dup(STDIN_FILENO) : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

bool terminal_is_usable(void) {
    int problem;
    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &problem) != OK) return false;
    bool can_move = cursor_address != NULL;
    del_curterm(cur_term);
    int keyboard = open_keyboard();
    if (keyboard >= 0) close(keyboard);
    return can_move && keyboard >= 0;
}

static void restore_and_die(int number) {
    if (!isendwin()) {
        tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
        G_GNUC_UNUSED ssize_t sent =
            write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell));
    }
    raise(number);
}

// With no handlers there, ncurses would catch two of these, and end with status 1.
static void catch_fatal_signals(void) {
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &terminal.actions[i]);
        if (terminal.actions[i].sa_handler == SIG_DFL) sigaction(fatal_signals[i], &action, NULL);
    }
}

static void release_fatal_signals(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.actions[i], NULL);
}

static int add_to_farewell(int byte) {
    g_strlcat(terminal.farewell, (char[]){(char)byte, '\0'}, sizeof terminal.farewell);
    return byte;
}

static void compose_farewell(void) {
    const char *parts[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};
    terminal.farewell[0] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i]) tputs(parts[i], 1, add_to_farewell);
}

static void start_colours(void) {
    terminal.has_colour = *palette_for(STDOUT_FILENO)->reset && has_colors() &&
                          start_color() == OK && use_default_colors() == OK;
    if (!terminal.has_colour) return;
    for (short colour = COLOR_RED; colour <= COLOR_CYAN; colour++) init_pair(colour, colour, -1);
    // Dark blue is hard to read on black.
    if (COLORS >= 256) init_pair(COLOR_BLUE, 33, -1);
    init_pair(PAIR_BAR, COLORS >= 256 ? 231 : COLOR_WHITE, COLORS >= 256 ? 24 : COLOR_BLUE);
}

bool terminal_open(GError **error) {
    terminal.keyboard = fdopen(open_keyboard(), "r");
    tcgetattr(STDOUT_FILENO, &terminal.modes);
    catch_fatal_signals();
    terminal.screen = terminal.keyboard ? newterm(NULL, stdout, terminal.keyboard) : NULL;
    if (!terminal.screen) {
        terminal_close();
        return error_set(error, ERROR_FAILED, "cannot set up the terminal; --stdio prints text");
    }
    compose_farewell();
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    start_colours();
    return true;
}

void terminal_close(void) {
    if (terminal.screen) endwin();
    release_fatal_signals();
    g_clear_pointer(&terminal.screen, delscreen);
    g_clear_pointer(&terminal.keyboard, fclose);
}

int terminal_width(void) {
    return COLS;
}

int terminal_height(void) {
    return LINES;
}

static bool is_mark(char byte) {
    return g_ascii_iscntrl(byte);
}

// What the locale cannot show is a question mark.
static wchar_t character_at(const char *text) {
    wchar_t character = (wchar_t)g_utf8_get_char(text);
    return wcwidth(character) < 0 ? L'?' : character;
}

int styled_width(const char *styled) {
    int width = 0;
    for (; *styled; styled = g_utf8_next_char(styled))
        if (!is_mark(*styled)) width += wcwidth(character_at(styled));
    return width;
}

const char *styled_find(const char *styled, const char *wanted) {
    if (!wanted || !*wanted) return NULL;
    return strpbrk(wanted, G_CSET_A_2_Z) ? strstr(styled, wanted) : strcasestr(styled, wanted);
}

static attr_t line_attributes(LineStyle style) {
    if (style == LINE_PLAIN) return A_NORMAL;
    return style == LINE_BAR && terminal.has_colour ? (attr_t)COLOR_PAIR(PAIR_BAR) : A_REVERSE;
}

static attr_t mark_attributes(char mark, LineStyle style) {
    attr_t base = line_attributes(style);
    if (mark == MARK_BOLD) return base | A_BOLD;
    if (style != LINE_PLAIN || mark == MARK_RESET) return base;
    if (mark == MARK_DIM) return A_DIM;
    if (terminal.has_colour) return (attr_t)COLOR_PAIR(mark - MARK_FIRST_COLOUR + COLOR_RED);
    return mark == *terminal_palette.red ? A_BOLD : A_NORMAL; // heat must still show
}

static attr_t match_attributes(attr_t around) {
    if (terminal.has_colour) return (attr_t)COLOR_PAIR(COLOR_YELLOW) | A_REVERSE;
    return (around & A_REVERSE) | A_UNDERLINE | A_BOLD;
}

// Shows where an edge has clipped a line. Without it, a clipped number would pass for a smaller
// one.
static void draw_ellipsis(int y, int x, LineStyle style) {
    const wchar_t ellipsis = 0x2026;
    attrset((int)mark_attributes(MARK_DIM, style));
    mvaddnwstr(y, x, wcwidth(ellipsis) == 1 ? &ellipsis : L"$", 1);
}

bool terminal_draw(int y, const char *styled, LineOptions options) {
    attr_t attributes = line_attributes(options.style);
    attrset(A_NORMAL);
    mvhline(y, 0, ' ' | attributes, COLS);
    const char *match = styled_find(styled, options.wanted), *match_end = styled;
    int x = -options.skipped_columns;
    // An ellipsis gets a cell of its own: ncurses cannot write over half of a wide character.
    bool is_clipped_left = false, is_clipped_right = x + styled_width(styled) > COLS;
    for (const char *at = styled; *at; at = g_utf8_next_char(at)) {
        if (match && at >= match) {
            match_end = match + strlen(options.wanted);
            match = styled_find(match_end, options.wanted);
        }
        if (is_mark(*at)) {
            attributes = mark_attributes(*at, options.style);
            continue;
        }
        wchar_t character = character_at(at);
        int width = wcwidth(character);
        is_clipped_left |= x < 0 && character != L' ';
        if (x + width > COLS - is_clipped_right) break;
        attrset((int)(at < match_end ? match_attributes(attributes) : attributes));
        // An accent joins the character before it, if that is on the screen.
        if (x >= is_clipped_left + !width) mvaddnwstr(y, x, &character, 1);
        x += width;
    }
    if (is_clipped_left) draw_ellipsis(y, 0, options.style);
    if (is_clipped_right) draw_ellipsis(y, COLS - 1, options.style);
    move(y, CLAMP(x, 0, COLS - 1));
    return is_clipped_right;
}

void terminal_ask_for_text(void) {
    terminal.asks_for_text = true;
}

void terminal_repaint(void) {
    clearok(curscr, true);
}

void terminal_show(void) {
    curs_set(terminal.asks_for_text);
    refresh();
    terminal.asks_for_text = false;
}

static KeyPress key_for(int code) {
    static const struct {
        int code;
        KeyPress key;
    } named[] = {
        {KEY_UP, {"Up"}},          {KEY_DOWN, {"Down"}},
        {KEY_LEFT, {"Left"}},      {KEY_RIGHT, {"Right"}},
        {KEY_PPAGE, {"PgUp"}},     {KEY_NPAGE, {"PgDn"}},
        {KEY_HOME, {"Home"}},      {KEY_END, {"End"}},
        {KEY_ENTER, {"Enter"}},    {'\n', {"Enter"}},
        {' ', {"Space"}},          {'\t', {"Tab"}},
        {KEY_BTAB, {"Shift-Tab"}}, {KEY_BACKSPACE, {"Backspace"}},
        {'\b', {"Backspace"}},     {0x7f, {"Backspace"}},
        {0x1b, {"Esc"}},           {KEY_F(1), {"F1"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i].code == code) return named[i].key;
    KeyPress key = {0};
    if (code >= 1 && code <= 26) g_snprintf(key.name, sizeof key.name, "Ctrl-%c", 'A' + code - 1);
    if (code > ' ' && code <= 0xff) key.name[0] = (char)code;
    return key;
}

// A key that the terminal's description lacks arrives as Esc and more, and must not pass for those.
static int skip_unknown_sequence(void) {
    int next = getch();
    if (next == '[' || next == 'O') {
        do next = getch();
        while (next >= ' ' && next < '@');
        return ERR;
    }
    if (next != ERR) ungetch(next);
    return 0x1b;
}

// SIGWINCH is held back between the look for a key and the wait, or a resize there would be missed.
bool terminal_read_key(int timeout_ms, KeyPress *key) {
    sigset_t resize, usual;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resize, &usual);
    struct pollfd keyboard = {fileno(terminal.keyboard), POLLIN, 0};
    struct timespec time = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    int code = getch();
    if (code == ERR) {
        ppoll(&keyboard, 1, timeout_ms < 0 ? NULL : &time, &usual);
        code = getch();
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    *key = key_for(code == 0x1b ? skip_unknown_sequence() : code);
    return !(keyboard.revents & (POLLHUP | POLLERR | POLLNVAL));
}

char *styled_text(const char *colour, const char *untrusted) {
    g_autofree char *printable = text_printable(untrusted);
    return g_strconcat(colour, printable, terminal_palette.reset, NULL);
}
