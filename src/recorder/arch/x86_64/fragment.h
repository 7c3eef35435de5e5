// A piece of translated code, and what is needed to stop a thread anywhere in it.
#pragma once

#include "recorder/arch/x86_64/context.h"

typedef enum {
    PLACE_BODY,   // before instruction `completed` of the block has had any effect
    PLACE_LINK,   // the block is done; what follows is padding and a direct jump
    PLACE_LOOKUP, // the block is done, and r10 holds the next address
} Place;

typedef enum {
    STATE_ADVANCED = 1 << 0,       // the cursor has moved past this block's record
    STATE_CURSOR_IN_SLOT = 1 << 1, // and not in r11
    STATE_R10_UNSAVED = 1 << 2,    // the register has a newer value than the program's slot
    STATE_R11_UNSAVED = 1 << 3,
    STATE_BORROWED_IN_R10 = 1 << 4, // else in the spill slot
    STATE_FLAGS_IN_AX = 1 << 5,     // as lahf and seto leave them
    STATE_STRING_RUNS = 1 << 6,     // a REP instruction may have done part of its work
    STATE_FS_BORROWED = 1 << 7,     // the FS base is not the program's
} StateFlags;

// The state from `offset` in the fragment up to the next mark.
typedef struct {
    uint16_t offset;
    uint8_t completed;       // instructions
    uint8_t completed_bytes; // their size in the program
    uint8_t flags;           // StateFlags
    uint8_t place : 3;
    uint8_t borrowed : 5; // a Register whose value is elsewhere, or NO_REGISTER
} Mark;

typedef struct {
    uint8_t *start;
    uint8_t *entry; // after any padding; its first instruction can be overwritten by a jump
    GuestAddress pc;
    const Mark *marks;
    uint16_t mark_count;
    uint8_t size_bytes, instruction_count, record_words;
    // For a REP block: the pointer registers, whose values before and after make up its record.
    uint8_t string_registers[2];
    bool string_address32;
    uint8_t string_source_base; // the Context field with its segment base, or 0
} Fragment;

// The most that translating one block and its look-up entry can add.
enum { FRAGMENT_MAX_BYTES = 16384, FRAGMENT_MAX_STUB_BYTES = 512, FRAGMENT_MAX_MARKS = 1024 };

typedef enum {
    EXIT_LINK,    // to an address that had no translation
    EXIT_FORWARD, // the same, from a dead block
    EXIT_LOOKUP,  // an indirect branch missed the table
    EXIT_STALE,
    EXIT_INTERRUPTED,
    // The block's last instruction is left to the recorder.
    EXIT_SYSCALL,
    EXIT_CPUID,
    EXIT_RDTSC,
    EXIT_RDTSCP,
    EXIT_XGETBV,
    EXIT_READ_GS,
    EXIT_WRITE_GS,
    EXIT_WRITE_FS,
    EXIT_REGION_BEGIN,
    EXIT_REGION_END,
    EXIT_VALGRIND_REQUEST,
} ExitKind;

typedef struct Exit {
    GuestAddress pc; // where the program goes on
    int32_t site;    // the displacement of the jump that leads here, relative to this Exit
    uint8_t kind;    // ExitKind
    uint8_t operand; // the Register of a segment-base instruction
    bool operand_32; // only its lower half counts
} Exit;

static inline uint8_t *exit_site(const Exit *exit) {
    return (uint8_t *)exit + exit->site;
}

// The free ends of the cache's areas.
typedef struct {
    uint8_t *code, *stubs;
    Mark *marks;
    const uint8_t **lookup_table;
    // The direct branches that end the newest fragment, as pointers to their displacements.
    struct {
        uint8_t *start; // of the jump's padding
        uint8_t *jump, *conditional;
    } tail;
} CodeSpace;

// The signal that the program gets for trying to run what cannot be run.
typedef struct {
    int signal, code;
    GuestAddress address;
} FetchFault;
