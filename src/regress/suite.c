#include "regress/suite.h"

#include "analysis/judgement.h"
#include "base/error.h"
#include "base/ini.h"
#include "base/suggest.h"
#include "base/text_file.h"
#include "base/typed_number.h"
#include "measure/cpu_count.h"
#include "measure/sample_plan.h"
#include "regress/shell_command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_REPEATS = 10, DEFAULT_RUN_LIMIT_S = 3600, DEFAULT_BUILD_LIMIT_S = 6 * 3600 };
enum { MAX_FILE_BYTES = 1 << 20, MAX_BENCHMARKS = 10000, MAX_REPEATS = 10000 };
enum { MAX_FUNCTIONS = 100 }; // of only-in

typedef enum {
    // Only under [suite].
    SUITE_KEY_BUILD,
    SUITE_KEY_BUILD_TIMEOUT,
    SUITE_KEY_ENVIRONMENT,
    // Under a benchmark, or under [suite] as every benchmark's default.
    SUITE_KEY_METRICS,
    SUITE_KEY_THRESHOLD,
    SUITE_KEY_REPEATS,
    SUITE_KEY_TIMEOUT,
    SUITE_KEY_ONLY_IN,
    SUITE_KEY_PARTS,
    SUITE_KEY_CLOCK_CHECK,
    SUITE_KEY_CPUS,
    // Only under a benchmark.
    SUITE_KEY_SAMPLE,
    SUITE_KEY_RUN,
    SUITE_KEY_COUNT
} SuiteKey;

static const char *const key_names[SUITE_KEY_COUNT + 1] = {
    "build",   "build-timeout", "environment", "metrics", "threshold", "repeats", "timeout",
    "only-in", "parts",         "clock-check", "cpus",    "sample",    "run"};

// The file is read in two passes, since [suite] may come after the benchmarks that take its
// defaults. The first sorts the values into these, and the second parses them.
typedef struct {
    const char *name; // NULL for [suite]
    unsigned line;    // of a benchmark's header
    const char *values[SUITE_KEY_COUNT];
    unsigned lines[SUITE_KEY_COUNT];
} SuiteSection;

typedef struct {
    Suite *suite;
    MetricSource source;
    SuiteSection common, *current;
    GPtrArray *sections; // SuiteSection, of benchmarks
    GHashTable *by_name;
    unsigned line; // that an error is about; 0 for the whole file
} SuiteParser;

static bool add_benchmark(SuiteParser *parser, const char *name, GError **error) {
    const SuiteSection *twin = g_hash_table_lookup(parser->by_name, name);
    if (!*name)
        return error_set(error, ERROR_BAD_INPUT, "a benchmark needs a name: [benchmark parse]");
    if (twin)
        return error_set(error, ERROR_BAD_INPUT, "line %u has a benchmark '%s' too; rename one",
                         twin->line, name);
    if (parser->sections->len == MAX_BENCHMARKS)
        return error_set(error, ERROR_BAD_INPUT, "a suite has at most %d benchmarks",
                         MAX_BENCHMARKS);
    SuiteSection *section = parser->current = g_new0(SuiteSection, 1);
    *section = (SuiteSection){.name = g_string_chunk_insert(parser->suite->texts, name),
                              .line = parser->line};
    g_ptr_array_add(parser->sections, section);
    g_hash_table_add(parser->suite->names, (void *)section->name);
    g_hash_table_insert(parser->by_name, (void *)section->name, section);
    return true;
}

