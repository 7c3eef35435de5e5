// Prices the kernel's work from the few keys of the CPU model's [kernel] section. Work that has no
// key of its own is a multiple of one that has. docs/internals/models.md lists them all.
#pragma once

#include "model/config/cpu_model.h"
#include "trace/kernel_event.h"

// What the kernel has done with pages.
typedef struct {
    uint64_t faults;
    uint64_t allocated, freed; // small pages; a huge page is freed as one of them
    uint64_t copied;           // of those that were allocated
    uint64_t huge_allocated;
    uint64_t mapped, unmapped; // pages that exist anyway: a file's, or those of a fork's parent
} PageWork;

// Both are in hundredths of a cycle.
uint64_t kernel_cost_of_pages(const CpuKernel *keys, const PageWork *work);
uint64_t kernel_cost_of_call(const CpuKernel *keys, const KernelCall *call);
