// A made-up /sys and /proc, for the code that reads the kernel's descriptions of the machine.
#pragma once

#include <stddef.h>

#define PMUS "sys/bus/event_source/devices/"

// Writes each {path, text} under a new folder, and points MISSCOPE_KERNEL_ROOT at it. The caller
// removes the folder and frees its name. PMUs are read once, so a process has one machine.
char *kernel_root_new(const char *const files[][2], size_t count);
