// Go prints a result in two steps, and whatever the benchmark prints goes in between:
//
//     NAME-8 <tab>                        before the timed iterations; with -v, after them
//     ITERATIONS <tab> VALUE UNIT ...     after them; or "--- FAIL: NAME-8"
//
// The first iteration runs before either, and if it fails, the only line is "--- FAIL: NAME". With
// -v, a line "NAME" comes before it. A panic or an exit ends the output anywhere. The run's last
// lines are PASS or FAIL from the test binary, and "ok PACKAGE" or "FAIL PACKAGE" from the go
// command. Other tools write results in one line, with any spaces.
#include "format/results/go_output.h"

#include "format/results/go_name.h"
#include "format/results/go_run.h"
#include "format/results/spelling.h"

#include <string.h>

struct GoOutput {
    ResultReading *reading;
    GStringChunk *texts;
    GHashTable *directions; // of the units that a line "Unit" described
    const char *usual_package;
    GoRun run;
    unsigned line_number;
    // While the name of `run.running` waits for its values: what followed it, and on which line.
    const char *after_name;
    unsigned name_line_number;
    bool follows_verdict;     // the go command's line for a package was the last one
    bool is_in_log;           // the last line was part of a message of b.Log() or b.Fatal()
    bool wants_message;       // the last line was a failure, whose message may follow
    const char *last_message; // since the running benchmark began; -v prints it before the failure
};

GoOutput *go_output_new(ResultReading *reading, const char *package) {
    GoOutput *output = g_new0(GoOutput, 1);
    output->reading = reading;
    output->texts = g_string_chunk_new(1024);
    output->directions = g_hash_table_new(g_str_hash, g_str_equal);
    output->usual_package = g_strcmp0(package, GO_LOOSE_FILES) == 0 ? NULL : package;
    go_run_init(&output->run);
    return output;
}

void go_output_free(GoOutput *output) {
    go_run_clear(&output->run);
    g_hash_table_unref(output->directions);
    g_string_chunk_free(output->texts);
    g_free(output);
}

static char *keep(GoOutput *output, const char *text) {
    return g_string_chunk_insert_const(output->texts, text);
}

static char *keep_word(GoOutput *output, const char *text) {
    g_autofree char *word = g_strndup(text, strcspn(text, " \t"));
    return keep(output, word);
}

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

static bool is_not_finite(const char *word) {
    return g_strv_contains((const char *[]){"NaN", "+Inf", "-Inf", NULL}, word);
}

static bool is_value(const char *word) {
    double value;
    return spelling_c_number(word, &value) || is_not_finite(word);
}

// Whether the words are a number of iterations, and then pairs of a value and its unit.
static bool is_result(char **words) {
    if (!words[0] || !spelling_is_digits(words[0]) || !words[1]) return false;
    for (char **pair = words + 1; *pair; pair += 2)
        if (!pair[1] || !is_value(pair[0])) return false;
    return true;
}

// The words of the result at the end of a line, where Go's tabs set it off from what the benchmark
// printed before it; or NULL.
static char **result_at_end(const char *line) {
    g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
    guint count = g_strv_length(fields), first = count;
    size_t start = strlen(line) + 1;
    for (; first > 1; first--) {
        g_auto(GStrv) pair = spelling_words(fields[first - 1]);
        if (g_strv_length(pair) != 2 || !is_value(pair[0])) break;
        start -= strlen(fields[first - 1]) + 1;
    }
    if (first == count) return NULL;
    for (start--; start > 0 && g_ascii_isdigit(line[start - 1]);) start--;
    g_auto(GStrv) words = spelling_words(line + start);
    return is_result(words) ? g_steal_pointer(&words) : NULL;
}

static void end_benchmark(GoOutput *output) {
    output->run.running = output->after_name = output->last_message = NULL;
}

// A benchmark that skips or panics after its first iteration gets a result of 0 iterations.
static void add_result(GoOutput *output, const char *name, char **words) {
    GoRun *run = &output->run;
    end_benchmark(output);
    if (!words[0][strspn(words[0], "0")]) {
        run->cut_short = name;
        reading_warn(output->reading, "%s stopped early, so it has no result", name);
        return;
    }
    run->has_results = true;
    for (char **pair = words + 1; *pair; pair += 2) {
        GoOutcome outcome = {name, keep(output, pair[1]), 0, NULL};
        if (spelling_c_number(pair[0], &outcome.value))
            g_array_append_val(run->outcomes, outcome);
        else
            reading_warn_not_a_number(output->reading, name, pair[1]);
    }
}

