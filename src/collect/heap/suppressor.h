// Decides which errors and leaks a list of Suppressions leaves out. For one thread at a time.
#pragma once

#include "collect/heap/findings.h"

typedef struct Suppressor Suppressor;

// The list, which may be NULL, must outlive it.
Suppressor *suppressor_new(const GPtrArray *suppressions);
void suppressor_free(Suppressor *suppressor);

bool suppressor_takes_error(Suppressor *suppressor, const HeapError *error);
bool suppressor_takes_leak(Suppressor *suppressor, const HeapHolder *leak);
