// The debugging switch: MISSCOPE_DEBUG=TOPIC,TOPIC (or `all`) prints a log of those subsystems on
// standard error. It changes no count. Any thread may call these.
#pragma once

#include "base/debug_topics.h"

#include <glib.h>

// Reads the variable. An unknown topic is an error. Until then, no topic is on.
bool debug_init(GError **error);

extern DebugTopicSet debug_topics;

static inline bool debug_is_on(DebugTopic topic) {
    return G_UNLIKELY(debug_set_has(debug_topics, topic));
}

// Prints lines with the time and the topic in front, and keeps them together. The arguments are
// evaluated only if the topic is on.
#define debug_log(topic, ...) (debug_is_on(topic) ? debug_print(topic, __VA_ARGS__) : (void)0)
G_GNUC_PRINTF(2, 3) void debug_print(DebugTopic topic, const char *format, ...);

// Adds to the total with this name, which must be a literal, if statistics are on. It takes a lock,
// so an inner loop keeps a count of its own and adds that when it ends.
#define debug_count(name, amount)                                                                  \
    (debug_is_on(DEBUG_STATISTICS) ? debug_add_to_total(name, amount) : (void)0)
void debug_add_to_total(const char *name, uint64_t amount);

// The calling thread's processor time, for timing a part of it. It is 0 unless statistics are on.
uint64_t debug_thread_time_us(void);

// Prints the totals in the order of their names, and forgets them.
void debug_print_totals(void);
