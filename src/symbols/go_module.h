// Finds the tables of a Go program. Its runtime needs them for stack traces, so stripping leaves
// them. This reads the forms of Go 1.16, 1.18 and 1.20 onwards, for 64-bit programs.
//
// Not every linker gives the tables a section of their own. So they are found as the runtime finds
// them, through its structure `moduledata`. See runtime/symtab.go in Go's source.
#pragma once

#include "symbols/loaded_image.h"

typedef enum { GO_1_16, GO_1_18, GO_1_20 } GoTableVersion;

// Each cursor runs to the end of its segment.
typedef struct {
    GoTableVersion version;
    uint8_t instruction_bytes; // the unit of distances in code
    uint64_t function_count;
    uint64_t text;          // where the code starts; from 1.18, addresses are offsets from it
    uint64_t function_data; // from 1.18, where the trees of inlined calls are; or 0 if not known
    ByteCursor names, unit_files, file_names, value_tables, functions;
} GoModule;

// Whether the file has the marks of a Go program.
bool go_module_is_in(Elf *elf);

// False if there is no module in a form that is known. It points into the image.
bool go_module_find(const GArray *image, GoModule *module);
