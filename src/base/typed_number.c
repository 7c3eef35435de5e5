#include "base/typed_number.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

enum { MAX_SECONDS = 1000 * 24 * 3600 };

// Reads the number, and returns the rest of the text in lower case. Returns NULL if there is no
// number, or if it is ambiguous: "1,500" could be one and a half, or fifteen hundred.
static char *split_number(const char *text, double *number) {
    size_t whole = strspn(text, "0123456789");
    if (text[whole] == ',' && text[0] != '0' && strspn(text + whole + 1, "0123456789") == 3)
        return NULL;
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(text, -1), ",", '.');
    char *rest;
    *number = g_ascii_strtod(plain, &rest);
    return rest > plain && isfinite(*number) && *number >= 0 ? g_strchug(g_strdup(rest)) : NULL;
}

bool typed_number_share(const char *text, double *share, GError **error) {
    g_autofree char *unit = split_number(text, share);
    if (!unit || (strcmp(unit, "%") != 0 && (*unit || *share != 0)))
        return error_set(error, ERROR_BAD_INPUT,
                         "expected a percentage with its sign, such as 1%% or 0.5%%, not '%s'",
                         text);
    *share /= 100;
    return true;
}

bool typed_number_duration(const char *text, double *seconds, GError **error) {
    static const struct {
        const char *names[6];
        double seconds;
    } units[] = {{{"ms"}, 0.001},
                 {{"", "s", "sec", "second", "seconds"}, 1},
                 {{"m", "min", "minute", "minutes"}, 60},
                 {{"h", "hour", "hours"}, 3600}};
    g_autofree char *unit = split_number(text, seconds);
    for (size_t i = 0; unit && i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].names, unit) && (*seconds *= units[i].seconds) <= MAX_SECONDS)
            return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "expected a time such as 90s, 10min or 2h, or 0 for no limit, not '%s'", text);
}

bool typed_number_whole(const char *text, double *number) {
    g_autofree char *rest = split_number(text, number);
    return rest && !*rest && *number == floor(*number);
}
