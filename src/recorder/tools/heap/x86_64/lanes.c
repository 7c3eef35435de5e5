#include "recorder/tools/heap/x86_64/lanes.h"

#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/marks.h"

#include <cpuid.h>
#include <string.h>

// The state components that hold parts of vector registers.
enum { YMM_UPPER = 2, MASKS = 5, ZMM_UPPER = 6, ZMM_HIGH = 7, COMPONENT_COUNT, XMM_OFFSET = 160 };

static unsigned component_offsets[COMPONENT_COUNT];

void lanes_init(void) {
    unsigned a, c, d;
    for (unsigned component = YMM_UPPER; component < COMPONENT_COUNT; component++)
        if (context_vector_mask >> component & 1)
            __cpuid_count(CPUID_COMPONENT_LEAF, component, a, component_offsets[component], c, d);
}

// The signed element at that offset of a vector register.
static int64_t element(const Context *context, ZydisRegister reg, unsigned offset,
                       unsigned size_bytes) {
    unsigned number = (unsigned)ZydisRegisterGetId(reg);
    size_t at = number >= 16   ? component_offsets[ZMM_HIGH] + 64 * (number - 16) + offset
                : offset >= 32 ? component_offsets[ZMM_UPPER] + 32 * number + offset - 32
                : offset >= 16 ? component_offsets[YMM_UPPER] + 16 * number + offset - 16
                               : XMM_OFFSET + 16 * number + offset;
    int64_t value = 0;
    memcpy(&value, context->vector_state + at, size_bytes);
    return size_bytes == 4 ? (int32_t)value : value;
}

static bool is_live(const Context *context, const Access *access, unsigned lane) {
    unsigned mask_bytes = access->definition.mask_bytes;
    if (mask_bytes) return element(context, access->mask, lane * mask_bytes, mask_bytes) < 0;
    const uint8_t *masks = context->vector_state + component_offsets[MASKS];
    return masks[8 * (access->mask - ZYDIS_REGISTER_K0) + lane / 8] >> lane % 8 & 1;
}

void heap_check_lanes(Thread *thread, const Access *access, GuestAddress base) {
    const Context *context = &thread->context;
    const AccessDefinition *definition = &access->definition;
    uint64_t size_bytes = definition->size_bytes, live_count = 0;
    for (unsigned lane = 0; lane < definition->lanes; lane++) {
        if (!is_live(context, access, lane)) continue;
        uint64_t offset = size_bytes * (definition->form == FORM_PACKED ? live_count++ : lane);
        if (definition->form == FORM_GATHER)
            offset = definition->scale * (uint64_t)element(context, access->second,
                                                           lane * definition->index_bytes,
                                                           definition->index_bytes);
        if (marks_room(base + offset, size_bytes) >= size_bytes) continue;
        faults_bad_access(thread,
                          &(BadAccess){base + offset, size_bytes, definition->kind != ACCESS_LOAD,
                                       BY_INSTRUCTION, NULL});
        return;
    }
}
