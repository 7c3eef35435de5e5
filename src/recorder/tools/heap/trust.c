#include "recorder/tools/heap/trust.h"

#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/state.h"

static _Atomic bool is_distrusted, has_blocks;

bool trust_holds(void) {
    return !is_distrusted;
}

void trust_note_block(void) {
    has_blocks = true;
}

void trust_end_locked(void) {
    if (is_distrusted) return;
    is_distrusted = true;
    if (has_blocks) allocators_limit_coverage(COVERAGE_COUNTED);
    client_blocks_allow_freed(CLIENT_OBSERVED);
}

void trust_end(void) {
    heap_lock();
    trust_end_locked();
    heap_unlock();
}

void trust_end_for_unseen_blocks(void) {
    trust_end();
    allocators_limit_coverage(COVERAGE_COUNTED);
}

bool trusted_allocator_is_running(const Thread *thread, StackId id) {
    if (!has_blocks || is_distrusted) return false;
    const HeapStack *stack = stacks_get(id);
    for (unsigned i = 0; i < stack->frame_count; i++) {
        const Module *module = modules_find(heap_frame_address(stack->frames[i]));
        if (module && module_facts(module)->allocator == ALLOCATOR_UNKNOWN &&
            !elf_view_is_program(&module->view))
            return true;
    }
    return heap_call_is_nested(thread);
}
