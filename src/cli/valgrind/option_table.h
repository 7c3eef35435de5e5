// The options that misscope-valgrind knows. Its help, man page and completion come from here.
#pragma once

#include "cli/valgrind/options.h"

enum {
    FOR_CACHEGRIND = 1 << VALGRIND_CACHEGRIND,
    FOR_CALLGRIND = 1 << VALGRIND_CALLGRIND,
    FOR_MEMCHECK = 1 << VALGRIND_MEMCHECK,
    FOR_PROFILERS = FOR_CACHEGRIND | FOR_CALLGRIND,
    FOR_ALL = FOR_PROFILERS | FOR_MEMCHECK,
};

typedef enum {
    TAKES_NOTHING,
    TAKES_YES_NO,
    TAKES_NUMBER,
    TAKES_TEXT,
    TAKES_ONE_MORE,
    TAKES_LEAK_CHECK,
    TAKES_LEAK_CLASSES,
    TAKES_REACHABLE,
} OptionKind;

typedef struct {
    const char *name, *value; // the second as help shows it
    unsigned tools;
    OptionKind kind;
    size_t offset;    // in ValgrindOptions
    const char *help; // NULL for another spelling of the row before
} ValgrindOption;

typedef struct {
    unsigned tools;
    const char *title;
} ValgrindOptionGroup;

#define VALGRIND_TOOL_CHOICES "memcheck|cachegrind|callgrind"
#define VALGRIND_ARGUMENTS "[--tool=" VALGRIND_TOOL_CHOICES "] [OPTION...] PROGRAM [ARGUMENT...]"
#define VALGRIND_SUMMARY                                                                           \
    "Run misscope with Valgrind's options, files and log\n\n"                                      \
    "Of the choices for an option, the first is the default."

// Each list ends with NULL.
extern const ValgrindOptionGroup valgrind_option_groups[];
extern const ValgrindOption valgrind_option_table[];
// Options that change no result here: a bare name takes any value, and NAME=VALUE only that one.
extern const char *const valgrind_idle_options[];
