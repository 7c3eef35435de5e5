#include "tune/flag_space_read.h"

#include "base/error.h"
#include "base/text_file.h"

#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };
#define MAX_NUMBER 1000000000000000 // so that no step through a range can overflow

// Options whose value is a word of its own, though it has no dash.
static const char *const separate_options[] = {
    "--param", "-Xlinker", "-Xclang", "-Xassembler", "-include", "-isystem",
    "-target", "-D",       "-U",      "-I",          "-L",       NULL,
};

// Past one character, an escaped one, or a whole quotation.
static const char *step(const char *text) {
    if (text[0] == '\\' && text[1]) return text + 2;
    if (text[0] != '"' && text[0] != '\'') return text + 1;
    const char *end = text + 1;
    while (*end && *end != *text) end += end[0] == '\\' && end[1] ? 2 : 1;
    return *end ? end + 1 : text + 1;
}

// The first of these characters that is neither quoted nor escaped, or the end of the text.
static const char *find_bare(const char *text, const char *characters) {
    while (*text && !strchr(characters, *text)) text = step(text);
    return text;
}

// A space ends a word only before another flag, or after an option that takes a word of its own. So
// -DGREETING=hello world is one word.
static GStrv split_words(const char *text) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new("");
    for (const char *at = text + strspn(text, " \t"); *at;) {
        const char *next = at + strspn(at, " \t");
        bool ends_word =
            next > at && (!*next || *next == '-' || g_strv_contains(separate_options, word->str));
        if (ends_word) {
            g_strv_builder_add(words, word->str);
            g_string_truncate(word, 0);
        } else {
            next = next > at ? next : step(at);
            bool is_our_escape = at[0] == '\\' && at[1] && strchr("{},# ", at[1]);
            if (is_our_escape) at++;
            g_string_append_len(word, at, next - at);
        }
        at = next;
    }
    if (word->len) g_strv_builder_add(words, word->str);
    return g_strv_builder_end(words);
}

static bool refuse_many_values(GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "a search may have %d values in all; give ranges a step, as in {0..1000..50} "
                     "or {1..1024..x2}",
                     SPACE_MAX_VALUES);
}

static bool read_number(char *text, gint64 *number) {
    return g_ascii_string_to_signed(g_strstrip(text), 10, -MAX_NUMBER, MAX_NUMBER, number, NULL);
}

static bool expand_range(const char *text, GPtrArray *fillings, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "..", 3);
    bool multiplies = parts[2] && *g_strstrip(parts[2]) == 'x';
    gint64 low, high, stride = 1;
    if (!read_number(parts[0], &low) || !read_number(parts[1], &high) ||
        (parts[2] && !read_number(parts[2] + multiplies, &stride)) || low > high ||
        stride < (multiplies ? 2 : 1) || (multiplies && low < 1))
        return error_set(error, ERROR_BAD_INPUT,
                         "{%s} is no rising range of whole numbers; write {1..16}, {0..100..10} or "
                         "{1..1024..x2}",
                         text);
    for (gint64 value = low;; value = multiplies ? value * stride : value + stride) {
        if (fillings->len == SPACE_MAX_VALUES) return refuse_many_values(error);
        g_ptr_array_add(fillings, g_strdup_printf("%" G_GINT64_FORMAT, value));
        if (value > (multiplies ? high / stride : high - stride)) return true;
    }
}

static void expand_list(const char *text, GPtrArray *fillings) {
    for (const char *end = NULL; !end || *end; text = end + 1) {
        end = find_bare(text, ",");
        g_ptr_array_add(fillings, g_strstrip(g_strndup(text, (gsize)(end - text))));
    }
}

static bool expand_braces(const char *inside, Knob *knob, GPtrArray *fillings, GError **error) {
    if (*find_bare(inside, ",")) {
        expand_list(inside, fillings);
        return true;
    }
    knob->is_range = strstr(inside, "..") != NULL;
    if (knob->is_range) return expand_range(inside, fillings, error);
    return error_set(error, ERROR_BAD_INPUT,
                     "{%s} is neither a choice such as {a,b} nor a range such as {1..16}; write a "
                     "brace of the flag itself as \\{",
                     inside);
}

