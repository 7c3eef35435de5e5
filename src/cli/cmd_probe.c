#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/target_options.h"

#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_host.h"
#include "probe/host_model.h"

#include "view/common/palette.h"
#include "view/html/probe_page.h"
#include "view/json/probe.h"
#include "view/text/probe.h"
#include "view/text/progress.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

// The operand with which the simulator runs this command again.
#define RUN_STRIDES "run-strides"

enum { MAX_SECONDS = 3600 };

static char *html_path, *source_name, *pin, *seconds;
static gboolean save, json;

static const GOptionEntry options[] = {
    {"save", 0, 0, G_OPTION_ARG_NONE, &save, "Write what can be trusted into the host CPU model",
     NULL},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path, "Also write the curves as a page", "FILE"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {"seconds", 0, 0, G_OPTION_ARG_FILENAME, &seconds,
     "Time for this long; more helps on a busy machine", "N"},
    {"pin", 0, 0, G_OPTION_ARG_FILENAME, &pin, "Time this CPU (default: the current one)", "CPU"},
    {"source", 0, 0, G_OPTION_ARG_FILENAME, &source_name,
     "Of the stride table's counts: hardware, simulated or auto (default)", "SOURCE"},
    {0},
};

static bool read_stride(const char *text, uint32_t *stride, GError **error) {
    guint64 number = 0;
    bool is_valid = g_ascii_string_to_unsigned(text, 10, 1, STRIDE_MAX, &number, NULL);
    *stride = (uint32_t)number;
    return is_valid ||
           error_set(error, ERROR_BAD_INPUT,
                     "the stride D is '%s', but must be a number from 1 to %d", text, STRIDE_MAX);
}

static bool read_operands(char **words, ProbeOptions *probe, GError **error) {
    static const char *const names[] = {"tlb",    "cache",   "branch", "core",
                                        "kernel", "threads", NULL};
    probe->parts = PROBE_ALL;
    if (!*words) return true;
    int part = 0;
    while (names[part] && !g_str_equal(*words, names[part])) part++;
    if (!names[part])
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot probe '%s'; name tlb, cache, branch, core, kernel or threads, or "
                         "nothing for all",
                         *words);
    probe->parts = (ProbeParts)(PROBE_TLB << part);
    if (*++words && probe->parts == PROBE_TLB && !read_stride(*words++, &probe->only_stride, error))
        return false;
    return !*words || error_set(error, ERROR_BAD_INPUT, "probe %s takes no argument such as '%s'",
                                names[part], *words);
}

static bool read_options(ProbeOptions *probe, GError **error) {
    if (save && probe->only_stride)
        return error_set(error, ERROR_BAD_INPUT, "one stride finds nothing to --save; leave out %u",
                         probe->only_stride);
    char *end = "";
    probe->seconds = seconds ? g_ascii_strtod(seconds, &end)
                             : probe_default_seconds(probe->parts, probe->only_stride);
    if (*end || !(probe->seconds > 0 && probe->seconds <= MAX_SECONDS))
        return error_set(error, ERROR_BAD_INPUT,
                         "--seconds is '%s', but must be a number above 0 and up to %d", seconds,
                         MAX_SECONDS);
    probe->cpu = sched_getcpu();
    return count_source_parse(source_name, &probe->count_source, error) &&
           (!pin || target_options_read_pin(pin, &probe->cpu, error));
}

static int run_strides(char **words, GError **error) {
    for (uint32_t stride; *words && read_stride(*words, &stride, error); words++)
        stride_table_run_row(stride);
    return 0;
}

static void show_progress(double share) {
    static int shown = -1;
    if ((int)(100 * share) == shown) return;
    shown = (int)(100 * share);
    fprintf(stderr, "\r\033[KTiming: %d%%", shown);
}

static bool save_model(Output *file, const char *changes, GError **error) {
    if (!*changes)
        return error_set(error, ERROR_FAILED,
                         "nothing was saved, as every figure is too noisy; try an idle machine");
    if (!host_model_save(file, changes, error)) return false;
    g_autofree char *path = cpu_host_saved_path();
    message_note("saved in %s: %s", path, changes);
    return true;
}

static void print_results(const Probe *probe, const char *saved) {
    g_autoptr(GString) text = g_string_new("");
    if (json)
        probe_json(text, probe, saved);
    else
        probe_text(text, probe, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    fflush(stdout);
}

static int run(char **words, GError **error) {
    if (words[0] && g_str_equal(words[0], RUN_STRIDES)) return run_strides(words + 1, error);
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self) return ERROR_FAILED;
    ProbeOptions wanted = {.stride_command = (char *[]){self, "probe", RUN_STRIDES, NULL},
                           .progress = progress_wanted() ? show_progress : NULL};
    if (!read_operands(words, &wanted, error) || !read_options(&wanted, error) ||
        !cpu_model_load("host", NULL, &wanted.model, error))
        return ERROR_BAD_INPUT;
    g_autoptr(Output) page_file = NULL, model_file = NULL;
    if (html_path) page_file = output_open(html_path, &(OutputPlan){.kind = FILE_PAGE}, error);
    if (save && !*error) model_file = host_model_open(error);
    if (*error) return ERROR_BAD_INPUT;
    g_autofree Probe *probe = probe_run(&wanted, error);
    if (wanted.progress) fputs("\r\033[K", stderr);
    if (!probe) return ERROR_FAILED;
    g_autofree char *changes = save ? host_model_changes(probe) : NULL;
    print_results(probe, changes);
    g_autoptr(GString) page = page_file ? probe_page_new(probe) : NULL;
    if (page && !output_write(page_file, page->str, page->len, error)) return ERROR_FAILED;
    return !changes || save_model(model_file, changes, error) ? 0 : ERROR_FAILED;
}

const Command cmd_probe = {
    .name = "probe",
    .arguments = "[tlb [D] | cache | branch | core | kernel | threads]",
    .summary = "Measure this machine's TLBs, caches, branch predictor and other timings",
    .rank = 81,
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run,
};
