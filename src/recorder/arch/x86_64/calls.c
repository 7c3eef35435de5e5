// The calling convention of x86-64, for recorder/arch.h. A call leaves its return address on top of
// the stack.
#include "recorder/arch.h"
#include "recorder/arch/x86_64/decode.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/numbers.h"

bool arch_return_address(const Context *context, GuestAddress *address) {
    return guest_read(address, arch_sp(context), sizeof *address);
}

void arch_clear_dead_registers(Context *context) {
    static const Register dead[] = {RAX, RCX, RDX, RSI, R8, R9, R10, R11};
    for (size_t i = 0; i < COUNT_OF(dead); i++) context->registers[dead[i]] = 0;
}

bool arch_call_may_be_pending(GuestAddress entry_sp, GuestAddress returns_to) {
    GuestAddress there;
    return guest_read(&there, entry_sp, sizeof there) && there == returns_to;
}

// Code cannot be decoded backwards, so this tries each size, starting with that of a direct call.
unsigned arch_call_bytes(const uint8_t *start, const uint8_t *end) {
    static const uint8_t sizes[] = {5, 2, 3, 6, 7, 4, 8};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i] > end - start) continue;
        Instruction call;
        arch_enter_library();
        const DecodeResult result = instruction_decode(&call, 0, end - sizes[i], sizes[i]);
        arch_leave_library();
        if (result != DECODE_OK || call.decoded.length != sizes[i] ||
            (call.operation != OP_CALL && call.operation != OP_INDIRECT_CALL))
            continue;
        // A call through r8 to r15 also decodes without its prefix.
        enum { REX_B = 0x41 };
        const bool has_prefix = call.operation == OP_INDIRECT_CALL && sizes[i] < end - start &&
                                end[-sizes[i] - 1] == REX_B;
        return sizes[i] + has_prefix;
    }
    return 0;
}

bool arch_call_function(Context *context, GuestAddress function, GuestAddress free_top,
                        GuestAddress returns_to) {
    enum { STACK_ALIGNMENT_BYTES = 16 }; // before the call
    GuestAddress sp = round_down(free_top, STACK_ALIGNMENT_BYTES) - sizeof returns_to;
    if (!guest_write(sp, &returns_to, sizeof returns_to)) return false;
    arch_set_sp(context, sp);
    context->pc = function;
    return true;
}

// After the handler, the thread jumps to `code` with Context.pc in r10. With rcx spilled too, that
// is how a translated indirect branch leaves things.
static void branch_after_hook(Context *context, const uint8_t *code) {
    context->spill = context->registers[RCX];
    context->entry = code;
}

void arch_hook_leave_cache(Context *context) {
    branch_after_hook(context, (const uint8_t *)switch_lookup_missed);
}

void arch_hook_return(Context *context, uint64_t result) {
    context->registers[RAX] = result;
    context->pc = *(const GuestAddress *)arch_sp(context);
    context->registers[RSP] += sizeof context->pc;
    const uint8_t *const *chain = &cache_lookup_table()[context->pc % LOOKUP_TABLE_ENTRIES];
    branch_after_hook(context, __atomic_load_n(chain, __ATOMIC_ACQUIRE));
}

void arch_hook_jump(Context *context, GuestAddress target) {
    context->pc = target;
    const uint8_t *const *chain = &cache_lookup_table()[target % LOOKUP_TABLE_ENTRIES];
    branch_after_hook(context, __atomic_load_n(chain, __ATOMIC_ACQUIRE));
}

// The function is made to return to its own entry. A sentinel above that return address is then on
// top of the stack, which tells the return from a new call.
bool arch_hook_await_result(Context *context, uint64_t *result) {
    static const uint64_t sentinel = UINT64_C(0xa3a17ed0a3a17ed0); // no address has this form
    uint64_t *stack = (uint64_t *)arch_sp(context);
    if (stack[0] == sentinel) {
        arch_set_sp(context, (GuestAddress)(stack + 1));
        *result = arch_result(context);
        return true;
    }
    // The handler runs again if a signal comes before the function's first instruction.
    bool is_awaited = stack[0] == context->pc && stack[1] == sentinel;
    if (!is_awaited) {
        stack[-1] = sentinel;
        stack[-2] = context->pc;
        arch_set_sp(context, (GuestAddress)(stack - 2));
    }
    return false;
}
