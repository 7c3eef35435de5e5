#include "recorder/tools/heap/allocators.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/unwind.h"

static ModuleFacts facts_of_modules[MAX_MODULES];

static bool found_malloc, found_foreign;
static bool operators_must_run, families_share_code;
static _Atomic bool is_handed_over;
static _Atomic HeapCoverage coverage;

static AddressRange own_code[8]; // of the foreign allocators
static _Atomic size_t own_code_count;

ModuleFacts *module_facts(const Module *module) {
    return &facts_of_modules[module_index(module)];
}

void allocators_note_kind(const Module *module, AllocatorKind kind) {
    module_facts(module)->allocator = kind;
    found_malloc |= kind != ALLOCATOR_ABSENT;
    found_foreign |= allocator_is_foreign(kind);
}

void allocators_note_own_code(AddressRange code) {
    if (own_code_count == COUNT_OF(own_code)) return;
    own_code[own_code_count] = code;
    own_code_count++;
}

void allocators_note_observed_function(void) {
    operators_must_run = true;
}

void allocators_note_shared_code(void) {
    families_share_code = true;
}

bool allocators_have_foreign(void) {
    return found_foreign;
}

bool allocators_operators_must_run(void) {
    return operators_must_run;
}

HeapCoverage allocators_coverage(void) {
    return found_malloc ? coverage : COVERAGE_NONE;
}

void allocators_limit_coverage(HeapCoverage limit) {
    for (HeapCoverage old = coverage;
         old < limit && !atomic_compare_exchange_weak(&coverage, &old, limit);) {
    }
}

bool allocators_tell_families(void) {
    return !operators_must_run && !families_share_code;
}

bool allocators_made_call(const GuestAddress *frames, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        GuestAddress address = heap_frame_address(frames[i]);
        for (size_t part = 0; part < own_code_count; part++)
            if (address >= own_code[part].start && address < own_code[part].end) return true;
    }
    return false;
}

void allocators_hand_over(void) {
    is_handed_over = true;
    allocators_limit_coverage(COVERAGE_PARTIAL);
}

static AllocatorKind kind_at_entry(const Thread *thread) {
    const Module *module = modules_find(thread->context.pc);
    return module ? module_facts(module)->allocator : ALLOCATOR_ABSENT;
}

bool allocators_leave_new_blocks(const Thread *thread) {
    return is_handed_over && allocator_is_foreign(kind_at_entry(thread));
}

// Nothing says which memory is the allocator's, but a variable's is not. The C++ library's
// operators pass the block on to free, which is then asked again.
bool allocators_claim_block(const Thread *thread, GuestAddress block) {
    if (!found_foreign) return false;
    AllocatorKind kind = kind_at_entry(thread);
    FrameIdentity frame;
    if ((kind != ALLOCATOR_ABSENT && !allocator_is_foreign(kind)) || block < arch_page_bytes() ||
        (coverage == COVERAGE_WHOLE && modules_hold_data(block)) ||
        unwind_find_frame(&thread->context, thread->context.pc, block, &frame))
        return false;
    allocators_limit_coverage(COVERAGE_PARTIAL);
    return true;
}

bool allocators_keep_empty_blocks(const Thread *thread) {
    AllocatorKind kind = kind_at_entry(thread);
    return kind == ALLOCATOR_MIMALLOC || kind == ALLOCATOR_MUSL;
}
