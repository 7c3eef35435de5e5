// Writes a program's snapshots as Massif's file, for ms_print and massif-visualizer.
#pragma once

#include "collect/allocations/accounts.h"

typedef struct {
    const char *description; // the tool's options, as typed
    HeapTimeUnit time_unit;
    bool counts_pages;
    unsigned depth;
    double threshold;                                     // in percent
    const GPtrArray *alloc_functions, *ignored_functions; // names, as Valgrind prints them
} MassifStyle;

void massif_write(GString *text, const ProfiledProgram *program, const MassifStyle *style);

// Whether the site's first function that does not merely allocate is an ignored one.
bool massif_ignores(const HeapSite *site, const MassifStyle *style);
