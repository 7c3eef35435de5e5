#include "base/error.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/message.h"
#include "format/output.h"
#include "format/results/spelling.h"
#include "history/import.h"
#include "history/trend_means.h"
#include "view/common/palette.h"
#include "view/common/trend_words.h"
#include "view/html/history.h"
#include "view/json/trends.h"
#include "view/text/trends.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static char *history_path, *machine, *revision, *date, *benchmark, *decimal_mark, *date_order;
static char *metric_list, *threshold, *page_path;
static int last_count;
static gboolean json, check;

static const GOptionEntry common_options[] = {
    {"db", 0, 0, G_OPTION_ARG_FILENAME, &history_path,
     "The history (default " HISTORY_DEFAULT_PATH ")", "FILE"},
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine, "The machine to import for, or to look at",
     "NAME"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
    {0},
};

static const GOptionEntry import_options[] = {
    {"commit", 0, 0, G_OPTION_ARG_FILENAME, &revision,
     "import: the commit of files other than CSV (default HEAD)", "REV"},
    {"date", 0, 0, G_OPTION_ARG_FILENAME, &date,
     "import: the date of a commit that git does not know", "DATE"},
    {"benchmark", 0, 0, G_OPTION_ARG_FILENAME, &benchmark,
     "import: the name for perf stat's counts", "NAME"},
    {"decimal", 0, 0, G_OPTION_ARG_FILENAME, &decimal_mark, "import: the decimal mark of CSV",
     "point|comma"},
    {"dates", 0, 0, G_OPTION_ARG_FILENAME, &date_order, "import: how CSV writes 01/02/2024",
     "day-first|month-first"},
    {0},
};

static const GOptionEntry trend_options[] = {
    {"event", 'e', 0, G_OPTION_ARG_FILENAME, &metric_list, "changes, show: only these metrics",
     "METRIC,..."},
    {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
     "changes, show: the smallest change (default: the suite's, or 0.5% if exact)", "PERCENT"},
    {"last", 0, 0, G_OPTION_ARG_INT, &last_count, "changes, show: only the newest N commits", "N"},
    {0},
};

static const GOptionEntry changes_options[] = {
    {"check", 0, 0, G_OPTION_ARG_NONE, &check,
     "changes: exit with 1 if one is for the worse, or a benchmark is failing", NULL},
    {0},
};

static const GOptionEntry show_options[] = {
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &page_path, "show: write a dashboard", "FILE"},
    {0},
};

static int print(const GString *text, GError **error) {
    g_autoptr(Output) output = output_open_descriptor(STDOUT_FILENO, error);
    return output && output_write(output, text->str, text->len, error) ? 0 : ERROR_FAILED;
}

// `which` becomes 1 or 2, or 0 if the option was not given.
static bool choose(const char *option, const char *given, const char *first, const char *second,
                   int *which, GError **error) {
    *which = !given ? 0 : strcmp(given, first) == 0 ? 1 : 2;
    return *which < 2 || strcmp(given, second) == 0 ||
           error_set(error, ERROR_BAD_INPUT, "--%s is %s or %s, not '%s'", option, first, second,
                     given);
}

static bool read_import_options(ImportOptions *options, GError **error) {
    int mark, order;
    if (!choose("decimal", decimal_mark, "point", "comma", &mark, error) ||
        !choose("dates", date_order, "day-first", "month-first", &order, error))
        return false;
    static const char marks[] = {'\0', '.', ','};
    ResultHints hints = {benchmark, marks[mark], (DateOrder)order};
    *options = (ImportOptions){.hints = hints, .revision = revision, .machine = machine};
    if (revision && !*revision)
        return error_set(error, ERROR_BAD_INPUT, "--commit is empty; name a revision");
    // A date is taken only if it means the same with the day first and with the month first.
    int64_t other_s;
    return !date ||
           (spelling_date(date, DATES_DAY_FIRST, &options->date_s) &&
            spelling_date(date, DATES_MONTH_FIRST, &other_s) && other_s == options->date_s) ||
           error_set(error, ERROR_BAD_INPUT,
                     "--date is '%s'; write it as 2024-03-31 or 2024-03-31T14:05Z", date);
}

static void print_imported_file(const char *path, const ResultFile *file) {
    g_autofree char *name = commit_short_name(&g_array_index(file->results, Result, 0).commit);
    g_autofree char *line = g_strdup_printf("%s: %u result%s from %s%s%s", path, file->results->len,
                                            file->results->len == 1 ? "" : "s", file->format,
                                            file->has_many_commits ? "" : ", at commit ",
                                            file->has_many_commits ? "" : name);
    g_autofree char *printable = text_printable(line);
    puts(printable);
}

static int run_import(char **words, GError **error) {
    if (!*words) return error_set(error, ERROR_BAD_INPUT, "history import needs the files to read");
    g_auto(GStrv) paths = result_file_expand_paths(words, error);
    if (!paths) return ERROR_BAD_INPUT;
    ImportOptions options;
    g_auto(Import) import = {0};
    if (!read_import_options(&options, error) ||
        !history_import(history_path, paths, &options, &import, error))
        return ERROR_BAD_INPUT;
    for (guint i = 0; i < import.files->len; i++) {
        const ResultFile *file = import.files->pdata[i];
        for (guint j = 0; j < file->warnings->len; j++)
            message_warning("%s: %s", paths[i], (char *)file->warnings->pdata[j]);
        if (!json) print_imported_file(paths[i], file);
    }
    for (guint i = 0; i < import.warnings->len; i++)
        message_warning("%s", (char *)import.warnings->pdata[i]);
    printf(json ? "{\"schema\": 1, \"added\": %zu, \"already_stored\": %zu}\n"
                : "Added %zu; %zu already stored.\n",
           import.added_count, import.result_count - import.added_count);
    return 0;
}

