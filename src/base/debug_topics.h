// What MISSCOPE_DEBUG can show. The recorder shares this list, so it needs no library.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// X(identifier, its name in MISSCOPE_DEBUG)
#define DEBUG_TOPICS(X)                                                                            \
    X(ENGINE, "engine")         /* threads, processes and mappings as the host learns of them */   \
    X(SCHEDULER, "scheduler")   /* each task that a worker takes */                                \
    X(TRANSLATOR, "translator") /* blocks that are translated, dropped and flushed */              \
    X(SYSCALLS, "syscalls")     /* the program's system calls */                                   \
    X(SIGNALS, "signals")       /* its signals, and how their state is recovered */                \
    X(TRANSLATED_CODE, "translated-code") /* a disassembly of what the translator writes */        \
    X(COMPILED_CODE, "compiled-code")     /* and of what the models compile */                     \
    X(STATISTICS, "statistics")           /* totals, at the end of a run */                        \
    X(ASSERTIONS, "assertions") /* prints nothing, but runs the recorder's costly checks */

typedef enum {
#define X(id, name) DEBUG_##id,
    DEBUG_TOPICS(X)
#undef X
        DEBUG_TOPIC_COUNT
} DebugTopic;

typedef uint32_t DebugTopicSet; // a bit for each

static inline bool debug_set_has(DebugTopicSet set, DebugTopic topic) {
    return set >> topic & 1;
}
