#include "recorder/tools/definedness/validity_requests.h"

#include "recorder/tools/common/valgrind_requests.h"
#include "recorder/tools/definedness/reports.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"

static Origin origin_here(Thread *thread, UndefinedOrigin kind) {
    if (!definedness_settings.tracks_origins) return 0;
    heap_lock();
    StackId stack = request_stack(thread);
    heap_unlock();
    return origin_of(kind, stack);
}

static void begin_block(Thread *thread, GuestAddress start, uint64_t size_bytes) {
    if (start) memory_undefine(start, size_bytes, origin_here(thread, ORIGIN_HEAP));
}

// `bits` has a shadow byte for each of the range's bytes.
static void exchange_bits(Thread *thread, GuestAddress start, GuestAddress bits,
                          uint64_t size_bytes, bool gets) {
    uint8_t *shadow = memory_shadow(start);
    if (!shadow) return;
    if (gets) {
        guest_write(bits, shadow, size_bytes);
    } else {
        guest_read(shadow, bits, size_bytes);
        memory_set_origin(start, size_bytes, origin_here(thread, ORIGIN_REQUEST));
    }
}

void validity_requests_serve(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                             uint64_t *result) {
    enum { IS_ADDRESSABLE = 1 };
    const uint64_t *a = words;
    switch (a[0]) {
    case MAKE_MEM_UNDEFINED:
        return memory_undefine(a[1], a[2], origin_here(thread, ORIGIN_REQUEST));
    case MAKE_MEM_DEFINED:
    case MAKE_MEM_DEFINED_IF_ADDRESSABLE:
        return memory_define(a[1], a[2]);
    case CHECK_MEM_IS_DEFINED:
        if (!*result) *result = report_buffer(thread, BY_REQUEST, NULL, a[1], a[2]);
        return;
    case GET_VBITS:
    case SET_VBITS:
        if (*result == IS_ADDRESSABLE) exchange_bits(thread, a[1], a[2], a[3], a[0] == GET_VBITS);
        return;
    case MALLOCLIKE_BLOCK: // its last argument says whether the block is zeroed
        return (uint32_t)a[4] ? memory_define(a[1], a[2]) : begin_block(thread, a[1], a[2]);
    case MEMPOOL_ALLOC:
        return begin_block(thread, a[2], a[3]);
    case RESIZEINPLACE_BLOCK:
        if (a[3] > a[2]) begin_block(thread, a[1] + a[2], a[3] - a[2]);
        return;
    default:
        return;
    }
}
