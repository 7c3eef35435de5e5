#include "recorder/tools/heap/client_requests.h"

#include "recorder/tools/common/printing.h"
#include "recorder/tools/common/valgrind_requests.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/ending.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/leak_scan.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/named_ranges.h"
#include "recorder/tools/heap/pools.h"
#include "recorder/tools/heap/stack_marks.h"
#include "recorder/tools/heap/state.h"

// The answer to the last search for leaks, which COUNT_LEAKS is about.
static HeapAnswer last_search;

// Returns whether some byte may not be accessed, and gives the first.
static bool find_bad_byte(Thread *thread, GuestAddress start, uint64_t size_bytes,
                          GuestAddress *bad) {
    do *bad = start + min_u64(marks_room(start, size_bytes), mappings_room(start, size_bytes));
    while (*bad - start < size_bytes &&
           stack_marks_lift_stale(thread, thread->context.pc - 1, *bad));
    return *bad - start < size_bytes;
}

static GuestAddress check_range(Thread *thread, GuestAddress start, uint64_t size_bytes) {
    GuestAddress bad;
    if (!find_bad_byte(thread, start, size_bytes, &bad)) return 0;
    faults_failed_check(thread, bad, size_bytes - (bad - start));
    return bad;
}

// `bits` has a byte for each of the range's, which is 0 if that is defined.
static uint64_t exchange_validity(Thread *thread, GuestAddress start, GuestAddress bits,
                                  uint64_t size_bytes, bool gets) {
    enum { DONE = 1, NOT_ADDRESSABLE = 3 };
    static const uint8_t zeros[256];
    GuestAddress bad;
    if (find_bad_byte(thread, start, size_bytes, &bad) ||
        find_bad_byte(thread, bits, size_bytes, &bad))
        return NOT_ADDRESSABLE;
    for (uint64_t done = 0; gets && done < size_bytes; done += sizeof zeros)
        guest_write(bits + done, zeros, min_u64(size_bytes - done, sizeof zeros));
    return DONE;
}

static void give_leak_counts(const uint64_t *places, bool in_blocks) {
    const HeapAmount *leaks = last_search.leaks;
    const HeapAmount amounts[] = {
        {leaks[HELD_DEFINITE].bytes + leaks[HELD_INDIRECT].bytes,
         leaks[HELD_DEFINITE].blocks + leaks[HELD_INDIRECT].blocks},
        leaks[HELD_POSSIBLE],
        leaks[HELD_REACHABLE],
        last_search.suppressed_leaks,
    };
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        guest_write(places[i], in_blocks ? &amounts[i].blocks : &amounts[i].bytes, 8);
}

// Other threads are stopped first, since one that waits for the heap's lock cannot leave the cache.
static void search_for_leaks(Thread *thread, uint64_t is_summary, uint64_t scope) {
    if (!leak_scan_stop_threads()) return;
    heap_lock();
    leak_scan(thread, SCAN_AT_REQUEST);
    HeapSearch search = {scope < SEARCH_SCOPE_COUNT ? (uint32_t)scope : SEARCH_ALL,
                         is_summary == 1};
    last_search = messages_ask(thread, (HeapMessage){HEAP_SAYS_SEARCH, .search = search});
    heap_unlock();
}

static void serve_block_request(Thread *thread, const uint64_t *a, uint64_t *result) {
    switch (a[0]) {
    case MALLOCLIKE_BLOCK:
        return pools_malloclike(thread, a[1], a[2], (uint32_t)a[3]);
    case FREELIKE_BLOCK:
        return pools_freelike(thread, a[1], (uint32_t)a[2]);
    case RESIZEINPLACE_BLOCK:
        return pools_resize(thread, a[1], a[2], a[3], (uint32_t)a[4]);
    case CREATE_MEMPOOL:
        return pool_create(a[1], (uint32_t)a[2], (unsigned)a[4]);
    case DESTROY_MEMPOOL:
        return pool_destroy(thread, a[1]);
    case MEMPOOL_ALLOC:
        return pool_allocate(thread, a[1], a[2], a[3]);
    case MEMPOOL_FREE:
        return pool_free(thread, a[1], a[2]);
    case MEMPOOL_TRIM:
        return pool_trim(thread, a[1], (AddressRange){a[2], a[2] + a[3]});
    case MOVE_MEMPOOL:
        return pool_move(thread, a[1], a[2]);
    case MEMPOOL_CHANGE:
        return pool_change(thread, a[1], a[2], a[3], a[4]);
    case MEMPOOL_EXISTS:
        *result = pool_exists(a[1]);
        return;
    default:
        return;
    }
}

