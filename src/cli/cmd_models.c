#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/run_options.h"
#include "model/config/cpu_model_file.h"

#include <stdio.h>

static int list_models(GError **error) {
    CpuModel host;
    if (!cpu_model_load("host", NULL, &host, error)) return ERROR_BAD_INPUT;
    g_autofree char *host_name = text_printable(host.name);
    printf("%-16s This machine (the default): %s\n", "host", host_name);
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        g_autofree char *description = built_in_model_property(model, "description");
        printf("%-16s %s\n", model->name, description);
    }
    return 0;
}

static int run(char **words, GError **error) {
    if (!words[0]) return list_models(error);
    if (words[1])
        return error_set(error, ERROR_BAD_INPUT, "name one model, not also '%s'", words[1]);
    CpuModel model;
    if (!run_options_model(words[0], &model, error)) return ERROR_BAD_INPUT;
    g_autofree char *text = cpu_model_to_text(&model);
    fputs(text, stdout);
    return 0;
}

const Command cmd_models = {
    .name = "models",
    .arguments = "[MODEL]",
    .summary = "List the CPU models, or print one as a file to edit",
    .rank = 80,
    .options = (const GOptionEntry *const[]){model_options, NULL},
    .run = run,
};