// A space, a colon or a point may part "benchmark" from its name.
static bool read_header(SuiteParser *parser, const char *header, GError **error) {
    size_t length = strlen("benchmark");
    if (g_ascii_strncasecmp(header, "benchmark", length) == 0 && strchr(" \t:.", header[length])) {
        g_autofree char *name = g_strdup(header[length] ? header + length + 1 : "");
        return add_benchmark(parser, ini_plain_value(g_strchug(name)), error);
    }
    if (g_ascii_strcasecmp(header, "suite") != 0)
        return error_set(error, ERROR_BAD_INPUT,
                         "unknown section [%s]; expected [suite] or [benchmark NAME]", header);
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

// Other INI files take such quotes off, and a shell makes one word of what is within them.
static bool is_quoted_whole(const char *value) {
    return *value && strchr("\"'", *value) &&
           strchr(value + 1, *value) == value + strlen(value) - 1 && strpbrk(value, " \t");
}

static bool read_entry(SuiteParser *parser, const IniLine *line, GError **error) {
    SuiteKey key;
    if (!find_key(line->key, &key, error)) return false;
    SuiteSection *section = parser->current;
    if (section->name ? key < SUITE_KEY_METRICS : key == SUITE_KEY_RUN)
        return error_set(error, ERROR_BAD_INPUT, "%s belongs under %s", key_names[key],
                         section->name ? "[suite]" : "[benchmark NAME]");
    if (section->values[key])
        return error_set(error, ERROR_BAD_INPUT, "line %u gives %s too; keep one",
                         section->lines[key], key_names[key]);
    bool is_for_shell =
        key == SUITE_KEY_BUILD || key == SUITE_KEY_RUN || key == SUITE_KEY_ENVIRONMENT;
    g_autofree char *value = g_strdup(line->value);
    if (is_for_shell) shell_command_cut_comment(value);
    if (is_for_shell && is_quoted_whole(g_strstrip(value)))
        return error_set(error, ERROR_BAD_INPUT,
                         "the quotes make one word of the whole value; leave them out or, if it "
                         "is one word, quote only a part, as in %s",
                         key == SUITE_KEY_ENVIRONMENT ? "CFLAGS='-O2 -g'" : "./'my program'");
    section->values[key] =
        g_string_chunk_insert(parser->suite->texts, is_for_shell ? value : ini_plain_value(value));
    section->lines[key] = parser->line;
    return true;
}

// Names and values go into the history and JSON, which hold only UTF-8.
static bool check_encoding(const IniLine *line, GError **error) {
    const char *text = line->key ? line->value : line->section;
    return g_utf8_validate(text, -1, NULL) ||
           error_set(error, ERROR_BAD_INPUT, "it is not UTF-8 text; save it as UTF-8");
}

static bool read_sections(SuiteParser *parser, const Ini *file, GError **error) {
    for (guint i = 0; i < file->lines->len; i++) {
        const IniLine *line = ini_line(file, i);
        parser->line = line->number;
        if (!check_encoding(line, error) ||
            !(line->key ? read_entry(parser, line, error)
                        : read_header(parser, line->section, error)))
            return false;
    }
    return true;
}

static bool parse_repeats(const char *text, uint32_t *repeats, GError **error) {
    double number;
    if (!typed_number_whole(text, &number) || number < 2 || number > MAX_REPEATS)
        return error_set(error, ERROR_BAD_INPUT,
                         "expected from 2 to %d runs, which show how large the noise is, not '%s'",
                         MAX_REPEATS, text);
    *repeats = (uint32_t)number;
    return true;
}

static char **parse_environment(const char *text, GError **error) {
    g_auto(GStrv) words = NULL;
    bool is_valid = g_shell_parse_argv(text, NULL, &words, NULL);
    for (char **word = words; is_valid && *word; word++)
        is_valid = g_regex_match_simple("^[A-Za-z_]\\w*(=|$)", *word, G_REGEX_RAW, 0) &&
                   !g_str_has_suffix(*word, ",");
    if (is_valid) return g_steal_pointer(&words);
    error_set(error, ERROR_BAD_INPUT,
              "expected words between spaces, each NAME=VALUE or a NAME to pass on, such as "
              "CC=clang CFLAGS='-O2 -g' CCACHE_DIR");
    return NULL;
}

static bool parse_yes_or_no(const char *text, bool *value, GError **error) {
    g_autofree char *word = g_ascii_strdown(text, -1);
    *value = g_strv_contains((const char *[]){"yes", "true", "on", "1", NULL}, word);
    return *value || g_strv_contains((const char *[]){"no", "false", "off", "0", NULL}, word) ||
           error_set(error, ERROR_BAD_INPUT, "expected yes or no, not '%s'", text);
}

// Here 1 is a percentage, and no yes.
static bool parse_sample(const char *text, double *percent, GError **error) {
    bool samples;
    if (g_str_equal(text, "1") || !parse_yes_or_no(text, &samples, NULL))
        return sample_percent_parse(text, percent, error);
    *percent = samples ? SAMPLE_DEFAULT_PERCENT : 0;
    return true;
}

// Commas and semicolons part the names, except within a C++ name's brackets.
static size_t function_name_length(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(",;", text[length])); length++) {
        if (g_str_has_prefix(text + length, "operator"))
            length += strlen("operator") - 1 + strspn(text + length + strlen("operator"), "<>=-");
        else
            depth += !!strchr("(<", text[length]) - !!strchr(")>", text[length]);
    }
    return length;
}

