// Translates one block, for recorder/arch.h. Its code is:
//     a check of its guest code, if that can change unannounced
//     a call of its hook, if it has one
//     a check or a mark of its stores, if the address space has threads
//     the prologue: the record's header and a step of the cursor, or only a step of the count
//     each instruction, after what the tools add and the stores of its addresses
//     its branch
#include "recorder/arch/x86_64/branches.h"
#include "recorder/arch/x86_64/checkpoint.h"
#include "recorder/arch/x86_64/copy_instruction.h"
#include "recorder/arch/x86_64/decode.h"
#include "recorder/arch/x86_64/guest_code_check.h"
#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/arch/x86_64/record_accesses.h"
#include "recorder/arch/x86_64/spin_marks.h"
#include "recorder/arch/x86_64/work_poll.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/hooks.h"
#include "recorder/core/log.h"
#include "recorder/core/spin_sites.h"
#include "recorder/core/sync_points.h"

#include <string.h>
#include <sys/mman.h>

// A block is decoded whole before any code is emitted, since that starts with its size and its
// number of instructions. At about 80 KiB, this is too large for a thread's stack.
struct Translator {
    Builder builder;
    KnownEncodings *known_encodings; // or NULL
    const GuestCode *guest;
    unsigned instruction_count;
    Instruction instructions[BLOCK_MAX_INSTRUCTIONS];
    const uint8_t *translations[BLOCK_MAX_INSTRUCTIONS]; // where each one's code starts
};

Translator *arch_new_translator(void) {
    Translator *translator = recorder_map(sizeof *translator, PROT_READ | PROT_WRITE);
    if (recorder_uses(OPTIMISATION_KNOWN_ENCODINGS))
        translator->known_encodings = known_encodings_new();
    return translator;
}

static bool needs_own_block(const Instruction *instruction) {
    return instruction->operation == OP_UNSUPPORTED ||
           record_accesses_need_own_block(instruction) || tools_hook_for(instruction).handler;
}

static bool ends_block(const Instruction *instruction, const GuestCode *guest) {
    GuestAddress next = instruction_end(instruction);
    return !instruction_is_copied(instruction) || instruction->operation == OP_TRAP ||
           needs_own_block(instruction) || next >= guest->mapping_end || hooks_find(next).handler;
}

// Returns what is wrong with the first instruction, if anything. The block ends before any later
// one that does not decode, which the program may never reach.
static DecodeResult decode_instructions(Translator *translator) {
    const GuestCode *guest = translator->guest;
    size_t offset = 0;
    unsigned words = 1, accesses = 0;
    translator->instruction_count = 0;
    const unsigned most =
        tool_needs.instruments_densely ? SHORT_BLOCK_INSTRUCTIONS : BLOCK_MAX_INSTRUCTIONS;
    while (translator->instruction_count < most) {
        bool is_first = translator->instruction_count == 0;
        Instruction *next = &translator->instructions[translator->instruction_count];
        DecodeResult result =
            instruction_decode_with(translator->known_encodings, next, guest->pc + offset,
                                    guest->bytes + offset, guest->size_bytes - offset);
        if (result != DECODE_OK) return is_first ? result : DECODE_OK;
        if (!is_first && spin_marks_start_block(next)) break;
        spin_marks_classify(next);
        words += record_accesses_word_count(next);
        accesses += next->access_count;
        if (!is_first &&
            (needs_own_block(next) || words > RECORD_MAX_WORDS || accesses > BLOCK_MAX_ACCESSES))
            break;
        translator->instruction_count++;
        offset += next->decoded.length;
        if (ends_block(next, guest)) break;
    }
    return DECODE_OK;
}

static _Noreturn void refuse(const GuestCode *guest, const char *what) {
    enum { SHOWN_BYTES = 8, TEXT_PER_BYTE = sizeof " ff" - 1 };
    char bytes[SHOWN_BYTES * TEXT_PER_BYTE + 1] = "";
    for (size_t i = 0; i < min_u64(guest->size_bytes, SHOWN_BYTES); i++)
        format_text(bytes + i * TEXT_PER_BYTE, TEXT_PER_BYTE + 1, " %02x", guest->bytes[i]);
    recorder_fail(STATUS_FAILED,
                  "the program ran %s at 0x%lx (bytes%s), which misscope cannot translate; build "
                  "it without that instruction, or use hardware counters",
                  what, guest->pc, bytes);
}

