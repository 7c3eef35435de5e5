// Every tool that the recorder has. An earlier tool's wrap_syscall is around those of later ones.
#include "recorder/tool.h"

extern Tool regions_tool;
extern Tool google_benchmark_tool;
extern Tool valgrind_tool;
extern Tool pending_calls_tool;
extern Tool objects_tool;
extern Tool requests_tool;
extern Tool allocations_tool;
extern Tool heap_tool;
extern Tool definedness_tool;
extern Tool deterministic_tool;

Tool *const all_tools[] = {
    &regions_tool,          // the regions that a program names with misscope.h
    &google_benchmark_tool, // the loops of Google Benchmark's benchmarks
    &valgrind_tool,         // Cachegrind's and Callgrind's client requests, for misscope-valgrind
    &pending_calls_tool, // the stack after a gap; it precedes the others that keep common/modules.h
    &objects_tool,       // where the program's data objects lie
    &requests_tool,      // samples of allocations and system calls
    &allocations_tool,   // profiles of the heap
    &heap_tool,          // the heap checker
    &definedness_tool,   // uses of uninitialised values; it builds on the heap checker
    &deterministic_tool, // clocks and random bytes that are the same in every run
    NULL,
};
