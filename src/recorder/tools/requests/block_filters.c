#include "recorder/tools/requests/block_filters.h"

#include "recorder/tools/requests/state.h"

static bool frees_followed_block(Thread *thread) {
    const GuestAddress block = *arch_argument(&thread->context, 1);
    return block && followed_addresses[followed_index(block)] == block;
}

void filter_allocation(Thread *thread, const void *rare) {
    if (!sampler_skips(thread, &requests_thread(thread)->blocks))
        arch_hook_keeping_vectors(thread, rare);
}

void filter_free(Thread *thread, const void *rare) {
    if (frees_followed_block(thread)) arch_hook_keeping_vectors(thread, rare);
}

void filter_resize(Thread *thread, const void *rare) {
    if (frees_followed_block(thread) || !sampler_skips(thread, &requests_thread(thread)->blocks))
        arch_hook_keeping_vectors(thread, rare);
}

void filter_return(Thread *thread, const void *rare) {
    if (requests_thread(thread)->awaited.function) arch_hook_keeping_vectors(thread, rare);
}
