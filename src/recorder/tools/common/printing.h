// Formats text, since the C library's printf needs thread-local storage. It has the conversions of
// Valgrind's own printf: d, i, u, o, x, X, p, c, s and f, with flags, a width, a precision and a
// length. The flag ' or , groups the digits of a number. Other conversions are copied as they are.
#pragma once

#include "recorder/core/guest_memory.h"

// Appends to the string in `text`, as far as `size_bytes` allow.
__attribute__((format(printf, 3, 4))) void print_more(char *text, size_t size_bytes,
                                                      const char *format, ...);

// For VALGRIND_PRINTF, whose `arguments` point to a va_list. The text ends early at a bad pointer.
// Returns the length that it has, or would have with more room.
uint64_t print_for_program(char *text, size_t size_bytes, GuestAddress format,
                           GuestAddress arguments);
