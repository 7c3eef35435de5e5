#include "collect/attribution/open_calls.h"

enum {
    // A slot this far from the one before may be on another stack. Few frames are larger than the
    // first. The second applies once the thread is known to have fibers, which can lie side by
    // side.
    FAR_BYTES = 1 << 20,
    FAR_BYTES_AMONG_FIBERS = 1 << 10,
};

// A *move* is a call or a return, known by its index in `slots`. A *peak* is a move with a higher
// slot than all later ones.
typedef struct {
    ShadowStack *stack;
    const CountedBlock *states;
    const uint32_t *blocks;
    uint32_t block_count;
    const uint64_t *slots;
    const SlotBlocks *slot_blocks;
    uint32_t moves_before[BATCH_MAX_BLOCKS / 64 + 1]; // each word of `slot_blocks`
    uint32_t word;                                    // of the last move that was looked up
    uint16_t peaks[BATCH_MAX_BLOCKS];                 // the last one first
    uint32_t peak_count;
    // Where a search has failed, it is not repeated for the moves before these.
    uint32_t singly_until, wholly_until;
} CallWalk;

// Where the walk goes on.
typedef struct {
    uint32_t move, position;
} WalkPoint;

bool open_calls_suffice(const ShadowStack *stack, const uint64_t *slots, uint32_t slot_count) {
    const uint64_t far = shadow_stack_has_fibers(stack) ? FAR_BYTES_AMONG_FIBERS : FAR_BYTES;
    uint64_t steps = 0; // each is from 0 to below 2 * far, if it is near
    for (uint32_t i = 1; i < slot_count; i++) steps |= slots[i] - slots[i - 1] + far;
    return steps < 2 * far;
}

// Returns the number of moves.
static uint32_t index_moves(CallWalk *walk) {
    uint32_t count = 0, word = 0;
    for (; word * 64 < walk->block_count; word++) {
        walk->moves_before[word] = count;
        count += (uint32_t)__builtin_popcountll(walk->slot_blocks->words[word]);
    }
    walk->moves_before[word] = count;
    uint64_t highest = 0;
    for (uint32_t move = count; move--;) {
        if (walk->peak_count && G_LIKELY(walk->slots[move] <= highest)) continue;
        highest = walk->slots[move];
        walk->peaks[walk->peak_count++] = (uint16_t)move;
    }
    return count;
}

static uint32_t position_of(CallWalk *walk, uint32_t move) {
    while (move < walk->moves_before[walk->word]) walk->word--;
    while (move >= walk->moves_before[walk->word + 1]) walk->word++;
    uint64_t bits = walk->slot_blocks->words[walk->word];
    for (uint32_t later = walk->moves_before[walk->word + 1] - 1; later > move; later--)
        bits &= bits - 1;
    return 64 * walk->word + 63 - (uint32_t)__builtin_ctzll(bits);
}

static const CountedBlock *block_at(const CallWalk *walk, uint32_t position) {
    return &walk->states[walk->blocks[position]];
}

static void leave_by_jump(const CallWalk *walk, uint32_t position) {
    shadow_stack_jump(walk->stack, block_at(walk, position)->branch == BRANCH_INDIRECT_JUMP,
                      walk->blocks[position]);
}

// Enters the blocks from `first` to `last`, with no move between them. Jumps that lead back to the
// same function cancel out.
static void run_through(const CallWalk *walk, uint32_t first, uint32_t last) {
    const CountedBlock *entered = block_at(walk, first);
    shadow_stack_arrive(walk->stack, entered->function, entered->is_entry);
    if (entered->function == block_at(walk, last)->function) return;
    for (uint32_t position = first; position < last; position++) {
        entered = block_at(walk, position + 1);
        if (entered->function == block_at(walk, position)->function) continue;
        leave_by_jump(walk, position);
        shadow_stack_arrive(walk->stack, entered->function, entered->is_entry);
    }
}

// The last move with the call's slot before any with a higher one. `peak` is the next peak.
static uint32_t last_at_same_depth(const CallWalk *walk, uint32_t call, uint32_t peak) {
    const uint64_t slot = walk->slots[call];
    if (walk->slots[peak] == slot) return peak;
    uint32_t last = call;
    for (uint32_t move = call + 1; walk->slots[move] <= slot; move++)
        last = walk->slots[move] == slot ? move : last;
    return last;
}

// Passes over the call and all that its caller then makes from the same depth. That fails if the
// caller has jumped to another function meanwhile, since that jump must be followed.
static bool pass_all_calls(CallWalk *walk, WalkPoint call, uint32_t peak, WalkPoint *next) {
    if (call.move < walk->singly_until) return false;
    const uint32_t last = walk->singly_until = last_at_same_depth(walk, call.move, peak);
    WalkPoint after = {last, position_of(walk, last)};
    if (block_at(walk, after.position)->branch == BRANCH_RETURN) after.move++, after.position++;
    if (last == call.move || after.position == walk->block_count ||
        block_at(walk, after.position)->function != block_at(walk, call.position)->function)
        return false;
    *next = after;
    return true;
}

// That fails if the call is left by a longjmp or an exception.
static bool pass_one_call(CallWalk *walk, WalkPoint call, WalkPoint *next) {
    uint32_t end = call.move + 1;
    while (walk->slots[end] < walk->slots[call.move]) end++;
    const uint32_t position = position_of(walk, end);
    if (walk->slots[end] != walk->slots[call.move] ||
        block_at(walk, position)->branch != BRANCH_RETURN) {
        walk->wholly_until = end;
        return false;
    }
    *next = (WalkPoint){end + 1, position + 1};
    return true;
}

// Returns whether the call is over at `next`, which it may move on.
static bool pass_over(CallWalk *walk, WalkPoint call, WalkPoint *next) {
    while (walk->peaks[walk->peak_count - 1] < call.move) walk->peak_count--;
    const uint32_t peak = walk->peaks[walk->peak_count - 1];
    if (peak == call.move || call.move < walk->wholly_until) return false;
    return pass_all_calls(walk, call, peak, next) || pass_one_call(walk, call, next);
}

void open_calls_follow(ShadowStack *stack, const BatchResult *batch_result,
                       const CountedBlock *states, const SlotBlocks *slot_blocks) {
    CallWalk walk; // its arrays are too large to clear for each batch
    walk.stack = stack;
    walk.states = states;
    walk.blocks = batch_result->blocks;
    walk.block_count = batch_result->block_count;
    walk.slots = batch_result->return_slots;
    walk.slot_blocks = slot_blocks;
    walk.word = walk.peak_count = walk.singly_until = walk.wholly_until = 0;
    WalkPoint next = {0, 0};
    for (const uint32_t move_count = index_moves(&walk); next.move < move_count;) {
        const WalkPoint now = {next.move, position_of(&walk, next.move)};
        const uint64_t slot = walk.slots[now.move];
        run_through(&walk, next.position, now.position);
        next = (WalkPoint){now.move + 1, now.position + 1};
        const bool calls = block_at(&walk, now.position)->branch != BRANCH_RETURN;
        if (calls) shadow_stack_call(stack, slot, walk.blocks[now.position]);
        if (!calls || pass_over(&walk, now, &next)) shadow_stack_return(stack, slot);
    }
    if (next.position == walk.block_count) return;
    run_through(&walk, next.position, walk.block_count - 1);
    leave_by_jump(&walk, walk.block_count - 1);
}
