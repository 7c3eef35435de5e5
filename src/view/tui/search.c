#include "view/tui/search.h"

#include "base/text.h"

#include <string.h>

enum { MAX_SEARCH_BYTES = 200 };

struct TextSearch {
    GString *typed; // while a search is being typed; else NULL
    char *wanted;   // the last search
    bool highlights;
};

static void stop_typing(TextSearch *search) {
    if (search->typed) g_string_free(g_steal_pointer(&search->typed), true);
}

TextSearch *search_new(void) {
    return g_new0(TextSearch, 1);
}

void search_free(TextSearch *search) {
    stop_typing(search);
    g_free(search->wanted);
    g_free(search);
}

void search_start_typing(TextSearch *search) {
    g_assert(!search->typed);
    search->typed = g_string_new(NULL);
}

char *search_typed(const TextSearch *search) {
    return search->typed ? text_printable(search->typed->str) : NULL;
}

bool search_is_typing(const TextSearch *search) {
    return search->typed != NULL;
}

static void finish_typing(TextSearch *search) {
    if (search->typed->len) {
        g_free(search->wanted);
        search->wanted = search_typed(search);
    }
    stop_typing(search);
}

bool search_type_key(TextSearch *search, const char *key) {
    GString *typed = search->typed;
    const char *last = g_utf8_find_prev_char(typed->str, typed->str + typed->len);
    bool is_enter = strcmp(key, "Enter") == 0;
    if (strcmp(key, "Space") == 0) key = " ";
    if (is_enter)
        finish_typing(search);
    else if (strcmp(key, "Esc") == 0 || (strcmp(key, "Backspace") == 0 && !typed->len))
        stop_typing(search);
    else if (strcmp(key, "Backspace") == 0)
        g_string_truncate(typed, last ? (gsize)(last - typed->str) : 0);
    else if (strcmp(key, "Ctrl-U") == 0)
        g_string_truncate(typed, 0);
    else if (!key[1] && typed->len < MAX_SEARCH_BYTES)
        g_string_append(typed, key);
    return is_enter;
}

char *search_go_to_match(TextSearch *search, Screen *screen, bool is_forwards) {
    guint from = screen->cursor;
    search->highlights = search->wanted != NULL;
    if (!search->wanted) return g_strdup("Nothing has been searched for; / begins a search");
    if (!screen_find(screen, search->wanted, is_forwards)) {
        const ScreenKind *kind = screen->kind;
        if (kind->show_other_matches && kind->show_other_matches(screen, search->wanted))
            return g_strdup("Only inlined functions match; q goes back");
        return g_strdup_printf("Not found: %s", search->wanted);
    }
    if (screen->cursor == from) return g_strdup("This is the only match");
    bool has_wrapped = (screen->cursor < from) == is_forwards;
    if (!has_wrapped) return NULL;
    return g_strdup_printf("The search went on from the %s", is_forwards ? "top" : "bottom");
}

const char *search_highlighted(const TextSearch *search) {
    return search->highlights ? search->wanted : NULL;
}

void search_clear_highlights(TextSearch *search) {
    search->highlights = false;
}
