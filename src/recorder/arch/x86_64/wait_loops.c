#include "recorder/arch/x86_64/wait_loops.h"

#include "recorder/arch/x86_64/decode.h"
#include "recorder/arch/x86_64/loop_values.h"
#include "recorder/core/guest_code.h"
#include "recorder/core/numbers.h"
#include "recorder/core/spin_sites.h"

// The limits suffice for a load of a C++ atomic in code that is not optimised.
enum {
    LOOP_MAX_BYTES = 224,
    MAX_INSTRUCTIONS = 200,
    MAX_CALL_DEPTH = 4,
    MAX_FORKS = 4,
    MAX_RETURN_PADDING_BYTES = 16,
    MAX_EXITS = 18, // for a loop that is unrolled sixteen times
    MAX_DETOUR_INSTRUCTIONS = 32,
};

// ---- Reading the program's code

typedef struct {
    GuestCode code;
    Instruction instruction; // the one that was read last
} CodeReader;

static bool read_at(CodeReader *reader, GuestAddress pc) {
    GuestCode *code = &reader->code;
    if (pc < code->pc || pc - code->pc + ASM_MAX_INSTRUCTION_BYTES > code->size_bytes)
        guest_code_fetch(code, pc);
    const size_t offset = pc - code->pc;
    return instruction_decode(&reader->instruction, pc, code->bytes + offset,
                              code->size_bytes - offset) == DECODE_OK;
}

static bool is_direct_jump(const Instruction *instruction) {
    return instruction->operation == OP_JUMP || instruction->operation == OP_CONDITIONAL;
}

// Whether what follows the instruction in memory may be something other than code.
static bool ends_code(const Instruction *instruction) {
    const Operation operation = instruction->operation;
    return operation == OP_RETURN || operation == OP_INDIRECT_JUMP || operation == OP_TRAP ||
           operation == OP_UNSUPPORTED;
}

// The function that a direct call leads to, past any stub of the dynamic linker's; or 0.
static GuestAddress find_callee(const Instruction *call) {
    if (call->operation != OP_CALL) return 0;
    CodeReader reader = {0};
    const Instruction *next = &reader.instruction;
    if (!read_at(&reader, call->target) || (next->decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
                                            !read_at(&reader, instruction_end(next))))
        return 0;
    if (next->operation != OP_INDIRECT_JUMP || !next->rip_relative) return call->target;
    const GuestAddress slot = (GuestAddress)next->operand_address.memory.displacement;
    GuestAddress callee;
    return guest_read(&callee, slot, sizeof callee) ? callee : 0;
}

// ---- One round

typedef struct {
    GuestAddress target;
    Sources condition;
} LoopExit;

typedef struct {
    AddressRange code;         // from its head to the end of its branch back
    bool stops_at_store;       // since only a loop without one is of interest
    GuestAddress yield_return; // the call that returns here is known to yield
    LoopValues values;
    LoopFacts facts;
    LoopExit exits[MAX_EXITS];
    unsigned exit_count;
    bool pauses, calls, has_inner_loop;
    bool is_opaque; // some of what it does is not known
} Loop;

// A path that a forward branch has taken, and that joins the scan at its target.
typedef struct {
    GuestAddress target; // 0 if this is unused
    Sources condition;
    LoopValues values;
} Fork;

// The scan of the loop's own code, or of a function that it calls. It reads in the order of
// addresses, and takes an inner loop as running once.
typedef struct {
    CodeReader reader;
    Fork forks[MAX_FORKS];
    Fork early_return; // the path that has left the function already
    bool follows_jump; // so no path runs on into the next instruction
    Sources last_condition;
} Scan;

static void join_forks(Loop *loop, Scan *scan, GuestAddress pc) {
    for (Fork *fork = scan->forks; fork < scan->forks + MAX_FORKS; fork++) {
        if (fork->target != pc) continue;
        if (scan->follows_jump)
            loop->values = fork->values;
        else
            loop_values_join(&loop->values, &fork->values, fork->condition);
        scan->follows_jump = false;
        fork->target = 0;
    }
    scan->follows_jump = false;
}

