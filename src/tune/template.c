#include "tune/template.h"

#include "base/error.h"

#include <string.h>

static GStrv split(const char *option, const char *text, GError **error) {
    GStrv words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, &cause))
        error_set(error, ERROR_BAD_INPUT, "cannot read %s: %s", option, cause->message);
    return words;
}

static bool needs_shell(const char *word, bool is_first) {
    return (is_first && g_str_equal(word, "cd")) ||
           g_regex_match_simple("^(&&|\\|\\|?|;|<|[12]?>>?|2>&1)$", word, G_REGEX_RAW, 0);
}

// Of at least one word.
static GStrv command_new(const char *option, char *const *words, size_t count, GError **error) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    if (g_regex_match_simple("^\\w+=", words[0], G_REGEX_RAW, 0))
        g_strv_builder_add(command, "env");
    for (size_t i = 0; i < count; i++) {
        if (needs_shell(words[i], i == 0)) {
            error_set(error, ERROR_BAD_INPUT,
                      "%s has '%s', but no shell runs it; write sh -c '...' around the command",
                      option, words[i]);
            return NULL;
        }
        g_strv_builder_add(command, words[i]);
    }
    return g_strv_builder_end(command);
}

GStrv template_parse(const char *option, const char *text, GError **error) {
    g_auto(GStrv) words = split(option, text, error);
    return words ? command_new(option, words, g_strv_length(words), error) : NULL;
}

bool template_parse_steps(const char *option, const char *text, GPtrArray *steps, GError **error) {
    g_auto(GStrv) words = split(option, text, error);
    if (!words) return false;
    for (char **first = words, **end = words;; first = ++end) {
        while (*end && !g_str_equal(*end, "&&")) end++;
        if (end == first)
            return error_set(error, ERROR_BAD_INPUT, "%s needs a command on each side of &&",
                             option);
        GStrv step = command_new(option, first, (size_t)(end - first), error);
        if (!step) return false;
        g_ptr_array_add(steps, step);
        if (!*end) return true;
    }
}

bool template_has(char *const *template, const char *slot) {
    for (char *const *word = template; *word; word++)
        if (strstr(*word, slot)) return true;
    return false;
}

bool template_is_plain(const char *value) {
    for (const char *at = value; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("-_+=/.,:@", *at)) return false;
    return *value != '\0';
}

bool template_can_take(char *const *template, const char *slot, const char *value, GError **error) {
    if (template_is_plain(value)) return true;
    bool is_path = g_str_equal(slot, TEMPLATE_OUT);
    for (char *const *word = template; *word; word++) {
        if (!strstr(*word, slot) || g_str_equal(*word, slot)) continue;
        // make expands $ even within quotes, and the word's own quotes would undo ours.
        if (!is_path && !strpbrk(value, "$\n") && !strpbrk(*word, "\"'`")) continue;
        return error_set(
            error, ERROR_BAD_INPUT,
            "make or a shell could take %s for code within '%s'; make %s a word of its "
            "own%s",
            value, *word, slot,
            is_path ? ", or choose a plainer path with --work-dir"
                    : ", as in sh -c 'cc \"$@\" ...' sh {flags}");
    }
    return true;
}

static char *quote_flags(char *const *flags) {
    GString *text = g_string_new("");
    for (char *const *flag = flags; *flag; flag++) {
        g_autofree char *quoted = template_is_plain(*flag) ? g_strdup(*flag) : g_shell_quote(*flag);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, false);
}

// In one pass, so that what fills a slot is never taken for another.
static char *fill_word(const char *word, const char *flags, const char *out) {
    GString *text = g_string_new("");
    while (*word) {
        bool is_flags = g_str_has_prefix(word, TEMPLATE_FLAGS);
        if (is_flags || g_str_has_prefix(word, TEMPLATE_OUT)) {
            g_string_append(text, is_flags ? flags : out);
            word = strchr(word, '}') + 1;
        } else {
            g_string_append_c(text, *word++);
        }
    }
    return g_string_free(text, false);
}

GStrv template_fill(char *const *template, char *const *flags, const char *out) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *quoted = quote_flags(flags);
    for (char *const *word = template; *word; word++) {
        g_autofree char *filled = fill_word(*word, quoted, out);
        if (g_str_equal(*word, TEMPLATE_FLAGS))
            g_strv_builder_addv(words, (const char **)flags);
        else
            g_strv_builder_add(words, filled);
    }
    return g_strv_builder_end(words);
}
