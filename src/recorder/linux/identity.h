// Makes /proc describe the program, where the kernel would describe the recorder.
#pragma once

#include "recorder/linux/initial_stack.h"

// `file` is the name given to exec, and `fd` the image that was loaded at `image`.
void identity_assume(const char *file, int fd, const InitialStack *stack, AddressRange image);

// The program's own path if `path` is this process's exe link, and else `path`.
const char *identity_resolve(const Thread *thread, int directory, const char *path);

SyscallHandler identity_readlink, identity_follow_path;
