// Emits the call of a hook's handler (core/hooks.h).
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/core/thread.h"

// The call comes before the block's next instruction. If `copied_bytes` is not 0, the handler gets
// a copy of that much of the data, which lasts as long as the code.
void hook_site_emit(Builder *builder, Hook hook, size_t copied_bytes);
