#include "recorder/arch/x86_64/emulate.h"

#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/core/requests.h"

static void set_edx_eax(uint64_t *registers, uint64_t value) {
    registers[RAX] = (uint32_t)value;
    registers[RDX] = value >> 32;
}

static void emulate_cpuid(uint64_t *registers) {
    uint32_t answer[4];
    cpuid_answer((uint32_t)registers[RAX], (uint32_t)registers[RCX], answer);
    registers[RAX] = answer[0];
    registers[RBX] = answer[1];
    registers[RCX] = answer[2];
    registers[RDX] = answer[3];
}

void emulate_instruction(Thread *thread, const Exit *exit) {
    enum { TICKS_PER_NS = 2 };
    Context *context = &thread->context;
    uint64_t *registers = context->registers;
    uint64_t operand_mask = exit->operand_32 ? UINT32_MAX : UINT64_MAX;
    switch (exit->kind) {
    case EXIT_CPUID:
        emulate_cpuid(registers);
        break;
    case EXIT_RDTSC:
    case EXIT_RDTSCP:
        set_edx_eax(registers, TICKS_PER_NS * tools_clock_keeper()->read_clock_ns(thread));
        if (exit->kind == EXIT_RDTSCP) registers[RCX] = 0;
        break;
    case EXIT_XGETBV: // asked which components are in use, a processor may name them all
        set_edx_eax(registers, X87_SSE_AVX);
        break;
    case EXIT_READ_GS:
        registers[exit->operand] = context->gs_base & operand_mask;
        break;
    case EXIT_WRITE_GS:
        context->gs_base = registers[exit->operand] & operand_mask;
        break;
    case EXIT_WRITE_FS:
        context->fs_base = registers[exit->operand] & operand_mask;
        library_leave();
        break;
    case EXIT_REGION_BEGIN:
    case EXIT_REGION_END:
        request_region(thread, exit->kind == EXIT_REGION_BEGIN, registers[RAX]);
        break;
    case EXIT_VALGRIND_REQUEST:
        request_valgrind(thread, registers[RAX], &registers[RDX]);
        break;
    default:
        break;
    }
}
