#include "recorder/tools/objects/allocations.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/objects/events.h"

static void tell(Thread *thread, ObjectEvent event) {
    thread_take_cursor(thread);
    if (event.kind == OBJECT_ALLOCATE)
        events_send_with_callers(thread, event, thread->context.pc - 1);
    else
        events_send(thread, event, NULL);
    thread_give_cursor(thread);
}

static void on_return(Thread *thread, const void *unused) {
    (void)unused;
    AllocatorCall *call = &objects_thread(thread)->allocator_call;
    if (!allocator_call_has_returned(call, thread)) return;
    GuestAddress block = allocator_call_result(call, thread);
    if (block)
        tell(thread, (ObjectEvent){
                         .kind = OBJECT_ALLOCATE, .start = block, .end = block + call->size_bytes});
    else if (call->function->action == ALLOCATOR_RESIZES && call->size_bytes)
        tell(thread, (ObjectEvent){.kind = OBJECT_NOT_FREED, .start = call->first_argument});
    call->function = NULL;
}

static void on_entry(Thread *thread, const void *data) {
    static const Hook at_return = {on_return, NULL};
    const AllocatorFunction *function = data;
    AllocatorCall *call = &objects_thread(thread)->allocator_call;
    GuestAddress first_argument = *hook_argument(thread, 1);
    if (function->action != ALLOCATOR_FREES && !allocator_call_is_in_progress(call, thread) &&
        !allocator_call_await(call, thread, function,
                              (Hook){arch_hook_keeping_vectors, &at_return}))
        return;
    // This is told first, since another thread may get the address before the function returns.
    bool frees = function->action == ALLOCATOR_FREES || function->action == ALLOCATOR_RESIZES;
    if (frees && first_argument)
        tell(thread, (ObjectEvent){.kind = OBJECT_FREE, .start = first_argument});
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
        hooks_add(entry, (Hook){arch_hook_keeping_vectors, &hooks[i]});
    }
    return true;
}
