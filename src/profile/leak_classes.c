#include "profile/leak_classes.h"

#include <glib.h>

const char *const leak_class_names[LEAK_CLASS_COUNT] = {
    [HELD_DEFINITE] = "definite",
    [HELD_INDIRECT] = "indirect",
    [HELD_POSSIBLE] = "possible",
    [HELD_REACHABLE] = "reachable",
};

bool leak_classes_parse(const char *text, unsigned *classes) {
    g_auto(GStrv) words = g_strsplit(text, ",", 0);
    *classes = 0;
    for (char **word = words; *word; word++) {
        bool is_all = g_ascii_strcasecmp(g_strstrip(*word), "all") == 0;
        unsigned named = is_all ? (1 << LEAK_CLASS_COUNT) - 1 : 0;
        for (unsigned kind = 0; kind < LEAK_CLASS_COUNT; kind++)
            if (g_ascii_strcasecmp(*word, leak_class_names[kind]) == 0) named = 1U << kind;
        if (!named && g_ascii_strcasecmp(*word, "none") != 0) return false;
        *classes |= named;
    }
    return words[0] != NULL;
}
