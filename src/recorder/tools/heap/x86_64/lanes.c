#include "recorder/tools/heap/x86_64/lanes.h"

#include "recorder/arch/x86_64/saved_vectors.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/marks.h"

// The signed element at that offset of a vector register.
static int64_t element(const Context *context, ZydisRegister reg, unsigned offset,
                       unsigned size_bytes) {
    uint64_t word = saved_vector_word(context, (unsigned)ZydisRegisterGetId(reg), offset / 8);
    return size_bytes == 4 ? (int32_t)(word >> 8 * (offset % 8)) : (int64_t)word;
}

static bool is_live(const Context *context, const Access *access, unsigned lane) {
    unsigned mask_bytes = access->definition.mask_bytes;
    if (mask_bytes) return element(context, access->mask, lane * mask_bytes, mask_bytes) < 0;
    return saved_mask(context, access->mask - ZYDIS_REGISTER_K0) >> lane & 1;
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