static uint64_t print(Thread *thread, const uint64_t *a) {
    static char text[HEAP_MAX_TEXT_BYTES];
    uint64_t length = print_for_program(text, sizeof text, a[1], a[2]);
    messages_print(thread, text, a[0] == CLIENT_PRINTF_BACKTRACE ? request_stack(thread) : 0);
    return length;
}

// Returns the request's result, which is `otherwise` for one that is not served.
static uint64_t serve(Thread *thread, const uint64_t *a, uint64_t otherwise) {
    const uint64_t marked = UINT64_MAX;
    switch (a[0]) {
    case RUNNING_ON_VALGRIND:
        return 1;
    case CLIENT_PRINTF:
    case CLIENT_PRINTF_BACKTRACE:
        return heap_settings.is_memcheck ? print(thread, a) : otherwise;
    case MAKE_MEM_NOACCESS:
        pools_forbid(thread, a[1], a[2]);
        return marked;
    case MAKE_MEM_UNDEFINED:
    case MAKE_MEM_DEFINED:
        marks_allow(a[1], a[2]);
        return marked;
    case MAKE_MEM_DEFINED_IF_ADDRESSABLE:
        return marked;
    case CHECK_MEM_IS_ADDRESSABLE:
    case CHECK_MEM_IS_DEFINED:
        return check_range(thread, a[1], a[2]);
    case GET_VBITS:
    case SET_VBITS:
        return exchange_validity(thread, a[1], a[2], a[3], a[0] == GET_VBITS);
    case CREATE_BLOCK:
        return named_ranges_add(a[1], a[2], a[3], request_stack(thread));
    case DISCARD:
        return !named_ranges_discard(a[2]);
    case COUNT_LEAKS:
    case COUNT_LEAK_BLOCKS:
        give_leak_counts(a + 1, a[0] == COUNT_LEAK_BLOCKS);
        return 0;
    case COUNT_ERRORS:
        return messages_ask(thread, (HeapMessage){.kind = HEAP_SAYS_COUNT}).error_count;
    case CHANGE_ERROR_DISABLEMENT:
        if (a[1] == 1 || heap_thread(thread)->muted)
            heap_thread(thread)->muted += a[1] == 1 ? 1 : UINT32_MAX;
        return 0;
    case ENABLE_ERRORS_IN_RANGE:
    case DISABLE_ERRORS_IN_RANGE:
        marks_ignore(a[1], a[2], a[0] == DISABLE_ERRORS_IN_RANGE);
        return a[2] != 0;
    default:
        serve_block_request(thread, a, &otherwise);
        return otherwise;
    }
}

void client_requests_serve(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result) {
    bool is_for_any_tool = words[0] == CLIENT_PRINTF || words[0] == CLIENT_PRINTF_BACKTRACE ||
                           words[0] == COUNT_ERRORS || words[0] == CHANGE_ERROR_DISABLEMENT;
    if (heap_settings.memcheck.checks_no_memory && !is_for_any_tool) return;
    recorder_lock();
    ending_stop_if_another_ends(thread);
    if (words[0] == DO_LEAK_CHECK) {
        search_for_leaks(thread, words[1], words[2]);
    } else {
        heap_lock();
        *result = serve(thread, words, *result);
        heap_unlock();
        accesses_apply_widening();
    }
    recorder_unlock();
}
