#include "recorder/core/log.h"

#include "recorder/core/assert.h"
#include "recorder/core/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void log_send(DebugTopic topic, const LogContent *contents, size_t count) {
    Thread *thread = thread_current();
    recorder_assert(!thread->in_cache);
    size_t size_bytes = sizeof(LogEvent);
    for (size_t i = 0; i < count; i++) size_bytes += log_piece_bytes(contents[i].piece.size_bytes);
    LogEvent event = {topic, thread->tid, ARCH_PLATFORM};
    uint8_t *to = mempcpy(thread_append_event(thread, EVENT_LOG, size_bytes), &event, sizeof event);
    for (size_t i = 0; i < count; i++) {
        const LogPiece *piece = &contents[i].piece;
        memcpy(mempcpy(to, piece, sizeof *piece), contents[i].bytes, piece->size_bytes);
        to += log_piece_bytes(piece->size_bytes);
    }
    // The last line before a hang or a crash is the one that matters most.
    ring_publish_now(&thread->ring);
}

void log_line(DebugTopic topic, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    arch_enter_library();
    vsnprintf(text, sizeof text, format, arguments);
    arch_leave_library();
    va_end(arguments);
    log_send(topic, &(LogContent){{LOG_TEXT, (uint32_t)strlen(text), 0}, text}, 1);
}
