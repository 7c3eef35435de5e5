// The options that misscope-valgrind knows. Its help, man page and completion come from here.
#pragma once

#include "cli/valgrind/options.h"

enum {
    FOR_CACHEGRIND = 1 << VALGRIND_CACHEGRIND,
    FOR_CALLGRIND = 1 << VALGRIND_CALLGRIND,
    FOR_MEMCHECK = 1 << VALGRIND_MEMCHECK,
    FOR_MASSIF = 1 << VALGRIND_MASSIF,
    FOR_DHAT = 1 << VALGRIND_DHAT,
    FOR_PROFILERS = FOR_CACHEGRIND | FOR_CALLGRIND,
    FOR_REPORTERS = FOR_MEMCHECK | 1 << VALGRIND_NULGRIND,
    FOR_ALL = FOR_PROFILERS | FOR_REPORTERS | FOR_MASSIF | FOR_DHAT,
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
    TAKES_POSSIBLE,
    TAKES_OPPOSITE,    // yes or no, for a field that says the contrary
    TAKES_CHOICE,      // the index of one of the choices that help shows
    TAKES_CHOICES,     // a bit for each of those; `all` and `none` come last
    TAKES_IMPLIED_YES, // no value; it stands for the choice with the index 1
    TAKES_SIZE,        // a HeapChoice
    TAKES_BYTE,        // a HeapChoice, in hexadecimal
    TAKES_ANY_MORE,    // as TAKES_ONE_MORE, but the text may be empty
    TAKES_LOG_FILE,    // these three set a LogDestination
    TAKES_LOG_SOCKET,
    TAKES_LOG_FD,
    TAKES_RANGES,
    TAKES_SYNONYMS,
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

#define VALGRIND_TOOL_CHOICES "memcheck|cachegrind|callgrind|massif|dhat|none"
#define VALGRIND_ARGUMENTS "[--tool=" VALGRIND_TOOL_CHOICES "] [OPTION...] PROGRAM [ARGUMENT...]"
#define VALGRIND_SUMMARY                                                                           \
    "Run misscope with Valgrind's options, files and log\n\n"                                      \
    "Of the choices for an option, the first is the default."

// Each list ends with NULL.
extern const ValgrindOptionGroup valgrind_option_groups[];
extern const ValgrindOption valgrind_option_table[];
// Options that change no result here: a bare name takes any value, and NAME=A|B only those.
extern const char *const valgrind_idle_options[];
// Options that are refused, each with the reason and what to do.
extern const char *const valgrind_refused_options[][2];
