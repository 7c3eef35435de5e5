#include "model/config/cpu_model_values.h"

#include "model/config/cpu_model.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *text;
    uint32_t value;
} Spelling;

enum { K = 1 << 10, M = 1 << 20, G = 1 << 30 };

// clang-format off
static const struct {
    const char *expected;
    Spelling words[4];  // values that have a name
    Spelling units[12]; // what may follow a number
} kinds[] = {
    [VALUE_BYTES] = {"a size below 4G, such as 64, 48K or 1.25M", {{"none", 0}},
                     {{"", 1}, {"B", 1}, {"K", K}, {"KB", K}, {"KiB", K}, {"M", M}, {"MB", M},
                      {"MiB", M}, {"G", G}, {"GB", G}, {"GiB", G}}},
    [VALUE_COUNT] = {"a whole number, such as 1536 or 2K", {{"none", 0}}, {{"", 1}, {"K", K}, {"M", M}}},
    [VALUE_WAYS] = {"a whole number or 'full'", {{"full", WAYS_FULL}}, {{"", 1}, {"-way", 1}}},
    [VALUE_CYCLES] = {"cycles with at most two decimals, such as 14 or 0.25", {{0}}, {{"", 100}}},
    [VALUE_CLOCK] = {"a frequency, such as 3.5GHz or 2450MHz", {{0}}, {{"GHz", 1000}, {"MHz", 1}}},
    [VALUE_RULES] = {"'hardware', 'cachegrind' or 'callgrind'",
                     {{"hardware", RULES_HARDWARE}, {"cachegrind", RULES_CACHEGRIND},
                      {"callgrind", RULES_CALLGRIND}}, {{0}}},
    [VALUE_LAYOUT] = {"'real' or 'neutral'", {{"real", LAYOUT_REAL}, {"neutral", LAYOUT_NEUTRAL}}, {{0}}},
    [VALUE_PREDICTOR] = {"'tagged' or 'cachegrind'",
                         {{"tagged", PREDICTOR_TAGGED}, {"cachegrind", PREDICTOR_CACHEGRIND}}, {{0}}},
    [VALUE_TRANSPARENT] = {"'always', 'madvise' or 'never'",
                           {{"always", TRANSPARENT_ALWAYS}, {"madvise", TRANSPARENT_MADVISE},
                            {"never", TRANSPARENT_NEVER}}, {{0}}},
};
// clang-format on

static const Spelling *find_spelling(const Spelling *list, const char *text) {
    for (; list->text; list++)
        if (g_ascii_strcasecmp(list->text, text) == 0) return list;
    return NULL;
}

bool cpu_value_parse(CpuValueKind kind, const char *text, uint32_t *value) {
    const Spelling *word = find_spelling(kinds[kind].words, text);
    if (word) *value = word->value;
    if (word || !g_ascii_isdigit(*text)) return word != NULL;
    char *end;
    double number = g_ascii_strtod(text, &end);
    const Spelling *unit = find_spelling(kinds[kind].units, end + strspn(end, " "));
    // 2.000 entries are two thousand to some people, and two to others.
    if (!unit || (unit->value == 1 && strchr(text, '.'))) return false;
    number *= unit->value;
    if (number >= WAYS_FULL || fabs(number - round(number)) > 1e-6) return false;
    *value = (uint32_t)round(number);
    return true;
}

static char *format_bytes(uint64_t bytes) {
    const char *const units[] = {"", "K", "M", "G"};
    size_t unit = 0;
    for (; bytes && bytes % K == 0 && unit + 1 < G_N_ELEMENTS(units); unit++) bytes /= K;
    return g_strdup_printf("%" PRIu64 "%s", bytes, units[unit]);
}

char *cpu_value_format(CpuValueKind kind, uint64_t value) {
    for (const Spelling *word = kinds[kind].words; word->text; word++)
        if (word->value == value) return g_strdup(word->text);
    if (kind == VALUE_BYTES) return format_bytes(value);
    const Spelling *unit = &kinds[kind].units[0];
    return g_strdup_printf("%.10g%s", (double)value / unit->value, unit->text);
}

const char *cpu_value_expected(CpuValueKind kind) {
    return kinds[kind].expected;
}
