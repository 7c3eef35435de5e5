#include "recorder/arch/x86_64/instruction.h"
#include "recorder/tools/google_benchmark/cost.h"

static void before_string(Thread *thread, const void *element_bytes) {
    cost_note_copy(thread->context.registers[RCX] * *(const uint8_t *)element_bytes);
}

// A comparison or a search has another prefix, and its count is only a limit.
Hook cost_hook_for(const Instruction *instruction) {
    static const uint8_t element_bytes[] = {1, 2, 4, 8};
    static const Hook hooks[] = {{before_string, &element_bytes[0]},
                                 {before_string, &element_bytes[1]},
                                 {before_string, &element_bytes[2]},
                                 {before_string, &element_bytes[3]}};
    if (instruction->operation != OP_STRING ||
        !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_REP))
        return (Hook){0};
    int index = __builtin_ctz(instruction->decoded.operand_width / 8U);
    return (Hook){arch_hook_keeping_vectors, &hooks[index]};
}
