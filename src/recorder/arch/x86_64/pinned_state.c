#include "recorder/arch/x86_64/pinned_state.h"

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <cpuid.h>

enum { X87_SSE_AVX_BYTES = 832 };

static _Atomic uint32_t components = X87_SSE_AVX, size_bytes = X87_SSE_AVX_BYTES;

uint32_t pinned_state_components(void) {
    return components;
}

uint32_t pinned_state_bytes(void) {
    return size_bytes;
}

void pinned_state_add_avx512(void) {
    enum { STATE_LEAF = 0xd, LAST_AVX512_COMPONENT = 7 };
    if (components == context_vector_mask) return;
    uint32_t last_bytes, last_offset, unused[2];
    __cpuid_count(STATE_LEAF, LAST_AVX512_COMPONENT, last_bytes, last_offset, unused[0], unused[1]);
    size_bytes = last_offset + last_bytes;
    components = (uint32_t)context_vector_mask;
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        thread->context.pinned_components = components;
}

bool pinned_state_arch_prctl(int code, uint64_t argument, long *result) {
    enum { GET_SUPPORTED = 0x1021, GET_PERMITTED, REQUEST, GET_FOR_GUESTS, REQUEST_FOR_GUESTS };
    if (code == REQUEST || code == REQUEST_FOR_GUESTS)
        *result = -EOPNOTSUPP;
    else if (code == GET_SUPPORTED || code == GET_PERMITTED || code == GET_FOR_GUESTS)
        *result = guest_write(argument, &(uint64_t){X87_SSE_AVX}, 8) ? 0 : -EFAULT;
    else
        return false;
    return true;
}
