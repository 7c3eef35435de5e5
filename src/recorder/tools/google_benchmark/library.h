// All that the tool knows of Google Benchmark's insides, which holds for versions 1.6 to 1.9: the
// symbols of benchmark::State's functions, and the layout of three objects. Whatever is read is
// checked first, so another version is left alone.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/common/elf_view.h"
#include "recorder/tools/google_benchmark/protocol.h"

typedef enum {
    STATE_CONSTRUCTOR,
    STATE_START_KEEP_RUNNING,
    STATE_FINISH_KEEP_RUNNING,
    STATE_PAUSE_TIMING,
    STATE_RESUME_TIMING,
    STATE_SKIP_WITH_ERROR,
    STATE_SKIP_WITH_MESSAGE, // since 1.8
    STATE_FUNCTION_COUNT,
} StateFunction;

// The two ways of passing arguments, for the constructor and for those that skip.
typedef enum {
    BEFORE_1_8, // no name, and a reason is a `const char *`
    SINCE_1_8,  // a name comes first, and a reason is a std::string
} StateVersion;

typedef struct {
    uint64_t addresses[STATE_FUNCTION_COUNT]; // the file's
    StateVersion version;
} StateFunctions;

// Returns false unless the file defines all that are needed.
bool library_find_functions(const ElfView *view, StateFunctions *found);

// What the harness is about to make a State of.
typedef struct {
    GuestAddress state;
    GuestAddress timer;   // 0 in a State for Setup() or Teardown()
    uint64_t *iterations; // the argument's register
    bool is_first_thread;
    uint64_t identity; // of the benchmark with these arguments and threads
    char name[HARNESS_TEXT_BYTES + 1];
} StateArguments;

// At the constructor's entry. Returns false if the State is not as expected.
bool library_read_constructor(Thread *thread, StateVersion version, StateArguments *arguments);

// At the entry of a function that skips.
void library_read_reason(Thread *thread, StateVersion version, char *text, size_t size_bytes);

// How often the loop has run, when it finishes.
uint64_t library_iterations_done(GuestAddress state);

// Sets the times that the harness decides by: none, so that it runs another round, or days.
void library_set_timer(GuestAddress timer, bool wants_more);

// In the folder of each architecture. At a function's entry: an integer argument that may be on the
// stack, or 0 if that cannot be read.
uint64_t library_argument(Thread *thread, unsigned number);
