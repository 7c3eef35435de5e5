// The bytes that the instructions of a window read and write, from the records of their blocks.
#pragma once

#include "model/block_table.h"
#include "model/timing/store_queue.h"

#include <glib.h>

// For an instruction with several operands in memory, it is the last of each. Gathers and string
// instructions have neither, and only their misses are timed.
typedef struct {
    AccessedBytes load, store;
} Operands;

// A position in one run of one block.
typedef struct {
    const uint64_t *record;
    const AccessDefinition *next_access, *accesses_end;
} OperandReader;

static inline OperandReader operand_reader(const Block *block, const uint64_t *record) {
    const BlockDetail *detail = block_detail(block);
    return (OperandReader){record, detail->accesses, detail->accesses + detail->access_count};
}

// Call it for each instruction of the block, in order.
static inline Operands take_operands(OperandReader *reader, unsigned instruction) {
    Operands operands = {0};
    for (; reader->next_access < reader->accesses_end &&
           reader->next_access->instruction == instruction;
         reader->next_access++) {
        const AccessDefinition *access = reader->next_access;
        if (access->form == FORM_STRING || access->form == FORM_GATHER ||
            access_is_prefetch(access))
            continue;
        const bool is_masked = access->form >= FORM_MASKED;
        const AccessedBytes bytes = {access_base(access, reader->record) & ACCESS_ADDRESS_MASK,
                                     access->size_bytes * (is_masked ? access->lanes : 1U),
                                     is_masked};
        if (access->kind != ACCESS_STORE) operands.load = bytes;
        if (access->kind != ACCESS_LOAD) operands.store = bytes;
    }
    return operands;
}

// A masked access may lie in a page that is not mapped, if none of its lanes there is live. The
// core then empties its pipeline to find that out in microcode. Of such pages, only the one at
// address 0 is known here. It is the common case: that is where Rust's empty strings point.
static inline bool suppresses_a_fault(AccessedBytes bytes) {
    enum { NULL_PAGE_BYTES = 4096 }; // which Linux never maps
    return G_UNLIKELY(bytes.is_masked) && bytes.start < NULL_PAGE_BYTES;
}