static bool add_fork(const Loop *loop, Scan *scan, GuestAddress target) {
    for (Fork *fork = scan->forks; fork < scan->forks + MAX_FORKS; fork++) {
        if (fork->target) continue;
        *fork = (Fork){target, scan->last_condition, loop->values};
        return true;
    }
    return false;
}

static bool has_forks(const Scan *scan) {
    for (const Fork *fork = scan->forks; fork < scan->forks + MAX_FORKS; fork++)
        if (fork->target) return true;
    return false;
}

// Whether the code only sets its result and returns. One that sets errno, say, is a rare path whose
// store must not count as the loop's.
static bool only_returns(GuestAddress pc) {
    enum { MOST_INSTRUCTIONS = 4 };
    CodeReader reader = {0};
    const Instruction *next = &reader.instruction;
    for (unsigned i = 0; i < MOST_INSTRUCTIONS && read_at(&reader, pc); i++) {
        if (next->operation != OP_COPY || next->access_count) return next->operation == OP_RETURN;
        pc = instruction_end(next);
    }
    return false;
}

// A function may have a second return just after its first, as glibc's pthread_spin_trylock() has.
// Returns whether the scan goes on for that reason. If not, the two paths have been joined.
static bool goes_on_after_return(Loop *loop, Scan *scan) {
    Fork *early = &scan->early_return;
    if (early->target) {
        loop_values_join(&loop->values, &early->values, early->condition);
        return false;
    }
    const GuestAddress end = instruction_end(&scan->reader.instruction);
    for (const Fork *fork = scan->forks; fork < scan->forks + MAX_FORKS; fork++)
        if (fork->target - end < MAX_RETURN_PADDING_BYTES && only_returns(fork->target))
            *early = (Fork){fork->target, fork->condition, loop->values};
    return scan->follows_jump = early->target;
}

static bool add_exit(Loop *loop, const Scan *scan, GuestAddress target) {
    if (loop->exit_count == MAX_EXITS) return false;
    loop->exits[loop->exit_count++] = (LoopExit){target, scan->last_condition};
    return true;
}

// An unconditional jump is taken to depend on the conditional one before it.
static bool take_jump(Loop *loop, Scan *scan, bool is_in_callee) {
    const Instruction *jump = &scan->reader.instruction;
    const GuestAddress target = jump->target, next = instruction_end(jump);
    const bool is_conditional = jump->operation == OP_CONDITIONAL;
    if (is_conditional) scan->last_condition = loop_values_read(&loop->values, PLACE_FLAGS);
    scan->follows_jump = !is_conditional;
    if (is_in_callee) return target >= next && add_fork(loop, scan, target);
    if (next == loop->code.end) return !is_conditional || add_exit(loop, scan, next);
    if (target < loop->code.start || target >= loop->code.end) return add_exit(loop, scan, target);
    if (target >= next) return add_fork(loop, scan, target);
    // What follows an inner loop sees the values of its body, even if that ends in a jump back.
    scan->follows_jump = false;
    loop->has_inner_loop = true;
    return true;
}

static bool scan_code(Loop *loop, GuestAddress pc, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): MAX_CALL_DEPTH bounds it.
static void take_call(Loop *loop, const Instruction *call, unsigned depth) {
    const bool yields = instruction_end(call) == loop->yield_return;
    const GuestAddress callee = yields || depth == MAX_CALL_DEPTH ? 0 : find_callee(call);
    loop->calls = true;
    if (callee) {
        const LoopValues before = loop->values;
        loop_values_step(&loop->values, &loop->facts, call);
        if (scan_code(loop, callee, depth + 1)) return;
        loop->values = before;
    }
    loop_values_skip_call(&loop->values);
    loop->is_opaque |= !yields;
}

