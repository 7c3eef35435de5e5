// The settings and messages of the tool that does what misscope-valgrind needs of a recorder: it
// shows the program Valgrind's processor, and serves Cachegrind's and Callgrind's client requests.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "recorder/tools/common/protocol.h"

#define VALGRIND_TOOL_NAME "valgrind"

typedef enum {
    VALGRIND_NO_TOOL,
    VALGRIND_CACHEGRIND,
    VALGRIND_CALLGRIND,
    VALGRIND_MASSIF, // these two run as Memcheck does too, with the tool that profiles the heap
    VALGRIND_DHAT,
    VALGRIND_NULGRIND, // runs as Memcheck does, with its checks of memory off
    VALGRIND_MEMCHECK
} ValgrindTool;

enum { VALGRIND_PATTERNS_BYTES = 2048 };

typedef struct {
    ValgrindTool tool;
    bool starts_uninstrumented;
    bool inherits_instrumentation; // after an exec, a program goes on as the one before it was
    uint32_t system_time_unit_ns;  // 0 if system calls are not timed
    // Programs that run natively after an exec: patterns with * and ?, separated by commas. A
    // first text has those for their paths, and a second those for any of their arguments.
    char skipped[VALGRIND_PATTERNS_BYTES];
    WantedVariables variables; // those that files are named after
} ValgrindSettings;

typedef enum {
    VALGRIND_SAYS_STATE,   // only the state below; each thread sends one before its first block
    VALGRIND_SAYS_PROGRAM, // a program has started; the words are its description
    VALGRIND_SAYS_TOGGLE,
    VALGRIND_SAYS_ZERO,
    VALGRIND_SAYS_DUMP,        // with a word for its label, if it has one
    VALGRIND_SAYS_PRINT,       // the word is for the log
    VALGRIND_SAYS_SYSTEM_CALL, // one has returned
} ValgrindMessageKind;

// Words follow, each ending in a zero byte. A change of the whole process's state reaches every
// thread's trace before that thread's next block.
typedef struct {
    uint32_t kind; // ValgrindMessageKind
    uint32_t text_bytes;
    uint32_t thread_number;         // from 1; that of an ended thread is given out again
    int32_t parent_pid;             // for VALGRIND_SAYS_PROGRAM
    uint32_t boundaries;            // the process's zeros and dumps so far, with this one
    uint32_t instrumented;          // whether the process is; if not, its blocks are skipped
    uint64_t elapsed, processor_ns; // of a system call; the first is in the settings' unit
} ValgrindMessage;
