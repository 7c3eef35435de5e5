// What `explain` knows about the functions of the standard libraries. A *topic* is a family of
// functions for which the same advice holds.
#pragma once

#include <stdbool.h>

typedef enum {
    TOPIC_PLAIN,
    TOPIC_ALLOCATES, // these four are the allocator
    TOPIC_RESIZES,
    TOPIC_FREES,
    TOPIC_MANAGES_HEAP,
    TOPIC_LOCKS,
    TOPIC_SPINS,  // a lock that never sleeps
    TOPIC_WAITS,  // for other threads
    TOPIC_SHARES, // it writes to memory that the threads of a program often have in common
} TopicRole;

typedef enum {
    TOPIC_CALLS_BACK = 1 << 0, // it runs the user's code
    TOPIC_COMPARES = 1 << 1,   // and branches on the result
} TopicFlags;

typedef struct {
    const char *names; // plain names, with commas between them; a * at the end matches any rest
    const char *advice;
    TopicRole role;
    TopicFlags flags;
    // These may be NULL.
    const char *title; // of the whole family; without one, each function stands alone
    // Its own name, if it is a part of the topic with the same title, and has a cure of its own.
    const char *part;
    const char *block_advice;  // for when its time goes to the allocator
    const char *kernel_advice; // for when its time goes to system calls
} Topic;

// The topic of a function with this plain_name(), or NULL.
const Topic *topic_of(const char *name);

static inline bool topic_is_allocator(const Topic *topic) {
    return topic && topic->role >= TOPIC_ALLOCATES && topic->role <= TOPIC_MANAGES_HEAP;
}

static inline TopicRole topic_role(const Topic *topic) {
    return topic ? topic->role : TOPIC_PLAIN;
}

static inline bool topic_has(const Topic *topic, TopicFlags flag) {
    return topic && (topic->flags & flag);
}
