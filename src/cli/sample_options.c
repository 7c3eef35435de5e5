#include "cli/sample_options.h"

#include "base/error.h"

#include <string.h>
#include <unistd.h>

enum { DEFAULT_STACK_BYTES = 8192, MAX_STACK_BYTES = 65528, MAX_RING_PAGES = 1 << 18 };

static char *frequency, *period, *ring_size;
static gboolean strict_frequency;

const GOptionEntry sample_options[] = {
    {"freq", 'F', 0, G_OPTION_ARG_FILENAME, &frequency,
     "Take this many samples a second (default 4000), or 'max'", "HZ"},
    {"strict-freq", 0, 0, G_OPTION_ARG_NONE, &strict_frequency,
     "Fail if the kernel does not allow that rate", NULL},
    {"count", 'c', 0, G_OPTION_ARG_FILENAME, &period, "Take a sample every N events", "N"},
    {"mmap-pages", 'm', 0, G_OPTION_ARG_FILENAME, &ring_size,
     "The size of each CPU's buffer, in pages or with K, M or G", "SIZE"},
    {0},
};

const char *sample_options_given(void) {
    return frequency          ? "-F"
           : period           ? "-c"
           : strict_frequency ? "--strict-freq"
           : ring_size        ? "-m"
                              : NULL;
}

static bool read_positive(const char *option, const char *text, uint64_t *value, GError **error) {
    return !text || g_ascii_string_to_unsigned(text, 10, 1, INT64_MAX, value, NULL) ||
           error_set(error, ERROR_BAD_INPUT, "%s needs a whole number above 0, not '%s'", option,
                     text);
}

static bool read_ring_size(unsigned *pages, GError **error) {
    char *unit;
    uint64_t number = MIN(g_ascii_strtoull(ring_size, &unit, 10), UINT32_MAX);
    static const char units[] = "BKMG";
    const char *known = *unit && !unit[1] ? strchr(units, g_ascii_toupper(*unit)) : NULL;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    if (known) number = ((number << 10 * (known - units)) + page - 1) / page;
    if (!number || number > MAX_RING_PAGES || (*unit && !known))
        return error_set(error, ERROR_BAD_INPUT,
                         "-m needs from 1 to %d pages, or a size such as 4M, not '%s'",
                         MAX_RING_PAGES, ring_size);
    for (*pages = 1; *pages < number;) *pages *= 2;
    return true;
}

bool sample_options_read(SampleSettings *settings, GError **error) {
    if (frequency && period)
        return error_set(error, ERROR_BAD_INPUT, "-F sets a rate and -c a period; choose one");
    bool is_most = g_strcmp0(frequency, "max") == 0;
    if (is_most) settings->frequency_hz = sampling_max_frequency_hz();
    settings->strict_frequency = strict_frequency;
    return (is_most || read_positive("-F", frequency, &settings->frequency_hz, error)) &&
           read_positive("-c", period, &settings->period, error) &&
           (!ring_size || read_ring_size(&settings->ring_pages, error));
}

bool sample_options_read_call_paths(const char *text, SampleSettings *settings, GError **error) {
    uint64_t size = DEFAULT_STACK_BYTES;
    bool is_dwarf =
        strcmp(text, "dwarf") == 0 ||
        (g_str_has_prefix(text, "dwarf,") &&
         g_ascii_string_to_unsigned(text + strlen("dwarf,"), 10, 1, MAX_STACK_BYTES, &size, NULL));
    settings->call_paths = is_dwarf ? CALL_PATHS_DWARF : CALL_PATHS_FRAME_POINTERS;
    settings->stack_bytes = (uint32_t)(size + 7) & ~7U;
    return is_dwarf || strcmp(text, "fp") == 0 ||
           error_set(error, ERROR_BAD_INPUT,
                     "--call-graph takes fp, dwarf, or dwarf,BYTES with up to %d bytes of stack, "
                     "not '%s'",
                     MAX_STACK_BYTES, text);
}
