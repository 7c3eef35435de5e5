// What the code cache and an architecture's translator exchange: pieces of translated code, the
// ways out of them, and the room to write them in.
#pragma once

#include "recorder/arch.h"

// A piece of translated code: a block, or a look-up entry (core/code_cache.h).
typedef struct Fragment {
    uint8_t *start;
    uint8_t *entry; // after any padding; a block's first instruction can be overwritten by a jump
    GuestAddress pc;
    const RecoveryPoint *points; // by rising address; the first is at `start`
    uint16_t point_count;
    // These three describe the block of the program. They are 0 for a look-up entry.
    uint8_t size_bytes, instruction_count, record_words;
    FragmentDetails details;
} Fragment;

// The most that translating one block and its look-up entry may add to a CodeSpace. The worst block
// has BLOCK_MAX_ACCESSES accesses and a tool's call before each, which take about 150 bytes a
// piece. An instruction needs at most ten recovery points, and a block four stubs. A tool that
// instruments densely may add 600 bytes of code and 500 of stubs to each instruction of a short
// block.
enum { FRAGMENT_MAX_BYTES = 16384, FRAGMENT_MAX_STUB_BYTES = 12800, FRAGMENT_MAX_POINTS = 1024 };
enum { SHORT_BLOCK_INSTRUCTIONS = 24 };

typedef enum {
    EXIT_LINK,    // a direct branch led to an address that had no translation
    EXIT_FORWARD, // the thread entered a dead block that has no replacement yet
    EXIT_LOOKUP,  // an indirect branch missed the table; its target is in Context.pc
    EXIT_STALE,   // a block found that its guest code had changed
    EXIT_WAIT,    // the thread has passed a waiting point (core/spin.h)
    // In these two, the block's last instruction is left to the recorder.
    EXIT_SYSCALL,
    EXIT_EMULATE,
    EXIT_WORK_LIMIT,  // before the block's branch, which has been counted but has not run
    EXIT_TOOL,        // before any instruction, for a tool's `takes_exit`
    EXIT_INTERRUPTED, // by a signal or an eviction; no stub has this kind
} ExitKind;

// Why a thread has left the cache. It lies among the stubs, after the code that leaves with it.
typedef struct Exit {
    GuestAddress pc;     // where the program goes on
    int32_t site_offset; // see exit_site()
    uint8_t kind;        // ExitKind
    union {
        EmulatedInstruction emulated;
        uint8_t tool_reason;
    };
} Exit;

// The part of the branch to this exit that linking changes. For an EXIT_STALE, it is some address
// in the block.
static inline uint8_t *exit_site(const Exit *exit) {
    return (uint8_t *)exit + exit->site_offset;
}

// Memory that is filled from its start. `next` is the first free byte.
typedef struct {
    uint8_t *start, *next, *end;
} CodeArea;

static inline bool code_area_holds(const CodeArea *area, const uint8_t *code) {
    return code >= area->start && code < area->end;
}

// Where the translator writes.
typedef struct CodeSpace {
    CodeArea code, stubs;
    RecoveryPoint *next_point, *points_end;
    const uint8_t **lookup_table;
    LookupChains chains;
    BranchTail tail;
} CodeSpace;
