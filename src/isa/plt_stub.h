// Decodes the stubs of a procedure linkage table (PLT). A stub jumps through a slot of the global
// offset table, and that slot's relocation names the function. Each architecture has its own
// folder and one line in plt_stub.c.
#pragma once

#include <stdint.h>

enum { PLT_STUB_BYTES = 16 };

// Returns the address of the slot that the stub at `address` jumps through, or 0 if the code there
// is no stub.
typedef uint64_t PltStubDecoder(const uint8_t code[PLT_STUB_BYTES], uint64_t address);

// For an ELF file's e_machine, or NULL if there is none.
PltStubDecoder *plt_stub_decoder_for(unsigned machine);

PltStubDecoder plt_stub_slot_x86_64, plt_stub_slot_arm64;
