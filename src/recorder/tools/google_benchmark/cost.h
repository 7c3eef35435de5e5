// A measure of what the process has done so far, by which rounds.h sizes its rounds. It is the same
// in every run, and is meant to follow the time that simulating takes. Its unit is an instruction.
#pragma once

#include "recorder/tool.h"

// The harness reads the clock when it starts and stops its timer, so this is up to date then.
uint64_t cost_so_far(void);

void cost_note_syscall(Thread *thread);
void cost_note_spawn(const Spawn *spawn);
void cost_note_copy(uint64_t size_bytes);

// In the folder of each architecture. If the instruction copies or fills any amount of memory, a
// hook that calls cost_note_copy().
Hook cost_hook_for(const struct Instruction *instruction);