// Returns false if the code cannot be followed to its end.
// NOLINTNEXTLINE(misc-no-recursion)
static bool scan_code(Loop *loop, GuestAddress pc, unsigned depth) {
    Scan scan = {0};
    const Instruction *next = &scan.reader.instruction;
    for (; depth || pc < loop->code.end; pc = instruction_end(next)) {
        if (loop->facts.instruction_count >= MAX_INSTRUCTIONS || !read_at(&scan.reader, pc))
            return false;
        join_forks(loop, &scan, pc);
        if (is_direct_jump(next)) {
            loop->facts.instruction_count++;
            if (!take_jump(loop, &scan, depth)) return false;
        } else if (instruction_is_call(next)) {
            take_call(loop, next, depth);
        } else {
            loop_values_step(&loop->values, &loop->facts, next);
            if (next->operation == OP_RETURN && depth) {
                if (goes_on_after_return(loop, &scan)) continue;
                return !has_forks(&scan);
            }
            if (ends_code(next)) return false;
            loop->is_opaque |= next->operation != OP_COPY;
        }
        loop->pauses |= next->decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE;
        if (loop->stops_at_store && loop->facts.stores) return false;
    }
    return pc == loop->code.end;
}

static bool scan_loop(Loop *loop) {
    loop_values_start(&loop->values);
    return scan_code(loop, loop->code.start, 0);
}

// ---- What the round amounts to

static Sources origins(const Loop *loop, Sources sources) {
    return loop_values_origins(&loop->values, sources);
}

static bool works(const Loop *loop) {
    const Sources carried = loop_values_carried(&loop->values);
    if (origins(loop, loop->facts.addresses) & carried) return true;
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        const Sources own = UINT64_C(1) << place;
        const Sources beyond_count = SOURCE_MEMORY | SOURCE_ARITHMETIC | (carried & ~own);
        if ((carried & own) && (origins(loop, own) & beyond_count)) return true;
    }
    return false;
}

// Whether it computes something from its count, if only to throw that away.
static bool computes(const Loop *loop) {
    const Sources carried = loop_values_carried(&loop->values);
    for (unsigned place = 0; place < PLACE_COUNT; place++) {
        const Sources sources = origins(loop, loop->values.of[place].sources);
        if ((sources & SOURCE_ARITHMETIC) && (sources & carried)) return true;
    }
    return false;
}

static bool is_bound(const Loop *loop, const LoopExit *exit) {
    return origins(loop, exit->condition) & loop_values_carried(&loop->values);
}

// Another thread may write a slot of this one's stack, if it has been given the address.
static bool awaits_memory(const Loop *loop, const LoopExit *exit) {
    const Sources slots = (SOURCE_MEMORY - 1) >> PLACE_FIRST_SLOT << PLACE_FIRST_SLOT;
    const Sources shared = SOURCE_MEMORY | (slots & ~loop_values_changed(&loop->values));
    return !is_bound(loop, exit) && (origins(loop, exit->condition) & shared);
}

static bool has_exit(const Loop *loop, bool (*is_of_kind)(const Loop *, const LoopExit *)) {
    for (unsigned i = 0; i < loop->exit_count; i++)
        if (is_of_kind(loop, &loop->exits[i])) return true;
    return false;
}

static bool may_back_off(const Instruction *instruction) {
    return instruction_is_call(instruction) ||
           instruction->decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE ||
           instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
}

// Whether the exit only leads to a rare case of the loop's body, which the compiler has moved out
// of line, as in `for (...) if (verbose) print();` or `if (i % 4 == 0) sum += a[i];`. A pause or a
// call in every so many rounds is rather how a wait backs off.
static bool is_detour(const Loop *loop, const LoopExit *exit) {
    const bool depends_on_count = is_bound(loop, exit);
    if (!depends_on_count && !awaits_memory(loop, exit)) return false;
    CodeReader reader = {0};
    const Instruction *next = &reader.instruction;
    GuestAddress pc = exit->target;
    for (unsigned i = 0; i < MAX_DETOUR_INSTRUCTIONS && read_at(&reader, pc); i++) {
        if (ends_code(next) || (depends_on_count && may_back_off(next))) return false;
        if (is_direct_jump(next) && next->target >= loop->code.start &&
            next->target < loop->code.end)
            return true;
        pc = next->operation == OP_JUMP ? next->target : instruction_end(next);
        if (pc == loop->code.start) return false; // from above, where the count is set afresh
    }
    return false;
}

