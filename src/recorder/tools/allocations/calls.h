// Watches the program's allocator, which runs its own code. A hook at a function's entry sees the
// size, and one where it returns to sees the block. Of calls within calls, the outermost counts.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/common/modules.h"

// The caller holds the recorder's lock.
void calls_hook(const Module *module);

// Whether any file so far has had an allocator.
bool calls_have_allocator(void);

// For the blocks that a program announces with Valgrind's client requests.
void calls_serve_request(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS]);
