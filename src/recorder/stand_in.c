#include "recorder/stand_in.h"

#include "recorder/code_cache.h"
#include "recorder/linux/sys.h"
#include "recorder/recorder.h"

#include <limits.h>
#include <string.h>

// The state of the whole process, and the next message.
static struct {
    ValgrindNews news;
    char text[VALGRIND_TEXT_BYTES];
} message;
static uint32_t version; // of the state; 0 where nothing is sent

static void send(Thread *thread, ValgrindNewsKind kind) {
    message.news.kind = kind;
    message.news.thread_number = thread->valgrind_number;
    thread_send_event(thread, EVENT_VALGRIND, &message,
                      sizeof message.news + message.news.text_bytes);
    message.news.text_bytes = 0;
    thread->valgrind_version = version;
}

// What does not fit is left out.
static void add_word(const char *word) {
    size_t room_bytes = sizeof message.text - message.news.text_bytes;
    if (!room_bytes) return;
    size_t size_bytes = strnlen(word, room_bytes - 1);
    *(char *)mempcpy(message.text + message.news.text_bytes, word, size_bytes) = 0;
    message.news.text_bytes += (uint32_t)size_bytes + 1;
}

static bool names_files(const char *assignment) {
    size_t name_bytes = (size_t)(strchrnul(assignment, '=') - assignment);
    for (const char *at = recorder.settings.valgrind.variables; (at = strchr(at, '{')); at++)
        if (name_bytes && strncmp(at + 1, assignment, name_bytes) == 0 && at[1 + name_bytes] == '}')
            return true;
    return false;
}

static void add_program_words(const Launch *launch) {
    char folder[PATH_MAX];
    add_word(SYS(SYS_getcwd, folder, sizeof folder) > 0 ? folder : ".");
    for (char **assignment = launch->environment; *assignment; assignment++)
        if (names_files(*assignment)) add_word(*assignment);
    add_word("");
    add_word(launch->file);
    for (unsigned i = 1; i < launch->argument_count; i++) add_word(launch->arguments[i]);
}

const char *stand_in_program_words(const Launch *launch, uint32_t *size_bytes) {
    add_program_words(launch);
    *size_bytes = message.news.text_bytes;
    message.news.text_bytes = 0;
    return message.text;
}

void stand_in_announce_program(Thread *thread, const Launch *launch) {
    const ValgrindSettings *settings = &recorder.settings.valgrind;
    if (settings->tool != TOOL_CACHEGRIND && settings->tool != TOOL_CALLGRIND) return;
    version = thread->valgrind_number = 1;
    message.news.instrumented = !settings->starts_uninstrumented;
    message.news.parent_pid = (int32_t)SYS(SYS_getppid);
    add_program_words(launch);
    send(thread, NEWS_PROGRAM);
    ring_publish_now(&thread->ring);
}

// The pattern ends at `end`.
static bool matches(const char *pattern, const char *end, const char *text) {
    const char *after_star = NULL, *taken = NULL;
    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            taken = text;
        } else if (pattern < end && (*pattern == '?' || *pattern == *text)) {
            pattern++, text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++taken;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*') pattern++;
    return pattern == end;
}

bool stand_in_skips(const char *path) {
    for (const char *pattern = recorder.settings.valgrind.skipped; *pattern;) {
        const char *end = strchrnul(pattern, ',');
        if (matches(pattern, end, path)) return true;
        pattern = end + (*end == ',');
    }
    return false;
}

void stand_in_number_thread(Thread *thread) {
    static bool is_taken[ARENA_SLOTS + 2];
    if (!version) return;
    for (const Thread *other = thread_first(); other; other = other->next)
        is_taken[other->valgrind_number] = true;
    uint32_t number = 1;
    while (is_taken[number] && number <= ARENA_SLOTS) number++;
    for (const Thread *other = thread_first(); other; other = other->next)
        is_taken[other->valgrind_number] = false;
    thread->valgrind_number = number;
}

void stand_in_catch_up(Thread *thread) {
    if (thread->valgrind_version != version) send(thread, NEWS_STATE);
}

static void change_for_all_threads(void) {
    version = version % UINT32_MAX + 1;
    cache_evict_threads();
}

void stand_in_instrument(bool on) {
    if (message.news.instrumented == on) return;
    message.news.instrumented = on;
    change_for_all_threads();
}

void stand_in_toggle(Thread *thread) {
    send(thread, NEWS_TOGGLE);
}

static void cut(Thread *thread, ValgrindNewsKind kind) {
    message.news.cuts++;
    change_for_all_threads();
    send(thread, kind);
}

void stand_in_zero(Thread *thread) {
    cut(thread, NEWS_ZERO);
}

void stand_in_dump(Thread *thread, GuestAddress label) {
    char text[PATH_MAX] = "";
    if (label) {
        guest_read_string(text, label, sizeof text - 1);
        add_word(text);
    }
    cut(thread, NEWS_DUMP);
    ring_publish_now(&thread->ring);
}
