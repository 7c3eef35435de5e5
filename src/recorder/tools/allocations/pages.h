// Takes the program's mappings for its blocks, as Massif's --pages-as-heap does.
#pragma once

#include "recorder/tool.h"

// Counts the files that have been loaded. The caller holds the recorder's lock, or needs none yet.
void pages_begin(Thread *thread);

// After any system call.
void pages_note_call(const Syscall *call, long result);
