#include "base/switches.h"

#include "base/error.h"

#include <string.h>

bool switches_read(const char *variable, const char *noun, const char *const *names, uint32_t *set,
                   GError **error) {
    const char *text = g_getenv(variable);
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", 0);
    for (char **word = words; *word; word++) {
        unsigned index = 0;
        while (names[index] && strcmp(names[index], *word) != 0) index++;
        if (names[index]) {
            g_assert(index < 32);
            *set |= 1U << index;
        } else if (strcmp(*word, "all") == 0) {
            *set = UINT32_MAX;
        } else if (**word) {
            g_autofree char *known = g_strjoinv(", ", (char **)names);
            return error_set(error, ERROR_BAD_INPUT,
                             "%s names '%s', which is no %s; choose from %s, all", variable, *word,
                             noun, known);
        }
    }
    return true;
}