static bool refuse_result(const char *name, const char *text, unsigned line_number,
                          GError **error) {
    g_autofree char *shown = g_strstrip(g_strdelimit(g_strdup(text), "\t", ' '));
    return error_set(
        error, ERROR_BAD_INPUT,
        "line %u: the result of %s is '%s', not a number of iterations and values with "
        "their units; was the line cut short?",
        line_number, name, shown);
}

static bool has_usual_unit(const char *text) {
    return strstr(text, " ns/op") || strstr(text, " B/op") || strstr(text, " allocs/op") ||
           strstr(text, " MB/s");
}

// For a name whose values never came in Go's own layout. They may have come in another one.
static bool settle_waiting_name(GoOutput *output, bool may_have_died, GError **error) {
    const char *name = output->run.running, *text = output->after_name;
    if (!text) return true;
    output->after_name = NULL;
    if (may_have_died && (output->run.crash || output->run.has_failed)) return true;
    g_auto(GStrv) words = spelling_words(text);
    if (is_result(words)) {
        add_result(output, name, words);
        return true;
    }
    // b.ReportMetric(0, "ns/op") can leave nothing but the iterations.
    bool has_no_metric = words[0] && !words[1] && spelling_is_digits(words[0]) &&
                         (!may_have_died || output->run.has_passed);
    if (!has_no_metric && words[0] && (g_ascii_isdigit(*words[0]) || has_usual_unit(text)))
        return refuse_result(name, text, output->name_line_number, error);
    if (may_have_died && !output->run.has_passed) return true;
    reading_warn(output->reading, "line %u: %s has no result", output->name_line_number, name);
    end_benchmark(output);
    return true;
}

bool go_output_finish(GoOutput *output, GError **error) {
    GoRun *run = &output->run;
    if (!settle_waiting_name(output, true, error)) return false;
    if (!*run->labels.package && output->usual_package) run->labels.package = output->usual_package;
    output->wants_message = false;
    output->last_message = NULL;
    return go_run_finish(run, output->reading, output->directions, error);
}

bool go_output_finish_failed(GoOutput *output, GError **error) {
    if (output->follows_verdict) return true;
    output->run.has_failed = true;
    return go_output_finish(output, error);
}

// Test binaries that were run directly have no line from the go command between them.
static bool finish_if_ended(GoOutput *output, GError **error) {
    return !(output->run.has_passed || output->run.has_failed) || go_output_finish(output, error);
}

static bool begin_benchmark(GoOutput *output, const char *name, GError **error) {
    if (!finish_if_ended(output, error) || !settle_waiting_name(output, false, error)) return false;
    end_benchmark(output);
    output->run.running = name;
    output->run.cut_short = NULL;
    return true;
}

// "    file_test.go:12: message", and more deeply indented lines after it, may quote anything.
static bool read_log(GoOutput *output, const char *line) {
    const char *text = skip_blanks(line), *colon = strchr(text, ':');
    bool begins = text > line && colon && colon - text > 3 && strncmp(colon - 3, ".go:", 4) == 0;
    output->is_in_log = begins || (output->is_in_log && g_str_has_prefix(line, "        "));
    GArray *outcomes = output->run.outcomes;
    if (begins && output->wants_message)
        g_array_index(outcomes, GoOutcome, outcomes->len - 1).message = keep(output, text);
    else if (begins)
        output->last_message = keep(output, text);
    output->wants_message = false;
    return output->is_in_log;
}

static bool read_failure(GoOutput *output, const char *text, GError **error) {
    GoRun *run = &output->run;
    if (!finish_if_ended(output, error)) return false;
    const char *name = keep_word(output, text);
    if (!go_name_begins(name)) {
        g_autofree char *message = g_strconcat(name, " failed", NULL);
        if (!run->failed_test) run->failed_test = keep(output, message);
        return true;
    }
    // With -count or -cpu, a first iteration can also fail after the full name was printed.
    if (output->after_name && g_str_has_prefix(run->running, name) &&
        go_name_stem_length(run->running) == strlen(name))
        name = run->running;
    g_array_append_val(run->outcomes, ((GoOutcome){name, .message = output->last_message}));
    end_benchmark(output);
    output->wants_message = true;
    return true;
}

