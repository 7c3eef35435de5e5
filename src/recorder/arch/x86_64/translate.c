#include "recorder/arch/x86_64/translate.h"

#include "recorder/arch/x86_64/builder.h"
#include "recorder/arch/x86_64/link.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <signal.h>

// The block being translated. All of it is decoded first, since its check needs its length.
static Instruction instructions[BLOCK_MAX_INSTRUCTIONS];
static unsigned instruction_count;

static bool is_copied(const Instruction *instruction) {
    return instruction->operation <= OP_STRING;
}

// Returns what stopped the first instruction, if anything did.
static DecodeResult decode_block(const Source *source) {
    size_t offset = 0;
    unsigned words = 1, accesses = 0;
    for (instruction_count = 0; instruction_count < BLOCK_MAX_INSTRUCTIONS;) {
        Instruction *next = &instructions[instruction_count];
        DecodeResult result = instruction_decode(next, source->pc + offset, source->bytes + offset,
                                                 source->size_bytes - offset);
        if (result != DECODE_OK) return instruction_count ? DECODE_OK : result;
        words += accesses_word_count(next);
        accesses += next->access_count;
        bool alone = next->operation == OP_UNSUPPORTED || accesses_need_own_block(next);
        if (instruction_count &&
            (alone || words > RECORD_MAX_WORDS || accesses > BLOCK_MAX_ACCESSES))
            break;
        instruction_count++;
        offset += next->decoded.length;
        if (alone || !is_copied(next) || next->operation == OP_TRAP ||
            source->pc + offset >= source->mapping_end || hooks_find(source->pc + offset).handler)
            break;
    }
    return DECODE_OK;
}

static bool is_executable(const Mapping *mapping) {
    return mapping && (mapping->flags & MAPPING_EXECUTE);
}

static bool can_change(const Mapping *mapping) {
    return mapping->flags & (MAPPING_WRITE | MAPPING_SHARED);
}

static _Noreturn void refuse(const Source *source, const char *what) {
    char bytes[3 * ZYDIS_MAX_INSTRUCTION_LENGTH + 1] = "";
    for (size_t i = 0; i < min_u64(source->size_bytes, 8); i++)
        format_text(bytes + 3 * i, 4, " %02x", source->bytes[i]);
    recorder_fail(STATUS_FAILED,
                  "the program ran %s at 0x%lx (bytes%s), which misscope cannot translate; build "
                  "it without that instruction, or use hardware counters",
                  what, source->pc, bytes);
}

static FetchFault fault_at(GuestAddress address) {
    const Mapping *mapping = address_map_find(address);
    if (is_executable(mapping))
        return (FetchFault){SIGBUS, BUS_ADRERR, address}; // past end of file
    return (FetchFault){SIGSEGV, mapping ? SEGV_ACCERR : SEGV_MAPERR, address};
}

bool source_fetch(Source *source, GuestAddress pc, FetchFault *fault) {
    enum { VSYSCALL_PAGE = -10 * 1024 * 1024 };
    if (round_down(pc, PAGE_BYTES) == (GuestAddress)VSYSCALL_PAGE)
        recorder_fail(STATUS_FAILED, "the program called the legacy vsyscall page, which misscope "
                                     "cannot translate; link it with a newer C library");
    const Mapping *mapping = address_map_find(pc);
    if (!is_executable(mapping)) {
        *fault = fault_at(pc);
        return false;
    }
    source->pc = pc;
    source->mapping_end = mapping->end;
    source->mapping = mapping->definition;
    source->can_change = can_change(mapping);
    size_t size_bytes = BLOCK_MAX_BYTES;
    if (mapping->end - pc < size_bytes) {
        const Mapping *next = address_map_find(mapping->end);
        if (is_executable(next))
            source->can_change |= can_change(next);
        else
            size_bytes = mapping->end - pc;
    }
    // In two steps, so that a fault loses nothing of the page before it.
    size_t first_bytes = min_u64(size_bytes, PAGE_BYTES - pc % PAGE_BYTES);
    uint32_t rights = protection_keys_lift();
    if (!guest_read(source->bytes, pc, first_bytes))
        size_bytes = 0;
    else if (!guest_read(source->bytes + first_bytes, pc + first_bytes, size_bytes - first_bytes))
        size_bytes = first_bytes;
    protection_keys_restore(rights);
    source->size_bytes = size_bytes;

    library_enter();
    DecodeResult result = decode_block(source);
    if (result == DECODE_UNKNOWN) refuse(source, "an instruction that does not decode");
    if (result == DECODE_OK && instructions[0].operation == OP_UNSUPPORTED)
        refuse(source, ZydisMnemonicGetString(instructions[0].decoded.mnemonic));
    library_leave();
    if (result == DECODE_TRUNCATED) *fault = fault_at(pc + size_bytes);
    if (result == DECODE_INVALID) *fault = (FetchFault){SIGILL, ILL_ILLOPN, pc};
    return result == DECODE_OK;
}

