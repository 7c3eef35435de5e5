#include "recorder/tools/heap/string_checks.h"

#include "recorder/core/hooks.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/overlaps.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_routines.h"

#include <string.h>
#include <wchar.h>

typedef struct {
    const StringRoutine *routine;
    GuestAddress first, second;
    uint64_t limit;
    // A routine gets no further than its first bad read and its first bad write.
    BadAccess bad[2];
} StringCall;

enum { READS, WRITES };

// Returns whether that many elements are all there.
static bool check_access(StringCall *call, GuestAddress start, uint64_t count, bool writes) {
    uint64_t size_bytes;
    if (__builtin_mul_overflow(count, call->routine->element_bytes, &size_bytes))
        size_bytes = UINT64_MAX;
    uint64_t room = marks_room(start, size_bytes);
    if (size_bytes <= room) return true;
    if (!call->bad[writes].size_bytes)
        call->bad[writes] =
            (BadAccess){start + room, size_bytes - room, writes, BY_ROUTINE, call->routine->name};
    return false;
}

static uint32_t element(const StringCall *call, GuestAddress start, uint64_t index) {
    return call->routine->element_bytes == 1 ? ((const uint8_t *)start)[index]
                                             : ((const uint32_t *)start)[index];
}

static uint64_t elements_in(const StringCall *call, uint64_t size_bytes) {
    return call->routine->element_bytes == 1 ? size_bytes : size_bytes / sizeof(wchar_t);
}

// Whether a routine that stops at a zero, or at its limit, is sure to stay in bounds.
static inline bool is_surely_safe(const StringCall *call, GuestAddress start) {
    if (!in_heap(start)) return !marks.exist_outside_heap;
    if (marks.exist) return false;
    uint64_t count = elements_in(call, slots_room(start));
    return call->limit <= count ||
           (count && (call->routine->traits & STOPS_AT_ZERO) && !element(call, start, count - 1));
}

// Returns the length of the string, up to the limit, after checking that it can be read.
static uint64_t read_string(StringCall *call, GuestAddress start, uint64_t limit) {
    limit = min_u64(limit, USER_ADDRESS_LIMIT / sizeof(wchar_t));
    uint64_t length = call->routine->element_bytes == 1 ? strnlen((const char *)start, limit)
                                                        : wcsnlen((const wchar_t *)start, limit);
    check_access(call, start, min_u64(length + 1, limit), READS);
    return length;
}

static void check_move(StringCall *call) {
    check_access(call, call->second, call->limit, READS);
    check_access(call, call->first, call->limit, WRITES);
}

static void check_fill(StringCall *call) {
    check_access(call, call->first, call->limit, WRITES);
}

static void check_read(StringCall *call) {
    check_access(call, call->first, call->limit, READS);
}

static void check_length(StringCall *call) {
    if (!is_surely_safe(call, call->first)) read_string(call, call->first, call->limit);
}

// How many elements a search or comparison needs to look at to find its first error, if it has
// one. Marks can be anywhere, so with those it must go as far as the routine does.
static uint64_t search_limit(const StringCall *call, GuestAddress start) {
    return marks.exist ? call->limit : min_u64(call->limit, elements_in(call, slots_room(start)));
}

// Takes no longer than the routine, which may find its value early in a long string.
static void check_search(StringCall *call) {
    if (is_surely_safe(call, call->first)) return;
    uint64_t count = search_limit(call, call->first), index = 0;
    uint32_t value =
        call->routine->element_bytes == 1 ? (uint8_t)call->second : (uint32_t)call->second;
    bool stops_at_zero = call->routine->traits & STOPS_AT_ZERO;
    for (; index < count; index++) {
        uint32_t found = element(call, call->first, index);
        if (found == value || (!found && stops_at_zero)) break;
    }
    check_access(call, call->first, min_u64(index + 1, call->limit), READS);
}

static void check_comparison(StringCall *call) {
    if (is_surely_safe(call, call->first) && is_surely_safe(call, call->second)) return;
    uint64_t count = min_u64(search_limit(call, call->first), search_limit(call, call->second));
    uint64_t index = 0;
    for (; index < count; index++) {
        uint32_t left = element(call, call->first, index);
        if ((!left && (call->routine->traits & STOPS_AT_ZERO)) ||
            routine_folded(call->routine, left) !=
                routine_folded(call->routine, element(call, call->second, index)))
            break;
    }
    count = min_u64(index + 1, call->limit);
    if (check_access(call, call->first, count, READS))
        check_access(call, call->second, count, READS);
}

