// Tells the host what lies behind a new mapping, which decides how its pages fault. Callers hold
// the recorder's lock.
#pragma once

#include "recorder/core/address_map.h"

// The last three are the arguments of mmap. It must come before the address map changes.
void mapping_report_new(const Mapping *mapping, int flags, int fd, uint64_t offset);

// For a new mapping of shared memory that may be in use elsewhere: which pages exist already.
void mapping_report_existing_pages(GuestAddress start, GuestAddress end);

// Reports what PR_SET_THP_DISABLE has set: after that call, and at the start, since exec keeps it.
void mapping_report_huge_limit(void);
bool mapping_huge_pages_are_disabled(void);
