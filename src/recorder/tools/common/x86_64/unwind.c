#include "recorder/tools/common/unwind.h"

#include "recorder/core/hooks.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/common/x86_64/frame_rule.h"
#include "trace/address.h"

#include <stdatomic.h>
#include <ucontext.h>

// A cache of two ways, indexed by an address's low bits. An entry holds the rule and the rest of
// the address in one word, so that threads can share it without a lock.
enum { SET_BITS = 16, SETS = 1 << SET_BITS, WAYS = 2, TAG_BITS = USER_ADDRESS_BITS - SET_BITS };

typedef union {
    uint64_t word;
    struct {
        uint32_t tag;
        FrameRule rule;
    };
} CachedRule;

static _Atomic uint64_t cache[WAYS * SETS];

void unwind_forget_rules(void) {
    reserve_clear(cache, sizeof cache);
}

static FrameRule work_out_rule(GuestAddress address) {
    const Module *module = modules_find(address);
    FrameRule rule;
    if (module && frame_rule_find(&module->frames, address - module->bias, &rule)) return rule;
    // musl has no tables, but a replaced function has not yet moved the stack pointer.
    if (hooks_find(address).data && hooks_find(address).handler != arch_hook_keeping_vectors)
        return (FrameRule){RULE_FROM_RSP, .words = 1};
    return (FrameRule){RULE_GUESS, .rbp_words = 2, .words = 2};
}

// The top bit tells an entry from an empty one.
static uint32_t tag_of(GuestAddress address) {
    return (uint32_t)(address >> SET_BITS) | 1U << TAG_BITS;
}

static __attribute__((noinline)) uint64_t entry_after_miss(GuestAddress address) {
    _Atomic uint64_t *first = &cache[address % SETS], *second = first + SETS;
    CachedRule entry = {atomic_load_explicit(second, memory_order_relaxed)};
    if (entry.tag == tag_of(address)) return entry.word;
    entry = (CachedRule){.tag = tag_of(address), work_out_rule(address)};
    atomic_store_explicit(second, atomic_exchange(first, entry.word), memory_order_relaxed);
    return entry.word;
}

static FrameRule rule_at(GuestAddress address) {
    CachedRule entry = {atomic_load_explicit(&cache[address % SETS], memory_order_relaxed)};
    if (__builtin_expect(entry.tag != tag_of(address), false))
        entry.word = entry_after_miss(address);
    return entry.rule;
}

// A walk ends at a return address that no code can have.
static bool may_be_code(GuestAddress address) {
    return address - arch_page_bytes() < USER_ADDRESS_LIMIT - arch_page_bytes();
}

static bool is_just_above(const uint64_t *pointer, const uint64_t *sp) {
    enum { MAX_GUESSED_FRAME_BYTES = 1 << 20 };
    return (uint64_t)pointer % 8 == 0 && (uint64_t)pointer - (uint64_t)sp < MAX_GUESSED_FRAME_BYTES;
}

static inline __attribute__((always_inline)) bool step(StackCursor *frame) {
    FrameRule rule = rule_at(frame->address);
    const uint64_t *top;
    if (__builtin_expect(rule.kind == RULE_FROM_RSP, true)) {
        top = frame->sp + rule.words;
    } else if (rule.kind == RULE_FROM_RBP ||
               (rule.kind == RULE_GUESS && is_just_above(frame->bp, frame->sp))) {
        top = frame->bp + rule.words;
    } else if (rule.kind == RULE_REALIGNED) {
        top = (const uint64_t *)*(frame->bp - rule.words);
        frame->bp = (const uint64_t *)*frame->bp;
    } else if (rule.kind == RULE_SIGNAL) {
        const greg_t *saved = ((const ucontext_t *)frame->sp)->uc_mcontext.gregs;
        *frame = (StackCursor){(GuestAddress)saved[REG_RIP], (const uint64_t *)saved[REG_RSP],
                               (const uint64_t *)saved[REG_RBP]};
        return true;
    } else {
        return false;
    }
    // Loaded in any case, since a branch on this would often be mispredicted.
    const uint64_t *saved_bp = (const uint64_t *)*(const volatile uint64_t *)(top - rule.rbp_words);
    frame->bp = rule.rbp_words ? saved_bp : frame->bp;
    frame->sp = top;
    frame->address = top[-1] - 1;
    return true;
}

typedef struct {
    StackCursor first;
    unsigned max_frames;
    Backtrace *trace;
} StackWalk;

// A fault may end the walk at any step, so the trace is kept complete after each.
static void walk_stack(void *argument) {
    const StackWalk *walk = argument;
    volatile Backtrace *trace = walk->trace;
    StackCursor frame = walk->first;
    uint64_t hash = 0;
    for (unsigned count = 0, max_frames = walk->max_frames;;) {
        trace->frames[count] = frame.address;
        trace->count = ++count;
        trace->hash = hash = (hash << 7 | hash >> 57) + frame.address;
        if (count == max_frames || !step(&frame) || !may_be_code(frame.address)) return;
    }
}

StackCursor unwind_start(const Context *context, GuestAddress address) {
    return (StackCursor){address, (const uint64_t *)context->registers[RSP],
                         (const uint64_t *)context->registers[RBP]};
}

void unwind(const Context *context, GuestAddress address, unsigned max_frames, Backtrace *trace) {
    arch_try(walk_stack, &(StackWalk){unwind_start(context, address), max_frames, trace});
}

static void step_or_end(void *cursor) {
    if (!step(cursor)) ((StackCursor *)cursor)->address = 0;
}

bool unwind_leave_frame(StackCursor *cursor, FrameIdentity *left) {
    if (!arch_try(step_or_end, cursor) || !may_be_code(cursor->address)) return false;
    *left = (FrameIdentity){(GuestAddress)(cursor->sp - 1), cursor->address + 1};
    return true;
}

bool unwind_is_in_signal_return(const StackCursor *cursor) {
    return rule_at(cursor->address).kind == RULE_SIGNAL;
}

bool unwind_has_frame_pointer(GuestAddress address) {
    const RuleKind kind = rule_at(address).kind;
    return kind == RULE_FROM_RBP || kind == RULE_REALIGNED;
}

enum { MAX_SEARCHED_STACK_BYTES = 64 << 20 };

typedef struct {
    StackCursor first;
    GuestAddress data;
    FrameIdentity found;
} FrameSearch;

// It gives up where the frames do not follow each other, as on a signal's own stack.
static void search_frames(void *argument) {
    FrameSearch *search = argument;
    StackCursor frame = search->first;
    for (const uint64_t *below = frame.sp; step(&frame); below = frame.sp) {
        if (frame.sp <= below || (uint64_t)frame.sp - (uint64_t)below > MAX_SEARCHED_STACK_BYTES ||
            !may_be_code(frame.address))
            return;
        if ((GuestAddress)frame.sp <= search->data) continue;
        if (frame.sp[-1] == frame.address + 1)
            search->found = (FrameIdentity){(GuestAddress)(frame.sp - 1), frame.address + 1};
        return;
    }
}

bool unwind_find_frame(const Context *context, GuestAddress address, GuestAddress data,
                       FrameIdentity *found) {
    GuestAddress sp = context->registers[RSP];
    if (data - (sp - ARCH_RED_ZONE_BYTES) > MAX_SEARCHED_STACK_BYTES) return false;
    FrameSearch search = {unwind_start(context, address), .data = data};
    arch_try(search_frames, &search);
    *found = search.found;
    return found->entry_sp;
}
