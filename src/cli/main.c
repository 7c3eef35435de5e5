// Finds the command, parses its options and turns its error into a message and an exit status.
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_overview(FILE *stream) {
    fputs("misscope shows why code is slow on the processor: cache, TLB and branch misses.\n\n"
          "Usage:\n  misscope COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n",
          stream);
    for (const Command *const *command = commands_listed(); *command; command++) {
        const char *summary = (*command)->summary;
        fprintf(stream, "  %-10s %.*s\n", (*command)->name, (int)strcspn(summary, "\n"), summary);
    }
    fputs("\nStart with 'misscope stat -- PROGRAM'. 'misscope help COMMAND' lists a command's "
          "options.\n",
          stream);
}

static int run(char **words, GError **error) {
    if (!words[0]) {
        print_overview(stderr);
        return ERROR_BAD_INPUT;
    }
    if (g_strv_contains((const char *[]){"--version", "version", NULL}, words[0])) {
        puts("misscope " MISSCOPE_VERSION);
        return 0;
    }
    bool help = g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0]);
    if (help && !words[1]) {
        print_overview(stdout);
        return 0;
    }
    const Command *command = commands_find(words[help], error);
    if (!command) return ERROR_BAD_INPUT;
    g_auto(GStrv) operands =
        arguments_parse(command, help ? (char *[]){"--help", NULL} : words + 1, error);
    return operands ? command->run(operands, error) : ERROR_BAD_INPUT;
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    message_init();
    g_autoptr(GError) error = NULL;
    int status = run(argv + 1, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error_set(&error, ERROR_FAILED, "cannot write to standard output: %s",
                  error_write_reason(errno));
    return error ? message_failure(error) : status;
}
