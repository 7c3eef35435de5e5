#include "recorder/arch/x86_64/checkpoint.h"

#include "recorder/arch/x86_64/work_poll.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"

// Every loop pays for the test, so it has no branch, borrows no register and leaves the flags
// alone. It is a load whose address has the upper half of the count in it, with the bytes reversed:
//
//     the count                     its upper half, reversed      the load, in 32 bits, is from
//     just below the checkpoint     0xffffff00                    256 bytes before the guard page
//     from the checkpoint on        0x00000001                    the guard page
void checkpoint_emit(Builder *builder, const Instruction *last, Register count) {
    static const uint8_t bswap_r10[] = {0x49, 0x0f, 0xca};
    if (!recorder.settings.switches_modes || !work_poll_may_close_loop(last)) return;
    MemoryOperand probe = memory_in_gs(THREAD_CHECKPOINT_OFFSET);
    probe.base = R10;
    probe.address32 = true;
    if (count != R10) asm_mov_rr(&builder->code, QWORD, R10, count);
    asm_bytes(&builder->code, bswap_r10, sizeof bswap_r10);
    asm_movzx_rm(&builder->code, BYTE, R10, probe);
}
