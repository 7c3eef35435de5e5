// Emits the call of a hook's handler (core/hooks.h).
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/core/thread.h"

// The call comes before the block's next instruction. If `copied_bytes` is not 0, the handler gets
// a copy of that much of the data, which lasts as long as the code.
void hook_site_emit(Builder *builder, Hook hook, size_t copied_bytes);

// The same call among the stubs, for code that seldom needs it and jumps to `entry` when it does.
// The call leaves r11 as it is, and takes that for the cursor. The second function must follow
// before the instruction.
typedef struct {
    const uint8_t *entry, **resume;
} HookStub;

HookStub hook_stub_emit(Builder *builder, Hook hook, size_t copied_bytes);
void hook_stub_resume_here(Builder *builder, HookStub stub);
