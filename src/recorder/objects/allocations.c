// A function's entry gives the size, and a hook where it returns to gives the block.
#include "recorder/allocator_calls.h"
#include "recorder/linux/sys.h"
#include "recorder/objects/objects.h"

static void tell(Thread *thread, ObjectEvent event) {
    thread_take_cursor(thread);
    if (event.kind == OBJECT_ALLOCATE)
        objects_send_with_callers(thread, event, thread->context.pc - 1);
    else
        objects_send(thread, event, NULL);
    thread_give_cursor(thread);
}

static void on_return(Thread *thread, const void *unused) {
    (void)unused;
    AllocatorCall *call = &thread->allocator_call;
    if (!allocator_call_has_returned(thread)) return;
    GuestAddress block = allocator_call_result(thread);
    if (block)
        tell(thread, (ObjectEvent){
                         .kind = OBJECT_ALLOCATE, .start = block, .end = block + call->size_bytes});
    else if (call->function->action == ALLOCATOR_RESIZES && call->size_bytes)
        tell(thread, (ObjectEvent){.kind = OBJECT_NOT_FREED, .start = call->first_argument});
    call->function = NULL;
}

static void on_entry(Thread *thread, const void *data) {
    const AllocatorFunction *function = data;
    GuestAddress first_argument = *hook_argument(thread, 1);
    if (function->action != ALLOCATOR_FREES && !allocator_call_is_in_progress(thread) &&
        !allocator_call_await(thread, function))
        return;
    // This is told first, since another thread may get the address before the function returns.
    bool frees = function->action == ALLOCATOR_FREES || function->action == ALLOCATOR_RESIZES;
    if (frees && first_argument)
        tell(thread, (ObjectEvent){.kind = OBJECT_FREE, .start = first_argument});
}

void objects_before_entry(Thread *thread) {
    static const Hook hook = {on_return, NULL};
    allocator_calls_before_entry(thread, (Hook){hook_keeping_vectors, &hook});
}

// C++'s operators call malloc, unless they come with one.
bool allocations_hook(const Module *module) {
    static Hook hooks[ALLOCATOR_FUNCTION_COUNT];
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT];
    elf_view_find(&module->view, NAME_TABLE(allocator_functions), found);
    if (!found[ALLOCATOR_MALLOC].address || found[ALLOCATOR_MALLOC].is_resolver) return false;
    for (size_t i = 0; i < ALLOCATOR_FUNCTION_COUNT; i++) {
        GuestAddress entry = module->bias + found[i].address;
        if (!found[i].address || found[i].is_resolver || modules_find(entry) != module ||
            allocator_functions[i].action == ALLOCATOR_MEASURES)
            continue;
        hooks[i] = (Hook){on_entry, &allocator_functions[i]};
        hooks_add(entry, (Hook){hook_keeping_vectors, &hooks[i]});
    }
    return true;
}
