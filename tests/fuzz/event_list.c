// The libFuzzer target of the parser of -e. tests/cli/test_stat_synthetic.py builds and runs it.
#include "collect/pmu/event_parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *list = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events = hardware_events_parse(list ? list : "", &error);
    g_assert(!events != !error);
    return 0;
}
