#include "recorder/tools/heap/roots.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/state.h"

#include <fcntl.h>

typedef struct {
    AddressRange range;
    RangeVisitor *visit;
} GuardedVisit;

static void run_visit(void *argument) {
    const GuardedVisit *visit = argument;
    visit->visit(visit->range);
}

static void visit_despite_faults(AddressRange range, RangeVisitor *visit) {
    if (range.start >= range.end || arch_try(run_visit, &(GuardedVisit){range, visit})) return;
    for (GuestAddress at = range.start, end; at < range.end; at = end) {
        end = min_u64(round_down(at, arch_page_bytes()) + arch_page_bytes(), range.end);
        arch_try(run_visit, &(GuardedVisit){{at, end}, visit});
    }
}

// Visits the pages that are in memory or in swap. Returns how far it got.
static GuestAddress visit_used_pages(long pagemap, AddressRange range, RangeVisitor *visit) {
    enum { PRESENT_OR_SWAPPED_SHIFT = 62 };
    static uint64_t pages[8192];
    GuestAddress at = range.start;
    while (at < range.end) {
        size_t count = min_u64(COUNT_OF(pages),
                               (range.end - 1) / arch_page_bytes() - at / arch_page_bytes() + 1);
        if (SYS(SYS_pread64, pagemap, pages, 8 * count, at / arch_page_bytes() * 8) !=
            (long)(8 * count))
            break;
        for (size_t i = 0; i < count; i++) {
            GuestAddress end =
                min_u64(round_down(at, arch_page_bytes()) + arch_page_bytes(), range.end);
            if (pages[i] >> PRESENT_OR_SWAPPED_SHIFT)
                visit_despite_faults((AddressRange){at, end}, visit);
            at = end;
        }
    }
    return at;
}

void roots_visit_readable(AddressRange range, RangeVisitor *visit) {
    enum { SPARSE_BYTES = 256 << 10 };
    if (range.start + SPARSE_BYTES <= range.end && !recorder.filtered) {
        long pagemap = SYS(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
        if (pagemap >= 0) {
            range.start = visit_used_pages(pagemap, range, visit);
            SYS(SYS_close, pagemap);
        }
    }
    visit_despite_faults(range, visit);
}

// A thread that was stopped at a system call has nothing live in its red zone or its vectors, and
// one that exits has nothing in any register.
static void visit_thread(Thread *thread, bool exits, bool in_syscall, RangeVisitor *visit) {
    const Context *context = &thread->context;
    GuestAddress registers = (GuestAddress)context->registers;
    if (!exits) visit((AddressRange){registers, registers + sizeof context->registers});
    visit(arch_pointer_registers(context));
    if (!in_syscall) visit(arch_vector_registers(context));
    mappings_set_stack_end(thread, arch_sp(context) - (in_syscall ? 0 : ARCH_RED_ZONE_BYTES));
}

// A program may write pointers and then protect them, as the loader does.
static bool may_hold_pointers(const Mapping *mapping) {
    if (!(mapping->flags & MAPPING_READ) || (mapping->flags & (MAPPING_LENT | MAPPING_RECORDER)))
        return false;
    return mapping->flags & (MAPPING_WRITE | MAPPING_WAS_WRITABLE);
}

// A function that calls others keeps nothing in its red zone. If one does use it, then the
// request's own arguments are there.
static void visit_requester(Thread *thread, RangeVisitor *visit) {
    GuestAddress sp = arch_sp(&thread->context);
    visit_thread(thread, false, true, visit);
    if (arch_client_request(&thread->context) < sp)
        mappings_set_stack_end(thread, sp - ARCH_RED_ZONE_BYTES);
}

static void visit_memory(RangeVisitor *visit) {
    AddressRange dead;
    bool has_dead = mappings_next_dead(0, &dead);
    const Mapping *mapping;
    for (GuestAddress at = 0; (mapping = address_map_next(at));) {
        at = max_u64(at, mapping->start);
        if (has_dead && dead.end <= at) has_dead = mappings_next_dead(at, &dead);
        if (has_dead && dead.start <= at) {
            at = dead.end;
            continue;
        }
        AddressRange range = {at, has_dead ? min_u64(mapping->end, dead.start) : mapping->end};
        if (may_hold_pointers(mapping))
            (mapping->flags & MAPPING_SHARED ? visit_despite_faults : roots_visit_readable)(range,
                                                                                            visit);
        at = range.end;
    }
}

void roots_visit(Thread *caller, ScanOccasion occasion, RangeVisitor *visit) {
    for (Thread *thread = thread_first(); thread; thread = thread->next) {
        bool exits = thread == caller && occasion == SCAN_AT_EXIT;
        if (thread == caller && occasion == SCAN_AT_REQUEST)
            visit_requester(thread, visit);
        else if (exits || !heap_thread(thread)->has_exited)
            visit_thread(thread, exits, exits || thread->ring.control->in_syscall, visit);
    }
    visit_memory(visit);
    for (Thread *thread = thread_first(); thread; thread = thread->next)
        if (!heap_thread(thread)->has_exited) mappings_clear_stack_end(thread);
}