static void check_copy(StringCall *call) {
    const StringRoutine *routine = call->routine;
    bool appends = routine->traits & APPENDS;
    uint64_t count = appends ? read_string(call, call->first, UINT64_MAX) : 0;
    count += read_string(call, call->second, call->limit) + 1;
    check_access(call, call->first, routine->limit && !appends ? call->limit : count, WRITES);
}

static void check_span(StringCall *call) {
    if (!is_surely_safe(call, call->second)) read_string(call, call->second, UINT64_MAX);
    if (is_surely_safe(call, call->first)) return;
    size_t length = (call->routine->traits & SPANS_SET ? strspn : strcspn)(
        (const char *)call->first, (const char *)call->second);
    check_access(call, call->first, length + 1, READS);
}

static void check_substring(StringCall *call) {
    uint64_t length = read_string(call, call->second, UINT64_MAX);
    if (is_surely_safe(call, call->first)) return;
    const char *found = strstr((const char *)call->first, (const char *)call->second);
    if (found)
        check_access(call, call->first, (GuestAddress)found - call->first + length, READS);
    else
        read_string(call, call->first, UINT64_MAX);
}

enum { WIDE = sizeof(wchar_t), ZERO = STOPS_AT_ZERO };

// Where two names share their code, the first that is resolved names it.
static const StringRoutine routines[] = {
    {"memcpy", ROUTINE_MOVES, 1, 3, 0},
    {"memmove", ROUTINE_MOVES, 1, 3, 0},
    {"mempcpy", ROUTINE_MOVES, 1, 3, RETURNS_END_OF_MOVE},
    {"memset", ROUTINE_FILLS, 1, 3, 0},
    {"wmemset", ROUTINE_FILLS, WIDE, 3, 0},
    {"memrchr", ROUTINE_SEARCHES_BACK, 1, 3, 0},

    {"strlen", ROUTINE_MEASURES, 1, 0, ZERO},
    {"strnlen", ROUTINE_MEASURES, 1, 2, ZERO},
    {"strrchr", ROUTINE_MEASURES, 1, 0, ZERO},
    {"wcslen", ROUTINE_MEASURES, WIDE, 0, ZERO},
    {"wcsnlen", ROUTINE_MEASURES, WIDE, 2, ZERO},
    {"wcsrchr", ROUTINE_MEASURES, WIDE, 0, ZERO},

    {"strchr", ROUTINE_SEARCHES, 1, 0, ZERO},
    {"strchrnul", ROUTINE_SEARCHES, 1, 0, ZERO},
    {"wcschr", ROUTINE_SEARCHES, WIDE, 0, ZERO},
    {"memchr", ROUTINE_SEARCHES, 1, 3, 0},
    {"rawmemchr", ROUTINE_SEARCHES, 1, 0, 0},
    {"wmemchr", ROUTINE_SEARCHES, WIDE, 3, 0},

    {"memcmp", ROUTINE_COMPARES, 1, 3, 0},
    {"__memcmpeq", ROUTINE_COMPARES, 1, 3, 0},
    {"wmemcmp", ROUTINE_COMPARES, WIDE, 3, 0},
    {"strcmp", ROUTINE_COMPARES, 1, 0, ZERO},
    {"strncmp", ROUTINE_COMPARES, 1, 3, ZERO},
    {"strcasecmp", ROUTINE_COMPARES, 1, 0, ZERO | FOLDS_CASE},
    {"strncasecmp", ROUTINE_COMPARES, 1, 3, ZERO | FOLDS_CASE},
    {"wcscmp", ROUTINE_COMPARES, WIDE, 0, ZERO},
    {"wcsncmp", ROUTINE_COMPARES, WIDE, 3, ZERO},
    // The two above run on into these, which would report each error a second time.
    {"strcasecmp_l", ROUTINE_IS_PART, 1, 0, 0},
    {"strncasecmp_l", ROUTINE_IS_PART, 1, 0, 0},

    {"strcpy", ROUTINE_COPIES, 1, 0, 0},
    {"stpcpy", ROUTINE_COPIES, 1, 0, 0},
    {"strncpy", ROUTINE_COPIES, 1, 3, 0},
    {"stpncpy", ROUTINE_COPIES, 1, 3, 0},
    {"strcat", ROUTINE_COPIES, 1, 0, APPENDS},
    {"strncat", ROUTINE_COPIES, 1, 3, APPENDS},
    {"wcscpy", ROUTINE_COPIES, WIDE, 0, 0},
    {"wcpcpy", ROUTINE_COPIES, WIDE, 0, 0},
    {"wcsncpy", ROUTINE_COPIES, WIDE, 3, 0},
    {"wcpncpy", ROUTINE_COPIES, WIDE, 3, 0},
    {"wcscat", ROUTINE_COPIES, WIDE, 0, APPENDS},
    {"wcsncat", ROUTINE_COPIES, WIDE, 3, APPENDS},

    {"strspn", ROUTINE_SPANS, 1, 0, ZERO | SPANS_SET},
    {"strcspn", ROUTINE_SPANS, 1, 0, ZERO},
    {"strpbrk", ROUTINE_SPANS, 1, 0, ZERO},
    {"strstr", ROUTINE_FINDS_STRING, 1, 0, ZERO},
};

