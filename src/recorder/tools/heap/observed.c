#include "recorder/tools/heap/observed.h"

#include "recorder/core/recorder.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/trust.h"

#include <elf.h>

// As if it had been taken at the entry of the function that has just returned.
static StackId stack_of_call(const Thread *thread) {
    Backtrace callers, trace;
    unwind(&thread->context, thread->context.pc - 1, heap_settings.max_frames - 1, &callers);
    trace.count = callers.count + 1;
    trace.hash = callers.hash + heap_thread(thread)->entry;
    trace.frames[0] = heap_thread(thread)->entry;
    for (unsigned i = 0; i < callers.count; i++) trace.frames[i + 1] = callers.frames[i];
    return stacks_intern(&trace, heap_thread(thread)->allocator_call.function->name);
}

// The program holds such a block by a pointer past the wrapper's header, or by those to its parts.
static void note_wrapped_block(GuestAddress start, uint64_t size_bytes) {
    enum { MOST_HEADER_BYTES = 4096 };
    HeapSlot slot = slot_of(start);
    if (slot.block->state != BLOCK_LIVE) return;
    if (start != slot.start) slot.block->family = FAMILY_CARVED;
    // A block that is much larger than what was asked for is being handed out in parts.
    if (slot.block->size_bytes / 2 > size_bytes + MOST_HEADER_BYTES)
        allocators_limit_coverage(COVERAGE_COUNTED);
}

static void vet(const Module *module) {
    if (!trust_holds() || (module && module_facts(module)->is_vetted)) return;
    if (module && allocator_is_self_contained(module))
        module_facts(module)->is_vetted = true;
    else
        trust_end_locked();
}

static void add_block(GuestAddress start, uint64_t size_bytes, StackId stack) {
    const BlockTree *tree = &client_blocks[CLIENT_OBSERVED];
    // A live block in the same place must have been freed unseen.
    for (TreeBlock *old; (old = block_tree_last_up_to(tree, start + max_u64(size_bytes, 1) - 1)) &&
                         old->start + max_u64(old->size_bytes, 1) > start;) {
        trust_end_locked();
        client_block_end(old, 0);
    }
    // Freed blocks that it reuses are not watched any longer, even where they reach beyond it: the
    // allocator may have rounded the size up, or put a header there that the program's macros read.
    AddressRange reused = client_blocks_forget_freed(start - 1, size_bytes + 2);
    if (trust_holds()) marks_allow(reused.start, reused.end - reused.start);
    client_block_add(CLIENT_OBSERVED, NULL, start, size_bytes, stack);
    allocators_limit_coverage(!trust_holds() ? COVERAGE_COUNTED : COVERAGE_OBSERVED);
}

static void on_result(Thread *thread) {
    const AllocatorCall *call = &heap_thread(thread)->allocator_call;
    const AllocatorFunction *function = call->function;
    if (function->action == ALLOCATOR_FREES || function->action == ALLOCATOR_MEASURES) return;
    GuestAddress block = allocator_call_result(call, thread);
    heap_lock();
    if (in_heap(block)) {
        note_wrapped_block(block, call->size_bytes);
    } else if (block) {
        trust_note_block();
        vet(modules_find(heap_thread(thread)->entry));
        add_block(block, call->size_bytes, stack_of_call(thread));
    } else if (heap_thread(thread)->resized.start && call->size_bytes) { // realloc has failed
        add_block(heap_thread(thread)->resized.start, heap_thread(thread)->resized.size_bytes,
                  heap_thread(thread)->resized.stack);
    }
    heap_unlock();
}

// This comes before the call, since another thread may get the address before that returns.
static void end_block(Thread *thread, const AllocatorFunction *function, TreeBlock *block) {
    StackId stack = 0;
    if (trust_holds()) {
        Backtrace trace;
        unwind(&thread->context, thread->context.pc, heap_settings.max_frames, &trace);
        stack = stacks_intern(&trace, function->name);
        marks_forbid(block->start, block->size_bytes);
    }
    client_block_end(block, stack);
}

// Returns false after a double free, which must not reach the allocator.
static bool release(Thread *thread, const AllocatorFunction *function, GuestAddress start,
                    bool is_nested) {
    TreeBlock *block = client_block_find(CLIENT_OBSERVED, NULL, start);
    if (block && !is_nested) {
        heap_thread(thread)->resized.start = start;
        heap_thread(thread)->resized.size_bytes = block->size_bytes;
        heap_thread(thread)->resized.stack = block->allocated_at;
    }
    if (block) end_block(thread, function, block);
    if (block || is_nested || !trust_holds()) return true;
    const TreeBlock *freed = client_block_freed(start);
    if (!freed || freed->start != start) {
        trust_end_locked();
        return true;
    }
    faults_bad_call(thread, FAULT_INVALID_FREE, function->name, start);
    return false;
}

void observed_call(Thread *thread, const void *data) {
    const AllocatorFunction *function = data;
    AllocatorCall *call = &heap_thread(thread)->allocator_call;
    bool gives = function->action == ALLOCATOR_GIVES || function->action == ALLOCATOR_GIVES_THROUGH;
    GuestAddress old = gives ? 0 : *hook_argument(thread, 1);
    bool has_own_block = old && !in_heap(old);
    if (!gives && function->action != ALLOCATOR_RESIZES && !has_own_block) return;
    // A call that an exception has left looks like one in progress, when it is made again.
    bool is_again =
        gives && call->function == function && call->entry_sp == arch_sp(&thread->context);
    bool is_nested = !is_again && heap_call_is_nested(thread);
    if (!is_nested) {
        if (!heap_await_result(thread, function)) return;
        heap_thread(thread)->on_result = on_result;
        heap_thread(thread)->entry = thread->context.pc;
        heap_thread(thread)->resized.start = 0;
    }
    if (!has_own_block || function->action == ALLOCATOR_MEASURES) return;
    heap_lock();
    // What a nested realloc gives is not seen.
    if (is_nested && function->action == ALLOCATOR_RESIZES &&
        old != heap_thread(thread)->resized.start)
        trust_end_locked();
    bool goes_on = release(thread, function, old, is_nested);
    heap_unlock();
    if (goes_on) return;
    call->function = NULL;
    hook_return(thread, 0);
}

static void on_other_export(Thread *thread, const void *unused) {
    (void)unused;
    GuestAddress returns_to = 0;
    arch_return_address(&thread->context, &returns_to);
    if (trust_holds() && !heap_call_is_nested(thread) &&
        modules_find(returns_to) != modules_find(thread->context.pc))
        trust_end();
}

void observed_watch_exports(const Module *module) {
    // A file with more is no mere allocator, and hooks would slow down all the rest of it.
    enum { MOST_SYMBOLS = 1024 };
    static const Hook hook = {on_other_export, NULL};
    ElfSection table = elf_view_symbols(&module->view, true);
    const Elf64_Sym *symbols = (const Elf64_Sym *)table.bytes;
    size_t count = table.size_bytes / sizeof *symbols;
    if (elf_view_is_program(&module->view) || !count || count > MOST_SYMBOLS) return;
    ElfSection starter = elf_view_section(&module->view, ".init");
    ElfSection finisher = elf_view_section(&module->view, ".fini");
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        GuestAddress entry = module->bias + symbol->st_value;
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_value == starter.address ||
            symbol->st_value == finisher.address)
            continue;
        // A header's inline functions can allocate from an exported cache of each thread.
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
            trust_end();
        else if (modules_find(entry) == module)
            hooks_add(entry, (Hook){arch_hook_keeping_vectors, &hook});
    }
    module_facts(module)->is_vetted = true;
}
