// What the findings of a heap check amount to.
#pragma once

#include "collect/heap/findings.h"

extern const char *const heap_fault_names[FAULT_KIND_COUNT];

HeapAmount heap_leak_total(const HeapFindings *findings, HeldKind leak_class);

// With their repeats.
uint64_t heap_error_total(const HeapFindings *findings);

// Whether there is an error, or a leak in one of the classes, given as a bit for each HeldKind.
bool heap_has_faults(const HeapFindings *findings, unsigned leak_classes);
