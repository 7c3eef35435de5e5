// What the kernel does for the program, from which the host simulates page faults and estimates the
// kernel's time. These are the payloads of EVENT_KERNEL_CALL and EVENT_MEMORY_CHANGE, which are
// sent only under RecorderSettings.reports_kernel. Each follows the block that caused it.
#pragma once

#include "trace/record.h"

// System calls and signals, in classes of similar cost. model/kernel/costs.c prices them.
typedef enum {
    CALL_TRIVIAL, // it takes no longer than entering and leaving the kernel
    CALL_CHEAP,
    CALL_FILE,   // it works on an open file
    CALL_PATH,   // it looks a path up
    CALL_OPEN,   // it does both
    CALL_NAME,   // it adds a name to a directory, or removes one
    CALL_SWITCH, // it puts the thread to sleep, or wakes another
    CALL_PIPE,   // it reads or writes a pipe, whether or not anyone sleeps
    CALL_MAPPING,
    CALL_THREAD, // it starts a thread, or a child that shares the memory
    CALL_FORK,
    CALL_EXEC,
    // The rest are no system calls of their own.
    CALL_FURTHER_BUFFER,
    CALL_SIGNAL,       // a signal is delivered to a handler
    CALL_FAULT_SIGNAL, // the same, after a page fault that the kernel could not serve
    CALL_KIND_COUNT,
} CallKind;

// What becomes of the bytes that a call passes.
typedef enum {
    BYTES_IGNORED,
    BYTES_COPIED,
    BYTES_APPENDED, // a file has grown by so many; copying them is reported apart
    BYTES_LISTED,   // they are the entries of a directory
    BYTES_RANDOM,   // the kernel generates them with a cipher
    BYTES_FATE_COUNT,
} BytesFate;

// What the kernel does with those bytes in the program's memory.
typedef enum { BUFFER_UNUSED, BUFFER_READ, BUFFER_WRITTEN, BUFFER_USE_COUNT } BufferUse;

// Linux passes less than this in one call.
#define CALL_MAX_BYTES (UINT64_C(1) << 31)

// A call with several buffers has a further event, of CALL_FURTHER_BUFFER, for each.
typedef struct {
    uint8_t kind; // CallKind
    uint8_t fate; // BytesFate
    uint8_t use;  // BufferUse
    uint32_t size_bytes;
    uint64_t address;
} KernelCall;

typedef enum {
    AREA_READ = 1 << 0, // these three equal PROT_*
    AREA_WRITE = 1 << 1,
    AREA_EXECUTE = 1 << 2,
    AREA_PROTECTION = 7,
    AREA_FILE = 1 << 3,
    AREA_SHARED = 1 << 4,
    AREA_HUGETLB = 1 << 5,
    AREA_WANTS_HUGE = 1 << 6,   // MADV_HUGEPAGE
    AREA_REFUSES_HUGE = 1 << 7, // MADV_NOHUGEPAGE, or a stack
    AREA_NOT_FORKED = 1 << 8,   // the child of a fork does not get its pages
    AREA_SPARSE = 1 << 9,       // a private mapping of a tmpfs file with holes
    AREA_IMAGE = 1 << 10,       // of the executable or a library; set only under the neutral layout
} AreaFlags;

typedef enum {
    MEMORY_MAP, // the range becomes an area with `flags`, in place of what was there
    MEMORY_UNMAP,
    MEMORY_DISCARD,    // its pages go, and its areas stay
    MEMORY_SET_FLAGS,  // in its areas, the flags of `mask` become `flags`
    MEMORY_MOVE,       // it moves to `target`, which may have another size, or the same start
    MEMORY_MOVE_PAGES, // the same, but its area also stays where it was
    // Its pages are made present with no faults. If `flags` has AREA_WRITE, those that are private
    // and writable are also made ready for writing.
    MEMORY_POPULATE,
    // Shared memory and tmpfs files have holes, which get their pages at the first access. A new
    // mapping of them is all holes. Neither of these changes which pages are present.
    MEMORY_FILL_HOLES,
    MEMORY_PUNCH_HOLES,
    // These have no range.
    // PR_SET_THP_DISABLE. With AREA_REFUSES_HUGE in `flags`, no area gets new transparent huge
    // pages. With AREA_WANTS_HUGE, only areas with that flag do. With neither, the limit is lifted.
    MEMORY_LIMIT_HUGE,
    MEMORY_FORK,    // an EVENT_SPAWN follows, if the child is counted
    MEMORY_RELEASE, // the process ends
    MEMORY_RESUME,  // the parent of a vfork has its memory back
    MEMORY_ACTION_COUNT,
} MemoryAction;

// Each thread has its own trace, so the host needs help to put their events in order. The changes
// to an address space are numbered from 1. A thread that finds that others have made changes sends
// the latest number in an EVENT_MEMORY_SEEN. It looks whenever it enters translated code, as after
// a system call, and whenever it begins a chunk of its ring.
typedef struct {
    uint64_t number;
    uint32_t action;            // MemoryAction
    uint16_t flags, mask;       // AreaFlags
    AddressRange range, target; // whole pages
} MemoryChange;
