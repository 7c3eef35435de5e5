#include "recorder/requests.h"

#include "recorder/code_cache.h"
#include "recorder/heap/heap.h"
#include "recorder/recorder.h"
#include "recorder/stand_in.h"

enum {
    RUNNING_ON_VALGRIND = 0x1001,
    DISCARD_TRANSLATIONS = 0x1002,
    CALLGRIND_DUMP = 'C' << 24 | 'T' << 16,
    CALLGRIND_ZERO,
    CALLGRIND_TOGGLE,
    CALLGRIND_DUMP_AT,
    CALLGRIND_START,
    CALLGRIND_STOP,
    CACHEGRIND_START = 'C' << 24 | 'G' << 16,
    CACHEGRIND_STOP,
};

void request_region(Thread *thread, bool begins, GuestAddress name) {
    char text[REGION_NAME_BYTES] = "";
    guest_read_string(text, name, sizeof text);
    thread_send_event(thread, begins ? EVENT_REGION_BEGIN : EVENT_REGION_END, text, sizeof text);
}

// What Valgrind would collect is a region: valgrind-1 until a dump or zero cuts it, and so on.
static void collect(Thread *thread, bool on) {
    if (on == thread->in_valgrind_region) return;
    thread->in_valgrind_region = on;
    char name[REGION_NAME_BYTES] = "";
    format_text(name, sizeof name, "valgrind-%u", thread->valgrind_parts_done + 1);
    thread_send_event(thread, on ? EVENT_REGION_BEGIN : EVENT_REGION_END, name, sizeof name);
}

static void begin_next_part(Thread *thread, bool on) {
    bool was_on = thread->in_valgrind_region;
    collect(thread, false);
    thread->valgrind_parts_done += was_on;
    collect(thread, on);
}

static void serve_as_region(Thread *thread, uint64_t request) {
    switch (request) {
    case CALLGRIND_START:
    case CACHEGRIND_START:
        collect(thread, true);
        break;
    case CALLGRIND_STOP:
    case CACHEGRIND_STOP:
        collect(thread, false);
        break;
    case CALLGRIND_TOGGLE:
        collect(thread, !thread->in_valgrind_region);
        break;
    case CALLGRIND_ZERO:
        begin_next_part(thread, true);
        break;
    case CALLGRIND_DUMP:
    case CALLGRIND_DUMP_AT:
        begin_next_part(thread, thread->in_valgrind_region);
        break;
    default:
        break;
    }
}

// A tool ignores the requests of another.
static void serve_as_tool(Thread *thread, ValgrindTool tool, const uint64_t *words) {
    uint64_t request = words[0];
    uint64_t *result = &thread->context.registers[RDX];
    if (request == RUNNING_ON_VALGRIND) *result = 1;
    if (heap_is_checked()) heap_request(thread, words, result);
    if (tool == TOOL_CACHEGRIND && (request == CACHEGRIND_START || request == CACHEGRIND_STOP))
        stand_in_instrument(request == CACHEGRIND_START);
    if (tool != TOOL_CALLGRIND) return;
    if (request == CALLGRIND_START || request == CALLGRIND_STOP)
        stand_in_instrument(request == CALLGRIND_START);
    if (request == CALLGRIND_TOGGLE) stand_in_toggle(thread);
    if (request == CALLGRIND_ZERO) stand_in_zero(thread);
    if (request == CALLGRIND_DUMP) stand_in_dump(thread, 0);
    if (request == CALLGRIND_DUMP_AT) stand_in_dump(thread, words[1]);
}

void request_valgrind(Thread *thread, GuestAddress arguments) {
    uint64_t words[6];
    if (!guest_read(words, arguments, sizeof words)) return;
    ValgrindTool tool = recorder.settings.valgrind.tool;
    if (!tool && !heap_is_checked() && words[0] != DISCARD_TRANSLATIONS)
        return serve_as_region(thread, words[0]);
    recorder_lock();
    if (words[0] == DISCARD_TRANSLATIONS)
        cache_invalidate(words[1], words[1] + words[2]);
    else
        serve_as_tool(thread, tool, words);
    recorder_unlock();
}