// A benchmark may print such a line and go on, so go_run_finish() believes it only without a PASS.
static bool read_crash(GoOutput *output, const char *line) {
    static const char *const beginnings[] = {"fatal error: ", "signal: ",  "*** Test killed",
                                             "SIGQUIT: ",     "SIGSEGV: ", "SIGABRT: "};
    GoRun *run = &output->run;
    const char *crash = strstr(line, "panic: ");
    for (size_t i = 0; !crash && i < G_N_ELEMENTS(beginnings); i++)
        if (g_str_has_prefix(line, beginnings[i])) crash = line;
    // After its own FAIL, a test binary exits with 1 as a matter of course.
    if (!crash && !run->has_failed && g_str_has_prefix(line, "exit status ")) crash = line;
    if (crash && !run->crash) {
        run->crash = keep(output, crash);
        run->crashed = run->cut_short ? run->cut_short : run->running;
    }
    return crash != NULL;
}

// "example.com/p.BenchmarkX(0xc000...)", or the same with ".func1" for a closure. The outermost
// frame comes last.
static bool read_stack_frame(GoOutput *output, const char *line) {
    const char *name = go_name_after_package(line);
    output->run.has_stack |= output->run.crash && g_str_has_prefix(line, "goroutine ");
    if (!output->run.crash || !name || name == line || !g_str_has_suffix(line, ")")) return false;
    g_autofree char *function = g_strndup(name, strcspn(name, ".("));
    output->run.in_stack = keep(output, function);
    return true;
}

// "ok  \tPACKAGE\t0.1s", "FAIL\tPACKAGE\t0.1s" or "FAIL\tPACKAGE [build failed]".
static bool is_package_verdict(const char *line) {
    if (!g_str_has_prefix(line, "ok ") && !g_str_has_prefix(line, "FAIL")) return false;
    return g_regex_match_simple(
        "^(ok|FAIL)\\s++\\S++\\s++([0-9.]++s\\b|\\(cached\\)|\\[(build|setup) failed\\])", line,
        G_REGEX_RAW, 0);
}

static bool read_package_verdict(GoOutput *output, const char *line, GError **error) {
    GoRun *run = &output->run;
    const char *package = keep_word(output, skip_blanks(line + strcspn(line, " \t")));
    bool was_never_run = strstr(line, " failed]") != NULL;
    if (was_never_run && !go_output_finish(output, error)) return false;
    run->named_package = package;
    run->has_failed = *line == 'F';
    run->has_passed = !run->has_failed;
    run->has_build_failed = was_never_run;
    output->follows_verdict = true;
    return go_output_finish(output, error);
}

static void read_unit_directions(GoOutput *output, const char *line) {
    g_auto(GStrv) words = spelling_words(line);
    for (char **word = words + 1; *word; word++)
        if (g_str_has_prefix(*word, "better="))
            g_hash_table_insert(output->directions, keep(output, words[1]),
                                keep(output, *word + strlen("better=")));
}

// Go's own four labels come together, before the first result of a run.
static bool read_label(GoOutput *output, const char *line, GError **error) {
    GoRun *run = &output->run;
    // The first label may follow what the first iteration printed.
    if (strstr(line, "goos: ")) line = strstr(line, "goos: ");
    size_t length = strspn(line, G_CSET_a_2_z G_CSET_DIGITS "-_");
    if (!length || line[length] != ':' || output->after_name) return true;
    g_autofree char *key = g_strndup(line, length),
                    *value = g_strstrip(g_strdup(line + length + 1));
    const char **label = strcmp(key, "pkg") == 0      ? &run->labels.package
                         : strcmp(key, "goos") == 0   ? &run->labels.system
                         : strcmp(key, "goarch") == 0 ? &run->labels.architecture
                         : strcmp(key, "cpu") == 0    ? &run->labels.cpu
                                                      : NULL;
    if (!finish_if_ended(output, error)) return false;
    if (!label) {
        // Once benchmarks run, such a line is more likely their own output.
        if (!run->outcomes->len && !run->running && !reading_is_incidental(key))
            g_string_append_printf(run->other_labels, "%s%s=%s", run->other_labels->len ? ", " : "",
                                   key, value);
        return true;
    }
    // So is a label in the midst of a benchmark that -v has announced.
    if (run->running && !run->crash) return true;
    // While a panic begins to print, the test binary runs on, and may print its labels.
    if (run->has_results || run->has_stack || (run->crash && run->running)) {
        const char *package = run->labels.package;
        if (!go_output_finish(output, error)) return false;
        if (label != &run->labels.system) run->labels.package = package;
    }
    *label = keep(output, value);
    return true;
}

