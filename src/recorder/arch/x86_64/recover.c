#include "recorder/arch/x86_64/recover.h"

#include "recorder/arch/x86_64/emit.h"
#include "recorder/arch/x86_64/signal_frame.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

enum { LAHF_FLAGS = 0xd5, OVERFLOW_FLAG = 0x800 };

static Mark mark_at(const Fragment *fragment, const uint8_t *code) {
    unsigned index = 0;
    while (index + 1 < fragment->mark_count &&
           fragment->start + fragment->marks[index + 1].offset <= code)
        index++;
    return fragment->marks[index];
}

// Only padding, which never holds the opcode of a jump, comes before the jump.
static const uint8_t *follow_link(const uint8_t *code) {
    while (*code != OPCODE_JUMP) code++;
    int32_t displacement;
    memcpy(&displacement, code + 1, 4);
    return code + 5 + displacement;
}

static void restore_registers(Context *context, greg_t *saved, Mark mark) {
    if (mark.flags & STATE_FLAGS_IN_AX) {
        greg_t ax = saved[REG_RAX];
        saved[REG_EFL] = (saved[REG_EFL] & ~(LAHF_FLAGS | OVERFLOW_FLAG)) | (ax >> 8 & LAHF_FLAGS) |
                         (ax & 1) * OVERFLOW_FLAG;
    }
    if (mark.flags & STATE_FS_BORROWED) library_leave();
    if (mark.flags & STATE_R10_UNSAVED) context->registers[R10] = (uint64_t)saved[REG_R10];
    if (mark.flags & STATE_R11_UNSAVED) context->registers[R11] = (uint64_t)saved[REG_R11];
    if (mark.borrowed != NO_REGISTER)
        saved[saved_register_index[mark.borrowed]] =
            mark.flags & STATE_BORROWED_IN_R10 ? saved[REG_R10] : (greg_t)context->spill;
    if (!(mark.flags & STATE_CURSOR_IN_SLOT)) context->cursor = (uint64_t)saved[REG_R11];
}

// Fills in where a REP instruction's pointers have got to, and returns whether they have moved.
static bool complete_string_record(const Context *context, const Fragment *fragment,
                                   const greg_t *saved, uint64_t *record) {
    for (unsigned i = 0; i < 2 && fragment->string_registers[i] != NO_REGISTER; i++) {
        uint64_t pointer = (uint64_t)saved[saved_register_index[fragment->string_registers[i]]];
        record[2 + 2 * i] = fragment->string_address32 ? (uint32_t)pointer : pointer;
        if (fragment->string_source_base && fragment->string_registers[i] == RSI)
            record[2 + 2 * i] += ((const uint64_t *)context)[fragment->string_source_base / 8];
    }
    return record[2] != record[1];
}

// Replaces the block's record, which the cursor is past, by one for its first instructions.
// `saved` is given for a REP instruction that may have begun.
static void cut_block(Thread *thread, const Fragment *fragment, unsigned completed,
                      const greg_t *saved) {
    Context *context = &thread->context;
    unsigned undone = fragment->instruction_count - completed;
    if (!recorder.settings.record_blocks) {
        context->cursor -= undone;
        return;
    }
    context->work -= undone;
    uint64_t *record = (uint64_t *)context->cursor - fragment->record_words;
    PartialEvent partial = {.completed = completed};
    size_t words =
        min_u64(fragment->record_words, (size_t)(ring_chunk_end(&thread->ring) - record));
    memcpy(partial.record, record, 8 * words);
    thread->ring.next = record;
    if ((saved && complete_string_record(context, fragment, saved, partial.record)) || completed) {
        GuestAddress pc = context->pc;
        context->pc = fragment->pc;
        thread_send_event(thread, EVENT_PARTIAL, &partial, sizeof partial);
        context->pc = pc;
    }
    thread_give_cursor(thread);
}

void recover_uncount_last(Thread *thread, const Fragment *fragment) {
    cut_block(thread, fragment, fragment->instruction_count - 1U, NULL);
}

void recover_leave_cache(Thread *thread, ucontext_t *interrupted) {
    Context *context = &thread->context;
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)saved[REG_RIP];
    const Fragment *fragment = cache_fragment_at(code);
    Mark mark = mark_at(fragment, code);
    if (mark.place == PLACE_LINK) {
        code = follow_link(code);
        saved[REG_RIP] = (greg_t)code;
        if (!cache_holds(code)) return; // an exit stub: the thread is on its way out
        fragment = cache_fragment_at(code);
        mark = fragment->marks[0];
    }
    context->pc = mark.place == PLACE_LOOKUP ? (GuestAddress)saved[REG_R10]
                                             : fragment->pc + mark.completed_bytes;
    restore_registers(context, saved, mark);
    if (mark.place == PLACE_BODY && (mark.flags & STATE_ADVANCED))
        cut_block(thread, fragment, mark.completed, mark.flags & STATE_STRING_RUNS ? saved : NULL);
    saved[REG_R10] = 0;
    saved[REG_R11] = (greg_t)context->cursor;
    saved[REG_RIP] = (greg_t)cache_leave;
}

bool recover_misaligned_check(ucontext_t *interrupted) {
    enum { DISPLACEMENT_AT = 3, VALUE_AT = 4, COMPARE_BYTES = 8, ZERO_FLAG = 0x40 };
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)saved[REG_RIP]; // cmp dword [r10 + disp8], imm32
    if (!(mark_at(cache_fragment_at(code), code).flags & STATE_FLAGS_IN_AX)) return false;
    const uint8_t *source = (const uint8_t *)saved[REG_R10] + (int8_t)code[DISPLACEMENT_AT];
    saved[REG_EFL] &= ~ZERO_FLAG;
    if (memcmp(source, code + VALUE_AT, 4) == 0) saved[REG_EFL] |= ZERO_FLAG;
    saved[REG_RIP] += COMPARE_BYTES;
    return true;
}

bool recover_full_chunk(Thread *thread, ucontext_t *interrupted, uint64_t address) {
    Ring *ring = &thread->ring;
    uint64_t *end = ring_chunk_end(ring);
    if (!recorder.settings.record_blocks || address - (uint64_t)end >= ARENA_PAGE_BYTES)
        return false;
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)saved[REG_RIP];
    const Fragment *fragment = cache_fragment_at(code);
    Mark mark = mark_at(fragment, code);
    size_t passed_words = mark.flags & STATE_ADVANCED ? fragment->record_words : 0;
    uint64_t *record = (uint64_t *)saved[REG_R11] - passed_words;
    if ((mark.flags & STATE_CURSOR_IN_SLOT) || mark.place != PLACE_BODY ||
        record + fragment->record_words <= end)
        return false; // a wild access by the program itself
    ring->next = record;
    TOOLS_CALL(chunk_filled, thread);
    ring_next_chunk(ring, fragment->pc);
    thread->context.pc = fragment->pc; // a message says where the last block went
    TOOLS_CALL(chunk_begun, thread);
    memcpy(ring->next, record, 8 * (size_t)(end - record));
    thread->context.cursor = (uint64_t)(ring->next + passed_words);
    saved[REG_R11] = (greg_t)thread->context.cursor;
    return true;
}
