// The settings and messages of the heap checker. Its checks take the register that would record
// blocks or count instructions, so it needs a run without a CPU model.
//
// Each message names its program: one executable in one process, from an exec or a fork to the next
// exec or the end. A program's first message is HEAP_SAYS_START. Messages of one thread arrive in
// order, but those of different threads do not.
//
// Some messages are questions. A HeapAnswer follows such a message in the ring, and the thread
// waits until the host has filled it in.
#pragma once

#include "trace/address.h"

#include <stdbool.h>
#include <stdint.h>

#include "recorder/tools/common/protocol.h"

#define HEAP_TOOL_NAME "heap"

typedef enum { HEAP_LEAKS_ONLY, HEAP_ALL_CHECKS } HeapMode;

enum { HEAP_MAX_FRAMES = 500, HEAP_FUNCTION_NAME_BYTES = 40, HEAP_DETAIL_BYTES = 64 };

// In the order of the choices of --track-fds.
typedef enum { TRACK_NO_FDS, TRACK_OWN_FDS, TRACK_ALL_FDS, TRACK_BAD_FDS } DescriptorTracking;

// Pointers into a block that keep it reachable, in the order of --leak-check-heuristics.
enum {
    HEURISTIC_STRING = 1 << 0,
    HEURISTIC_LENGTH = 1 << 1,
    HEURISTIC_ARRAY = 1 << 2,
    HEURISTIC_BASE_CLASS = 1 << 3,
};

enum { HEAP_MAX_IGNORED_RANGES = 32, HEAP_MAX_GAP_BYTES = 4096, HEAP_MAX_TEXT_BYTES = 64 << 10 };

// A number that an option may have set.
typedef struct {
    uint64_t value;
    bool is_given;
} HeapChoice;

// What Memcheck's options change. All zero is the default.
typedef struct {
    bool checks_no_memory; // for --tool=none: the program keeps its allocator
    bool forbids_partial_loads, allows_mismatched_frees;
    bool reports_empty_realloc, keeps_empty_blocks; // of realloc with the size 0
    bool skips_c_cleanup, skips_cxx_cleanup;
    uint32_t tracking; // DescriptorTracking
    uint32_t unused_heuristics;
    uint32_t gap_bytes, alignment;                  // the least of each
    HeapChoice quarantine_bytes, large_block_bytes; // large blocks leave the quarantine first
    HeapChoice new_fill, freed_fill;                // bytes
    struct {
        uint64_t start, end;
    } ignored[HEAP_MAX_IGNORED_RANGES];
    // Unless it is empty, the pattern for the soname of allocators other than the C library's that
    // are checked. NONE stands for a file that has no soname.
    char allocator_soname[256];
} MemcheckSettings;

typedef struct {
    HeapMode mode;
    uint32_t max_frames; // of a call stack
    // Memcheck's rules: a child of fork inherits its parent's blocks and errors, and a process asks
    // the host for its exit status.
    bool is_memcheck;
    bool skips_last_search; // for leaks, at the end of a process
    uint64_t memory_bytes;  // of the machine, with its swap
    WantedVariables variables;
    MemcheckSettings memcheck;
} HeapSettings;

// An address within an instruction, under the number of its mapping, which is 0 if unknown.
typedef uint64_t HeapFrame;
enum { HEAP_FRAME_ADDRESS_BITS = USER_ADDRESS_BITS };

static inline uint64_t heap_frame_address(HeapFrame frame) {
    return frame & ((UINT64_C(1) << HEAP_FRAME_ADDRESS_BITS) - 1);
}

// Its frames follow, innermost first.
typedef struct {
    // The first frame's function, if the recorder knows that better than the symbols do.
    char function[HEAP_FUNCTION_NAME_BYTES];
    uint64_t frame_count;
} HeapStackHeader;

typedef enum {
    FAULT_INVALID_FREE,
    FAULT_DOUBLE_FREE,
    FAULT_MISMATCHED_FREE,
    FAULT_USE_AFTER_FREE,
    FAULT_OUT_OF_BOUNDS,
    FAULT_UNKNOWN_POOL,
    FAULT_UNINITIALISED, // only with the tool in tools/definedness/
    // The rest only by Memcheck's rules.
    FAULT_NEGATIVE_SIZE, // which is in `address`
    FAULT_BAD_JUMP,
    FAULT_OVERLAP, // of the destination at `address` with the source at `block`
    FAULT_EMPTY_REALLOC,
    // The descriptor is in `address`. It was opened at STACK_OF_ALLOCATION and closed at
    // STACK_OF_FREE. `parameter` says of which sort it is, and the message's text what it leads to.
    FAULT_BAD_DESCRIPTOR,
    FAULT_DOUBLE_CLOSE,
    FAULT_OPEN_DESCRIPTOR, // at the end; its own stack is empty if it was inherited
    FAULT_KIND_COUNT,
} HeapFaultKind;

// Who accessed the memory.
typedef enum { BY_INSTRUCTION, BY_ROUTINE, BY_KERNEL, BY_REQUEST, BY_COUNT } HeapActor;

typedef enum { BLOCK_IS_PLAIN, BLOCK_IS_IN_POOL, BLOCK_IS_NAMED, BLOCK_KIND_COUNT } HeapBlockKind;

// What the program did with an uninitialised value.
typedef enum {
    USE_IN_BRANCH,
    USE_IN_ADDRESS,
    USE_AS_ARGUMENT, // of a system call
    USE_IN_BUFFER,   // at `address`, which the kernel reads or a client request checks
    USE_COUNT,
} UndefinedUse;

// Where such a value came from.
typedef enum {
    ORIGIN_UNKNOWN,
    ORIGIN_HEAP,
    ORIGIN_STACK,
    ORIGIN_REQUEST,
    ORIGIN_COUNT,
} UndefinedOrigin;

