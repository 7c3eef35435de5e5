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
