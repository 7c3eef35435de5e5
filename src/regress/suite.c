// The file is read line by line here because GKeyFile silently merges two sections of one name,
// drops the first of two keys, and knows no line numbers.
#include "base/error.h"
#include "base/suggest.h"
#include "base/text_file.h"
#include "regress/suite_values.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_METRICS "instructions, cycles"

enum { MAX_FILE_BYTES = 1 << 20, MAX_BENCHMARKS = 10000 };

typedef enum {
    SUITE_KEY_BUILD,
    SUITE_KEY_BUILD_TIMEOUT,
    SUITE_KEY_ENVIRONMENT,
    SUITE_KEY_METRICS, // from here on, [suite] gives every benchmark's default
    SUITE_KEY_THRESHOLD,
    SUITE_KEY_REPEATS,
    SUITE_KEY_TIMEOUT,
    SUITE_KEY_RUN, // except this one's
    SUITE_KEY_COUNT
} SuiteKey;

static const char *const key_names[SUITE_KEY_COUNT + 1] = {
    "build", "build-timeout", "environment", "metrics", "threshold", "repeats", "timeout", "run"};

typedef struct {
    const char *name; // NULL for [suite]
    unsigned line;    // 0 while there is no such section
    const char *values[SUITE_KEY_COUNT];
    unsigned lines[SUITE_KEY_COUNT];
} Section;

typedef struct {
    Suite *suite;
    SuiteSource source;
    Section common, *current;
    GPtrArray *sections; // Section, of benchmarks
    GHashTable *by_name;
    unsigned line; // that an error is about; 0 for the whole file
} Parser;

// Without a comment at its end, or quotes around all of it.
static char *plain_value(char *text) {
    for (char *at = text; *at; at++)
        if (strchr("#;", *at) && at > text && g_ascii_isspace(at[-1])) at[0] = '\0';
    size_t length = strlen(g_strstrip(text));
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0]) return text;
    text[length - 1] = '\0';
    return g_strstrip(text + 1);
}

static bool add_benchmark(Parser *parser, const char *name, GError **error) {
    const Section *twin = g_hash_table_lookup(parser->by_name, name);
    if (!*name)
        return error_set(error, ERROR_BAD_INPUT, "a benchmark needs a name: [benchmark parse]");
    if (twin)
        return error_set(error, ERROR_BAD_INPUT, "line %u has a benchmark '%s' too; rename one",
                         twin->line, name);
    if (parser->sections->len == MAX_BENCHMARKS)
        return error_set(error, ERROR_BAD_INPUT, "a suite has at most %d benchmarks",
                         MAX_BENCHMARKS);
    Section *section = parser->current = g_new0(Section, 1);
    *section =
        (Section){.name = g_string_chunk_insert(parser->suite->texts, name), .line = parser->line};
    g_ptr_array_add(parser->sections, section);
    g_hash_table_insert(parser->by_name, (void *)section->name, section);
    return true;
}

static bool read_header(Parser *parser, char *line, GError **error) {
    g_autoptr(GRegex) shape = g_regex_new("^\\[\\s*(\\w*)(.*?)\\]\\s*([#;].*)?$", 0, 0, NULL);
    g_autoptr(GMatchInfo) parts = NULL;
    if (!g_regex_match(shape, line, 0, &parts))
        return error_set(error, ERROR_BAD_INPUT, "expected ] at the end of the section's header");
    g_autofree char *kind = g_match_info_fetch(parts, 1), *name = g_match_info_fetch(parts, 2);
    if (g_ascii_strcasecmp(kind, "benchmark") == 0 && strchr(" \t:.", *name))
        return add_benchmark(parser, plain_value(g_strchug(name + (*name != '\0'))), error);
    if (g_ascii_strcasecmp(kind, "suite") != 0 || *g_strchomp(name))
        return error_set(error, ERROR_BAD_INPUT,
                         "unknown section [%s%s]; expected [suite] or [benchmark NAME]", kind,
                         name);
    parser->current = &parser->common;
    return true;
}

static bool find_key(const char *typed, SuiteKey *key, GError **error) {
    g_autofree char *name = g_strdelimit(g_ascii_strdown(typed, -1), "_ ", '-');
    for (*key = 0; *key < SUITE_KEY_COUNT; ++*key)
        if (strcmp(name, key_names[*key]) == 0) return true;
    g_autofree char *hint = suggest_names(name, key_names);
    g_autofree char *all = g_strjoinv(", ", (char **)key_names);
    return error_set(error, ERROR_BAD_INPUT, "unknown key '%s'%s%s", typed,
                     *hint ? hint : "; the keys are ", *hint ? "" : all);
}

// The words of a comment must not make a command seem to need a shell. Past a substitution it
// needs one anyway, and only the shell knows where a comment starts.
static void cut_shell_comment(char *text) {
    char quote = 0;
    for (bool starts_word = true; *text && !strchr("$`", *text); text++) {
        if (*text == '#' && starts_word) {
            *text = '\0';
            return;
        }
        starts_word = !quote && g_ascii_isspace(*text);
        if (*text == '\\' && quote != '\'' && text[1])
            text++;
        else if (*text == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *text))
            quote = *text;
    }
}

