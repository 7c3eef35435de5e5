// Makes pages of shadow undefined without giving them memory. They become private mappings of one
// small file whose bits are all set, so the kernel copies a page only when it is written.
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/record.h"

// The caller holds the recorder's lock.
void shared_fill_init(void);

// It needs no lock. Returns false if the kernel refuses, as one before Linux 5.13 does. The pages
// may then be unchanged, or only some of them filled.
bool shared_fill_map(AddressRange pages);
