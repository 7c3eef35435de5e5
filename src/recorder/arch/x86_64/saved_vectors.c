#include "recorder/arch/x86_64/saved_vectors.h"

#include <cpuid.h>

// The state components that hold parts of vector registers.
enum { YMM_UPPER = 2, MASKS = 5, ZMM_UPPER = 6, ZMM_HIGH = 7, COMPONENT_COUNT };

static unsigned component_offsets[COMPONENT_COUNT];

void saved_vectors_init(void) {
    unsigned a, c, d;
    for (unsigned component = YMM_UPPER; component < COMPONENT_COUNT; component++)
        if (context_vector_mask >> component & 1)
            __cpuid_count(CPUID_COMPONENT_LEAF, component, a, component_offsets[component], c, d);
}

static uint64_t word_at(const Context *context, unsigned offset) {
    return *(const uint64_t *)(context->vector_state + offset);
}

uint64_t saved_vector_word(const Context *context, unsigned number, unsigned word) {
    unsigned offset = 8 * word;
    return word_at(context,
                   number >= 16   ? component_offsets[ZMM_HIGH] + 64 * (number - 16) + offset
                   : offset >= 32 ? component_offsets[ZMM_UPPER] + 32 * number + offset - 32
                   : offset >= 16 ? component_offsets[YMM_UPPER] + 16 * number + offset - 16
                                  : SAVED_XMM_OFFSET + 16 * number + offset);
}

uint64_t saved_mask(const Context *context, unsigned number) {
    return word_at(context, component_offsets[MASKS] + 8 * number);
}
