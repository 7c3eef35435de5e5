// Sorts the live blocks into the classes of leaks, and reports the sums for each call stack:
//     reachable  a chain of pointers to the starts of blocks leads to it from a root
//     possible   every such chain has a pointer into the middle of a block
//     indirect   only lost blocks point to it
//     definite   the other lost blocks, and the oldest of each lost cycle
#pragma once

#include "recorder/tools/heap/roots.h"

// The caller holds the recorder's lock for all of these.

void leak_scan_init(void);

// Makes the other threads leave the code cache. Returns false if a system-call filter prevents
// that, in which case there can be no scan. The caller must not hold the heap's lock.
bool leak_scan_stop_threads(void);

// The caller holds the heap's lock too.
void leak_scan(Thread *thread, ScanOccasion occasion);
