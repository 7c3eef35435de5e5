// The libFuzzer target of the vendors' event lists and their map. tests/cli/test_event_lists.py
// builds and runs it.
#include "collect/pmu/vendor/list_entries.h"
#include "collect/pmu/vendor/mapfile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GArray) x86 = mapfile_lists_for(text, &(Processor){"GenuineIntel", 6, 0x97, 2, 0});
    g_autoptr(GArray) arm = mapfile_lists_for(text, &(Processor){.midr = 0x410fd4f1});
    g_assert(!x86 == !arm);
    json_t *file = json_loads(text, 0, NULL), *standard = json_object();
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func((GDestroyNotify)listed_event_free);
    list_entries_add_standard(file, standard);
    list_entries_read(file, standard, "cpu", events);
    for (guint i = 0; i < events->len; i++) {
        const ListedEvent *event = events->pdata[i];
        g_assert(event->name && event->description && event->pmu && *event->terms);
        g_assert(event->problem || event->scale > 0);
    }
    json_decref(standard);
    json_decref(file);
    return 0;
}
