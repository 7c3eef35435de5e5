#include "recorder/tools/definedness/x86_64/shadow_registers.h"

_Static_assert(sizeof(ShadowRegisters) <= INSTRUMENTATION_THREAD_BYTES, "they fit");

void registers_define_all(Thread *thread) {
    shadow_registers(thread)->tainted = 0;
}

void registers_define_result(Thread *thread) {
    shadow_registers(thread)->tainted &= ~set_of(RAX);
}

static RegisterShadow shadow_of(const Thread *thread, Register reg) {
    const ShadowRegisters *shadow = shadow_registers(thread);
    return (RegisterShadow){shadow_word(shadow, reg), shadow->origins[reg]};
}

RegisterShadow registers_argument(const Thread *thread, unsigned number) {
    return shadow_of(thread, argument_register(number));
}

RegisterShadow registers_syscall_argument(const Thread *thread, unsigned index) {
    static const uint8_t registers[SYSCALL_ARGUMENT_COUNT] = {RDI, RSI, RDX, R10, R8, R9};
    return shadow_of(thread, registers[index]);
}

// A thread can be stopped between a rule and its instruction. To apply the rule again could taint
// the wrong bits, while to forget taints is always safe.
void instrumentation_before_entry(Thread *thread) {
    ShadowRegisters *shadow = shadow_registers(thread);
    if (!thread->context.exit && shadow->applied_pc == thread->context.pc) shadow->tainted = 0;
    shadow->applied_pc = 0;
}
