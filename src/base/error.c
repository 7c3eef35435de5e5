#include "base/error.h"

#include <errno.h>
#include <stdint.h>
#include <sys/resource.h>

gboolean error_set(GError **error, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(MISSCOPE_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return FALSE;
}

const char *error_write_reason(int cause) {
    struct rlimit limit;
    if (cause != EFBIG || getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return g_strerror(cause);
    g_autofree char *reason = g_strdup_printf(
        "it would pass the file size limit of %ju bytes, which `ulimit -f` can raise",
        (uintmax_t)limit.rlim_cur);
    return g_intern_string(reason);
}