BlockDecoding arch_decode_block(Translator *translator, const GuestCode *guest) {
    // The kernel emulates calls to this page, and does not let it be read.
    const GuestAddress vsyscall_page = UINT64_C(0xffffffffff600000);
    if (round_down(guest->pc, arch_page_bytes()) == vsyscall_page)
        recorder_fail(STATUS_FAILED, "the program called the legacy vsyscall page, which misscope "
                                     "cannot translate; link it with a newer C library");
    translator->guest = guest;
    const Instruction *first = &translator->instructions[0];
    arch_enter_library();
    DecodeResult result = decode_instructions(translator);
    if (result == DECODE_UNKNOWN) refuse(guest, "an instruction that does not decode");
    if (result == DECODE_OK && first->operation == OP_UNSUPPORTED)
        refuse(guest, ZydisMnemonicGetString(first->decoded.mnemonic));
    arch_leave_library();
    if (result == DECODE_OK) return BLOCK_DECODED;
    return result == DECODE_TRUNCATED ? BLOCK_TRUNCATED : BLOCK_INVALID;
}

// The two operands of a recording prologue that are known only at the block's end.
typedef struct {
    uint8_t *header;     // four bytes
    uint8_t *step_bytes; // one byte
} PrologueOperands;

// Whatever comes first in a block is long enough to be overwritten by a jump. That is why this has
// a prefix, which has no effect.
static void emit_counting_prologue(Builder *builder) {
    enum { PREFIX_DS = 0x3e };
    asm_byte(&builder->code, PREFIX_DS);
    asm_lea(&builder->code, QWORD, R11, memory_at(R11, builder->fragment.instruction_count));
    builder_set_flags(builder, STATE_ADVANCED, 0);
}

// If the work is counted, this leaves that count in r10.
static PrologueOperands emit_recording_prologue(Builder *builder) {
    Assembler *code = &builder->code;
    PrologueOperands operands;
    asm_mov_mi(code, QWORD, memory_at(R11, 0), 0);
    operands.header = code->at - sizeof(uint32_t);
    asm_lea(code, QWORD, R11, memory_with_displacement_bytes(memory_at(R11, 0), 1));
    operands.step_bytes = code->at - 1;
    builder_set_flags(builder, STATE_ADVANCED, 0);
    if (recorder_uses(OPTIMISATION_FETCHED_RING)) {
        // About a hundred records ahead, so that the line has come from the reader's cache in time.
        enum { AHEAD_BYTES = 2048 };
        asm_prefetchw(code, memory_at(R11, AHEAD_BYTES));
    }
    if (thread_counts_traced_work()) {
        asm_mov_rm(code, QWORD, R10, CONTEXT_FIELD(work));
        asm_lea(code, QWORD, R10, memory_at(R10, builder->fragment.instruction_count));
        asm_mov_mr(code, QWORD, CONTEXT_FIELD(work), R10);
    }
    return operands;
}

static void emit_instructions(Translator *translator) {
    Builder *builder = &translator->builder;
    const Instruction *end = translator->instructions + translator->instruction_count;
    for (const Instruction *next = translator->instructions; next < end; next++) {
        translator->translations[next - translator->instructions] = builder->code.at;
        work_poll_emit(builder, next);
        TOOLS_CALL(instrument, builder, next, end);
        record_accesses_before(builder, next);
        if (!instruction_is_copied(next)) {
            branches_emit(builder, next);
            return;
        }
        copy_instruction(builder, next);
        record_accesses_after(builder, next);
    }
    branches_emit_run_on(builder, instruction_end(end - 1));
}

// Sends the block's definition, and returns its id.
static uint32_t send_definition(Translator *translator) {
    BlockFacts *facts = &translator->builder.facts;
    const Fragment *fragment = &translator->builder.fragment;
    unsigned count = fragment->instruction_count;
    facts->block.address = fragment->pc;
    facts->block.mapping = translator->guest->definition;
    facts->block.size_bytes = fragment->size_bytes;
    facts->block.instruction_count = fragment->instruction_count;
    facts->block.record_words = fragment->record_words;
    for (unsigned i = 0; i < count; i++)
        facts->instruction_bytes[i] = translator->instructions[i].decoded.length;
    unsigned prefix_count = instruction_request_prefix_count(&translator->instructions[count - 1]);
    if (prefix_count < count) facts->block.request_prefix_count = (uint8_t)prefix_count;
    memcpy(facts->code, translator->guest->bytes, fragment->size_bytes);
    return define_block(facts);
}

static void finish_record(Translator *translator, PrologueOperands operands) {
    uint8_t words = translator->builder.fragment.record_words;
    uint32_t id = send_definition(translator), header = record_header(id, words);
    if (sync_points_are_on())
        spin_sites_note_block(id, translator->builder.fragment.instruction_count);
    memcpy(operands.header, &header, sizeof header);
    *operands.step_bytes = (uint8_t)(words * sizeof(uint64_t));
    record_accesses_finish(&translator->builder);
}

