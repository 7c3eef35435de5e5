#include "recorder/arch/x86_64/pinned_state.h"

#include "recorder/core/thread.h"

#include <cpuid.h>

enum { BYTES_UP_TO_AVX = 832 }; // where that component ends in an area

static _Atomic uint32_t components = COMPONENTS_UP_TO_AVX, size_bytes = BYTES_UP_TO_AVX;

uint32_t pinned_state_components(void) {
    return components;
}

uint32_t pinned_state_bytes(void) {
    return size_bytes;
}

void pinned_state_add_avx512(void) {
    enum { LAST_AVX512_COMPONENT = 7 };
    if (components == context_vector_mask) return;
    uint32_t last_bytes, last_offset, unused[2];
    __cpuid_count(CPUID_COMPONENT_LEAF, LAST_AVX512_COMPONENT, last_bytes, last_offset, unused[0],
                  unused[1]);
    size_bytes = last_offset + last_bytes;
    components = (uint32_t)context_vector_mask;
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        thread->context.pinned_components = components;
}
