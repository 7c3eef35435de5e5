// Follows values through registers and memory, to tell which miss an address had to wait for.
//
// A value's `source` is the number of the latest miss that it was computed from, or 0. Unoptimised
// code keeps every pointer on the stack, so a stored value keeps its source too.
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
    uint32_t source;
} StoredSource;

// All zeros at first.
typedef struct {
    uint32_t registers[DEPENDENCE_REGISTERS];
    StoredSource stores[DEPENDENCE_STORES];
} Dependences;

static inline uint32_t dependences_source(const Dependences *dependences, uint32_t registers) {
    uint32_t latest = 0;
    for (; registers; registers &= registers - 1) {
        uint32_t source = dependences->registers[__builtin_ctz(registers)];
        latest = source > latest ? source : latest;
    }
    return latest;
}

static inline void dependences_write(Dependences *dependences, uint32_t registers,
                                     uint32_t source) {
    for (; registers; registers &= registers - 1)
        dependences->registers[__builtin_ctz(registers)] = source;
}

// It is about this address only if it says so.
static inline StoredSource *dependences_stored(Dependences *dependences, uint64_t address) {
    return &dependences->stores[address / 4 % DEPENDENCE_STORES];
}
