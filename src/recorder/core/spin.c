#include "recorder/core/spin.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/back_off.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/spin_sites.h"
#include "recorder/core/sync_points.h"
#include "recorder/core/work_limit.h"
#include "recorder/linux/sys.h"
#include "recorder/linux/syscall_dispatch.h"

enum {
    // This leaves room for LLVM's OpenMP library, which calls several functions in each round, and
    // for code that is not optimised.
    ROUND_MAX_INSTRUCTIONS = 400,
    TOO_LONG = ROUND_MAX_INSTRUCTIONS + 1,
    // More than such a round's records take, so that no round runs into the end of a chunk.
    ROUND_MAX_WORDS = 8 * ROUND_MAX_INSTRUCTIONS,
    // One short stretch with a store may be chance, and a check slows that store down for good.
    UNSURE_ROUNDS_TO_CHECK = 2,
};

// ---- The rounds in the trace

static uint64_t published_position(const Thread *thread) {
    return atomic_load_explicit(&thread->ring.control->head, memory_order_relaxed);
}

// The instructions that have run since the passage; or TOO_LONG if they are too many for a round,
// or if the trace since then has an event that must stay.
static uint64_t instructions_since(const Thread *thread, const Passage *passage) {
    uint64_t count = thread->traces ? 0 : thread->context.cursor - passage->count;
    for (const uint64_t *at = passage->position; at < thread->ring.next && count < TOO_LONG;) {
        const EventHeader *event = (const EventHeader *)at;
        const bool is_event = *at >> 32;
        // Only yields and looks at a clock leave a wait open, so any call here is one of those.
        if (is_event && event->kind != EVENT_KERNEL_CALL) return TOO_LONG;
        if (!is_event) count += spin_sites_block_instructions(record_block_id(*at));
        at += max_u64(is_event ? event->words : record_words(*at), 1);
    }
    return min_u64(count, TOO_LONG);
}

// Whether all that has run since the SpinEvent could be waiting, as far as is known. Moving on to
// another chunk also publishes.
static bool wait_is_open(const Thread *thread) {
    const SpinState *state = &thread->spin;
    for (unsigned i = 0; i < state->passage_count; i++)
        if (state->has_left_loop[state->passages[i].loop]) return false;
    return state->passage_count && !state->has_progressed &&
           state->published == published_position(thread) &&
           instructions_since(thread, &state->passages[0]) < TOO_LONG;
}

static Passage passage_here(const Thread *thread) {
    const Context *context = &thread->context;
    return (Passage){context->pc,
                     arch_sp(context),
                     thread->ring.next,
                     context->cursor,
                     thread->ring.control->syscalls,
                     thread->spin.loop};
}

static SpinEvent *append_event(Thread *thread) {
    SpinEvent *event = thread_append_event(thread, EVENT_SPIN, sizeof *event);
    *event = (SpinEvent){.number = sync_points_take_number()};
    return event;
}

static void make_room_for_round(Thread *thread) {
    if (ring_chunk_end(&thread->ring) - thread->ring.next >= ROUND_MAX_WORDS) return;
    TOOLS_CALL(chunk_filled, thread);
    ring_next_chunk(&thread->ring, thread->context.pc);
    TOOLS_CALL(chunk_begun, thread);
}

// Starts an event that gathers the rounds from here on.
static void open_event(Thread *thread) {
    SpinState *state = &thread->spin;
    make_room_for_round(thread);
    state->event = append_event(thread);
    state->published = published_position(thread);
    state->passages[0] = passage_here(thread);
    state->passage_count = 1;
}

// The lead-in is published at once, since another thread may end the process during the wait. So
// the event that follows it gathers no rounds.
static void end_lead_in(Thread *thread) {
    thread->spin.passage_count = 0;
    append_event(thread);
    ring_publish(&thread->ring);
}

static void begin_wait(Thread *thread, SpinSite site) {
    SpinState *state = &thread->spin;
    open_event(thread);
    state->has_progressed = false;
    state->unchecked_store = 0;
    state->has_left_loop[state->loop] = false;
    state->back_off = (BackOff){.site_flags = site.flags};
}

// A number that is still the latest stands for this moment as well as a new one would.
static void renumber(SpinEvent *event) {
    if (event->number != sync_points_latest()) event->number = sync_points_take_number();
}

static void take_back_round(Thread *thread, const Passage *start) {
    SpinState *state = &thread->spin;
    const uint64_t instructions = instructions_since(thread, start);
    state->event->instructions += instructions;
    ring_set_position(&thread->ring, start->position);
    atomic_store_explicit(&thread->ring.control->syscalls, start->syscalls, memory_order_relaxed);
    state->uncounted += instructions;
    work_limit_charge(thread, instructions);
    if (thread->traces) {
        if (thread_counts_traced_work()) thread->context.work -= instructions;
        return;
    }
    thread->context.cursor = start->count;
    thread_take_cursor(thread);
}

static void end_round(Thread *thread, const Passage *start) {
    SpinState *state = &thread->spin;
    state->has_waited = true;
    if (recorder.settings.counts_spinning) {
        make_room_for_round(thread);
        state->published = published_position(thread);
        state->passages[0] = passage_here(thread);
        state->passage_count = 1;
        return;
    }
    take_back_round(thread, start);
    state->passage_count = (unsigned)(start - state->passages) + 1;
    renumber(state->event);
}

