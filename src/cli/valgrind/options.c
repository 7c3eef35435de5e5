#include "cli/valgrind/options.h"

#include "base/error.h"
#include "base/suggest.h"
#include "cli/valgrind/option_table.h"
#include "collect/heap/heap_check.h"
#include "profile/leak_classes.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STARTUP_FILE_BYTES = 1 << 20,
    USUAL_LEAKS = 1 << HELD_DEFINITE | 1 << HELD_POSSIBLE,
    OTHER_LEAKS = 1 << HELD_INDIRECT | 1 << HELD_REACHABLE,
};

const char *const valgrind_tool_names[] = {
    [VALGRIND_NO_TOOL] = "",
    [VALGRIND_CACHEGRIND] = "cachegrind",
    [VALGRIND_CALLGRIND] = "callgrind",
    [VALGRIND_MEMCHECK] = "memcheck",
    NULL,
};

// The index of the text in a list that ends with NULL, or -1.
static int index_of(const char *text, const char *const *list) {
    for (int i = 0; list[i]; i++)
        if (strcmp(text, list[i]) == 0) return i;
    return -1;
}

static void add_words(GPtrArray *words, const char *text) {
    g_auto(GStrv) parts = g_strsplit_set(text ? text : "", " \t\r\n", 0);
    for (char **part = parts; *part; part++)
        if (**part) g_ptr_array_add(words, g_strdup(*part));
}

// A file that someone else could have written is passed over, as Valgrind does.
static bool add_startup_file(GPtrArray *words, const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, ".valgrindrc", NULL), *text = NULL;
    struct stat status;
    size_t size_bytes;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & S_IWOTH))
        return true;
    if (status.st_size > MAX_STARTUP_FILE_BYTES)
        return error_set(error, ERROR_BAD_INPUT, "%s is over 1 MiB; it should hold only options",
                         path);
    if (!g_file_get_contents(path, &text, &size_bytes, error)) return false;
    if (strlen(text) != size_bytes)
        return error_set(error, ERROR_BAD_INPUT, "%s holds zero bytes; save it as UTF-8", path);
    add_words(words, text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
    return true;
}

static bool gather_words(ValgrindOptions *options, char **words, GError **error) {
    const char *home = g_getenv("HOME");
    g_autofree char *here = g_get_current_dir();
    if (home && !add_startup_file(options->words, home, error)) return false;
    add_words(options->words, g_getenv("VALGRIND_OPTS"));
    if (g_strcmp0(home, here) != 0 && !add_startup_file(options->words, here, error)) return false;
    for (; *words && **words == '-' && strcmp(*words, "--") != 0; words++)
        g_ptr_array_add(options->words, g_strdup(*words));
    options->argv = words + (*words && strcmp(*words, "--") == 0);
    return true;
}

static bool choose_tool(ValgrindOptions *options, GError **error) {
    const char *name = valgrind_tool_names[VALGRIND_MEMCHECK];
    for (guint i = 0; i < options->words->len; i++)
        if (g_str_has_prefix(options->words->pdata[i], "--tool="))
            name = (char *)options->words->pdata[i] + strlen("--tool=");
    int tool = index_of(name, valgrind_tool_names);
    if (tool <= VALGRIND_NO_TOOL)
        return error_set(error, ERROR_BAD_INPUT,
                         "misscope cannot stand in for --tool=%s; it has cachegrind, callgrind and "
                         "memcheck",
                         name);
    options->tool = (ValgrindTool)tool;
    return true;
}

static bool store(void *field, OptionKind kind, const char *value) {
    int yes = index_of(value, (const char *[]){"no", "yes", NULL});
    int level = index_of(value, (const char *[]){"no", "summary", "full", "yes", NULL});
    guint64 number;
    switch (kind) {
    case TAKES_NOTHING:
        return *(bool *)field = true;
    case TAKES_YES_NO:
        *(bool *)field = yes > 0;
        return yes >= 0;
    case TAKES_NUMBER:
        if (!g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &number, NULL)) return false;
        *(unsigned *)field = (unsigned)number;
        return true;
    case TAKES_TEXT:
        *(const char **)field = value;
        return *value;
    case TAKES_ONE_MORE:
        g_ptr_array_add(*(GPtrArray **)field, (char *)value);
        return *value;
    case TAKES_LEAK_CHECK:
        *(LeakCheck *)field = (LeakCheck)CLAMP(level, LEAK_CHECK_NO, LEAK_CHECK_FULL);
        return level >= 0;
    case TAKES_LEAK_CLASSES:
        return leak_classes_parse(value, field);
    case TAKES_REACHABLE:
        *(unsigned *)field = yes > 0 ? USUAL_LEAKS | OTHER_LEAKS : *(unsigned *)field & USUAL_LEAKS;
        return yes >= 0;
    }
    return false;
}

static bool refuse(const ValgrindOptions *options, const char *word, const char *name,
                   GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const ValgrindOption *option = valgrind_option_table; option->name; option++)
        if (option->tools >> options->tool & 1) g_ptr_array_add(names, (char *)option->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *near = suggest_names(name, (const char *const *)names->pdata);
    return error_set(error, ERROR_BAD_INPUT, "misscope does not have %s for --tool=%s%s", word,
                     valgrind_tool_names[options->tool],
                     *near ? near : "; leave it out, or use Valgrind for this run");
}

