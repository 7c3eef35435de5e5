#include "view/html/report_heap.h"

#include "base/numbers.h"

// As many as there are colours that are easy to tell apart.
enum { MAX_LAYERS = 7 };

// What one line held. Where code has no lines, it is one function.
typedef struct {
    FindingLocation place;
    uint64_t most_bytes;
    uint64_t bytes[]; // by sample
} HeapLayer;

static HeapLayer *layer_of(const ReportData *report, GPtrArray *layers, GHashTable *known,
                           uint32_t id) {
    const ProfileInstruction *instruction = profile_instruction(report->profile, id);
    const FindingLocation place = report_charged_line(report, instruction->function,
                                                      instruction->location, instruction->address);
    g_autofree char *key = g_strdup_printf("%u %u %u", place.function, place.file, place.line);
    HeapLayer *layer = g_hash_table_lookup(known, key);
    if (layer) return layer;
    layer = g_malloc0(sizeof *layer + report->profile->heap_samples.count * sizeof(uint64_t));
    layer->place = place;
    g_ptr_array_add(layers, layer);
    g_hash_table_insert(known, g_steal_pointer(&key), layer);
    return layer;
}

static int compare_layers(const void *left, const void *right) {
    return COMPARE((*(HeapLayer *const *)right)->most_bytes,
                   (*(HeapLayer *const *)left)->most_bytes);
}

static json_t *layers_json(ReportData *report) {
    const Profile *profile = report->profile;
    g_autoptr(GPtrArray) layers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t id = 1; id < profile->heap_holdings.count; id++) {
        const ProfileHeapHolding *holding = profile_heap_holding(profile, id);
        HeapLayer *layer = layer_of(report, layers, known, holding->instruction);
        layer->bytes[holding->sample] += holding->bytes;
        layer->most_bytes = MAX(layer->most_bytes, layer->bytes[holding->sample]);
    }
    g_ptr_array_sort(layers, compare_layers);
    json_t *array = json_array();
    for (guint i = 0; i < MIN(layers->len, MAX_LAYERS); i++) {
        const HeapLayer *layer = layers->pdata[i];
        json_t *bytes = json_array();
        for (uint32_t sample = 1; sample < profile->heap_samples.count; sample++)
            json_array_append_new(bytes, page_count(layer->bytes[sample]));
        json_array_append_new(array,
                              json_pack("{so so}", "place",
                                        report_listed_place(report, layer->place), "bytes", bytes));
    }
    return array;
}

void report_add_heap(ReportData *report) {
    const Profile *profile = report->profile;
    if (profile->heap_samples.count < 2) return;
    json_t *times = json_array(), *bytes = json_array(), *highest = json_array();
    for (uint32_t id = 1; id < profile->heap_samples.count; id++) {
        const ProfileHeapSample *sample = profile_heap_sample(profile, id);
        json_array_append_new(times, page_count(sample->time));
        json_array_append_new(bytes, page_count(sample->bytes));
        json_array_append_new(highest, page_count(sample->highest_bytes));
    }
    page_add_data(report->data, "heap",
                  json_pack("{so so so so}", "times", times, "bytes", bytes, "highest", highest,
                            "layers", layers_json(report)));
}