// An inner loop may poll an array of flags. But if the rounds are counted, it is more likely a
// search that is being repeated.
static bool waits(const Loop *loop) {
    if (loop->has_inner_loop && loop_values_carried(&loop->values)) return false;
    return !loop->is_opaque && !loop->facts.stores && has_exit(loop, awaits_memory);
}

// `point` is where the loop goes on after its waiting point. Loops that share an exit share their
// number too.
static void note_loop(const Loop *loop, GuestAddress point, SiteFlags flags) {
    if (has_exit(loop, is_bound)) {
        spin_sites_add(point, (SpinSite){.flags = (uint8_t)(flags | SITE_IS_BOUNDED)});
        return;
    }
    if (!waits(loop)) return;
    uint8_t number = spin_sites_find(point).loop;
    for (unsigned i = 0; !number && i < loop->exit_count; i++)
        number = spin_sites_find(loop->exits[i].target).ended_loop;
    if (!number) number = spin_sites_new_loop();
    spin_sites_add(point, (SpinSite){.loop = number});
    for (unsigned i = 0; i < loop->exit_count; i++)
        spin_sites_add(loop->exits[i].target, (SpinSite){.ended_loop = number});
}

LoopKind wait_loops_kind(const Instruction *branch) {
    if (branch->target > branch->pc || branch->pc - branch->target > LOOP_MAX_BYTES)
        return LOOP_IS_OTHER;
    Loop loop = {.code = {branch->target, instruction_end(branch)}, .stops_at_store = true};
    if (!scan_loop(&loop)) return LOOP_IS_OTHER;
    const bool may_hold_wait = loop.pauses || loop.calls || loop.has_inner_loop;
    if (works(&loop)) return may_hold_wait ? LOOP_WORKS_BETWEEN_WAITS : LOOP_IS_OTHER;
    if (loop.pauses || !waits(&loop) || computes(&loop)) return LOOP_IS_OTHER;
    if (has_exit(&loop, is_bound) && has_exit(&loop, is_detour)) return LOOP_IS_OTHER;
    note_loop(&loop, loop.code.start, SITE_ONLY_REREADS);
    return LOOP_ONLY_REREADS;
}

// The code of the innermost loop around the instruction that ends at `point`; or an empty range.
static AddressRange find_loop_around(GuestAddress point) {
    CodeReader reader = {0};
    const Instruction *next = &reader.instruction;
    AddressRange found = {0};
    GuestAddress reached = point; // the furthest target of a forward branch
    for (GuestAddress pc = point; pc - point < LOOP_MAX_BYTES && read_at(&reader, pc);) {
        pc = instruction_end(next);
        if (ends_code(next)) break;
        if (!is_direct_jump(next)) continue;
        if (next->target < point && next->target > found.start &&
            point - next->target <= LOOP_MAX_BYTES)
            found = (AddressRange){next->target, pc};
        if (next->target - point < LOOP_MAX_BYTES) reached = max_u64(reached, next->target);
        if (next->operation == OP_JUMP && reached < pc) break;
    }
    return found;
}

static bool is_amid_work(GuestAddress point, bool yields) {
    Loop loop = {.code = find_loop_around(point), .yield_return = yields ? point : 0};
    if (!loop.code.end || !scan_loop(&loop)) return false;
    if (works(&loop)) return true;
    note_loop(&loop, point, 0);
    return false;
}

bool wait_loops_pause_is_amid_work(const Instruction *pause) {
    return is_amid_work(instruction_end(pause), false);
}

bool arch_yield_is_amid_work(GuestAddress return_address) {
    arch_enter_library();
    const bool is_work = is_amid_work(return_address, true);
    arch_leave_library();
    return is_work;
}