static bool read_threshold(double *share, GError **error) {
    *share = -1;
    if (!threshold) return true;
    char *end;
    *share = g_ascii_strtod(threshold, &end) / 100;
    return (end > threshold && *share >= 0 && (!*end || strcmp(end, "%") == 0)) ||
           error_set(error, ERROR_BAD_INPUT,
                     "--threshold is '%s'; write a percentage such as 0.5%%", threshold);
}

// Loads what the options choose, for `view`.
static int with_trends(char **names, int (*view)(Trends *, const TrendChoice *, GError **),
                       GError **error) {
    if (last_count < 0) return error_set(error, ERROR_BAD_INPUT, "--last needs a number above 0");
    g_auto(GStrv) metrics = metric_list ? g_strsplit(metric_list, ",", -1) : NULL;
    TrendChoice choice = {names, metrics, machine, .last_count = (guint)last_count};
    if (!read_threshold(&choice.least_share, error)) return ERROR_BAD_INPUT;
    g_autoptr(History) history = history_open(history_path, HISTORY_MUST_EXIST, error);
    g_autoptr(Trends) trends = history ? trends_load(history, &choice, error) : NULL;
    return trends ? view(trends, &choice, error) : ERROR_BAD_INPUT;
}

static int view_changes(Trends *trends, G_GNUC_UNUSED const TrendChoice *choice, GError **error) {
    g_autoptr(GString) out = g_string_new(NULL);
    if (json)
        trends_print_changes_json(out, trends);
    else
        trends_print_changes(out, trends, palette_for(STDOUT_FILENO));
    return print(out, error) ? ERROR_FAILED : check && trends_have_regression(trends);
}

static int write_page(const Trends *trends, GError **error) {
    g_autoptr(Output) output = output_open(page_path, &(OutputPlan){.kind = FILE_PAGE}, error);
    if (!output) return ERROR_BAD_INPUT;
    output_add_source(output, history_path);
    g_autofree char *name = g_path_get_basename(history_path),
                    *title = g_strconcat("History of ", name, NULL);
    g_autoptr(GString) page = history_page_new(trends, title);
    return output_write(output, page->str, page->len, error) ? 0 : ERROR_FAILED;
}

static int view_trends(Trends *trends, const TrendChoice *choice, GError **error) {
    enum { USUAL_COLUMNS = 100, MOST_COLUMNS = 160 };
    trends_add_means(trends, choice);
    if (page_path) return write_page(trends, error);
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    g_autoptr(GString) out = g_string_new(NULL);
    if (json)
        trends_print_json(out, trends);
    else
        trends_print(out, trends, size.ws_col ? MIN(size.ws_col, MOST_COLUMNS) : USUAL_COLUMNS,
                     palette_for(STDOUT_FILENO));
    return print(out, error);
}

static int run_changes(char **names, GError **error) {
    return with_trends(names, view_changes, error);
}

static int run_show(char **names, GError **error) {
    if (json && page_path)
        return error_set(error, ERROR_BAD_INPUT, "choose either --json or --html");
    return with_trends(names, view_trends, error);
}

static const struct {
    const char *name;
    int (*run)(char **words, GError **error);
    const GOptionEntry *foreign_options[3];
} actions[] = {
    {"import", run_import, {trend_options, changes_options, show_options}},
    {"changes", run_changes, {import_options, show_options}},
    {"show", run_show, {import_options, changes_options}},
};

static bool check_not_given(const GOptionEntry *table, const char *action, GError **error) {
    for (const GOptionEntry *option = table; option && option->long_name; option++)
        if (option->arg == G_OPTION_ARG_FILENAME ? *(char **)option->arg_data != NULL
                                                 : *(int *)option->arg_data != 0)
            return error_set(error, ERROR_BAD_INPUT, "--%s does not go with 'history %s'",
                             option->long_name, action);
    return true;
}

static int run(char **words, GError **error) {
    const char *names[G_N_ELEMENTS(actions) + 1] = {0};
    if (!history_path) history_path = HISTORY_DEFAULT_PATH;
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        names[i] = actions[i].name;
        if (g_strcmp0(*words, names[i]) != 0) continue;
        for (size_t j = 0; j < G_N_ELEMENTS(actions[i].foreign_options); j++)
            if (!check_not_given(actions[i].foreign_options[j], names[i], error))
                return ERROR_BAD_INPUT;
        return actions[i].run(words + 1, error);
    }
    g_autofree char *hint = *words ? suggest_names(*words, names) : g_strdup("");
    return error_set(error, ERROR_BAD_INPUT, "history needs import, changes or show%s", hint);
}

const Command cmd_history = {
    .name = "history",
    .arguments = "import FILE... | changes [BENCHMARK...] | show [BENCHMARK...]",
    .summary =
        "Keep benchmark results by commit, find their changes and draw their trends\n\n"
        "  import   Add CSV, or the output of Google Benchmark, hyperfine, pytest-benchmark,\n"
        "           go test -bench (also with -json), criterion, JMH or perf stat\n"
        "  changes  List the commits at which a benchmark moved to a new level\n"
        "  show     Draw the trends, in the terminal or with --html as a dashboard",
    .rank = 63,
    .options = (const GOptionEntry *const[]){common_options, import_options, trend_options,
                                             changes_options, show_options, NULL},
    .run = run,
};