// Other INI files take such quotes off, and a shell makes one word of what is within them.
static bool is_quoted_whole(const char *value) {
    return *value && strchr("\"'", *value) &&
           strchr(value + 1, *value) == value + strlen(value) - 1 && strpbrk(value, " \t");
}

static bool read_entry(Parser *parser, char *line, GError **error) {
    char *value = strpbrk(line, "=:");
    if (!value)
        return error_set(error, ERROR_BAD_INPUT,
                         "expected KEY = VALUE or a [section], not '%.60s'; a comment starts with "
                         "#, and a line that goes on ends with \\",
                         line);
    *value++ = '\0';
    SuiteKey key;
    if (!find_key(g_strchomp(line), &key, error)) return false;
    Section *section = parser->current;
    if (section->name ? key < SUITE_KEY_METRICS : key == SUITE_KEY_RUN)
        return error_set(error, ERROR_BAD_INPUT, "%s belongs under %s", key_names[key],
                         section->name ? "[suite]" : "[benchmark NAME]");
    if (section->values[key])
        return error_set(error, ERROR_BAD_INPUT, "line %u gives %s too; keep one",
                         section->lines[key], key_names[key]);
    bool is_for_shell =
        key == SUITE_KEY_BUILD || key == SUITE_KEY_RUN || key == SUITE_KEY_ENVIRONMENT;
    if (is_for_shell) cut_shell_comment(value);
    if (is_for_shell && is_quoted_whole(g_strstrip(value)))
        return error_set(error, ERROR_BAD_INPUT,
                         "the quotes make one word of the whole value; leave them out or, if it "
                         "is one word, quote only a part, as in %s",
                         key == SUITE_KEY_ENVIRONMENT ? "CFLAGS='-O2 -g'" : "./'my program'");
    section->values[key] =
        g_string_chunk_insert(parser->suite->texts, is_for_shell ? value : plain_value(value));
    section->lines[key] = parser->line;
    return true;
}

