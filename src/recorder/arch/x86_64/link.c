#include "recorder/arch/x86_64/link.h"

#include "recorder/arch/x86_64/switch.h"
#include "recorder/core/assert.h"
#include "recorder/core/sync_points.h"

#include <string.h>

// A processor fetches code in aligned windows of this size, and sees each one whole. So a store
// that lies within one window is atomic for a thread that runs the code.
enum { FETCH_WINDOW_BYTES = 32 };

// A stub is this much code and padding, and then its Exit.
enum { STUB_CODE_BYTES = LINK_STUB_ALIGNMENT_BYTES };

const Exit link_lookup_exit = {.kind = EXIT_LOOKUP};

static Exit *exit_of_stub(uint8_t *stub) {
    return (Exit *)(stub + STUB_CODE_BYTES);
}

static void set_site(Exit *exit, const uint8_t *site) {
    exit->site_offset = (int32_t)(site - (uint8_t *)exit);
}

uint8_t *link_emit_stub(CodeSpace *space, Exit exit, const uint8_t *site) {
    Assembler code = link_assembler(&space->stubs);
    uint8_t *stub = code.at;
    asm_lea(&code, QWORD, R10, memory_rip_relative(exit_of_stub(stub)));
    asm_jmp_m(&code, CONTEXT_FIELD(leave_cache));
    asm_align(&code, STUB_CODE_BYTES);
    Exit *stored = asm_reserve(&code, sizeof exit);
    recorder_assert(stored == exit_of_stub(stub));
    *stored = exit;
    set_site(stored, site);
    space->stubs.next = code.at;
    return stub;
}

uint8_t *arch_emit_forwarding_stub(CodeSpace *space, GuestAddress pc) {
    return link_emit_stub(space, (Exit){.pc = pc, .kind = EXIT_FORWARD}, space->stubs.next);
}

static size_t room_in_window(const uint8_t *at) {
    return FETCH_WINDOW_BYTES - (uintptr_t)at % FETCH_WINDOW_BYTES;
}

// All code is translated again when a second thread starts. Until then, none runs while it changes.
static bool patches_must_be_atomic(void) {
    return sync_points_are_on() || !recorder_uses(OPTIMISATION_UNPADDED_CODE);
}

void link_pad_for_patch(Assembler *code, unsigned skip_bytes, unsigned size_bytes) {
    if (!patches_must_be_atomic()) return;
    size_t room_bytes = room_in_window(code->at + skip_bytes);
    if (room_bytes < size_bytes) asm_nop(code, (unsigned)room_bytes);
}

// Makes the change with one store of eight bytes, all within the window that holds it.
static void patch(uint8_t *at, const void *bytes, size_t size_bytes) {
    if (!patches_must_be_atomic()) {
        memcpy(at, bytes, size_bytes);
        return;
    }
    uint64_t word;
    size_t room_bytes = room_in_window(at);
    recorder_assert(size_bytes <= room_bytes);
    size_t bytes_before = sizeof word - min_u64(room_bytes, sizeof word);
    memcpy(&word, at - bytes_before, sizeof word);
    memcpy((uint8_t *)&word + bytes_before, bytes, size_bytes);
    __asm__ volatile("mov %1, (%0)" : : "r"(at - bytes_before), "r"(word) : "memory");
}

static int32_t displacement_to(const CodeSpace *space, const uint8_t *site, const uint8_t *target) {
    Assembler code = link_assembler(&space->code);
    recorder_assert(code_area_holds(&space->code, site));
    return asm_displacement(&code, site, target);
}

void arch_link(const CodeSpace *space, uint8_t *site, const uint8_t *entry) {
    int32_t displacement = displacement_to(space, site, entry);
    patch(site, &displacement, sizeof displacement);
}

void arch_divert_entry(const CodeSpace *space, uint8_t *entry, const uint8_t *target) {
    uint8_t jump[ASM_JMP_BYTES] = {ASM_JMP_OPCODE};
    int32_t displacement = displacement_to(space, entry + 1, target);
    memcpy(jump + 1, &displacement, sizeof displacement);
    patch(entry, jump, sizeof jump);
}

// The jump is removed. If it is the conditional branch that should run on, that takes the opposite
// condition and the jump's destination:
//     je next; jmp other; next:     becomes     jne other; next:
bool arch_fall_through(CodeSpace *space, const uint8_t *site) {
    BranchTail tail = space->tail;
    if (!tail.jump || (site != tail.jump && site != tail.conditional)) return false;
    if (site == tail.conditional) {
        uint8_t *other = asm_target(tail.jump);
        asm_invert_jcc(tail.conditional);
        arch_link(space, tail.conditional, other);
        if (code_area_holds(&space->stubs, other)) set_site(exit_of_stub(other), tail.conditional);
    }
    space->code.next = tail.start;
    space->tail = (BranchTail){0};
    return true;
}

// Generated code can have any number of targets that agree in their low 16 bits, as when each
// begins a page. So a chain of the first table takes only a few. The rest go into a second table,
// whose index also depends on the next 16 bits:
//
//     first table -> up to MAX_CHAIN entries -> the chains' end -> second table -> entries -> miss
//
// Few programs need the second table, so the chains' end jumps straight to the miss until one does.
enum { MAX_CHAIN = 8 };

// A table is aligned to its size, so an index merges into its address with no addition, which
// would change the flags.
enum { ENTRY_BYTES = sizeof(uint8_t *) };

static const uint8_t **second_table(const CodeSpace *space) {
    return space->lookup_table + LOOKUP_TABLE_ENTRIES;
}

