// Follows values through registers and memory, to tell which miss an address had to wait for.
//
// A value's `producer` is the number of the latest miss that it was computed from, or 0.
// Unoptimised code keeps every pointer on the stack, so a stored value keeps its producer too.
//
// The cycle estimate's pipeline uses the same decoder but not this tracker: it follows when each
// value is ready, through made-up addresses, where this follows real addresses and knows no time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DEPENDENCE_REGISTERS = 32, DEPENDENCE_STORES = 1024 };

// A bit for each register. Several may share one.
typedef struct {
    uint32_t address, read, written;
} InstructionRegisters;

InstructionRegisters instruction_registers(const uint8_t *code, size_t size_bytes);

typedef struct {
    uint64_t address;
    uint32_t producer;
} StoredValue;

// All zeros at first.
typedef struct {
    uint32_t registers[DEPENDENCE_REGISTERS];
    StoredValue stores[DEPENDENCE_STORES];
} Dependences;

static inline uint32_t dependences_producer(const Dependences *dependences, uint32_t registers) {
    uint32_t latest = 0;
    for (; registers; registers &= registers - 1) {
        uint32_t producer = dependences->registers[__builtin_ctz(registers)];
        latest = producer > latest ? producer : latest;
    }
    return latest;
}

static inline void dependences_write(Dependences *dependences, uint32_t registers,
                                     uint32_t producer) {
    for (; registers; registers &= registers - 1)
        dependences->registers[__builtin_ctz(registers)] = producer;
}

// The entry that this address shares with others. It holds the last store to any of them, so the
// caller must compare its `address`.
static inline StoredValue *dependences_stored(Dependences *dependences, uint64_t address) {
    return &dependences->stores[address / 4 % DEPENDENCE_STORES];
}
