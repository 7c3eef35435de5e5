#include "isa/plt_stub.h"

#include <elf.h>
#include <stddef.h>

PltStubDecoder *plt_stub_decoder_for(unsigned machine) {
    if (machine == EM_X86_64) return plt_stub_slot_x86_64;
    if (machine == EM_AARCH64) return plt_stub_slot_arm64;
    return NULL;
}