static void run_check(void *argument) {
    static void (*const checks[])(StringCall *) = {
        [ROUTINE_MOVES] = check_move,
        [ROUTINE_FILLS] = check_fill,
        [ROUTINE_SEARCHES_BACK] = check_read,
        [ROUTINE_MEASURES] = check_length,
        [ROUTINE_SEARCHES] = check_search,
        [ROUTINE_COMPARES] = check_comparison,
        [ROUTINE_COPIES] = check_copy,
        [ROUTINE_SPANS] = check_span,
        [ROUTINE_FINDS_STRING] = check_substring,
    };
    StringCall *call = argument;
    checks[call->routine->action](call);
}

// A routine may call another or jump to it, and has been judged as a whole already.
static void report_unless_nested(Thread *thread, const StringCall *call) {
    FaultyRoutine *last = &heap_thread(thread)->faulty_routine;
    const BadAccess *bad = &call->bad[call->bad[WRITES].size_bytes ? WRITES : READS];
    FaultyRoutine now = {call->routine, .fault_address = in_heap(bad->address)
                                                             ? slot_of(bad->address).start
                                                             : bad->address};
    arch_return_address(&thread->context, &now.returns_to);
    bool was_jumped_to = now.routine != last->routine && now.returns_to == last->returns_to &&
                         now.fault_address == last->fault_address;
    if (was_jumped_to || string_routines_hold(now.returns_to - 1)) return;
    *last = now;
    if (call->bad[READS].size_bytes) faults_bad_access(thread, &call->bad[READS]);
    if (call->bad[WRITES].size_bytes) faults_bad_access(thread, &call->bad[WRITES]);
}

static void check_call(Thread *thread, const void *data) {
    const StringRoutine *routine = data;
    if (heap_watcher) heap_watcher->routine_is_called(thread, routine);
    if (heap_settings.is_memcheck) overlaps_check(thread, routine);
    GuestAddress first = *hook_argument(thread, 1), second = *hook_argument(thread, 2);
    if (!in_heap(first) && !in_heap(second) && !marks.exist_outside_heap) return;
    StringCall call = {routine, first, second,
                       .limit =
                           routine->limit ? *hook_argument(thread, routine->limit) : UINT64_MAX};
    arch_try(run_check, &call); // after a fault, the routine has the same one
    if (call.bad[READS].size_bytes || call.bad[WRITES].size_bytes)
        report_unless_nested(thread, &call);
}

static void add_routine(GuestAddress entry, const StringRoutine *routine) {
    string_routines_add(entry);
    if (routine->action != ROUTINE_IS_PART) hooks_add(entry, (Hook){check_call, routine});
}

// Most routines have a version for each kind of processor, and only their resolver has a symbol.
static void watch_resolver(Thread *thread, const void *routine) {
    GuestAddress entry;
    if (!arch_hook_await_result(&thread->context, &entry)) return;
    add_routine(entry, routine);
    hook_return(thread, overlaps_divert(thread->context.pc, entry));
}

void string_checks_hook(const Module *module) {
    ElfSymbol found[COUNT_OF(routines)];
    elf_view_find(&module->view, NAME_TABLE(routines), found);
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
        GuestAddress entry = module->bias + found[i].address;
        if (!found[i].address || modules_find(entry) != module) continue;
        if (found[i].is_resolver)
            hooks_add(entry, (Hook){watch_resolver, &routines[i]});
        else
            add_routine(entry, &routines[i]);
    }
    if (heap_settings.is_memcheck) overlaps_hook(module);
}
