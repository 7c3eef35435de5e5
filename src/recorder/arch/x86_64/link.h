// The x86-64 forms of exit stubs, links and look-up entries, which core/code_cache.h describes.
// recorder/arch.h has the functions that the cache calls, and this is what the translator needs
// too.
#pragma once

#include "recorder/arch/x86_64/context.h"
#include "recorder/core/fragment.h"
#include "recorder/core/recorder.h"

// Writes from the area's first free byte up to its end. The caller moves `next` when it is done.
static inline Assembler link_assembler(const CodeArea *area) {
    return asm_begin(area->next, (size_t)(area->end - area->next), recorder_fail_check);
}

// Every stub starts at a multiple of this.
enum { LINK_STUB_ALIGNMENT_BYTES = 16 };

// Appends a stub that leaves the cache with `exit`, for the branch whose displacement is at `site`.
uint8_t *link_emit_stub(CodeSpace *space, Exit exit, const uint8_t *site);

// Pads, so that the `size_bytes` which start `skip_bytes` further on can be patched while other
// threads run them.
void link_pad_for_patch(Assembler *code, unsigned skip_bytes, unsigned size_bytes);

// With the target in r10 and rcx spilled, jumps through the look-up table.
void link_emit_lookup(const CodeSpace *space, Assembler *code);

// What switch_lookup_missed leaves the cache with.
extern const Exit link_lookup_exit;