// Decodes the finished code again. It must be whole instructions, of which the first can be
// overwritten by a jump, and each recovery point must lie between two.
static bool is_well_formed(const Builder *builder) {
    const Fragment *fragment = &builder->fragment;
    const RecoveryPoint *point = fragment->points, *points_end = point + fragment->point_count;
    const InlineData *data = builder->inline_data, *data_end = data + builder->inline_data_count;
    for (const uint8_t *at = fragment->start; at < builder->code.at;) {
        if (point < points_end && fragment->start + point->offset == at) point++;
        arch_enter_library();
        unsigned length = instruction_length(at, (size_t)(builder->code.at - at));
        arch_leave_library();
        if (length < (at == fragment->entry ? ASM_JMP_BYTES : 1)) return false;
        at += length;
        if (data < data_end && data->start == at) at = data++->end;
    }
    return point == points_end && data == data_end;
}

// A block's pieces for the log: a title, the prologue, each instruction and its translation, and
// two more wherever data interrupts the code.
typedef struct {
    LogContent contents[2 + 2 * BLOCK_MAX_INSTRUCTIONS + 2 * BLOCK_MAX_INLINE_DATA];
    size_t count;
    const uint8_t *listed_end; // of the translated code
    const InlineData *next_data, *data_end;
} BlockListing;

static void list_piece(BlockListing *listing, LogPieceKind kind, const uint8_t *end) {
    const uint8_t *start = listing->listed_end;
    listing->contents[listing->count++] =
        (LogContent){{kind, (uint32_t)(end - start), (uint64_t)start}, start};
    listing->listed_end = end;
}

static void list_up_to(BlockListing *listing, const uint8_t *end) {
    for (; listing->next_data < listing->data_end && listing->next_data->end <= end;
         listing->next_data++) {
        list_piece(listing, LOG_TRANSLATED_CODE, listing->next_data->start);
        list_piece(listing, LOG_TRANSLATED_DATA, listing->next_data->end);
    }
    list_piece(listing, LOG_TRANSLATED_CODE, end);
}

// It is not inlined, so that only a run with the log has the listing on its stack.
static __attribute__((noinline)) void log_code(const Translator *translator) {
    const Builder *builder = &translator->builder;
    char title[32];
    format_text(title, sizeof title, "block 0x%lx", builder->fragment.pc);
    BlockListing listing = {
        .contents = {{{LOG_TEXT, (uint32_t)strlen(title), 0}, title}},
        .count = 1,
        .listed_end = builder->fragment.start,
        .next_data = builder->inline_data,
        .data_end = builder->inline_data + builder->inline_data_count,
    };
    for (unsigned i = 0; i < translator->instruction_count; i++) {
        const Instruction *instruction = &translator->instructions[i];
        list_up_to(&listing, translator->translations[i]);
        listing.contents[listing.count++] =
            (LogContent){{LOG_GUEST_INSTRUCTION, instruction->decoded.length, instruction->pc},
                         instruction->bytes};
    }
    list_up_to(&listing, builder->code.at);
    log_send(DEBUG_TRANSLATED_CODE, listing.contents, listing.count);
}

void arch_translate_block(Translator *translator, CodeSpace *space, BlockFinder *find,
                          Fragment *fragment) {
    Builder *builder = &translator->builder;
    builder_start(builder, space, find, translator->guest, translator->instructions,
                  translator->instruction_count);
    if (translator->guest->can_change) guest_code_check_emit(builder, translator->guest);
    Hook hook = hooks_find(builder->fragment.pc);
    if (!hook.handler) hook = tools_hook_for(&translator->instructions[0]);
    if (hook.handler) hook_site_emit(builder, hook, 0);
    spin_marks_emit(builder, translator->instructions, translator->instruction_count);
    const Instruction *last = &translator->instructions[translator->instruction_count - 1];
    if (thread_current()->traces) {
        PrologueOperands operands = emit_recording_prologue(builder);
        if (thread_counts_traced_work()) checkpoint_emit(builder, last, R10);
        emit_instructions(translator);
        finish_record(translator, operands);
    } else {
        emit_counting_prologue(builder);
        checkpoint_emit(builder, last, R11);
        emit_instructions(translator);
    }
    recorder_slow_assert(is_well_formed(builder));
    if (recorder_debugs(DEBUG_TRANSLATED_CODE)) log_code(translator);
    builder_finish(builder);
    *fragment = builder->fragment;
}
