// Fetches the program's code for the translator. The caller holds the recorder's lock.
//
// The translator works on a copy, because another thread may be writing the original. A fetch reads
// ahead, but never faults: the program gets a signal only when it reaches what cannot be run.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/definition.h"

typedef struct GuestCode {
    GuestAddress pc;
    GuestAddress
        mapping_end;     // a block lies in one mapping, so none of its instructions starts here
    uint32_t definition; // of that mapping
    bool can_change;     // by a plain store, through this mapping or another
    size_t size_bytes;   // as much as may be run, which can be nothing
    uint8_t bytes[BLOCK_MAX_BYTES];
} GuestCode;

void guest_code_fetch(GuestCode *code, GuestAddress pc);

// The signal that the program gets for trying to run what cannot be run.
typedef struct {
    int signal, code;
    GuestAddress address;
} FetchFault;

// The fault for an instruction that needs more bytes than were fetched.
FetchFault guest_code_fault_at_end(const GuestCode *code);