static bool take_option(ValgrindOptions *options, const char *word, const char *name,
                        GError **error) {
    const char *equals = strchr(word, '=');
    const ValgrindOption *option = valgrind_option_table;
    while (option->name &&
           (strcmp(name, option->name) != 0 || !(option->tools >> options->tool & 1)))
        option++;
    if (!option->name) {
        g_autofree char *whole = g_strconcat(name, equals, NULL);
        return strcmp(name, "--tool") == 0 || index_of(name, valgrind_idle_options) >= 0 ||
               index_of(whole, valgrind_idle_options) >= 0 || refuse(options, whole, name, error);
    }
    if (!equals != !option->value ||
        !store((char *)options + option->offset, option->kind, equals ? equals + 1 : ""))
        return error_set(error, ERROR_BAD_INPUT, "cannot read %s; write %s%s%s", word, name,
                         option->value ? "=" : "", option->value ? option->value : "");
    if (option->offset == offsetof(ValgrindOptions, toggles)) options->collects_at_start = false;
    return true;
}

// --TOOL:NAME=VALUE is for that tool only.
static bool take_word(ValgrindOptions *options, const char *word, GError **error) {
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const char *colon = strchr(name, ':');
    if (!colon) return take_option(options, word, name, error);
    g_autofree char *own = g_strconcat("--", valgrind_tool_names[options->tool], ":", NULL);
    g_autofree char *bare = g_strconcat("--", colon + 1, NULL);
    return !g_str_has_prefix(name, own) || take_option(options, word, bare, error);
}

static const char *fault_of(const ValgrindOptions *options) {
    if (options->help || options->version) return NULL;
    if (!options->argv[0])
        return "misscope-valgrind needs a program to run, such as: misscope-valgrind "
               "--tool=callgrind ls";
    if (options->memcheck.rules.error_exitcode > 255)
        return "--error-exitcode needs a status from 0 to 255";
    if (options->frame_count < 1 || options->frame_count > HEAP_MAX_FRAMES)
        return "--num-callers needs a number from 1 to 500";
    if (options->skipped && strlen(options->skipped) >= VALGRIND_PATTERNS_BYTES)
        return "--trace-children-skip is 2048 bytes or longer; shorten it with wildcards";
    if (strlen(options->out_file ? options->out_file : "") +
                strlen(options->log_file ? options->log_file : "") >=
            VALGRIND_PATTERNS_BYTES &&
        options->trace_children)
        return "with --trace-children, the names of the log and the output must be under 2048 "
               "bytes together";
    return NULL;
}

ValgrindOptions *valgrind_options_parse(char **words, GError **error) {
    g_autoptr(ValgrindOptions) options = g_new(ValgrindOptions, 1);
    *options = (ValgrindOptions){
        .log_fd = STDERR_FILENO,
        .instrumented_at_start = true,
        .collects_at_start = true,
        .compress_strings = true,
        .dump_line = true,
        .toggles = g_ptr_array_new(),
        .memcheck = {{LEAK_CHECK_SUMMARY, USUAL_LEAKS}, USUAL_LEAKS},
        .frame_count = HEAP_DEFAULT_FRAMES,
        .suppression_paths = g_ptr_array_new(),
        .words = g_ptr_array_new_with_free_func(g_free),
    };
    if (!gather_words(options, words, error) || !choose_tool(options, error)) return NULL;
    for (guint i = 0; i < options->words->len; i++)
        if (!take_word(options, options->words->pdata[i], error)) return NULL;
    if (fault_of(options)) {
        error_set(error, ERROR_BAD_INPUT, "%s", fault_of(options));
        return NULL;
    }
    options->memcheck.is_quiet = options->quiet;
    g_ptr_array_add(options->toggles, NULL);
    return g_steal_pointer(&options);
}

void valgrind_options_free(ValgrindOptions *options) {
    g_ptr_array_unref(options->toggles);
    g_ptr_array_unref(options->suppression_paths);
    g_ptr_array_unref(options->words);
    g_free(options);
}

void valgrind_options_help(GString *out) {
    g_string_append(out,
                    "Usage:\n  misscope-valgrind " VALGRIND_ARGUMENTS "\n\n" VALGRIND_SUMMARY "\n");
    for (const ValgrindOptionGroup *group = valgrind_option_groups; group->title; group++) {
        g_string_append_printf(out, "\n%s:\n", group->title);
        for (const ValgrindOption *option = valgrind_option_table; option->name; option++) {
            if (option->tools != group->tools || !option->help) continue;
            g_autofree char *usage = g_strjoin("=", option->name, option->value, NULL);
            g_string_append_printf(out, "  %-35s%s\n", usage, option->help);
        }
    }
}

ValgrindSettings valgrind_options_settings(const ValgrindOptions *options) {
    ValgrindSettings settings = {options->tool, !options->instrumented_at_start, .skipped = "*"};
    const char *patterns[] = {options->out_file, options->log_file};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        for (const char *at = patterns[i]; at && (at = strstr(at, "%q{")); at++) {
            g_autofree char *name = g_strndup(at + 2, strcspn(at + 2, "}") + 1);
            g_strlcat(settings.variables.names, name, sizeof settings.variables.names);
        }
    }
    if (options->trace_children)
        g_strlcpy(settings.skipped, options->skipped ? options->skipped : "",
                  sizeof settings.skipped);
    return settings;
}
