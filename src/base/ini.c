#include "base/ini.h"

#include "base/error.h"

#include <string.h>

#define COMMENT_MARKS "#;"

// In UTF-8: a byte-order mark, two kinds of no-break space, and the end-of-file mark of DOS.
#define INVISIBLE_PATTERN "\xef\xbb\xbf|\xc2\xa0|\xe2\x80\xaf|\x1a"

Ini *ini_new(void) {
    Ini *ini = g_new(Ini, 1);
    *ini = (Ini){g_array_new(false, false, sizeof(IniLine)), g_string_chunk_new(1024)};
    return ini;
}

void ini_free(Ini *ini) {
    g_array_unref(ini->lines);
    g_string_chunk_free(ini->texts);
    g_free(ini);
}

static const char *keep(Ini *ini, const char *text) {
    return g_string_chunk_insert(ini->texts, text);
}

static void cut_comment(char *text) {
    for (char *at = text; *at; at++)
        if (strchr(COMMENT_MARKS, *at) && at > text && g_ascii_isspace(at[-1])) {
            *at = '\0';
            return;
        }
}

char *ini_plain_value(char *value) {
    cut_comment(value);
    size_t length = strlen(g_strstrip(value));
    bool is_quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    if (!is_quoted) return value;
    value[length - 1] = '\0';
    return g_strstrip(value + 1);
}

static char *without_decoration(const char *text, IniValues values) {
    if (values == INI_VERBATIM) return g_strdup(text);
    bool has_words = values == INI_WORDS;
    const char *pattern = has_words ? INVISIBLE_PATTERN "|\"|[ \t][#;][^\r\n]*" : INVISIBLE_PATTERN;
    g_autoptr(GRegex) decoration = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(decoration, text, -1, 0, has_words ? "" : " ", 0, NULL);
}

// Takes the next line off the text, without its end or the spaces around it. A line ends with \n,
// with \r, or with a \n that has any number of \r before it. `*rest` is NULL after the last line.
static char *take_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    char *after_returns = end + strspn(end, "\r");
    *rest = !*end ? NULL : *after_returns == '\n' ? after_returns + 1 : after_returns;
    *end = '\0';
    return g_strstrip(line);
}

// A name may hold a bracket, so the header ends at the first one that only a comment follows.
static bool read_header(Ini *ini, char *text, IniLine *line, GError **error) {
    for (char *close = text; (close = strchr(close + 1, ']'));) {
        char next = close[1 + strspn(close + 1, " \t")];
        if (next && !strchr(COMMENT_MARKS, next)) continue;
        *close = '\0';
        *line = (IniLine){keep(ini, g_strstrip(text + 1)), .number = line->number};
        return true;
    }
    return error_set(error, ERROR_BAD_INPUT, "expected ] at the end of the section's header");
}

static bool read_key(Ini *ini, char *text, IniValues values, IniLine *line, GError **error) {
    char *separator = strpbrk(text, "=:");
    if (!separator)
        return error_set(
            error, ERROR_BAD_INPUT,
            "expected KEY = VALUE or a [section], not '%.60s'; a comment starts with #%s", text,
            values == INI_COMMANDS ? ", and a line that goes on ends with \\" : "");
    *separator = '\0';
    line->key = keep(ini, g_strchomp(text));
    line->value = keep(ini, g_strchug(separator + 1));
    return true;
}

Ini *ini_parse(const char *bytes, size_t size_bytes, IniValues values, unsigned *error_line,
               GError **error) {
    *error_line = 0;
    if (size_bytes && memchr(bytes, '\0', size_bytes)) {
        error_set(error, ERROR_BAD_INPUT, "it is not UTF-8 text; save it as UTF-8");
        return NULL;
    }
    g_autofree char *typed = g_strndup(size_bytes ? bytes : "", size_bytes);
    g_autofree char *text = without_decoration(typed, values);
    g_autoptr(Ini) ini = ini_new();
    g_autoptr(GString) joined = g_string_new("");
    IniLine line = {0}; // whose section carries over to the next
    unsigned number = 0;
    for (char *rest = text; rest;) {
        g_string_assign(joined, take_line(&rest));
        line.number = ++number;
        if (!joined->len || strchr(COMMENT_MARKS, joined->str[0])) continue;
        for (; values == INI_COMMANDS && rest && joined->str[joined->len - 1] == '\\'; number++) {
            joined->str[joined->len - 1] = ' ';
            g_string_append(joined, take_line(&rest));
        }
        bool is_read = joined->str[0] == '[' ? read_header(ini, joined->str, &line, error)
                                             : read_key(ini, joined->str, values, &line, error);
        if (!is_read) {
            *error_line = line.number;
            return NULL;
        }
        g_array_append_val(ini->lines, line);
    }
    return g_steal_pointer(&ini);
}

static IniLine *find_key(const Ini *ini, const char *section, const char *key) {
    for (guint i = 0; i < ini->lines->len; i++) {
        IniLine *line = &g_array_index(ini->lines, IniLine, i);
        if (g_strcmp0(line->key, key) == 0 && g_strcmp0(line->section, section) == 0) return line;
    }
    return NULL;
}

const char *ini_get(const Ini *ini, const char *section, const char *key) {
    const IniLine *line = find_key(ini, section, key);
    return line ? line->value : NULL;
}

void ini_append(Ini *ini, const char *section, const char *key, const char *value) {
    IniLine line = {keep(ini, section), keep(ini, key), keep(ini, value), 0};
    g_array_append_val(ini->lines, line);
}

void ini_set(Ini *ini, const char *section, const char *key, const char *value) {
    IniLine *line = find_key(ini, section, key);
    if (line)
        line->value = keep(ini, value);
    else
        ini_append(ini, section, key, value);
}

// The history identifies a CPU model by a digest of this text, so its layout must not change.
char *ini_to_text(const Ini *ini) {
    GString *text = g_string_new("");
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint first = 0; first < ini->lines->len; first++) {
        const char *section = ini_line(ini, first)->section;
        if (!g_hash_table_add(written, (void *)section)) continue;
        g_string_append_printf(text, "%s[%s]\n", text->len ? "\n" : "", section);
        for (guint i = first; i < ini->lines->len; i++) {
            const IniLine *line = ini_line(ini, i);
            if (line->key && g_str_equal(line->section, section))
                g_string_append_printf(text, "%s=%s\n", line->key, line->value);
        }
    }
    return g_string_free(text, false);
}