// These follow a HeapFault. All but the first may be empty.
enum { STACK_OF_FAULT, STACK_OF_ALLOCATION, STACK_OF_FREE, STACK_OF_ORIGIN, FAULT_STACK_COUNT };

typedef struct {
    uint64_t address, size_bytes; // no size for a free
    uint64_t block, block_bytes;  // the nearest; `block` is 0 if there is none
    uint8_t kind;                 // HeapFaultKind
    uint8_t actor;                // HeapActor
    uint8_t writes;
    uint8_t block_kind; // HeapBlockKind
    uint8_t use;        // UndefinedUse
    uint8_t origin;     // UndefinedOrigin
    uint8_t unused[2];
    char parameter[HEAP_DETAIL_BYTES];  // of a system call, such as "read(buf)"
    char block_name[HEAP_DETAIL_BYTES]; // that the program gave it
} HeapFault;

typedef struct {
    uint64_t bytes, blocks;
} HeapAmount;

typedef enum {
    HELD_DEFINITE, // the classes of blocks at the end, worst first
    HELD_INDIRECT,
    HELD_POSSIBLE,
    HELD_REACHABLE,
    HELD_AT_PEAK,
    HELD_MAPPED_AT_PEAK,
    HELD_KIND_COUNT,
    LEAK_CLASS_COUNT = HELD_AT_PEAK,
} HeldKind;

// What was allocated from the one stack that follows.
typedef struct {
    HeapAmount amount;
    uint64_t indirect_bytes; // of any stack, lost with these definite leaks
    uint64_t kind;           // HeldKind
} HeapHolding;

typedef struct {
    HeapAmount allocated, peak, at_end;
    uint64_t free_count;
} HeapUsage;

// A crash, whose stack follows.
typedef struct {
    uint64_t address; // that could not be accessed
    uint32_t signal, has_address;
} HeapDeath;

// How much could be checked of what the program allocated. Each is worse than the one before.
typedef enum {
    COVERAGE_WHOLE,
    COVERAGE_PARTIAL, // its allocator's extensions also gave blocks from the allocator's own memory
    COVERAGE_OBSERVED, // an unknown allocator ran, and its blocks were checked but for their bounds
    COVERAGE_COUNTED,  // an unknown allocator ran, and its blocks were not checked
    COVERAGE_NONE,     // no malloc was found
    COVERAGE_COUNT,
} HeapCoverage;

// The program's description follows, unless it is a child of fork.
typedef struct {
    int32_t parent_pid;   // after an exec, by Memcheck's rules
    uint32_t forked_from; // a program, or 0
    uint32_t text_bytes;
} HeapStart;

// Which groups of leaks a search is about, as against the search before it.
typedef enum { SEARCH_ALL, SEARCH_GROWN, SEARCH_CHANGED, SEARCH_SCOPE_COUNT } HeapSearchScope;

// Ends the holdings of a search for leaks that the program asked for.
typedef struct {
    uint32_t scope; // HeapSearchScope
    uint32_t is_summary;
} HeapSearch;

// The last message of a program. It ends the holdings of its last search, and of its peaks.
typedef struct {
    HeapUsage heap, mapped;
    uint64_t unfollowed_bytes; // that it took from the kernel itself, other than for stacks
    uint8_t signal;            // that is killing it, or 0
    uint8_t coverage;          // HeapCoverage
    uint8_t has_own_operators;
    uint8_t was_searched;
    uint8_t unused[4];
} HeapEnd;

typedef struct {
    uint32_t open, inherited;
} HeapDescriptorCounts;

typedef enum {
    HEAP_SAYS_START,
    HEAP_SAYS_FAULT,
    HEAP_SAYS_HOLDING,
    HEAP_SAYS_DEATH,
    HEAP_SAYS_EXEC,
    HEAP_SAYS_EXEC_FAILED,
    HEAP_SAYS_PRINT,       // a text of the program's for the log, perhaps with a stack
    HEAP_SAYS_DESCRIPTORS, // before the faults about those that are open at the end
    // The rest are questions.
    HEAP_SAYS_FORK, // only by Memcheck's rules, before the fork
    HEAP_SAYS_COUNT,
    HEAP_SAYS_SEARCH,
    HEAP_SAYS_END, // the thread waits for the answer only by Memcheck's rules
    HEAP_MESSAGE_KIND_COUNT,
    HEAP_FIRST_QUESTION = HEAP_SAYS_FORK,
} HeapMessageKind;

typedef struct {
    uint32_t kind;    // HeapMessageKind
    uint32_t program; // from 1, and no other in the run has it
    // In a question that is waited for: how many faults the program has sent. The answer depends
    // on them, so the host turns the question down until it has read them all.
    uint64_t fault_count;
    int32_t tid;         // of the sender, if it is not the first thread and stacks may follow
    uint32_t text_bytes; // that come before those, with a final zero; a multiple of 8
    union {
        HeapStart start;
        HeapFault fault;
        HeapHolding holding;
        HeapDeath death;
        uint32_t child; // the program that a fork will make
        HeapSearch search;
        HeapDescriptorCounts descriptors;
        HeapEnd end;
    };
} HeapMessage;

typedef enum { ANSWER_NOT_AWAITED, ANSWER_AWAITED, ANSWER_ASK_AGAIN, ANSWER_GIVEN } HeapAnswerState;

typedef struct {
    _Atomic uint32_t state; // HeapAnswerState; a futex, which the host sets last
    uint32_t exit_status;   // in place of the program's own, unless it is 0
    uint64_t error_count;
    uint64_t must_exit;                                   // at once, with that status
    HeapAmount leaks[LEAK_CLASS_COUNT], suppressed_leaks; // of the last search
} HeapAnswer;