// An empty list undoes the suite's default.
static bool parse_functions(Suite *suite, const char *text, Benchmark *benchmark, GError **error) {
    GPtrArray *names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_ptr_array_add(suite->lists, names);
    for (size_t length; *text; text += length + (text[length] != 0)) {
        length = function_name_length(text);
        g_autofree char *typed = g_strndup(text, length);
        const char *name = ini_plain_value(g_strstrip(typed));
        if (*name) g_ptr_array_add(names, g_string_chunk_insert(suite->texts, name));
    }
    benchmark->only_in = names->len ? (const char *const *)names->pdata : NULL;
    return names->len <= MAX_FUNCTIONS ||
           error_set(error, ERROR_BAD_INPUT, "only-in takes at most %d functions", MAX_FUNCTIONS);
}

// The section's value for the key, or NULL. Any error that follows is blamed on that value's line.
static const char *value_of(SuiteParser *parser, const SuiteSection *section, SuiteKey key) {
    parser->line = section->lines[key];
    return section->values[key];
}

// Changes `benchmark`, which comes with the defaults, by what the section sets.
static bool read_settings(SuiteParser *parser, const SuiteSection *section, Benchmark *benchmark,
                          GError **error) {
    const char *text = value_of(parser, section, SUITE_KEY_METRICS);
    if (text || (!benchmark->metrics && section->name)) {
        GArray *own = text ? metrics_parse(text, parser->source, parser->suite->texts, error)
                           : metrics_default(parser->source, parser->suite->texts, error);
        if (!own) return false;
        if (benchmark->metrics) g_array_unref(benchmark->metrics);
        benchmark->metrics = own;
    }
    text = value_of(parser, section, SUITE_KEY_THRESHOLD);
    if (text && !typed_number_share(text, &benchmark->threshold, error)) return false;
    text = value_of(parser, section, SUITE_KEY_REPEATS);
    if (text && !parse_repeats(text, &benchmark->repeats, error)) return false;
    text = value_of(parser, section, SUITE_KEY_ONLY_IN);
    if (text && !parse_functions(parser->suite, text, benchmark, error)) return false;
    text = value_of(parser, section, SUITE_KEY_PARTS);
    if (text && !parse_yes_or_no(text, &benchmark->has_parts, error)) return false;
    text = value_of(parser, section, SUITE_KEY_CLOCK_CHECK);
    if (text && !parse_yes_or_no(text, &benchmark->checks_clock, error)) return false;
    text = value_of(parser, section, SUITE_KEY_CPUS);
    if (text && !cpu_count_parse(text, &benchmark->cpu_count, error)) return false;
    text = value_of(parser, section, SUITE_KEY_SAMPLE);
    if (text && !parse_sample(text, &benchmark->sample_percent, error)) return false;
    text = value_of(parser, section, SUITE_KEY_TIMEOUT);
    return !text || typed_number_duration(text, &benchmark->time_limit_s, error);
}

static bool read_common(SuiteParser *parser, GError **error) {
    Suite *suite = parser->suite;
    const char *text = value_of(parser, &parser->common, SUITE_KEY_BUILD);
    suite->build = text && *text ? text : NULL;
    text = value_of(parser, &parser->common, SUITE_KEY_BUILD_TIMEOUT);
    if (text && !typed_number_duration(text, &suite->build_time_limit_s, error)) return false;
    text = value_of(parser, &parser->common, SUITE_KEY_ENVIRONMENT);
    suite->environment = text && *text ? parse_environment(text, error) : g_new0(char *, 1);
    return suite->environment != NULL;
}

