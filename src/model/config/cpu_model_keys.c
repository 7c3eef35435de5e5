#include "model/config/cpu_model_keys.h"

#include "base/error.h"
#include "base/suggest.h"
#include "model/config/cpu_model_values.h"

#include <stddef.h>
#include <string.h>

typedef enum {
    PLAIN = 0,
    POWER_OF_TWO = 1 << 0,
    MAY_BE_ABSENT = 1 << 1, // 0 is allowed as well
    IN_LINES = 1 << 2,      // typed in bytes; the limits and the CpuModel have lines
} KeyFlags;

typedef struct {
    const char *name;
    size_t offset; // of a 32-bit field of CpuModel
    CpuValueKind kind;
    uint32_t min, max;
    KeyFlags flags;
} ModelKey;

enum {
    MAX_COST = 100000 * 100, // these three are in hundredths of a cycle
    MAX_LATENCY = 10000 * 100,
    MAX_KERNEL_COST = 20000000 * 100,
    MAX_CLOCK_MHZ = 20000,
    MIN_HALF_LIFE = 10000, // these two are in whole cycles
    MAX_HALF_LIFE = 2000000000,
    MIN_TAGGED = 16,
    MAX_TAGGED = 65536
};

// A table's ways come straight after its size.
// clang-format off
#define KEY(name, field, kind, min, max, flags) {name, offsetof(CpuModel, field), kind, min, max, flags}
#define CACHE(cache, max, flags) \
    KEY(#cache ".size", cache.entries, VALUE_BYTES, 1, max, IN_LINES | (flags)), \
    KEY(#cache ".ways", cache.ways, VALUE_WAYS, 1, CPU_MAX_WAYS, PLAIN)
#define TABLE(name, field, max, flags) \
    KEY(name ".entries", field.entries, VALUE_COUNT, 1, max, flags), \
    KEY(name ".ways", field.ways, VALUE_WAYS, 1, CPU_MAX_WAYS, PLAIN)
#define COST(name) KEY("cost." #name, costs.name, VALUE_CYCLES, 0, MAX_COST, PLAIN)
#define LATENCY(name) KEY("latency." #name, latencies.name, VALUE_CYCLES, 0, MAX_LATENCY, PLAIN)
#define INTERVAL(name) KEY("interval." #name, intervals.name, VALUE_CYCLES, 0, MAX_LATENCY, PLAIN)
#define COHERENCE(name) KEY("coherence." #name, coherence.name, VALUE_CYCLES, 0, MAX_LATENCY, PLAIN)
#define KERNEL(name) KEY("kernel." #name, kernel.name, VALUE_CYCLES, 0, MAX_KERNEL_COST, PLAIN)

static const ModelKey keys[] = {
    KEY("cpu.rules", rules, VALUE_RULES, 0, RULES_CALLGRIND, PLAIN),
    KEY("cpu.layout", layout, VALUE_LAYOUT, 0, LAYOUT_NEUTRAL, PLAIN),
    KEY("cpu.clock", clock_mhz, VALUE_CLOCK, 1, MAX_CLOCK_MHZ, PLAIN),
    KEY("line.size", line_bytes, VALUE_BYTES, CPU_MIN_LINE_BYTES, CPU_MAX_LINE_BYTES, POWER_OF_TWO),
    KEY("page.size", page_bytes, VALUE_BYTES, CPU_MIN_PAGE_BYTES, CPU_MAX_PAGE_BYTES, POWER_OF_TWO),
    KEY("page.transparent", transparent_pages, VALUE_TRANSPARENT, 0, TRANSPARENT_ALWAYS, PLAIN),
    CACHE(l1i, CPU_MAX_SMALL_ENTRIES, PLAIN),
    CACHE(l1d, CPU_MAX_SMALL_ENTRIES, PLAIN),
    CACHE(l2, CPU_MAX_ENTRIES, MAY_BE_ABSENT),
    CACHE(llc, CPU_MAX_ENTRIES, PLAIN),
    KEY("llc.share", llc_share, VALUE_BYTES, 1, CPU_MAX_ENTRIES, IN_LINES | MAY_BE_ABSENT),
    KEY("llc.cores", llc_cores, VALUE_COUNT, 1, 4096, MAY_BE_ABSENT),
    KEY("llc.half_life", llc_half_life, VALUE_COUNT, MIN_HALF_LIFE, MAX_HALF_LIFE, MAY_BE_ABSENT),
    TABLE("itlb", itlb, CPU_MAX_SMALL_ENTRIES, MAY_BE_ABSENT),
    TABLE("dtlb", dtlb, CPU_MAX_SMALL_ENTRIES, MAY_BE_ABSENT),
    TABLE("l2tlb", l2tlb, CPU_MAX_ENTRIES, MAY_BE_ABSENT),
    TABLE("btb", predictor.target_buffer, CPU_MAX_SMALL_ENTRIES, PLAIN),
    KEY("btb.near_entries", predictor.near_targets, VALUE_COUNT, 1, CPU_MAX_SMALL_ENTRIES, PLAIN),
    KEY("predictor.kind", predictor.kind, VALUE_PREDICTOR, 0, PREDICTOR_CACHEGRIND, PLAIN),
    KEY("predictor.tagged_entries", predictor.tagged_entries, VALUE_COUNT, MIN_TAGGED, MAX_TAGGED, POWER_OF_TWO),
    KEY("predictor.history1", predictor.history[0], VALUE_COUNT, 1, CPU_MAX_HISTORY, PLAIN),
    KEY("predictor.history2", predictor.history[1], VALUE_COUNT, 1, CPU_MAX_HISTORY, PLAIN),
    KEY("predictor.history3", predictor.history[2], VALUE_COUNT, 1, CPU_MAX_HISTORY, PLAIN),
    KEY("predictor.indirect_entries", predictor.indirect_entries, VALUE_COUNT, MIN_TAGGED, MAX_TAGGED, POWER_OF_TWO),
    KEY("predictor.return_stack", predictor.return_stack, VALUE_COUNT, 1, CPU_MAX_RETURN_STACK, PLAIN),
    COST(instruction), COST(l1_miss), COST(l2_miss), COST(llc_miss),
    COST(l1_tlb_miss), COST(page_walk), COST(walk_from_llc), COST(walk_from_memory),
    COST(branch_miss), COST(btb_miss),
    KEY("core.window", core.window, VALUE_COUNT, 1, CPU_MAX_WINDOW, MAY_BE_ABSENT),
    KEY("core.scheduler", core.scheduler, VALUE_COUNT, 1, CPU_MAX_SCHEDULER, PLAIN),
    KEY("core.op_cache", core.op_cache, VALUE_COUNT, 1, 1 << 20, MAY_BE_ABSENT),
    KEY("core.stores", core.stores, VALUE_COUNT, 1, CPU_MAX_STORES, PLAIN),
    KEY("core.miss_buffers", core.miss_buffers, VALUE_COUNT, 1, CPU_MAX_MISS_BUFFERS, PLAIN),
    KEY("core.vector_size", core.vector_bytes, VALUE_BYTES, 16, 64, POWER_OF_TWO),
    KEY("core.prefetch_stride", core.prefetch_bytes, VALUE_BYTES, 1, 1 << 30, MAY_BE_ABSENT),
    KEY("core.prefetch_streams", core.prefetch_streams, VALUE_COUNT, 1, CPU_MAX_PREFETCH_STREAMS, PLAIN),
    KEY("core.prefetch_distance", core.prefetch_distance, VALUE_COUNT, 1, CPU_MAX_PREFETCH_DISTANCE, PLAIN),
    KEY("core.timed_one_in", core.timed_one_in, VALUE_COUNT, 1, 100000, PLAIN),
    LATENCY(load), LATENCY(forward), LATENCY(vector_forward), LATENCY(failed_forward),
    LATENCY(split), LATENCY(masked_fault), LATENCY(divide), LATENCY(vector),
    LATENCY(scaled_address), LATENCY(word_multiply), LATENCY(float_add), LATENCY(float_multiply), LATENCY(float_divide),
    LATENCY(locked), LATENCY(string), LATENCY(fence), LATENCY(syscall),
    INTERVAL(instruction), INTERVAL(integer), INTERVAL(multiply), INTERVAL(divide), INTERVAL(vector),
    INTERVAL(word_multiply), INTERVAL(floating), INTERVAL(float_divide), INTERVAL(load), INTERVAL(store),
    INTERVAL(decode), INTERVAL(taken_branch), INTERVAL(call), INTERVAL(indirect_branch),
    INTERVAL(loop_branch), INTERVAL(far_branch), INTERVAL(string_line),
    INTERVAL(l2_line), INTERVAL(llc_line), INTERVAL(memory_line), INTERVAL(l2_tlb), INTERVAL(page_walk),
    INTERVAL(same_set_load), INTERVAL(same_set_store),
    COHERENCE(transfer), COHERENCE(hold), COHERENCE(locked_hold),
    KERNEL(call), KERNEL(file_call), KERNEL(path), KERNEL(mapping), KERNEL(process), KERNEL(copy),
    KERNEL(fault), KERNEL(new_page), KERNEL(file_page),
};
// clang-format on

G_STATIC_ASSERT(G_N_ELEMENTS(keys) == CPU_KEY_COUNT);
G_STATIC_ASSERT(CPU_TAGGED_TABLES == 3);
G_STATIC_ASSERT(sizeof(CpuLayout) == sizeof(uint32_t));
G_STATIC_ASSERT(sizeof(CountingRules) == sizeof(uint32_t) &&
                sizeof(PredictorKind) == sizeof(uint32_t) &&
                sizeof(TransparentPages) == sizeof(uint32_t));

static uint32_t *field_of(const CpuModel *model, const ModelKey *key) {
    return G_STRUCT_MEMBER_P(model, key->offset);
}

static uint32_t unit_of(const CpuModel *model, const ModelKey *key) {
    return key->flags & IN_LINES ? model->line_bytes : 1;
}

static const ModelKey *find_key(const char *name, GError **error) {
    const char *names[CPU_KEY_COUNT + 1] = {0};
    for (size_t i = 0; i < CPU_KEY_COUNT; i++) {
        if (g_ascii_strcasecmp(name, keys[i].name) == 0) return &keys[i];
        names[i] = keys[i].name;
    }
    g_autofree char *hint = suggest_names(name, names);
    error_set(error, ERROR_BAD_INPUT, "unknown key '%s'%s", name,
              *hint ? hint : "; 'misscope models generic' shows every key");
    return NULL;
}

bool cpu_draft_set(CpuDraft *draft, const char *name, const char *text, GError **error) {
    const ModelKey *key = find_key(name, error);
    if (!key) return false;
    ptrdiff_t i = key - keys;
    if (draft->set_in[i] == draft->layer)
        return error_set(error, ERROR_BAD_INPUT, "%s is given twice; keep one", key->name);
    draft->set_in[i] = draft->layer;
    return cpu_value_parse(key->kind, text, &draft->value[i]) ||
           error_set(error, ERROR_BAD_INPUT, "%s is '%s', but must be %s", key->name, text,
                     cpu_value_expected(key->kind));
}

static bool check_value(const ModelKey *key, uint32_t value, uint32_t unit, GError **error) {
    if (value == 0 && key->flags & MAY_BE_ABSENT) return true;
    g_autofree char *found = cpu_value_format(key->kind, value);
    if (value / unit < key->min || value / unit > key->max) {
        g_autofree char *min = cpu_value_format(key->kind, (uint64_t)key->min * unit);
        g_autofree char *max = cpu_value_format(key->kind, (uint64_t)key->max * unit);
        return error_set(error, ERROR_BAD_INPUT, "%s is %s, but must be from %s to %s", key->name,
                         found, min, max);
    }
    if (value % unit)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is %s, but must be a multiple of line.size (%u)", key->name, found,
                         unit);
    if (key->flags & POWER_OF_TWO && value & (value - 1))
        return error_set(error, ERROR_BAD_INPUT, "%s is %s, but must be a power of two", key->name,
                         found);
    return true;
}

static bool finish_ways(const CpuDraft *draft, size_t i, CpuModel *model, GString *adjusted,
                        GError **error) {
    const ModelKey *key = &keys[i], *size_key = &keys[i - 1];
    uint32_t entries = *field_of(model, size_key);
    if (entries == 0) return true;
    uint32_t ways = draft->value[i] == WAYS_FULL ? entries : draft->value[i];
    if (!check_value(key, ways, 1, error)) return false;
    uint32_t fewer = 1U << (g_bit_storage(ways) - 1); // the power of two below
    bool was_resized = draft->set_in[i] < draft->set_in[i - 1];
    if (entries % ways && was_resized && entries % fewer == 0) {
        ways = fewer;
        g_string_append_printf(adjusted, ",%s=%u", key->name, ways);
    }
    *field_of(model, key) = ways;
    return entries % ways == 0 ||
           error_set(
               error, ERROR_BAD_INPUT,
               "%s gives %u %s, which do not divide into sets of %u (%s); change one of the two",
               size_key->name, entries, size_key->flags & IN_LINES ? "lines" : "entries", ways,
               key->name);
}

static bool check_whole(const CpuModel *model, GError **error) {
    if (!model->itlb.entries != !model->dtlb.entries ||
        !model->l2tlb.entries != !model->dtlb.entries)
        return error_set(error, ERROR_BAD_INPUT,
                         "itlb.entries, dtlb.entries and l2tlb.entries are %u, %u and %u; a model "
                         "has all three TLBs or none",
                         model->itlb.entries, model->dtlb.entries, model->l2tlb.entries);
    const uint32_t *history = model->predictor.history;
    for (int i = 1; i < CPU_TAGGED_TABLES; i++)
        if (history[i] <= history[i - 1])
            return error_set(
                error, ERROR_BAD_INPUT,
                "predictor.history%d is %u, but must be above predictor.history%d (%u)", i + 1,
                history[i], i, history[i - 1]);
    return true;
}

bool cpu_draft_finish(const CpuDraft *draft, CpuModel *model, GString *adjusted, GError **error) {
    *model = (CpuModel){.line_bytes = 1};
    for (size_t i = 0; i < CPU_KEY_COUNT; i++) {
        if (keys[i].kind == VALUE_WAYS) {
            if (!finish_ways(draft, i, model, adjusted, error)) return false;
            continue;
        }
        uint32_t unit = unit_of(model, &keys[i]);
        if (!check_value(&keys[i], draft->value[i], unit, error)) return false;
        *field_of(model, &keys[i]) = draft->value[i] / unit;
    }
    // A share that was stated for another size says nothing about this one.
    if (draft->set_in[find_key("llc.share", NULL) - keys] <
        draft->set_in[find_key("llc.size", NULL) - keys])
        model->llc_share = 0;
    return check_whole(model, error);
}

const char *cpu_key_name(size_t index) {
    return keys[index].name;
}

CpuValueKind cpu_key_kind(const char *key) {
    return find_key(key, NULL)->kind;
}

uint64_t cpu_key_value(const CpuModel *model, const char *key) {
    const ModelKey *found = find_key(key, NULL);
    return (uint64_t)*field_of(model, found) * unit_of(model, found);
}

void cpu_keys_write(const CpuModel *model, Ini *file) {
    for (const ModelKey *key = keys; key < keys + CPU_KEY_COUNT; key++) {
        uint64_t value = (uint64_t)*field_of(model, key) * unit_of(model, key);
        if (key->kind == VALUE_WAYS && value == 0) continue;
        if (key->kind == VALUE_WAYS && value == *field_of(model, key - 1)) value = WAYS_FULL;
        g_auto(GStrv) name = g_strsplit(key->name, ".", 2);
        g_autofree char *text = cpu_value_format(key->kind, value);
        ini_append(file, name[0], name[1], text);
    }
}
