// Sorts x86-64 instructions into the few kinds that the pipeline tells apart.
#pragma once

#include "isa/macro_op.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

// Which classes of register an instruction names.
typedef struct {
    bool general;
    bool vector; // or mask, or x87
} RegisterClasses;

MacroOpKind macro_op_kind(const ZydisDecodedInstruction *instruction, RegisterClasses classes);
