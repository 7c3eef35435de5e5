// Names the stubs through which calls reach other binaries.
#pragma once

#include <gelf.h>
#include <glib.h>

// Appends a SYMBOL_STUB such as "puts@plt" for each stub, and one such as "[.plt]" for each section
// of stubs. `symbols` holds the file's named functions already. New names are kept in `names`.
void plt_add_stubs(Elf *elf, GArray *symbols, GStringChunk *names);
