#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/run_options.h"
#include "view/common/palette.h"
#include "view/json/event_list.h"
#include "view/text/event_list.h"

#include <stdio.h>
#include <unistd.h>

static gboolean json;

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {0},
};

static int run(char **words, GError **error) {
    CpuModel model;
    if (!run_options_model("host", &model, error)) return ERROR_BAD_INPUT;
    g_autoptr(GArray) entries = catalogue_new(words, &model);
    g_autoptr(GString) text = g_string_new("");
    if (json)
        event_list_json(text, entries);
    else
        event_list_table(text, entries, palette_for(STDOUT_FILENO));
    fputs(text->str, stdout);
    if (!entries->len) message_note("no event matches; 'misscope list' shows them all");
    return 0;
}

const Command cmd_list = {
    .name = "list",
    .arguments = "[FILTER...]",
    .summary =
        "List the events, and whether each works here\n\n"
        "A filter is part of a name, a pattern such as 'sched:*', or a kind: hardware, cache,\n"
        "software, tracepoint, pmu, vendor or simulated.",
    .rank = 79,
    .options = (const GOptionEntry *const[]){options, model_options, NULL},
    .run = run,
};
