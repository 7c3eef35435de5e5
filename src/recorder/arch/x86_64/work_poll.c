#include "recorder/arch/x86_64/work_poll.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/core/work_limit.h"

bool work_poll_may_close_loop(const Instruction *instruction) {
    switch (instruction->operation) {
    case OP_INDIRECT_JUMP:
    case OP_INDIRECT_CALL:
        return true;
    case OP_JUMP:
    case OP_CONDITIONAL:
    case OP_LOOP:
    case OP_XBEGIN:
    case OP_CALL:
        return instruction->target <= instruction->pc;
    default:
        return false;
    }
}

// The test is at the branch, because where a long block starts depends on whether it is recorded.
// It must leave the flags alone, so it moves the sign of a difference to where jrcxz can see it.
void work_poll_emit(Builder *builder, const Instruction *instruction) {
    static const uint8_t not_rcx[] = {0x48, 0xf7, 0xd1}, bswap_rcx[] = {0x48, 0x0f, 0xc9};
    if (!work_poll_may_close_loop(instruction) || !work_limit_is_on()) return;
    Assembler *code = &builder->code;
    builder_need_cursor(builder);
    const Register work = thread_current()->traces ? R10 : R11;
    if (work == R10) asm_mov_rm(code, QWORD, R10, CONTEXT_FIELD(work));
    builder->r10_holds = NO_REGISTER;
    builder_spill(builder, RCX);
    asm_mov_rm(code, QWORD, RCX, CONTEXT_FIELD(negated_work_limit));
    asm_lea(code, QWORD, RCX, memory_indexed(RCX, work, 1, 0));
    asm_bytes(code, not_rcx, sizeof not_rcx);
    asm_bytes(code, bswap_rcx, sizeof bswap_rcx);
    asm_movzx_rr(code, BYTE, RCX, RCX);
    uint8_t *if_below_limit = asm_jrcxz(code);
    asm_mov_rm(code, QWORD, RCX, CONTEXT_FIELD(spill));
    const Exit exit = {.pc = instruction->pc, .kind = EXIT_WORK_LIMIT};
    asm_jmp(code, link_emit_stub(builder->space, exit, code->at));
    asm_land_short_jump(code, if_below_limit);
    builder_return_borrowed(builder);
}
