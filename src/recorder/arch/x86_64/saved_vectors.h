// Reads single registers from the vector state that save_components() has put in a Context. It uses
// no vector register itself.
#pragma once

#include "recorder/arch/x86_64/context.h"

// This comes first, and after arch_init().
void saved_vectors_init(void);

// The eight bytes from `8 * word` on of the register with that number. The processor has them.
uint64_t saved_vector_word(const Context *context, unsigned number, unsigned word);
uint64_t saved_mask(const Context *context, unsigned number);

// Where every layout of the state has the low 16 bytes of the first 16 registers.
enum { SAVED_XMM_OFFSET = 160 };