// Returns false if the thread has done more than wait since its last waiting point.
static bool continue_wait(Thread *thread) {
    SpinState *state = &thread->spin;
    if (!wait_is_open(thread)) {
        state->unsure_rounds = 0;
        return false;
    }
    if (state->unchecked_store) {
        if (++state->unsure_rounds >= UNSURE_ROUNDS_TO_CHECK)
            state->store_to_check = state->unchecked_store;
        return false;
    }
    state->has_left_loop[state->loop] = false;
    const Passage here = passage_here(thread);
    for (unsigned i = 0; i < state->passage_count; i++) {
        if (state->passages[i].pc != here.pc || state->passages[i].sp != here.sp) continue;
        end_round(thread, &state->passages[i]);
        return true;
    }
    // A round may have more points than there is room for. One of the first will end it.
    if (state->passage_count < WAIT_MAX_PASSAGES) state->passages[state->passage_count++] = here;
    renumber(state->event);
    return true;
}

// ---- Between two rounds

static bool has_waiting_tool(void) {
    FOR_EACH_TOOL_WITH(busy_waits, tool) return true;
    return false;
}

static bool tool_takes_round(Thread *thread) {
    FOR_EACH_TOOL_WITH(busy_waits, tool) {
        if (tool->busy_waits(thread)) return true;
    }
    return false;
}

static void retranslate_new_sites(Thread *thread) {
    SpinState *state = &thread->spin;
    recorder_lock();
    if (state->store_to_check)
        spin_sites_add(state->store_to_check, (SpinSite){.flags = SITE_CHECKED_STORE});
    for (GuestAddress pc; (pc = spin_sites_take_outdated());) cache_invalidate(pc, pc + 1);
    recorder_unlock();
    state->store_to_check = 0;
}

void spin_attend(Thread *thread) {
    SpinState *state = &thread->spin;
    if (state->store_to_check || spin_sites_any_outdated()) retranslate_new_sites(thread);
    if (!state->has_waited) return;
    state->has_waited = false;
    const uint64_t *const position = thread->ring.next;
    if (!tool_takes_round(thread) && back_off_is_due(&state->back_off)) {
        thread_send_event(thread, EVENT_PAUSE, NULL, 0);
        back_off(thread);
    }
    if (thread->ring.next != position || state->published != published_position(thread))
        open_event(thread);
    else if (!recorder.settings.counts_spinning)
        renumber(state->event);
}

bool spin_pass_point(Thread *thread) {
    SpinState *state = &thread->spin;
    const SpinSite site = spin_sites_find(thread->context.pc);
    state->loop = site.loop;
    if (!continue_wait(thread)) {
        end_lead_in(thread);
        begin_wait(thread, site);
        return false;
    }
    if (state->has_waited && (has_waiting_tool() || !back_off_skips_round(&state->back_off)))
        return false;
    state->has_waited = false;
    return true;
}

// ---- System calls

static bool may_be_part_of_round(long syscall_number) {
#if ARCH_HAS_LEGACY_SYSCALLS
    if (syscall_number == SYS_time) return true;
#endif
    return syscall_number == SYS_sched_yield || syscall_number == SYS_clock_gettime ||
           syscall_number == SYS_gettimeofday;
}

void spin_note_exit(Thread *thread, ExitKind kind) {
    if (!spin_holds_trace(&thread->spin)) return;
    const bool ends_wait =
        kind == EXIT_INTERRUPTED ||
        (kind == EXIT_SYSCALL && !may_be_part_of_round(arch_syscall_number(&thread->context)));
    if (ends_wait || !wait_is_open(thread)) thread->spin.passage_count = 0;
}

// The C library and the usual runtimes yield in a function that has no frame, so the loop that
// matters is around its return address. Where that guess is wrong, no loop is found.
static SpinSite site_of_yield(const Thread *thread) {
    GuestAddress caller;
    if (!arch_return_address(&thread->context, &caller)) return (SpinSite){0};
    if (!(spin_sites_find(caller).flags & SITE_YIELD_RETURN)) {
        recorder_lock();
        const Mapping *mapping = address_map_find(caller);
        if (mapping && (mapping->flags & MAPPING_EXECUTE)) {
            const uint8_t verdict = arch_yield_is_amid_work(caller) ? SITE_WORKS : 0;
            spin_sites_add(caller, (SpinSite){.flags = SITE_YIELD_RETURN | verdict});
        }
        recorder_unlock();
    }
    return spin_sites_find(caller);
}

// A yield within a wait is none of the program's cost, so neither the tools nor the host hear of
// it.
static void yield_within_wait(Thread *thread) {
    if (!has_waiting_tool() && !recorder.filtered) SYS(SYS_sched_yield);
    if (recorder.settings.counts_spinning) thread->ring.control->syscalls++;
    arch_begin_syscall(&thread->context);
    arch_set_syscall_result(&thread->context, 0);
}

bool spin_take_yield(Thread *thread) {
    SpinState *state = &thread->spin;
    if (arch_syscall_number(&thread->context) != SYS_sched_yield || !sync_points_are_on())
        return false;
    const SpinSite site = site_of_yield(thread);
    state->loop = site.loop;
    if (site.flags & SITE_WORKS) {
        state->passage_count = 0;
        return false;
    }
    if (continue_wait(thread)) {
        yield_within_wait(thread);
    } else {
        const GuestAddress after_call = thread->context.pc;
        end_lead_in(thread);
        syscall_dispatch(thread);
        if (thread->context.pc != after_call) return true; // a signal came first
        begin_wait(thread, site);
    }
    spin_attend(thread);
    return true;
}
