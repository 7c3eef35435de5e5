#include "recorder/tools/heap/faulting_access.h"

#include "recorder/arch/x86_64/decode.h"
#include "recorder/tools/heap/state.h"

unsigned heap_describe_faulting_access(const Thread *thread, bool *writes) {
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size_bytes =
        sizeof bytes - arch_copy_until_fault(bytes, (const void *)thread->context.pc, sizeof bytes);
    Instruction instruction;
    arch_enter_library();
    bool has_access =
        instruction_decode(&instruction, thread->context.pc, bytes, size_bytes) == DECODE_OK &&
        instruction.access_count;
    arch_leave_library();
    *writes = thread->signals.trap_facts.error_code & PAGE_FAULT_WAS_WRITE;
    if (!has_access) return 1;
    const Access *access = &instruction.accesses[*writes ? instruction.access_count - 1 : 0];
    *writes |= access->definition.kind == ACCESS_STORE;
    return access->definition.size_bytes;
}
