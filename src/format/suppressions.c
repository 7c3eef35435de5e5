#include "format/suppressions.h"

#include "base/error.h"
#include "base/text_file.h"
#include "profile/leak_classes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { NOT_SOUGHT = -1 };

// The kinds of error of Memcheck and of Valgrind's core. Those that end in a size are listed
// without it.
static const struct {
    const char *name;
    int kind;                  // SuppressedKind
    bool has_size, has_detail; // the detail is a line before the frames
} kinds[] = {
    {"Leak", SUPPRESS_LEAK, false, false},
    {"Free", SUPPRESS_FREE, false, false},
    {"Addr", SUPPRESS_ACCESS, true, false},
    {"Param", SUPPRESS_SYSTEM_CALL, false, true},
    {"Value", SUPPRESS_VALUE, true, false},
    {"Cond", SUPPRESS_CONDITION, false, false},
    {"Jump", SUPPRESS_JUMP, false, false},
    {"Overlap", SUPPRESS_OVERLAP, false, false},
    {"User", SUPPRESS_CHECK, false, false},
    {"CoreMem", NOT_SOUGHT, false, false},
    {"Mempool", SUPPRESS_POOL, false, false},
    {"FishyValue", SUPPRESS_SIZE, false, true},
    {"ReallocZero", SUPPRESS_EMPTY_REALLOC, false, false},
    {"BadAlign", NOT_SOUGHT, false, false},
    {"BadSize", NOT_SOUGHT, false, false},
    {"SizeMismatch", NOT_SOUGHT, false, false},
    {"AlignMismatch", NOT_SOUGHT, false, false},
    {"UnsafeZeroSize", NOT_SOUGHT, false, false},
    {"FdBadUse", SUPPRESS_BAD_DESCRIPTOR, false, false},
    {"FdBadClose", SUPPRESS_DOUBLE_CLOSE, false, false},
    {"FdNotClosed", SUPPRESS_OPEN_DESCRIPTOR, false, false},
};

typedef struct {
    const char *name;
    char *line;      // the current one, without the space around it; NULL at the end of the file
    char *rest;      // the text after it, or NULL
    unsigned number; // of that line
    unsigned entry_number; // of the line on which the current suppression starts
    GError **error;
} SuppressionParser;

// Moves to the next line that is neither blank nor a comment.
static bool next_line(SuppressionParser *parser) {
    while ((parser->line = parser->rest)) {
        char *end = parser->line + strcspn(parser->line, "\r\n");
        parser->rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
        *end = 0;
        parser->number++;
        // Files are often joined, each with its byte-order mark.
        if (g_str_has_prefix(parser->line, "\xef\xbb\xbf")) parser->line += 3;
        g_strstrip(parser->line);
        if (*parser->line && *parser->line != '#') return true;
    }
    return false;
}

static bool refuse(const SuppressionParser *parser, const char *expected) {
    if (!parser->line)
        return error_set(parser->error, ERROR_BAD_INPUT,
                         "%s:%u: the file ends inside the suppression that starts on this line; "
                         "expected %s",
                         parser->name, parser->entry_number, expected);
    return error_set(parser->error, ERROR_BAD_INPUT, "%s:%u: found '%.80s', but expected %s",
                     parser->name, parser->number, parser->line, expected);
}

static bool is_brace(const SuppressionParser *parser) {
    return strcmp(parser->line, "{") == 0 || strcmp(parser->line, "}") == 0;
}

static bool next_line_inside(SuppressionParser *parser, const char *expected) {
    return (next_line(parser) && !is_brace(parser)) || refuse(parser, expected);
}

// What follows the word, in any letter case, and any space after it; or NULL.
static const char *after(const char *text, const char *word) {
    if (g_ascii_strncasecmp(text, word, strlen(word)) != 0) return NULL;
    return text + strlen(word) + strspn(text + strlen(word), " \t");
}

static bool names_memcheck(const char *tools, size_t length) {
    g_autofree char *list = g_strndup(tools, length);
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    for (char **name = names; *name; name++)
        if (g_ascii_strcasecmp(g_strstrip(*name), "Memcheck") == 0 ||
            strcmp(*name, "CoreError") == 0)
            return true;
    return false;
}

static bool parse_kind(SuppressionParser *parser, const char *text, Suppression *entry,
                       bool *is_sought) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *rest = after(text + strspn(text, " \t"), kinds[i].name);
        guint64 size = 0;
        if (!rest ||
            (kinds[i].has_size ? !g_ascii_string_to_unsigned(rest, 10, 0, 64, &size, NULL) : *rest))
            continue;
        *is_sought = kinds[i].kind != NOT_SOUGHT;
        if (*is_sought) entry->kind = (SuppressedKind)kinds[i].kind;
        entry->access_bytes = (unsigned)size;
        return !kinds[i].has_detail || next_line_inside(parser, "the name of a parameter");
    }
    return refuse(parser, "a kind of error that Memcheck has, such as Leak, Free or Addr8");
}

static bool parse_pattern(const SuppressionParser *parser, GArray *patterns) {
    static const char *const prefixes[] = {
        [PATTERN_FUNCTION] = "fun:", [PATTERN_BINARY] = "obj:", [PATTERN_SOURCE] = "src:"};
    FramePattern pattern = {.kind = PATTERN_FUNCTION};
    const char *text = NULL;
    while (pattern.kind < PATTERN_ANY_FRAMES &&
           !(text = after(parser->line, prefixes[pattern.kind])))
        pattern.kind++;
    if (text ? !*text : strcmp(parser->line, "...") != 0)
        return refuse(parser, "a frame (fun:NAME, obj:FILE, src:FILE:LINE or ...) or }");
    if (patterns->len == SUPPRESSION_MAX_FRAMES)
        return refuse(parser, "}, since a suppression has at most 500 frames");
    pattern.text = g_strdup(text);
    char *colon = pattern.kind == PATTERN_SOURCE ? strrchr(pattern.text, ':') : NULL;
    guint64 line;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &line, NULL)) {
        pattern.line = (uint32_t)line;
        *colon = 0;
    }
    // Names are known without their versions.
    if (pattern.kind == PATTERN_FUNCTION) pattern.text[strcspn(pattern.text, "@")] = 0;
    g_array_append_val(patterns, pattern);
    return true;
}

