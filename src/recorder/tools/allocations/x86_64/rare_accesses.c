#include "recorder/tools/allocations/x86_64/rare_accesses.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/tools/allocations/access_map.h"

#include <string.h>

typedef struct {
    Access access;
    // For a repeated comparison or scan: what ends it early, and whether it is a scan.
    enum { STOPS_NEVER, STOPS_IF_EQUAL, STOPS_IF_UNEQUAL } stop;
    bool scans;
} RareAccess;

typedef struct {
    Thread *thread;
    const RareAccess *rare;
    GuestAddress address;
} PendingAccess;

static void count_bytes(const PendingAccess *pending, GuestAddress start, uint64_t size_bytes) {
    const AccessKind kind = pending->rare->access.definition.kind;
    if (kind != ACCESS_STORE) access_map_count(pending->thread, start, size_bytes, false);
    if (kind != ACCESS_LOAD) access_map_count(pending->thread, start, size_bytes, true);
}

static void count_string(void *argument) {
    const PendingAccess *pending = argument;
    const RareAccess *rare = pending->rare;
    const Context *context = &pending->thread->context;
    const uint64_t *registers = context->registers, size = rare->access.definition.size_bytes;
    const bool goes_down = context->flags & FLAG_DIRECTION;
    uint64_t count = rare->stop == STOPS_NEVER ? registers[RCX] : 0;
    for (uint64_t offset = 0; count < registers[RCX]; offset += goes_down ? -size : size) {
        const void *other = rare->scans ? &registers[RAX] : (const void *)(registers[RSI] + offset);
        const bool is_equal = memcmp((const void *)(registers[RDI] + offset), other, size) == 0;
        count++;
        if (is_equal == (rare->stop == STOPS_IF_EQUAL)) break;
    }
    count_bytes(pending, pending->address - (goes_down ? (count - 1) * size : 0), count * size);
}

// The signed element of a register of AVX2, which is all that the program is shown.
static int64_t element(const Context *context, ZydisRegister reg, size_t index, size_t size_bytes) {
    enum { HALF_BYTES = 16, LOWER_HALVES = 160, UPPER_HALVES = 576 }; // in the layout of xsave
    const size_t number =
        reg - (reg >= ZYDIS_REGISTER_YMM0 ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_XMM0);
    const size_t offset = index * size_bytes;
    const uint8_t *half = context->vector_state + HALF_BYTES * number +
                          (offset < HALF_BYTES ? LOWER_HALVES : UPPER_HALVES);
    int64_t value = 0;
    memcpy(&value, half + offset % HALF_BYTES, size_bytes);
    return size_bytes == sizeof(int32_t) ? (int32_t)value : value;
}

static void count_gather(const PendingAccess *pending) {
    const Context *context = &pending->thread->context;
    const Access *access = &pending->rare->access;
    const AccessDefinition *definition = &access->definition;
    for (size_t lane = 0; definition->mask_bytes && lane < definition->lanes; lane++) {
        const int64_t index = element(context, access->second, lane, definition->index_bytes);
        if (element(context, access->mask, lane, definition->mask_bytes) < 0)
            count_bytes(pending, pending->address + (uint64_t)index * definition->scale,
                        definition->size_bytes);
    }
}

// Valgrind accesses just the byte that holds the bit.
static void count_bit(const PendingAccess *pending) {
    const Access *access = &pending->rare->access;
    const uint64_t *registers = pending->thread->context.registers;
    const unsigned unused_bits = 64 - 8U * access->definition.size_bytes;
    const int64_t bit =
        (int64_t)(registers[general_register(access->second)] << unused_bits) >> unused_bits;
    count_bytes(pending, pending->address + (uint64_t)(bit >> 3), 1);
}

static GuestAddress address_of(const Context *context, const Access *access) {
    const MemoryOperand *memory = &access->address.memory;
    uint64_t address = (uint64_t)memory->displacement;
    if (memory->base != NO_REGISTER) address += context->registers[memory->base];
    if (memory->index != NO_REGISTER) address += context->registers[memory->index] * memory->scale;
    if (access->adds_al) address += (uint8_t)context->registers[RAX];
    return memory->address32 ? (uint32_t)address : address;
}

static void count_access(Thread *thread, const void *data) {
    const RareAccess *rare = data;
    const AccessDefinition *definition = &rare->access.definition;
    PendingAccess pending = {thread, rare, address_of(&thread->context, &rare->access)};
    if (definition->form == FORM_STRING)
        arch_try(count_string, &pending); // after a fault, the instruction has the same one
    else if (definition->form == FORM_GATHER)
        count_gather(&pending);
    else if (definition->form == FORM_BIT_STRING)
        count_bit(&pending);
    else
        count_bytes(&pending, pending.address, definition->size_bytes);
}

// This much runs before the vector registers are saved, which is slow. So the file is compiled to
// use none.
static void filter_access(Thread *thread, const void *data) {
    const Access *access = &((const RareAccess *)data)->access;
    if (access->definition.form != FORM_STRING ||
        access_map_holds(thread->context.registers[access->address.memory.base]))
        arch_hook_keeping_vectors(thread, &(Hook){count_access, data});
}

void rare_accesses_emit(Builder *builder, const Instruction *instruction, const Access *access) {
    const ZydisInstructionAttributes attributes = instruction->decoded.attributes;
    const RareAccess rare = {
        *access,
        .stop = attributes & ZYDIS_ATTRIB_HAS_REPE    ? STOPS_IF_UNEQUAL
                : attributes & ZYDIS_ATTRIB_HAS_REPNE ? STOPS_IF_EQUAL
                                                      : STOPS_NEVER,
        .scans = instruction->access_count == 1,
    };
    hook_site_emit(builder, (Hook){filter_access, &rare}, sizeof rare);
}
