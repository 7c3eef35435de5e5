#include "recorder/arch/x86_64/store_check.h"

#include "recorder/core/numbers.h"

static GuestAddress address_of(const Context *context, const OperandAddress *operand) {
    const MemoryOperand *memory = &operand->memory;
    GuestAddress address = (GuestAddress)memory->displacement;
    if (memory->base != NO_REGISTER) address += context->registers[memory->base];
    if (memory->index != NO_REGISTER) address += context->registers[memory->index] * memory->scale;
    if (memory->address32) address = (uint32_t)address;
    if (operand->segment == SEGMENT_FS) address += context->fs_base;
    if (operand->segment == SEGMENT_GS) address += context->gs_base;
    return address;
}

// Only the frames of the loop and of what it calls count. Those further up may hold variables that
// other threads share.
static bool is_local(const Thread *thread, GuestAddress address) {
    enum { LOOP_FRAME_BYTES = 512 };
    return address >= arch_sp(&thread->context) - ARCH_RED_ZONE_BYTES &&
           address < thread->spin.passages[0].sp + LOOP_FRAME_BYTES;
}

static bool changes_memory(const Context *context, const StoreCheck *check, GuestAddress address) {
    uint64_t old = 0;
    if (!check->is_value_known || check->size_bytes > sizeof old ||
        arch_copy_until_fault(&old, (const void *)address, check->size_bytes))
        return true;
    const unsigned bits = 8U * check->size_bytes;
    const uint64_t mask = UINT64_MAX >> (64 - bits);
    const uint64_t value =
        mask & (check->source == NO_REGISTER ? check->constant : context->registers[check->source]);
    switch (check->effect) {
    case STORE_REPLACES:
        return value != old;
    case STORE_REPLACES_IF_EXPECTED:
        return (context->registers[RAX] & mask) == old && value != old;
    case STORE_SETS_BITS:
        return value & ~old;
    case STORE_SETS_NUMBERED_BIT:
        return !(old >> value % bits & 1);
    }
    return true;
}

void store_check_run(Thread *thread, const void *data) {
    const StoreCheck *check = data;
    SpinState *state = &thread->spin;
    if (state->has_progressed || !spin_holds_trace(state)) return;
    const GuestAddress address = address_of(&thread->context, &check->address);
    if (check->may_be_local && is_local(thread, address)) return;
    state->has_progressed = changes_memory(&thread->context, check, address);
}