static bool parse_frames(SuppressionParser *parser, Suppression *entry) {
    next_line(parser);
    const char *classes = parser->line ? after(parser->line, "match-leak-kinds:") : NULL;
    if (classes && !leak_classes_parse(classes, &entry->leak_classes))
        return refuse(parser, "match-leak-kinds: and then " LEAK_CLASSES_HELP);
    if (classes) next_line(parser);
    bool names_a_frame = false;
    for (; parser->line && strcmp(parser->line, "}") != 0; next_line(parser)) {
        if (!parse_pattern(parser, entry->patterns)) return false;
        names_a_frame |= strcmp(parser->line, "...") != 0;
    }
    if (!parser->line) return refuse(parser, "}");
    return names_a_frame || refuse(parser, "a frame other than ..., such as fun:malloc");
}

static bool skip_entry(SuppressionParser *parser) {
    while (next_line(parser) && !is_brace(parser)) {
    }
    return (parser->line && *parser->line == '}') || refuse(parser, "}");
}

static void clear_pattern(void *pattern) {
    g_free(((FramePattern *)pattern)->text);
}

static void free_suppression(void *entry) {
    g_array_unref(((Suppression *)entry)->patterns);
    g_free(((Suppression *)entry)->name);
    g_free(((Suppression *)entry)->path);
    g_free(entry);
}

static bool parse_entry(SuppressionParser *parser, GPtrArray *list) {
    static const char tool_and_kind[] = "a tool and a kind of error, such as Memcheck:Leak";
    parser->entry_number = parser->number;
    if (strcmp(parser->line, "{") != 0) return refuse(parser, "{ on a line of its own");
    if (!next_line_inside(parser, "the suppression's name")) return false;
    const char *name = parser->line;
    const unsigned name_number = parser->number;
    if (!next_line_inside(parser, tool_and_kind)) return false;
    const char *line = parser->line, *colon = strchr(line, ':');
    if (!colon || after(line, "fun:") || after(line, "obj:") || after(line, "match-leak-kinds:"))
        return refuse(parser, "the suppression's name on one line, and then a tool and a kind of "
                              "error, such as Memcheck:Leak");
    if (!names_memcheck(line, (size_t)(colon - line))) return skip_entry(parser);

    Suppression *entry = g_new(Suppression, 1);
    *entry = (Suppression){.leak_classes = ~0U,
                           .patterns = g_array_new(FALSE, FALSE, sizeof(FramePattern)),
                           .name = g_strdup(name),
                           .path = g_strdup(parser->name),
                           .line = name_number};
    g_array_set_clear_func(entry->patterns, clear_pattern);
    bool is_sought = false;
    bool parsed = parse_kind(parser, colon + 1, entry, &is_sought) && parse_frames(parser, entry);
    if (parsed && is_sought)
        g_ptr_array_add(list, entry);
    else
        free_suppression(entry);
    return parsed;
}

GPtrArray *suppressions_new(void) {
    return g_ptr_array_new_with_free_func(free_suppression);
}

bool suppressions_parse(GPtrArray *list, const char *name, const char *text, size_t size_bytes,
                        GError **error) {
    if (memchr(text, 0, size_bytes))
        return error_set(
            error, ERROR_BAD_INPUT,
            "%s:1: this is not text in ASCII or UTF-8, as a suppression file is; if it "
            "is UTF-16, save it as UTF-8",
            name);
    g_autofree char *copy = g_strndup(text, size_bytes);
    SuppressionParser parser = {name, .rest = copy, .error = error};
    while (next_line(&parser))
        if (!parse_entry(&parser, list)) return false;
    return true;
}

bool suppressions_read(GPtrArray *list, const char *path, GError **error) {
    int problem;
    g_autoptr(GString) text = text_file_bytes(path, SUPPRESSIONS_MAX_BYTES, &problem);
    if (problem)
        return error_set(error, ERROR_BAD_INPUT, "cannot read the suppressions in %s: %s", path,
                         g_strerror(problem));
    if (text->len > SUPPRESSIONS_MAX_BYTES)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is larger than %d MiB, which is the most for a suppression file", path,
                         SUPPRESSIONS_MAX_BYTES >> 20);
    return suppressions_parse(list, path, text->str, text->len, error);
}

void suppressions_add_defaults(GPtrArray *list) {
    static const char text[] =
        "{\nzlib compares past the end of its "
        "input\nMemcheck:Cond\nobj:*/libz.so*\n...\nfun:deflate\n}\n"
        "{\nzlib hashes past the end of its "
        "input\nMemcheck:Value8\nobj:*/libz.so*\n...\nfun:deflate\n}\n"
        "{\nrequests to X have "
        "padding\nMemcheck:Param\nwritev(vector[...])\n...\nobj:*/libxcb.so*\n}\n"
        "{\nmessages to a session manager have "
        "padding\nMemcheck:Param\nwrite(buf)\n...\nobj:*/libICE.so*\n}\n";
    if (!suppressions_parse(list, "built in", text, sizeof text - 1, NULL)) g_assert_not_reached();
}
