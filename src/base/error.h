// The one GError domain of the host. An error's code is the exit status it should end in, and its
// message says what was tried, what was found and what to do.
#pragma once

#include <glib.h>

#define MISSCOPE_ERROR g_quark_from_static_string("misscope")

typedef enum {
    ERROR_INCOMPLETE = 1, // a count that a verdict needs is not whole
    ERROR_BAD_INPUT = 2,  // a wrong command line or input file
    ERROR_FAILED = 125,   // misscope itself could not do the job
    ERROR_NOT_EXECUTABLE = 126,
    ERROR_NOT_FOUND = 127,
} ErrorCode;

// Sets `error` and returns false, so that a failing path is one statement.
G_GNUC_PRINTF(3, 4) gboolean error_set(GError **error, ErrorCode code, const char *format, ...);

// Why a write failed with this errno. Where a file-size limit is the cause, it is named.
const char *error_write_reason(int cause);
