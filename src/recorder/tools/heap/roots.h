// Where a leak scan starts: the threads' registers, and the program's writable memory outside the
// heap, less the dead parts of stacks. The caller holds the recorder's lock, and no thread runs.
#pragma once

#include "recorder/core/thread.h"

typedef void RangeVisitor(AddressRange range);

// What the calling thread is doing.
typedef enum { SCAN_AT_EXIT, SCAN_AT_DEATH, SCAN_AT_REQUEST } ScanOccasion;

void roots_visit(Thread *caller, ScanOccasion occasion, RangeVisitor *visit);

// Visits as much of a range of private memory as can be read and may have been written.
void roots_visit_readable(AddressRange range, RangeVisitor *visit);
