// Reads and writes the program's memory on its behalf. Where the program gives a bad pointer, it
// must get EFAULT or a signal, and the recorder must not crash. No lock is needed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An address in the program, as against a pointer into the recorder's memory or the code cache.
typedef uint64_t GuestAddress;

// These return false where the program would have faulted.
bool guest_read(void *to, GuestAddress from, size_t size_bytes);
bool guest_write(GuestAddress to, const void *from, size_t size_bytes);
// Also false if the string and its end do not fit; `to` then holds as much as does.
bool guest_read_string(char *to, GuestAddress from, size_t size_bytes);
