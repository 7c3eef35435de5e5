// The recorder's part of MISSCOPE_DEBUG (trace/log.h). A topic that is off costs one test.
//
// A message is an event in the calling thread's trace. So it may be sent only where the dispatcher
// could send one: not from the signal handler or a hook, and not within arch_enter_library().
#pragma once

#include "recorder/core/recorder.h"
#include "trace/log.h"

// Sends one line. The arguments are evaluated only if the topic is on.
#define recorder_log(topic, ...) (recorder_debugs(topic) ? log_line(topic, __VA_ARGS__) : (void)0)
__attribute__((format(printf, 2, 3))) void log_line(DebugTopic topic, const char *format, ...);

typedef struct {
    LogPiece piece;
    const void *bytes;
} LogContent;

// Sends one message with these pieces, which the host keeps together.
void log_send(DebugTopic topic, const LogContent *contents, size_t count);
