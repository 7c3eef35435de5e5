#include "cli/valgrind/options.h"

#include "base/error.h"
#include "base/suggest.h"
#include "cli/valgrind/option_values.h"
#include "collect/heap/heap_check.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STARTUP_FILE_BYTES = 1 << 20,
    USUAL_LEAKS = 1 << HELD_DEFINITE | 1 << HELD_POSSIBLE,
    NO_DESCRIPTOR = G_MAXINT,
};

const char *const valgrind_tool_names[] = {
    [VALGRIND_NO_TOOL] = "",
    [VALGRIND_CACHEGRIND] = "cachegrind",
    [VALGRIND_CALLGRIND] = "callgrind",
    [VALGRIND_MASSIF] = "massif",
    [VALGRIND_DHAT] = "dhat",
    [VALGRIND_NULGRIND] = "none",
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
                         "misscope cannot stand in for --tool=%s; it has " VALGRIND_TOOL_CHOICES,
                         name);
    options->tool = (ValgrindTool)tool;
    return true;
}

// `value` is NULL if there is none.
static bool is_idle(const char *name, const char *value) {
    const size_t length = strlen(name);
    for (const char *const *idle = valgrind_idle_options; *idle; idle++)
        if (strncmp(*idle, name, length) == 0 &&
            (!(*idle)[length] || ((*idle)[length] == '=' && value &&
                                  option_choice_index(*idle + length + 1, value) >= 0)))
            return true;
    return false;
}

static bool refuse(const ValgrindOptions *options, const char *word, const char *name,
                   GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const ValgrindOption *option = valgrind_option_table; option->name; option++)
        if (option->tools >> options->tool & 1) g_ptr_array_add(names, (char *)option->name);
    g_ptr_array_add(names, NULL);
    g_autofree char *near = suggest_names(name, (const char *const *)names->pdata);
    for (size_t i = 0; valgrind_refused_options[i][0]; i++) {
        if (strcmp(name, valgrind_refused_options[i][0]) != 0) continue;
        g_free(near);
        near = g_strconcat(": ", valgrind_refused_options[i][1], NULL);
    }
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
        return strcmp(name, "--tool") == 0 || is_idle(name, equals ? equals + 1 : NULL) ||
               refuse(options, whole, name, error);
    }
    if (!equals != !option->value || !option_value_store(options, option, equals ? equals + 1 : ""))
        return error_set(error, ERROR_BAD_INPUT, "cannot read %s; write %s%s%s", word, name,
                         option->value ? "=" : "", option->value ? option->value : "");
    if (option->offset == offsetof(ValgrindOptions, toggles)) options->collects_at_start = false;
    options->has_skip_plt |= option->offset == offsetof(ValgrindOptions, contexts.skips_stubs);
    if (option->offset == offsetof(ValgrindOptions, verbose)) {
        options->verbose = !options->quiet;
        options->quiet = false;
    }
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

static size_t length_of(const char *text) {
    return text ? strlen(text) : 0;
}

static const char *fault_of_checks(const ValgrindOptions *options) {
    const MemcheckSettings *checks = &options->checks;
    const LogDestination *xml = &options->xml;
    if (options->writes_xml && !xml->file && !xml->socket && xml->fd == NO_DESCRIPTOR)
        return "--xml=yes needs a place for the XML; add --xml-file, --xml-fd or --xml-socket";
    if (options->writes_xml && options->suppression_output == SUPPRESSIONS_ASKED)
        return "--gen-suppressions=yes cannot ask with --xml=yes; write --gen-suppressions=all";
    if (options->memcheck.rules.exits_on_first_error && !options->memcheck.rules.error_exitcode)
        return "--exit-on-first-error=yes needs the status to exit with; add --error-exitcode=1";
    if (checks->gap_bytes > HEAP_MAX_GAP_BYTES) return "--redzone-size can be at most 4096";
    if (checks->alignment > HEAP_MAX_GAP_BYTES || (checks->alignment & (checks->alignment - 1)))
        return "--alignment needs a power of two, up to 4096";
    // The recorder reserves addresses for a queue that is full of the smallest blocks.
    if (checks->quarantine_bytes.value > UINT64_C(1) << 37)
        return "--freelist-vol can be at most 128 GiB";
    return NULL;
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
    if (length_of(options->skipped) + length_of(options->skipped_arguments) + 1 >=
        VALGRIND_PATTERNS_BYTES)
        return "the patterns of --trace-children-skip must be under 2047 bytes together; shorten "
               "them with wildcards";
    if (length_of(options->out_file) + length_of(options->log.file) +
                length_of(options->xml.file) >=
            VALGRIND_PATTERNS_BYTES &&
        options->trace_children)
        return "with --trace-children, the names of the log and the output must be under 2048 "
               "bytes together";
    if (options->contexts.callers > HEAP_MAX_FRAMES) return "--separate-callers can be at most 500";
    return fault_of_checks(options);
}

