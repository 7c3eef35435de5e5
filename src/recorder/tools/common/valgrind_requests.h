// The numbers of the client requests that more than one tool serves, as valgrind.h, callgrind.h and
// cachegrind.h define them.
#pragma once

enum {
    RUNNING_ON_VALGRIND = 0x1001,
    CALLGRIND_DUMP = 'C' << 24 | 'T' << 16,
    CALLGRIND_ZERO,
    CALLGRIND_TOGGLE,
    CALLGRIND_DUMP_AT,
    CALLGRIND_START,
    CALLGRIND_STOP,
    CACHEGRIND_START = 'C' << 24 | 'G' << 16,
    CACHEGRIND_STOP,
};

// Those about memory, from valgrind.h and memcheck.h.
enum {
    COUNT_ERRORS = 0x1201,
    MALLOCLIKE_BLOCK = 0x1301,
    FREELIKE_BLOCK,
    CREATE_MEMPOOL,
    DESTROY_MEMPOOL,
    MEMPOOL_ALLOC,
    MEMPOOL_FREE,
    MEMPOOL_TRIM,
    MOVE_MEMPOOL,
    MEMPOOL_CHANGE,
    MEMPOOL_EXISTS,
    RESIZEINPLACE_BLOCK,
    CHANGE_ERROR_DISABLEMENT = 0x1801,
    MAKE_MEM_NOACCESS = 'M' << 24 | 'C' << 16,
    MAKE_MEM_UNDEFINED,
    MAKE_MEM_DEFINED,
    DISCARD,
    CHECK_MEM_IS_ADDRESSABLE,
    CHECK_MEM_IS_DEFINED,
    DO_LEAK_CHECK,
    COUNT_LEAKS,
    GET_VBITS,
    SET_VBITS,
    CREATE_BLOCK,
    MAKE_MEM_DEFINED_IF_ADDRESSABLE,
    COUNT_LEAK_BLOCKS,
    ENABLE_ERRORS_IN_RANGE,
    DISABLE_ERRORS_IN_RANGE,
};
