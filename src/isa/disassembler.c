#include "isa/disassembler.h"

#include <glib.h>
#include <string.h>

static const struct {
    const char *architecture;
    Disassembler *disassemble;
} disassemblers[] = {
    {"x86_64", disassemble_x86_64},
    {"aarch64", disassemble_arm64},
};

Disassembler *disassembler_for(const char *architecture) {
    for (size_t i = 0; i < G_N_ELEMENTS(disassemblers); i++)
        if (strcmp(architecture, disassemblers[i].architecture) == 0)
            return disassemblers[i].disassemble;
    return NULL;
}