static void emit_restore_flags(Emitter *code) {
    EMIT(code, 0x3c, 0x81, 0x9e); // cmp al, 0x81 overflows if seto gave 1; sahf
}

static void emit_compare(Emitter *code, const Source *source, size_t offset, size_t size_bytes) {
    if (size_bytes == 1)
        EMIT(code, 0x41, 0x80, 0x7a); // cmp byte [r10 + disp8], imm8
    else
        EMIT(code, 0x41, 0x81, 0x7a); // cmp dword [r10 + disp8], imm32
    emit_8(code, (unsigned)offset - 128);
    emit_bytes(code, source->bytes + offset, size_bytes);
}

// x86 needs no flush after code is written, so such code is compared with its snapshot every time.
static void emit_source_check(Builder *builder, const Source *source, size_t size_bytes) {
    Emitter *code = &builder->code;
    Emitter stale = {builder->space->stubs};
    uint8_t *stale_start = stale.at;
    emit_restore_flags(&stale);
    emit_slot(&stale, OPCODE_LOAD, RAX, SLOT(spill));
    EMIT(&stale, 0x0f, 0x1f, 0x40, 0); // keeps the stubs aligned
    builder->space->stubs = stale.at;
    link_stub(builder->space, (Exit){.pc = source->pc, .kind = EXIT_STALE}, code->at);

    builder_spill(builder, RAX);
    EMIT(code, 0x9f, 0x0f, 0x90, 0xc0); // lahf; seto al
    builder_set_flags(builder, STATE_FLAGS_IN_AX, 0);
    emit_constant(code, R10, source->pc + 128); // so that 8-bit displacements reach all of it
    size_t step = size_bytes < 4 ? 1 : 4;
    for (size_t offset = 0; offset < size_bytes; offset += step) {
        emit_compare(code, source, min_u64(offset, size_bytes - step), step);
        EMIT(code, 0x0f, 0x85); // jne
        emit_displacement(code, stale_start);
    }
    emit_restore_flags(code);
    builder_set_flags(builder, 0, STATE_FLAGS_IN_AX);
    emit_slot(code, OPCODE_LOAD, RAX, SLOT(spill));
    builder->state.borrowed = NO_REGISTER;
    builder_mark(builder);
}

// The first instruction is long enough to be overwritten by a jump. Returns where the record's
// header goes, or NULL.
static uint8_t *emit_prologue(Builder *builder) {
    Emitter *code = &builder->code;
    uint8_t *header = NULL;
    if (recorder.settings.record_blocks) {
        EMIT(code, 0x49, 0xc7, 0x03, 0, 0, 0, 0); // mov qword [r11], header
        header = code->at - 4;
        EMIT(code, 0x4d, 0x8d, 0x5b, 0); // lea r11, [r11 + disp8]
    } else {
        EMIT(code, 0x4d, 0x8d, 0x9b); // lea r11, [r11 + disp32]
        emit_32(code, instruction_count);
    }
    builder_set_flags(builder, STATE_ADVANCED, 0);
    if (header && recorder_uses(OPTIMISATION_FETCHED_RING)) {
        enum { AHEAD_BYTES = 2048 };
        EMIT(code, 0x41, 0x0f, 0x0d, 0x8b); // prefetchw [r11 + disp32]
        emit_32(code, AHEAD_BYTES);
    }
    if (header && tools_clock_keeper()) {
        emit_slot(code, OPCODE_LOAD, R10, SLOT(work));
        emit_memory(code, OPCODE_LEA, R10, memory_at(R10, instruction_count));
        emit_slot(code, OPCODE_STORE, R10, SLOT(work));
    }
    return header;
}

