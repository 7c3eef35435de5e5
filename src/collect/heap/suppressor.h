// Decides which errors and leaks a list of Suppressions leaves out. For one thread at a time.
#pragma once

#include "collect/heap/findings.h"
#include "format/suppressions.h"

typedef struct Suppressor Suppressor;

// The list, which may be NULL, must outlive it.
Suppressor *suppressor_new(const GPtrArray *suppressions);
void suppressor_free(Suppressor *suppressor);

// Each gives the suppression that applies, or NULL. Of several it is the last, as in Valgrind.
const Suppression *suppressor_takes_error(Suppressor *suppressor, const HeapError *error);
const Suppression *suppressor_takes_leak(Suppressor *suppressor, const HeapHolder *leak);
