#include "recorder/tools/requests/blocks.h"

#include "recorder/tools/requests/block_filters.h"
#include "recorder/tools/requests/samples.h"

// Beside followed_addresses. Nobody can free a block before its allocation has returned, so these
// need no lock.
static struct {
    uint64_t stack, weight;
    const Thread *thread;
    uint64_t born_at; // the thread's count of blocks
} followed[1 << FOLLOWED_BITS];

static void send_from_hook(Thread *thread, const RequestMessage *message) {
    thread_take_cursor(thread);
    sample_send(thread, message);
    thread_give_cursor(thread);
}

// A block whose place is taken is not followed. To replace the older one would hide long lives.
static void on_return(Thread *thread, const void *unused) {
    (void)unused;
    RequestsThread *state = requests_thread(thread);
    if (!allocator_call_has_returned(&state->awaited, thread)) return;
    const GuestAddress block = allocator_call_result(&state->awaited, thread);
    state->awaited.function = NULL;
    if (!block) return;
    RequestMessage message = {.kind = REQUEST_BLOCK,
                              .weight = state->awaited_weight,
                              .amount = state->awaited.size_bytes};
    sample_add_stack(&message, thread);
    const size_t index = followed_index(block);
    if (atomic_compare_exchange_strong(&followed_addresses[index], &(GuestAddress){0}, block)) {
        message.kind = REQUEST_FOLLOWED_BLOCK;
        followed[index].stack = message.stack;
        followed[index].weight = message.weight;
        followed[index].thread = thread;
        followed[index].born_at = state->blocks.count;
    }
    send_from_hook(thread, &message);
}

static void note_free(Thread *thread, GuestAddress block) {
    const size_t index = followed_index(block);
    if (!block || followed_addresses[index] != block) return;
    const bool is_own = followed[index].thread == thread;
    const RequestMessage message = {
        .kind = is_own ? REQUEST_FREE : REQUEST_FOREIGN_FREE,
        .stack = followed[index].stack,
        .weight = followed[index].weight,
        .amount = is_own ? requests_thread(thread)->blocks.count - followed[index].born_at : 0,
    };
    followed_addresses[index] = 0;
    send_from_hook(thread, &message);
}

static void on_entry(Thread *thread, const void *data) {
    static const Hook at_return = {on_return, NULL};
    const AllocatorFunction *function = data;
    RequestsThread *state = requests_thread(thread);
    if (function->action == ALLOCATOR_FREES || function->action == ALLOCATOR_RESIZES)
        note_free(thread, *hook_argument(thread, 1));
    if (function->action == ALLOCATOR_FREES || sampler_skips(thread, &state->blocks) ||
        allocator_call_is_nested(&state->awaited, thread))
        return;
    if (allocator_call_await(&state->awaited, thread, function, (Hook){filter_return, &at_return}))
        state->awaited_weight = sampler_take(&state->blocks);
}

// C++'s operators call malloc, unless they come with one.
void blocks_hook_allocator(const Module *module) {
    static Hook rare[ALLOCATOR_FUNCTION_COUNT];
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT];
    elf_view_find(&module->view, NAME_TABLE(allocator_functions), found);
    if (!found[ALLOCATOR_MALLOC].address || found[ALLOCATOR_MALLOC].is_resolver) return;
    for (size_t i = 0; i < ALLOCATOR_FUNCTION_COUNT; i++) {
        const GuestAddress entry = module->bias + found[i].address;
        const AllocatorAction action = allocator_functions[i].action;
        if (!found[i].address || found[i].is_resolver || modules_find(entry) != module ||
            action == ALLOCATOR_MEASURES)
            continue;
        rare[i] = (Hook){on_entry, &allocator_functions[i]};
        hooks_add(entry, (Hook){action == ALLOCATOR_FREES     ? filter_free
                                : action == ALLOCATOR_RESIZES ? filter_resize
                                                              : filter_allocation,
                                &rare[i]});
    }
}