static bool expand(const char *text, Knob *knob, GError **error) {
    const char *open = find_bare(text, "{"), *close = *open ? find_bare(open + 1, "{}") : open;
    if (!*open) {
        g_ptr_array_add(knob->values, split_words(text));
        return true;
    }
    if (*close != '}' || *find_bare(close, "{"))
        return error_set(error, ERROR_BAD_INPUT,
                         "'%s' must have one pair of braces at most; write a brace of the flag "
                         "itself as \\{",
                         text);
    g_autofree char *inside = g_strndup(open + 1, (gsize)(close - open - 1));
    g_autoptr(GPtrArray) fillings = g_ptr_array_new_with_free_func(g_free);
    if (!expand_braces(inside, knob, fillings, error)) return false;
    for (guint i = 0; i < fillings->len; i++) {
        g_autofree char *value = g_strdup_printf("%.*s%s%s", (int)(open - text), text,
                                                 (char *)fillings->pdata[i], close + 1);
        if (*g_strstrip(value)) g_ptr_array_add(knob->values, split_words(value));
    }
    return true;
}

bool flag_space_add(FlagSpace *space, const char *text, GError **error) {
    for (guint i = 0; i < space->knobs->len; i++)
        if (g_str_equal(flag_space_knob(space, i)->text, text)) return true;
    if (space->knobs->len == SPACE_MAX_KNOBS || strlen(text) > KNOB_MAX_BYTES)
        return error_set(error, ERROR_BAD_INPUT, "a search may have %d flags of %d bytes each",
                         SPACE_MAX_KNOBS, KNOB_MAX_BYTES);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    Knob knob = {.values = values};
    if (!expand(text, &knob, error)) return false;
    if (!values->len || !*(char **)values->pdata[0])
        return error_set(error, ERROR_BAD_INPUT, "a flag is empty; write one such as -DFAST");
    if (space->value_count + values->len > SPACE_MAX_VALUES) return refuse_many_values(error);
    space->value_count += values->len;
    knob.text = g_strdup(text);
    g_ptr_array_ref(values);
    g_ptr_array_add(space->knobs, g_memdup2(&knob, sizeof knob));
    return true;
}

static void cut_comment(char *line) {
    const char *hash_sign = find_bare(line, "#");
    while (*hash_sign && hash_sign > line && !g_ascii_isspace(hash_sign[-1]))
        hash_sign = find_bare(hash_sign + 1, "#");
    line[hash_sign - line] = '\0';
}

// A title, or what a word processor made of a flag, would otherwise be searched in vain.
static bool check_line(const char *line, GError **error) {
    if (g_regex_match_simple("[\\x{a0}\\x{200b}\\x{2010}-\\x{201f}\\x{2212}\\x{feff}]", line, 0, 0))
        return error_set(error, ERROR_BAD_INPUT,
                         "'%s' has a typographic dash, quote or space; type the plain one", line);
    if (g_regex_match_simple("^([-+@{]|\\w+=)", line, 0, 0)) return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "'%s' is no flag; write one on each line, unquoted, and start comments with #",
                     line);
}

bool flag_space_add_lines(FlagSpace *space, const char *text, GError **error) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (guint i = 0; lines[i]; i++) {
        cut_comment(lines[i]);
        const char *line = g_strstrip(lines[i]);
        if (!*line || (check_line(line, error) && flag_space_add(space, line, error))) continue;
        g_prefix_error(error, "line %u: ", i + 1);
        return false;
    }
    return true;
}

bool flag_space_add_file(FlagSpace *space, const char *path, GError **error) {
    g_autofree char *text = text_file_read(path, MAX_FILE_BYTES, error);
    if (text && flag_space_add_lines(space, text, error) &&
        (space->knobs->len ||
         error_set(error, ERROR_BAD_INPUT, "it has no flags; write one on each line")))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}
