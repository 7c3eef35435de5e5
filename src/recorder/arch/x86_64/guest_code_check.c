#include "recorder/arch/x86_64/guest_code_check.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/arch/x86_64/switch.h"

#include <string.h>

// r10 points this far into the block, so that one-byte displacements reach all of it.
enum { BASE_OFFSET_BYTES = 128 };
_Static_assert(BLOCK_MAX_BYTES - BASE_OFFSET_BYTES <= INT8_MAX, "they do");

// Each comparison of four bytes is `cmp dword [r10 + displacement], value`, in this form.
typedef struct __attribute__((packed)) {
    uint8_t rex, opcode, modrm;
    int8_t displacement;
    uint8_t value[DWORD];
} EncodedComparison;

// Returns the stub that a failed comparison jumps to. It runs on into an ordinary exit stub.
static const uint8_t *emit_stale_stub(Builder *builder) {
    CodeSpace *space = builder->space;
    Assembler code = link_assembler(&space->stubs);
    const uint8_t *stub = code.at;
    builder_restore_flags_in_stub(&code);
    asm_mov_rm(&code, QWORD, RAX, CONTEXT_FIELD(spill));
    asm_align(&code, LINK_STUB_ALIGNMENT_BYTES);
    space->stubs.next = code.at;
    link_emit_stub(space, (Exit){.pc = builder->fragment.pc, .kind = EXIT_STALE}, builder->code.at);
    return stub;
}

static void emit_compare(Assembler *code, const GuestCode *guest, size_t offset,
                         OperandWidth width) {
    MemoryOperand bytes = memory_at(R10, (int64_t)offset - BASE_OFFSET_BYTES);
    int64_t value = 0;
    memcpy(&value, guest->bytes + offset, width);
    asm_cmp_mi_full(code, width, memory_with_displacement_bytes(bytes, 1), value);
}

void guest_code_check_emit(Builder *builder, const GuestCode *guest) {
    Assembler *code = &builder->code;
    const uint8_t *stale = emit_stale_stub(builder);
    builder_spill(builder, RAX);
    builder_save_flags(builder);
    asm_mov_ri(code, QWORD, R10, guest->pc + BASE_OFFSET_BYTES);
    // The last comparison overlaps the one before, since what follows the block may not be mapped.
    size_t size_bytes = builder->fragment.size_bytes;
    OperandWidth width = size_bytes < DWORD ? BYTE : DWORD;
    for (size_t offset = 0; offset < size_bytes; offset += width) {
        emit_compare(code, guest, min_u64(offset, size_bytes - width), width);
        asm_jcc(code, IF_NOT_EQUAL, stale);
    }
    builder_restore_flags(builder);
    builder_return_borrowed(builder);
}

void guest_code_check_emulate(ucontext_t *interrupted) {
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const EncodedComparison *comparison = (const EncodedComparison *)saved[REG_RIP];
    const uint8_t *bytes = (const uint8_t *)saved[REG_R10] + comparison->displacement;
    saved[REG_EFL] &= ~FLAG_ZERO;
    if (memcmp(bytes, comparison->value, sizeof comparison->value) == 0)
        saved[REG_EFL] |= FLAG_ZERO;
    saved[REG_RIP] = (greg_t)(comparison + 1);
}
