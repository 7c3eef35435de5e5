#include "cli/valgrind/option_values.h"

#include "profile/leak_classes.h"

#include <string.h>

int option_choice_index(const char *choices, const char *value) {
    g_auto(GStrv) list = g_strsplit(choices, "|", 0);
    for (int i = 0; list[i]; i++)
        if (strcmp(value, list[i]) == 0) return i;
    return -1;
}

static bool read_choices(const char *choices, const char *value, unsigned *bits) {
    g_auto(GStrv) words = g_strsplit(value, ",", 0);
    *bits = 0;
    for (char **word = words; *word; word++) {
        int index = option_choice_index(choices, *word);
        if (index < 0) return false;
        if (strcmp(*word, "none") != 0) *bits |= strcmp(*word, "all") == 0 ? ~0U : 1U << index;
    }
    return *value;
}

static bool read_hexadecimal(const char *text, guint64 most, guint64 *number) {
    return g_ascii_string_to_unsigned(text + (g_ascii_strncasecmp(text, "0x", 2) == 0 ? 2 : 0), 16,
                                      0, most, number, NULL);
}

static bool read_number(const char *text, unsigned *field) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &number, NULL)) return false;
    *field = (unsigned)number;
    return true;
}

static bool add_ranges(MemcheckSettings *settings, const char *value) {
    g_auto(GStrv) ranges = g_strsplit(value, ",", 0);
    size_t count = 0;
    while (count < HEAP_MAX_IGNORED_RANGES && settings->ignored[count].end) count++;
    for (char **range = ranges; *range; range++, count++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 0);
        guint64 first, last;
        if (count == HEAP_MAX_IGNORED_RANGES || g_strv_length(ends) != 2 ||
            !read_hexadecimal(ends[1], G_MAXUINT64 - 1, &last) ||
            !read_hexadecimal(ends[0], last, &first))
            return false;
        settings->ignored[count].start = first;
        settings->ignored[count].end = last + 1;
    }
    return *value;
}

// The other synonyms name libraries for the wrappers of other tools.
static bool read_synonyms(MemcheckSettings *settings, const char *value) {
    g_auto(GStrv) pairs = g_strsplit(value, ",", 0);
    for (char **pair = pairs; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals || !equals[1]) return false;
        if (g_str_has_prefix(*pair, "somalloc=") &&
            g_strlcpy(settings->allocator_soname, equals + 1, sizeof settings->allocator_soname) >=
                sizeof settings->allocator_soname)
            return false;
    }
    return *value;
}

static void set_bits(unsigned *field, unsigned bits, bool on) {
    *field = on ? *field | bits : *field & ~bits;
}

bool option_value_store(ValgrindOptions *options, const ValgrindOption *option, const char *value) {
    void *field = (char *)options + option->offset;
    const int yes = option_choice_index("no|yes", value);
    const int level = option_choice_index("no|summary|full|yes", value);
    HeapChoice *choice = field;
    switch (option->kind) {
    case TAKES_NOTHING:
        return *(bool *)field = true;
    case TAKES_IMPLIED_YES:
        *(unsigned *)field = 1;
        return true;
    case TAKES_YES_NO:
    case TAKES_OPPOSITE:
        *(bool *)field = yes == (option->kind == TAKES_YES_NO);
        return yes >= 0;
    case TAKES_CHOICE:
        return (*(int *)field = option_choice_index(option->value, value)) >= 0;
    case TAKES_CHOICES:
        return read_choices(option->value, value, field);
    case TAKES_NUMBER:
        return read_number(value, field);
    case TAKES_SIZE:
        return choice->is_given =
                   g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, &choice->value, NULL);
    case TAKES_BYTE:
        return choice->is_given = read_hexadecimal(value, G_MAXUINT8, &choice->value);
    case TAKES_TEXT:
        *(const char **)field = value;
        return *value;
    case TAKES_ONE_MORE:
    case TAKES_ANY_MORE:
        g_ptr_array_add(*(GPtrArray **)field, (char *)value);
        return *value || option->kind == TAKES_ANY_MORE;
    case TAKES_LOG_FILE:
        *(LogDestination *)field = (LogDestination){.file = value};
        return *value;
    case TAKES_LOG_SOCKET:
        *(LogDestination *)field = (LogDestination){.socket = value};
        return *value;
    case TAKES_LOG_FD:
        *(LogDestination *)field = (LogDestination){0};
        return read_number(value, &((LogDestination *)field)->fd);
    case TAKES_RANGES:
        return add_ranges(field, value);
    case TAKES_SYNONYMS:
        return read_synonyms(field, value);
    case TAKES_LEAK_CHECK:
        *(LeakCheck *)field = (LeakCheck)CLAMP(level, LEAK_CHECK_NO, LEAK_CHECK_FULL);
        return level >= 0;
    case TAKES_LEAK_CLASSES:
        return leak_classes_parse(value, field);
    case TAKES_REACHABLE:
        set_bits(field,
                 yes > 0 ? (1 << LEAK_CLASS_COUNT) - 1 : 1 << HELD_INDIRECT | 1 << HELD_REACHABLE,
                 yes > 0);
        return yes >= 0;
    case TAKES_POSSIBLE:
        set_bits(field, 1 << HELD_POSSIBLE, yes > 0);
        return yes >= 0;
    }
    return false;
}
