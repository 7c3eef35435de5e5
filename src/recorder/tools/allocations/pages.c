#include "recorder/tools/allocations/pages.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/ledger.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>

enum { MAX_RANGES = 1 << 24 };

static Block *ranges; // by falling address, since the kernel hands addresses out in that order
static size_t range_count;
static GuestAddress last_break;

// The index of the first range that starts below the address.
static size_t first_below(GuestAddress address) {
    size_t low = 0;
    for (size_t high = range_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (ranges[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert_range(Block range) {
    if (range_count == MAX_RANGES)
        recorder_fail(STATUS_FAILED, "the program holds more than %d mappings at once", MAX_RANGES);
    const size_t index = first_below(range.start);
    memmove(&ranges[index + 1], &ranges[index], (range_count++ - index) * sizeof range);
    ranges[index] = range;
}

// Makes the address a boundary between ranges. Massif does not show how many there are.
static void split_at(GuestAddress address) {
    const size_t index = first_below(address);
    if (index == range_count || ranges[index].start + ranges[index].size_bytes <= address) return;
    Block upper = ranges[index];
    ranges[index].size_bytes = address - upper.start;
    upper.size_bytes -= ranges[index].size_bytes;
    upper.start = address;
    insert_range(upper);
}

static void unmap(Thread *thread, GuestAddress start, GuestAddress end) {
    split_at(start);
    split_at(end);
    const size_t first = first_below(end), limit = first_below(start);
    for (size_t i = first; i < limit; i++) ledger_free(thread, &ranges[i]);
    memmove(&ranges[first], &ranges[limit], (range_count - limit) * sizeof *ranges);
    range_count -= limit - first;
}

static void map(Thread *thread, GuestAddress start, GuestAddress end, Backtrace *trace) {
    if (start >= end) return;
    unmap(thread, start, end);
    Block range = {start, end - start, .site = sites_find(thread, NULL, trace)};
    ledger_allocate(thread, &range);
    insert_range(range);
}

static GuestAddress page_end(GuestAddress address) {
    return round_up(address, arch_page_bytes());
}

void pages_begin(Thread *thread) {
    Backtrace no_stack = {0};
    ranges = reserve(MAX_RANGES * sizeof *ranges);
    for (const Mapping *code = address_map_next_with(0, MAPPING_EXECUTE); code;
         code = address_map_next_with(code->end, MAPPING_EXECUTE)) {
        const Module *module = modules_find(code->end - 1) ?: modules_find(code->start);
        if (module)
            map(thread, round_down(module->image.start, arch_page_bytes()),
                page_end(module->image.end), &no_stack);
    }
}

void pages_note_call(const Syscall *call, long result) {
    const long number = call->number;
    if (sys_failed(result) ||
        (number != SYS_mmap && number != SYS_munmap && number != SYS_mremap && number != SYS_brk))
        return;
    Thread *thread = call->thread;
    const uint64_t *argument = call->arguments;
    const GuestAddress start = (GuestAddress)result;
    Backtrace trace;
    sites_unwind(thread, &trace);
    accounts_lock();
    if (number == SYS_munmap || number == SYS_mremap)
        unmap(thread, argument[0], page_end(argument[0] + argument[1]));
    if (number == SYS_mmap || number == SYS_mremap)
        map(thread, start, page_end(start + argument[number == SYS_mmap ? 1 : 2]), &trace);
    if (number == SYS_brk) {
        if (page_end(start) < last_break) unmap(thread, page_end(start), last_break);
        if (last_break) map(thread, last_break, page_end(start), &trace);
        last_break = page_end(start);
    }
    accounts_unlock();
}