// Every line ends with \n, and has only plain spaces.
static GStrv split_lines(const char *bytes, size_t size_bytes, GError **error) {
    const char *end;
    if (!g_utf8_validate_len(bytes, size_bytes, &end)) {
        error_set(error, ERROR_BAD_INPUT, "it is not UTF-8 text (see byte %td); save it as UTF-8",
                  end - bytes + 1);
        return NULL;
    }
    g_autofree char *text = g_strndup(bytes, size_bytes);
    g_autoptr(GRegex) odd_space = g_regex_new("[\\x{feff}\\x{a0}\\x{202f}\\x1a]", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(odd_space, text, -1, 0, " ", 0, NULL);
    return g_regex_split_simple("\r*\n|\r", plain, G_REGEX_RAW, 0);
}

static bool read_lines(Parser *parser, char **lines, GError **error) {
    g_autoptr(GString) whole = g_string_new("");
    for (char **line = lines; *line; line++) {
        if (strchr("#;", *g_strstrip(*line)) && !whole->len) continue;
        if (!whole->len) parser->line = (unsigned)(line - lines) + 1;
        g_string_append(whole, *line);
        if (whole->str[whole->len - 1] == '\\' && line[1]) {
            whole->str[whole->len - 1] = ' ';
            continue;
        }
        if (!(whole->str[0] == '[' ? read_header : read_entry)(parser, whole->str, error))
            return false;
        g_string_truncate(whole, 0);
    }
    return true;
}

// The section's value or NULL, after which an error is about its line.
static const char *value_of(Parser *parser, const Section *section, SuiteKey key) {
    parser->line = section->lines[key];
    return section->values[key];
}

// `benchmark` has the defaults, and a reference to their metrics.
static bool read_settings(Parser *parser, const Section *section, Benchmark *benchmark,
                          GError **error) {
    const char *text = value_of(parser, section, SUITE_KEY_METRICS);
    if (text || (!benchmark->metrics && section->name)) {
        GArray *own = suite_parse_metrics(text ? text : DEFAULT_METRICS, parser->source,
                                          parser->suite->texts, error);
        if (!own) return false;
        if (benchmark->metrics) g_array_unref(benchmark->metrics);
        benchmark->metrics = own;
    }
    text = value_of(parser, section, SUITE_KEY_THRESHOLD);
    if (text && !suite_parse_share(text, &benchmark->threshold, error)) return false;
    text = value_of(parser, section, SUITE_KEY_REPEATS);
    if (text && !suite_parse_repeats(text, &benchmark->repeats, error)) return false;
    text = value_of(parser, section, SUITE_KEY_TIMEOUT);
    return !text || suite_parse_duration(text, &benchmark->time_limit_s, error);
}

static bool read_common(Parser *parser, GError **error) {
    Suite *suite = parser->suite;
    const char *text = value_of(parser, &parser->common, SUITE_KEY_BUILD);
    suite->build = text && *text ? text : NULL;
    text = value_of(parser, &parser->common, SUITE_KEY_BUILD_TIMEOUT);
    if (text && !suite_parse_duration(text, &suite->build_time_limit_s, error)) return false;
    text = value_of(parser, &parser->common, SUITE_KEY_ENVIRONMENT);
    suite->environment = text && *text ? suite_parse_environment(text, error) : g_new0(char *, 1);
    return suite->environment != NULL;
}

static void benchmark_clear(Benchmark *benchmark) {
    if (benchmark->metrics) g_array_unref(benchmark->metrics);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Benchmark, benchmark_clear)

static bool read_benchmarks(Parser *parser, GError **error) {
    g_auto(Benchmark) defaults = {.threshold = 0.01, .repeats = 10, .time_limit_s = 3600};
    if (!read_settings(parser, &parser->common, &defaults, error)) return false;
    for (guint i = 0; i < parser->sections->len; i++) {
        const Section *section = parser->sections->pdata[i];
        g_array_append_val(parser->suite->benchmarks, defaults);
        Benchmark *benchmark = suite_benchmark(parser->suite, i);
        if (benchmark->metrics) g_array_ref(benchmark->metrics);
        benchmark->name = section->name;
        benchmark->run = section->values[SUITE_KEY_RUN];
        parser->line = section->line;
        if (!benchmark->run || !*benchmark->run)
            return error_set(error, ERROR_BAD_INPUT,
                             "the benchmark '%s' has no command; add 'run = ./program input'",
                             section->name);
        if (!read_settings(parser, section, benchmark, error)) return false;
    }
    parser->line = 0;
    return parser->sections->len ||
           error_set(error, ERROR_BAD_INPUT,
                     "it has no benchmark; add [benchmark NAME] and 'run = ./program input'");
}

Suite *suite_parse(const char *bytes, size_t size_bytes, const char *path, SuiteSource source,
                   GError **error) {
    g_autoptr(Suite) suite = g_new0(Suite, 1);
    suite->texts = g_string_chunk_new(1024);
    suite->benchmarks = g_array_new(false, false, sizeof(Benchmark));
    g_array_set_clear_func(suite->benchmarks, (GDestroyNotify)benchmark_clear);
    suite->build_time_limit_s = 6 * 3600;
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Parser parser = {.suite = suite, .source = source, .sections = sections, .by_name = by_name};
    parser.current = &parser.common;
    g_auto(GStrv) lines = split_lines(bytes, size_bytes, error);
    if (lines && read_lines(&parser, lines, error) && read_common(&parser, error) &&
        read_benchmarks(&parser, error))
        return g_steal_pointer(&suite);
    if (parser.line)
        g_prefix_error(error, "%s:%u: ", path, parser.line);
    else
        g_prefix_error(error, "%s: ", path);
    return NULL;
}

Suite *suite_read(const char *path, SuiteSource source, GError **error) {
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, MAX_FILE_BYTES, &cause);
    if (!cause && bytes->len <= MAX_FILE_BYTES)
        return suite_parse(bytes->str, bytes->len, path, source, error);
    error_set(error, ERROR_BAD_INPUT, "cannot read the suite %s: %s%s", path,
              cause ? g_strerror(cause) : "it is larger than 1 MiB",
              cause == ENOENT ? ". Name another with --suite, or write one like this:\n"
                                "  [suite]\n  build = make -j\n\n"
                                "  [benchmark parse]\n  run = ./parser examples/big.json"
                              : "");
    return NULL;
}

bool suite_select(Suite *suite, char *const *names, GError **error) {
    if (!names || !names[0]) return true;
    g_autofree const char **known = g_new0(const char *, suite->benchmarks->len + 1);
    for (guint i = 0; i < suite->benchmarks->len; i++) known[i] = suite_benchmark(suite, i)->name;
    for (char *const *name = names; *name; name++) {
        if (g_strv_contains(known, *name)) continue;
        g_autofree char *hint = suggest_names(*name, known);
        return error_set(error, ERROR_BAD_INPUT, "the suite has no benchmark '%s'%s", *name, hint);
    }
    for (guint i = suite->benchmarks->len; i-- > 0;)
        if (!g_strv_contains((const char *const *)names, known[i]))
            g_array_remove_index(suite->benchmarks, i);
    return true;
}

void suite_free(Suite *suite) {
    g_array_unref(suite->benchmarks);
    g_strfreev(suite->environment);
    g_string_chunk_free(suite->texts);
    g_free(suite);
}

char **suite_command_words(const char *command) {
    // A shell would be counted too, so a program with plain or quoted arguments goes without.
    g_auto(GStrv) words = NULL;
    if (!strpbrk(command, "|&;<>()$`*?[]{}~!") && g_shell_parse_argv(command, NULL, &words, NULL) &&
        !strchr(words[0], '=') &&
        !g_strv_contains((const char *[]){"cd", "exec", "exit", ":", ".", NULL}, words[0]))
        return g_steal_pointer(&words);
    return g_strdupv((char *[]){"/bin/sh", "-c", (char *)command, NULL});
}