static void benchmark_clear(Benchmark *benchmark) {
    if (benchmark->metrics) g_array_unref(benchmark->metrics);
    if (benchmark->chosen_parts) g_ptr_array_unref(benchmark->chosen_parts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Benchmark, benchmark_clear)

static void benchmark_free(void *benchmark) {
    benchmark_clear(benchmark);
    g_free(benchmark);
}

// A metric of the whole program beside those of one function would be taken for the function's.
static bool check_only_in(const Benchmark *benchmark, GError **error) {
    g_assert(benchmark->metrics);
    if (benchmark->only_in && benchmark->sample_percent)
        return error_set(error, ERROR_BAD_INPUT,
                         "'%s' has both only-in and sample, but a sample may miss those functions; "
                         "give it 'sample = no'",
                         benchmark->name);
    for (guint i = 0; benchmark->only_in && i < benchmark->metrics->len; i++)
        if (benchmark_metric(benchmark, i)->simulated == SIM_NONE)
            return error_set(error, ERROR_BAD_INPUT,
                             "only-in needs simulated metrics, but '%s' has %s; give that a "
                             "benchmark of its own",
                             benchmark->name, benchmark_metric(benchmark, i)->name);
    return true;
}

static bool read_benchmarks(SuiteParser *parser, GError **error) {
    g_auto(Benchmark) defaults = {.threshold = DEFAULT_THRESHOLD,
                                  .repeats = DEFAULT_REPEATS,
                                  .cpu_count = 1,
                                  .time_limit_s = DEFAULT_RUN_LIMIT_S,
                                  .has_parts = true,
                                  .checks_clock = true};
    if (!read_settings(parser, &parser->common, &defaults, error)) return false;
    for (guint i = 0; i < parser->sections->len; i++) {
        const SuiteSection *section = parser->sections->pdata[i];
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
        parser->line = section->line;
        if (!check_only_in(benchmark, error)) return false;
        if (benchmark->sample_percent) benchmark->has_parts = false; // a sample may miss any
    }
    parser->line = 0;
    return parser->sections->len ||
           error_set(error, ERROR_BAD_INPUT,
                     "it has no benchmark; add [benchmark NAME] and 'run = ./program input'");
}

Suite *suite_parse(const char *bytes, size_t size_bytes, const char *path, MetricSource source,
                   GError **error) {
    g_autoptr(Suite) suite = g_new0(Suite, 1);
    suite->texts = g_string_chunk_new(1024);
    suite->benchmarks = g_array_new(false, false, sizeof(Benchmark));
    g_array_set_clear_func(suite->benchmarks, (GDestroyNotify)benchmark_clear);
    suite->names = g_hash_table_new(g_str_hash, g_str_equal);
    suite->parts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, benchmark_free);
    suite->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    suite->build_time_limit_s = DEFAULT_BUILD_LIMIT_S;
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    SuiteParser parser = {
        .suite = suite, .source = source, .sections = sections, .by_name = by_name};
    parser.current = &parser.common;
    g_autoptr(Ini) file = ini_parse(bytes, size_bytes, INI_COMMANDS, &parser.line, error);
    if (file && read_sections(&parser, file, error) && read_common(&parser, error) &&
        read_benchmarks(&parser, error))
        return g_steal_pointer(&suite);
    if (parser.line)
        g_prefix_error(error, "%s:%u: ", path, parser.line);
    else
        g_prefix_error(error, "%s: ", path);
    return NULL;
}

Suite *suite_read(const char *path, MetricSource source, GError **error) {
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

void suite_free(Suite *suite) {
    g_array_unref(suite->benchmarks);
    g_hash_table_unref(suite->names);
    g_hash_table_unref(suite->parts);
    g_ptr_array_unref(suite->lists);
    g_strfreev(suite->environment);
    g_string_chunk_free(suite->texts);
    g_free(suite);
}
