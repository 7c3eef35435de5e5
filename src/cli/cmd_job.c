#include "base/error.h"
#include "cli/command.h"
#include "jobs/worker.h"

static int run(char **words, GError **error) {
    if (g_strv_length(words) != 1)
        return error_set(error, ERROR_BAD_INPUT, "job needs the folder that misscope made for it");
    return worker_run(words[0], error) ? 0 : ERROR_FAILED;
}

const Command cmd_job = {
    .name = "job",
    .arguments = "FOLDER",
    .summary = "Do one job for another misscope, which starts this itself",
    .is_internal = true,
    .run = run,
};