static void finish_prologue(Builder *builder, const Source *source, uint8_t *header) {
    BlockFacts *facts = &builder->facts;
    const Fragment *fragment = &builder->fragment;
    facts->block.address = source->pc;
    facts->block.mapping = source->mapping;
    facts->block.size_bytes = fragment->size_bytes;
    facts->block.instruction_count = fragment->instruction_count;
    facts->block.record_words = fragment->record_words;
    for (unsigned i = 0; i < instruction_count; i++)
        facts->instruction_bytes[i] = instructions[i].decoded.length;
    const Instruction *last = &instructions[instruction_count - 1];
    if (last->operation == OP_EMULATED && last->exit.kind == EXIT_VALGRIND_REQUEST &&
        instruction_count > VALGRIND_REQUEST_ROTATIONS)
        facts->block.request_prefix_count = VALGRIND_REQUEST_ROTATIONS;
    memcpy(facts->code, source->bytes, fragment->size_bytes);
    uint32_t value = record_header(define_block(facts), fragment->record_words);
    memcpy(header, &value, 4);
    header[7] = (uint8_t)(8 * fragment->record_words);
    accesses_finish(builder);
}

static void start_block(Builder *builder, CodeSpace *space, const Source *source) {
    builder->space = space;
    builder->code.at = space->code;
    builder->fragment = (Fragment){
        .start = space->code,
        .pc = source->pc,
        .marks = space->marks,
        .size_bytes = (uint8_t)(instruction_end(&instructions[instruction_count - 1]) - source->pc),
        .instruction_count = (uint8_t)instruction_count,
        .record_words = 1,
        .string_registers = {NO_REGISTER, NO_REGISTER},
    };
    builder->state = (Mark){.borrowed = NO_REGISTER};
    builder->facts.block = (BlockDefinition){0};
    builder->r10_is_programs = builder->r11_is_programs = builder->cursor_slot_is_current = false;
    memset(builder->known, 0, sizeof builder->known);
    memset(builder->known_segment, 0, sizeof builder->known_segment);
    builder->record_offset_count = 0;
    space->tail.jump = space->tail.conditional = NULL;
    builder_mark(builder);
    emit_patch_padding(&builder->code, 0, 5);
    builder->fragment.entry = builder->code.at;
}

Fragment translate_block(CodeSpace *space, const Source *source) {
    static Builder builder;
    library_enter();
    start_block(&builder, space, source);
    if (source->can_change) emit_source_check(&builder, source, builder.fragment.size_bytes);
    Hook hook = hooks_find(source->pc);
    if (hook.handler) hook_emit_call(&builder, hook, 0);
    uint8_t *header = emit_prologue(&builder);
    const Instruction *last = &instructions[instruction_count - 1];
    for (const Instruction *instruction = instructions; instruction <= last; instruction++) {
        TOOLS_CALL(instrument, &builder, instruction, last + 1);
        accesses_record_before(&builder, instruction);
        if (!is_copied(instruction)) break;
        copy_instruction(&builder, instruction);
        accesses_record_after(&builder, instruction);
    }
    if (is_copied(last))
        branch_fall_through(&builder, instruction_end(last));
    else
        branch_translate(&builder, last);
    library_leave();
    if (header) finish_prologue(&builder, source, header);
    space->code = builder.code.at;
    space->marks += builder.fragment.mark_count;
    return builder.fragment;
}
