// The instructions that translated code leaves to the recorder, for recorder/arch.h.
#include "recorder/arch/x86_64/context.h"
#include "recorder/arch/x86_64/cpuid.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/requests.h"

static void set_edx_eax(uint64_t *registers, uint64_t value) {
    registers[RAX] = (uint32_t)value;
    registers[RDX] = value >> 32;
}

static void emulate_cpuid(uint64_t *registers) {
    CpuidAnswer answer = cpuid_answer((uint32_t)registers[RAX], (uint32_t)registers[RCX]);
    registers[RAX] = answer.eax;
    registers[RBX] = answer.ebx;
    registers[RCX] = answer.ecx;
    registers[RDX] = answer.edx;
}

GuestAddress arch_client_request(const Context *context) {
    return context->registers[RAX];
}

void arch_emulate(Thread *thread, EmulatedInstruction instruction) {
    enum { TICKS_PER_NS = 2 }; // the time-stamp counter of a 2 GHz processor
    Context *context = &thread->context;
    uint64_t *registers = context->registers;
    uint64_t operand_mask = instruction.operand_32 ? UINT32_MAX : UINT64_MAX;
    switch ((EmulatedKind)instruction.kind) {
    case EMULATE_CPUID:
        emulate_cpuid(registers);
        break;
    case EMULATE_RDTSC:
    case EMULATE_RDTSCP:
        set_edx_eax(registers, TICKS_PER_NS * tools_clock_keeper()->read_clock_ns(thread));
        if (instruction.kind == EMULATE_RDTSCP) registers[RCX] = 0; // the processor's number
        break;
    case EMULATE_XGETBV: // this also serves for the components in use, which may be overstated
        set_edx_eax(registers, COMPONENTS_UP_TO_AVX);
        break;
    case EMULATE_RDGSBASE:
        registers[instruction.operand] = context->gs_base & operand_mask;
        break;
    case EMULATE_WRGSBASE:
        context->gs_base = registers[instruction.operand] & operand_mask;
        break;
    case EMULATE_WRFSBASE:
        context->fs_base = registers[instruction.operand] & operand_mask;
        context_load_fs_base(context);
        break;
    case EMULATE_REGION_BEGIN:
    case EMULATE_REGION_END:
        request_region(thread, instruction.kind == EMULATE_REGION_BEGIN, registers[RAX]);
        break;
    case EMULATE_CLIENT_REQUEST:
        request_valgrind(thread, arch_client_request(context), &registers[RDX]);
        break;
    }
}
