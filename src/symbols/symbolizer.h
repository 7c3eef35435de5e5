// Fills a profile's binaries, functions, locations, instructions and code from raw addresses, for
// any count source. The files that it is given must outlive it.
#pragma once

#include "profile/profile.h"
#include "symbols/code_file.h"

typedef struct Symbolizer Symbolizer;

// `architecture` is that of code whose file does not say.
Symbolizer *symbolizer_new(Profile *profile, const char *architecture);

// From now on it adds no code, no inlined functions and no lines that never ran, and a function is
// defined where its first instruction is. That spares reading anything but the line tables.
void symbolizer_keep_only_lines(Symbolizer *symbolizer);

// From now on, the instructions of one function and line are one, with the address 0.
void symbolizer_merge_by_line(Symbolizer *symbolizer);

// The function's id. Its code, and the lines of the parts that never ran, are added with it.
uint32_t symbolizer_function(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol);

// The id of the instruction at this address (see code_file_address) of code_file_symbol()'s symbol.
uint32_t symbolizer_instruction(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                                uint64_t address);

// The same for the call that returns to this address; the symbol is that of the byte before. Where
// the code is not at hand, the call is taken to be at its last byte.
uint32_t symbolizer_call(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                         uint64_t return_address);

// Offers code as it ran. It is kept where the file could not give it, by the next
// symbolizer_add_offered_code(). The bytes must last until then.
void symbolizer_offer_code(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                           uint64_t address, const uint8_t *bytes, size_t size_bytes);
// The same for a function of JIT code as it was compiled, if the runtime has dumped that.
void symbolizer_offer_dumped_code(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol);
void symbolizer_add_offered_code(Symbolizer *symbolizer);

// Warns of debug information that could not be read, in any file so far. Call it last.
void symbolizer_add_warnings(Symbolizer *symbolizer);

void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)