void link_emit_lookup(const CodeSpace *space, Assembler *code) {
    asm_mov_ri(code, QWORD, RCX, (uint64_t)space->lookup_table / ENTRY_BYTES);
    asm_mov_rr(code, WORD, RCX, R10);
    asm_jmp_m(code, memory_indexed(NO_REGISTER, RCX, ENTRY_BYTES, 0));
}

// No other register is free, so the target's higher bits come by way of Context.pc.
static void emit_second_lookup(const CodeSpace *space, Assembler *code) {
    asm_mov_mr(code, QWORD, CONTEXT_FIELD(pc), R10);
    asm_mov_ri(code, QWORD, RCX, (uint64_t)second_table(space) / ENTRY_BYTES);
    asm_mov_rm(code, WORD, RCX, memory_in_gs(offsetof(Context, pc) + sizeof(uint16_t)));
    asm_lea(code, WORD, RCX, memory_indexed(RCX, R10, 1, 0));
    asm_jmp_m(code, memory_indexed(NO_REGISTER, RCX, ENTRY_BYTES, 0));
}

static Assembler begin_lookup_fragment(CodeSpace *space, GuestAddress pc, Fragment *fragment) {
    Assembler code = link_assembler(&space->code);
    *fragment = (Fragment){
        .start = code.at,
        .entry = code.at,
        .pc = pc,
        .points = space->next_point,
        .point_count = 1,
    };
    recorder_assert(space->next_point < space->points_end);
    *space->next_point++ = (RecoveryPoint){.phase = PHASE_LOOKUP, .borrowed = RCX};
    return code;
}

// A miss goes through a stub, since switch.S is too far away for a direct jump.
static const uint8_t *emit_miss(CodeSpace *space) {
    Assembler code = link_assembler(&space->stubs);
    uint8_t *stub = code.at;
    void (*missed)(void) = switch_lookup_missed;
    asm_jmp_m(&code, memory_rip_relative(stub + sizeof missed));
    asm_align(&code, sizeof missed);
    asm_bytes(&code, &missed, sizeof missed);
    space->stubs.next = code.at;
    return stub;
}

// The chains' end is no stub, since a signal takes a thread in the stubs to be on its way out.
void arch_reset_lookup_table(CodeSpace *space, Fragment *chains_end) {
    if (space->chains.has_entries) memset(space->chains.lengths, 0, sizeof space->chains.lengths);
    space->chains.has_entries = false;
    space->chains.miss = emit_miss(space);
    Assembler code = begin_lookup_fragment(space, 0, chains_end);
    link_pad_for_patch(&code, 1, sizeof(int32_t));
    space->chains.bypass = asm_jmp(&code, space->chains.miss);
    emit_second_lookup(space, &code);
    space->code.next = code.at;
    for (size_t i = 0; i < LOOKUP_TABLE_ENTRIES; i++) space->lookup_table[i] = chains_end->entry;
}

// The chain that takes the next entry for this address.
static const uint8_t **chain_of(CodeSpace *space, GuestAddress pc) {
    if (space->chains.lengths[pc % LOOKUP_TABLE_ENTRIES] < MAX_CHAIN)
        return &space->lookup_table[pc % LOOKUP_TABLE_ENTRIES];
    if (space->chains.bypass) {
        for (size_t i = 0; i < LOOKUP_TABLE_ENTRIES; i++)
            second_table(space)[i] = space->chains.miss;
        arch_link(space, space->chains.bypass, space->chains.bypass + sizeof(int32_t));
        space->chains.bypass = NULL;
    }
    return &second_table(space)[(pc + pc / LOOKUP_TABLE_ENTRIES) % LOOKUP_TABLE_ENTRIES];
}

// lea subtracts without changing the flags.
static void emit_target_minus(Assembler *code, uint64_t value) {
    if (value <= INT32_MAX) {
        asm_lea(code, QWORD, RCX, memory_at(R10, -(int64_t)value));
    } else {
        asm_mov_ri(code, QWORD, RCX, -value);
        asm_lea(code, QWORD, RCX, memory_indexed(RCX, R10, 1, 0));
    }
}

// Only two branches test a register and leave the flags alone. jrcxz must be taken to go on to the
// block. loop is not, which is faster wherever that instruction itself is fast.
void arch_emit_lookup_entry(CodeSpace *space, GuestAddress pc, const uint8_t *entry,
                            Fragment *fragment) {
    Assembler code = begin_lookup_fragment(space, pc, fragment);
    if (recorder_uses(OPTIMISATION_LOOP_LOOKUP)) {
        asm_jmp(&code, *chain_of(space, pc));
        fragment->entry = code.at;
        emit_target_minus(&code, pc - 1);
        asm_loop(&code, fragment->start);
    } else {
        emit_target_minus(&code, pc);
        uint8_t *if_equal = asm_jrcxz(&code);
        asm_jmp(&code, *chain_of(space, pc));
        asm_land_short_jump(&code, if_equal);
    }
    asm_mov_rm(&code, QWORD, RCX, CONTEXT_FIELD(spill));
    if (entry) asm_jmp(&code, entry);
    space->code.next = code.at;
    space->tail = (BranchTail){0};
}

void arch_add_to_lookup_table(CodeSpace *space, const Fragment *lookup_entry) {
    __atomic_store_n(chain_of(space, lookup_entry->pc), lookup_entry->entry, __ATOMIC_RELEASE);
    uint8_t *length = &space->chains.lengths[lookup_entry->pc % LOOKUP_TABLE_ENTRIES];
    if (*length < MAX_CHAIN) ++*length;
    space->chains.has_entries = true;
}