// Where a result's name is in a line, or NULL. Go pads it with spaces and ends it with a tab, and
// it may follow anything that was printed without a newline.
static const char *find_padded_name(const char *line) {
    for (const char *name = line; (name = strstr(name, "Benchmark"));) {
        if (!go_name_begins(name)) {
            name++;
            continue;
        }
        const char *end = name + strcspn(name, " \t");
        if (end[strspn(end, " ")] == '\t') return name;
        name = end;
    }
    return NULL;
}

// A name with no tab after it: the announcement of -v, or a result from another tool.
static bool read_unpadded_name(GoOutput *output, const char *line, GError **error) {
    const char *name = keep_word(output, line), *rest = line + strlen(name);
    g_auto(GStrv) words = spelling_words(rest);
    if (!words[0]) return begin_benchmark(output, name, error);
    if (is_result(words)) {
        if (!begin_benchmark(output, name, error)) return false;
        add_result(output, name, words);
        return true;
    }
    bool has_numbers = spelling_is_digits(words[0]) && (!words[1] || g_ascii_isdigit(*words[1]));
    return !(has_numbers || has_usual_unit(rest)) ||
           refuse_result(name, rest, output->line_number, error);
}

// What is left of a line after any padded name.
static bool read_rest(GoOutput *output, const char *text, GError **error) {
    GoRun *run = &output->run;
    const char *failure = strstr(text, "--- FAIL: "), *skip = strstr(text, "--- SKIP: Benchmark");
    if (failure) return read_failure(output, failure + strlen("--- FAIL: "), error);
    if (skip) {
        reading_warn(output->reading, "%s was skipped, so it has no result",
                     keep_word(output, skip + strlen("--- SKIP: ")));
        end_benchmark(output);
        return true;
    }
    if (strstr(text, "--- BENCH: ")) return true;
    bool is_crash = read_crash(output, text);
    g_auto(GStrv) words = output->after_name ? result_at_end(text) : NULL;
    if (words) add_result(output, run->running, words);
    if (words || is_crash || read_stack_frame(output, text)) return true;
    if (is_package_verdict(text)) return read_package_verdict(output, text, error);
    if (!output->after_name && go_name_begins(skip_blanks(text)))
        return read_unpadded_name(output, skip_blanks(text), error);
    if (strcmp(text, "PASS") == 0)
        run->has_passed = true;
    else if (strcmp(text, "FAIL") == 0)
        run->has_failed = true;
    else if (g_str_has_prefix(text, "Unit "))
        read_unit_directions(output, text);
    else if (has_usual_unit(text) && text != output->after_name)
        reading_warn(output->reading, "line %u has a result of no benchmark, so it is left out",
                     output->line_number);
    else
        return read_label(output, text, error);
    return true;
}

bool go_output_read_line(GoOutput *output, char *line, unsigned number, GError **error) {
    output->line_number = number;
    line += *line == '\x16'; // -v=test2json marks the lines of the testing package with this
    // The go command repeats FAIL at the very end.
    if (output->follows_verdict && (!*line || strcmp(line, "FAIL") == 0)) return true;
    output->follows_verdict = false;
    g_auto(GStrv) awaited = output->after_name ? result_at_end(line) : NULL;
    if (!awaited && read_log(output, line)) return true;
    const char *name = find_padded_name(line);
    if (!name) return read_rest(output, g_strchomp(line), error);
    if (!begin_benchmark(output, keep_word(output, name), error)) return false;
    output->after_name = keep(output, strchr(name, '\t') + 1);
    output->name_line_number = number;
    return read_rest(output, output->after_name, error);
}
