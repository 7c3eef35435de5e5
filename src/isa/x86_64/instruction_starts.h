// Where x86-64 instructions begin, which only decoding from a known start can tell.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Appends the offset in `code` of each instruction, as uint64_t, until one lies past `wanted`.
// `starts` is empty, or was filled by earlier calls for this code.
void x86_64_find_starts(GArray *starts, const uint8_t *code, size_t size_bytes, uint64_t wanted);

enum { X86_64_DIRECT_CALL_BYTES = 5 };

// Whether the bytes before `end` look like a direct call, and how far from `end` it would lead.
bool x86_64_ends_like_call(const uint8_t *code, uint64_t end, int32_t *distance);