// Sets what follows from the options together.
static void conclude(ValgrindOptions *options) {
    static const unsigned frames_by_resolution[] = {0, 4, 2};
    MemcheckRules *rules = &options->memcheck.rules;
    if (options->verbose && options->quiet) options->verbose = options->quiet = false;
    if (options->verbose && !options->error_list) options->error_list = ERROR_LIST_UNSUPPRESSED;
    options->quiet |= options->writes_xml;
    options->memcheck.is_quiet = options->quiet;
    options->checks.checks_no_memory = options->tool == VALGRIND_NULGRIND;
    options->checks.unused_heuristics = ~options->heuristics;
    if (options->writes_xml) rules->leak_check = LEAK_CHECK_FULL;
    if (options->checks.checks_no_memory) rules->leak_check = LEAK_CHECK_NO;
    rules->leak_frames = frames_by_resolution[options->leak_resolution];
    g_ptr_array_add(options->toggles, NULL);
}

ValgrindOptions *valgrind_options_parse(char **words, GError **error) {
    g_autoptr(ValgrindOptions) options = g_new(ValgrindOptions, 1);
    *options = (ValgrindOptions){
        .log.fd = STDERR_FILENO,
        .xml.fd = NO_DESCRIPTOR,
        .heuristics = ~0U,
        .collects_at_start = true,
        .compress_strings = true,
        .dump_line = true,
        .toggles = g_ptr_array_new(),
        .triggers = {g_ptr_array_new(), g_ptr_array_new(), .zero_before = g_ptr_array_new()},
        .contexts = {.skipped_functions = g_ptr_array_new(), .skipped_files = g_ptr_array_new()},
        .memcheck = {{LEAK_CHECK_SUMMARY, USUAL_LEAKS},
                     USUAL_LEAKS,
                     .stacks.path_cuts = g_ptr_array_new()},
        .massif = {.admin_bytes = 8,
                   .depth = 30,
                   .detailed_every = 10,
                   .max_snapshots = 100,
                   .threshold = "1",
                   .peak_inaccuracy = "1",
                   .alloc_functions = g_ptr_array_new(),
                   .ignored_functions = g_ptr_array_new()},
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
    conclude(options);
    return g_steal_pointer(&options);
}

void valgrind_options_free(ValgrindOptions *options) {
    g_ptr_array_unref(options->toggles);
    g_ptr_array_unref(options->triggers.dump_before);
    g_ptr_array_unref(options->triggers.dump_after);
    g_ptr_array_unref(options->triggers.zero_before);
    g_ptr_array_unref(options->contexts.skipped_functions);
    g_ptr_array_unref(options->contexts.skipped_files);
    g_ptr_array_unref(options->massif.alloc_functions);
    g_ptr_array_unref(options->massif.ignored_functions);
    g_ptr_array_unref(options->suppression_paths);
    g_ptr_array_unref(options->memcheck.stacks.path_cuts);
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
            g_string_append_printf(out, "  %-33s  %s\n", usage, option->help);
        }
    }
}

ValgrindSettings valgrind_options_settings(const ValgrindOptions *options) {
    ValgrindSettings settings = {
        valgrind_reports_errors(options) ? VALGRIND_MEMCHECK : options->tool,
        options->instrumentation != INSTRUMENTED,
        options->instrumentation == INSTRUMENTATION_INHERITED, .skipped = "*"};
    const char *patterns[] = {options->out_file, options->log.file, options->xml.file};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        for (const char *at = patterns[i]; at && (at = strstr(at, "%q{")); at++) {
            g_autofree char *name = g_strndup(at + 2, strcspn(at + 2, "}") + 1);
            g_strlcat(settings.variables.names, name, sizeof settings.variables.names);
        }
    }
    if (options->trace_children)
        g_snprintf(settings.skipped, sizeof settings.skipped, "%s%c%s", options->skipped ?: "", 0,
                   options->skipped_arguments ?: "");
    return settings;
}
