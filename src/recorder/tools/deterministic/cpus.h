// The CPUs that the program sees, whatever the host has.
#pragma once

#include "recorder/linux/syscalls.h"

void pinned_cpus_set_count(unsigned count);

// Takes the kernel's result of any call, and returns the program's.
long pinned_cpus_answer(const Syscall *call, long result);
// For Tool.file_contents.
const char *pinned_cpus_file(const char *path);
