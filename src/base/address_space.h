// `ulimit -v` and `ulimit -d`. Both count memory that is only reserved, and misscope reserves
// gigabytes that it never touches. Under such a limit it reserves less.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The lower of the two, as it was when first asked for; or UINT64_MAX.
uint64_t address_space_limit_bytes(void);

// Such as "the limit on address space (ulimit -v) is 512 MiB"; or NULL if there is none. It
// allocates nothing, so it can explain why an allocation failed.
const char *address_space_limit_text(void);

// Whether half of the limit would still be free after reserving this much more.
bool address_space_can_spare(uint64_t size_bytes);

// Keeps malloc() from reserving 64 MiB for each thread, if there is a limit.
void address_space_economise(void);
