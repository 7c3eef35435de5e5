#include "recorder/arch/x86_64/link.h"

#include "recorder/core/code_cache.h"
#include "recorder/linux/sys.h"

enum { STUB_CODE_BYTES = 16 };

const Exit exit_lookup = {.kind = EXIT_LOOKUP};

uint8_t *link_stub(CodeSpace *space, Exit exit, const uint8_t *site) {
    uint8_t *stub = space->stubs;
    Exit *record = (Exit *)(stub + STUB_CODE_BYTES);
    Emitter code = {stub};
    EMIT(&code, 0x4c, 0x8d, 0x15); // lea r10, [record]
    emit_displacement(&code, (uint8_t *)record);
    EMIT(&code, 0x65, 0xff, 0x24, 0x25); // jmp gs:[leave_cache]
    emit_32(&code, SLOT(leave_cache));
    exit.site = (int32_t)(site - (uint8_t *)record);
    *record = exit;
    space->stubs = (uint8_t *)(record + 1);
    return stub;
}

uint8_t *link_entry_stub(CodeSpace *space, GuestAddress pc) {
    return link_stub(space, (Exit){.pc = pc, .kind = EXIT_FORWARD}, space->stubs);
}

// Rewrites eight bytes of the window that holds the change, in one store.
static void patch(uint8_t *at, const void *bytes, size_t count) {
    uint64_t window_end = round_down((uint64_t)at, FETCH_WINDOW_BYTES) + FETCH_WINDOW_BYTES;
    uint8_t *word_at = (uint8_t *)min_u64((uint64_t)at, window_end - 8);
    uint64_t word;
    memcpy(&word, word_at, 8);
    memcpy((uint8_t *)&word + (at - word_at), bytes, count);
    __asm__ volatile("mov %1, (%0)" : : "r"(word_at), "r"(word) : "memory");
}

void link_patch(uint8_t *site, const uint8_t *target) {
    patch(site, &(int32_t){(int32_t)(target - (site + 4))}, 4);
}

void link_divert_entry(uint8_t *entry, const uint8_t *target) {
    uint8_t jump[5] = {OPCODE_JUMP};
    memcpy(jump + 1, &(int32_t){(int32_t)(target - (entry + 5))}, 4);
    patch(entry, jump, sizeof jump);
}

bool link_fall_through(CodeSpace *space, const uint8_t *site) {
    uint8_t *jump = space->tail.jump, *conditional = space->tail.conditional;
    if (!jump || (site != jump && site != conditional)) return false;
    if (site == conditional) {
        // The opposite condition takes over the jump's destination.
        int32_t displacement;
        memcpy(&displacement, jump, 4);
        uint8_t *destination = jump + 4 + displacement;
        conditional[-1] ^= 1;
        link_patch(conditional, destination);
        if (!cache_holds(destination)) {
            Exit *exit = (Exit *)(destination + STUB_CODE_BYTES);
            exit->site = (int32_t)(conditional - (uint8_t *)exit);
        }
    }
    space->code = space->tail.start;
    space->tail.jump = NULL;
    return true;
}

void lookup_table_reset(CodeSpace *space) {
    // The end of every chain: near enough for a direct jump.
    Emitter code = {space->stubs};
    EMIT(&code, 0xff, 0x25, 0, 0, 0, 0); // jmp [rip]
    emit_64(&code, (uint64_t)cache_lookup_missed);
    for (size_t i = 0; i < LOOKUP_TABLE_ENTRIES; i++) space->lookup_table[i] = space->stubs;
    space->stubs += STUB_CODE_BYTES;
}

void lookup_emit_jump(const CodeSpace *space, Emitter *code) {
    // The table is aligned to its size, so the index merges into its address with no addition.
    emit_constant(code, RCX, (uint64_t)space->lookup_table / 8);
    EMIT(code, 0x66, 0x44, 0x89, 0xd1);       // mov cx, r10w
    EMIT(code, 0xff, 0x24, 0xcd, 0, 0, 0, 0); // jmp [8 * rcx]
}

Fragment lookup_entry_emit(CodeSpace *space, GuestAddress pc, const uint8_t *block) {
    Fragment fragment = {
        .start = space->code,
        .entry = space->code,
        .pc = pc,
        .marks = space->marks,
        .mark_count = 1,
    };
    *space->marks++ = (Mark){.place = PLACE_LOOKUP, .borrowed = RCX};
    Emitter code = {space->code};
    if (pc <= INT32_MAX) {
        emit_memory(&code, OPCODE_LEA, RCX, memory_at(R10, -(int64_t)pc));
    } else {
        emit_constant(&code, RCX, -pc);
        emit_memory(&code, OPCODE_LEA, RCX, memory_sum(RCX, R10));
    }
    EMIT(&code, 0xe3, 5, OPCODE_JUMP); // jrcxz compares without touching the flags
    emit_displacement(&code, space->lookup_table[pc % LOOKUP_TABLE_ENTRIES]);
    emit_slot(&code, OPCODE_LOAD, RCX, SLOT(spill));
    if (block) {
        emit_8(&code, OPCODE_JUMP);
        emit_displacement(&code, block);
    }
    space->code = code.at;
    space->tail.jump = NULL;
    return fragment;
}

void lookup_table_add(CodeSpace *space, const Fragment *entry) {
    __atomic_store_n(&space->lookup_table[entry->pc % LOOKUP_TABLE_ENTRIES], entry->entry,
                     __ATOMIC_RELEASE);
}
