#include "cli/message.h"

#include "base/address_space.h"
#include "base/error.h"
#include "base/memory_watch.h"
#include "base/signals.h"
#include "base/text.h"
#include "view/common/palette.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

G_GNUC_PRINTF(3, 0)
static void print_message(const char *kind, const char *colour, const char *format,
                          va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(text);
    fprintf(stderr, "misscope: %s%s:%s %s\n", colour, kind, palette_for(STDERR_FILENO)->reset,
            printable);
}

void message_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("warning", palette_for(STDERR_FILENO)->yellow, format, arguments);
    va_end(arguments);
}

void message_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("note", palette_for(STDERR_FILENO)->cyan, format, arguments);
    va_end(arguments);
}

int message_failure(const GError *error) {
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "misscope: " : "", printable);
    }
    return error->domain == MISSCOPE_ERROR ? error->code : ERROR_BAD_INPUT;
}

// g_error() is for running out of memory, on whatever thread.
static void end_at_fatal_error(const char *domain, GLogLevelFlags level, const char *text,
                               void *data) {
    if (!(level & G_LOG_LEVEL_ERROR)) {
        g_log_default_handler(domain, level, text, data);
        return;
    }
    if (address_space_limit_text())
        fprintf(stderr, "misscope: %s; %s, so raise it\n", text, address_space_limit_text());
    else
        fprintf(stderr, "misscope: %s\n", text);
    _Exit(ERROR_FAILED);
}

void message_init(void) {
    setlocale(LC_CTYPE, "");
    signals_survive_file_size_limit();
    address_space_economise();
    memory_watch_set_warner(message_warning);
    g_log_set_default_handler(end_at_fatal_error, NULL);
}
