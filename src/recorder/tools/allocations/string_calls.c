#include "recorder/tools/allocations/string_calls.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/access_map.h"
#include "recorder/tools/allocations/ledger.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/heap/string_routines.h"

#include <string.h>
#include <wchar.h>

typedef struct StringCall StringCall;

enum { IS_WIDE = 1 << 0, STOPS_AT_ZERO = 1 << 1, FOLDS_CASE = 1 << 2, SPANS_SET = 1 << 3 };

typedef struct {
    const char *name;
    void (*count)(StringCall *call); // NULL for a routine that another runs on into
    uint8_t limit; // the argument that says how many elements at most, counting from 1; or 0
    uint8_t traits;
} CountedRoutine;

struct StringCall {
    Thread *thread;
    const CountedRoutine *routine;
    GuestAddress first, second;
    uint64_t limit;
    uint64_t copied; // elements
};

static uint64_t element_bytes(const StringCall *call) {
    return call->routine->traits & IS_WIDE ? sizeof(wchar_t) : 1;
}

static void count_range(const StringCall *call, GuestAddress start, uint64_t count, bool writes) {
    if (counts_accesses())
        access_map_count(call->thread, start, count * element_bytes(call), writes);
}

static void count_reads(const StringCall *call, GuestAddress start, uint64_t count) {
    count_range(call, start, count, false);
}

static uint32_t element(const StringCall *call, GuestAddress start, uint64_t index) {
    if (call->routine->traits & IS_WIDE) return ((const uint32_t *)start)[index];
    const uint32_t letter = ((const uint8_t *)start)[index];
    return call->routine->traits & FOLDS_CASE && letter - 'A' < 26 ? letter - 'A' + 'a' : letter;
}

// Counts the reads of a string and its end, and returns its length.
static uint64_t read_string(const StringCall *call, GuestAddress start, uint64_t limit) {
    limit = min_u64(limit, USER_ADDRESS_LIMIT);
    const uint64_t length = call->routine->traits & IS_WIDE ? wcsnlen((const wchar_t *)start, limit)
                                                            : strnlen((const char *)start, limit);
    count_reads(call, start, min_u64(length + 1, limit));
    return length;
}

static void count_move(StringCall *call) {
    call->copied = call->limit;
    if (call->first == call->second) return;
    count_reads(call, call->second, call->limit);
    count_range(call, call->first, call->limit, true);
}

static void count_fill(StringCall *call) {
    count_range(call, call->first, call->limit, true);
}

static void count_length(StringCall *call) {
    read_string(call, call->first, call->limit);
}

static void count_search(StringCall *call) {
    const uint32_t value =
        call->routine->traits & IS_WIDE ? (uint32_t)call->second : (uint8_t)call->second;
    const bool stops_at_zero = call->routine->traits & STOPS_AT_ZERO;
    uint64_t count = 0;
    while (count < call->limit) {
        const uint32_t found = element(call, call->first, count++);
        if (found == value || (!found && stops_at_zero)) break;
    }
    count_reads(call, call->first, count);
}

static void count_search_back(StringCall *call) {
    const void *found = memrchr((const void *)call->first, (int)call->second, call->limit);
    const GuestAddress start = found ? (GuestAddress)found : call->first;
    count_reads(call, start, call->first + call->limit - start);
}

static uint64_t compared_count(const StringCall *call) {
    uint64_t count = 0;
    while (count < call->limit) {
        const uint32_t left = element(call, call->first, count);
        if (left != element(call, call->second, count++) || !left) break;
    }
    return count;
}

static void count_comparison(StringCall *call) {
    const uint64_t count = compared_count(call);
    count_reads(call, call->first, count);
    count_reads(call, call->second, count);
}

// DHAT's loop loads each letter again to fold it.
static void count_folded_comparison(StringCall *call) {
    const uint64_t count = compared_count(call);
    for (int i = 0; i < 2; i++) count_reads(call, call->first, count);
    for (int i = 0; i < 3; i++) count_reads(call, call->second, count);
}

// Aligned memory is compared by words, and then the word that differs by bytes.
static void count_memory_comparison(StringCall *call) {
    enum { WORD_BYTES = sizeof(uint64_t) };
    const uint8_t *left = (const uint8_t *)call->first, *right = (const uint8_t *)call->second;
    uint64_t equal = 0;
    while (equal < call->limit && left[equal] == right[equal]) equal++;
    const uint64_t word = round_down(equal, WORD_BYTES);
    const bool has_word =
        !((call->first | call->second) % WORD_BYTES) && word + WORD_BYTES <= call->limit;
    const GuestAddress sides[] = {call->first, call->second};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        count_reads(call, sides[side], min_u64(equal + 1, call->limit));
        if (has_word) count_reads(call, sides[side] + word, WORD_BYTES);
    }
}

// With a limit, the rest is filled with zeros.
static void count_copy(StringCall *call) {
    const uint64_t length = read_string(call, call->second, call->limit);
    call->copied = min_u64(length + 1, call->limit);
    count_range(call, call->first, call->routine->limit ? call->limit : length + 1, true);
}

static void count_append(StringCall *call) {
    const uint64_t old_length = read_string(call, call->first, UINT64_MAX);
    const uint64_t length = read_string(call, call->second, call->limit);
    count_range(call, call->first + old_length, length + 1, true);
}

// The set is measured, and then searched for each letter of the string.
static void count_span(StringCall *call) {
    const char *text = (const char *)call->first, *set = (const char *)call->second;
    const uint64_t set_length = read_string(call, call->second, UINT64_MAX);
    uint64_t count = 0;
    while (text[count++]) {
        const char *found = memchr(set, text[count - 1], set_length);
        count_reads(call, call->second, found ? (uint64_t)(found - set) + 1 : set_length);
        if (!found == !!(call->routine->traits & SPANS_SET)) break;
    }
    count_reads(call, call->first, count);
}

// The needle is measured, and then compared wherever its first letter is.
static void count_substring(StringCall *call) {
    const char *text = (const char *)call->first, *needle = (const char *)call->second;
    const uint64_t length = read_string(call, call->second, UINT64_MAX);
    uint64_t count = 0;
    for (uint64_t equal = 0; equal < length && text[count++];) {
        const char *here = text + count - 1;
        if (*here != *needle) continue;
        for (equal = 1; equal < length && here[equal] == needle[equal];) equal++;
        count_reads(call, (GuestAddress)here, min_u64(equal + 1, length));
        count_reads(call, call->second, min_u64(equal + 1, length));
    }
    count_reads(call, call->first, count);
}

// Those that DHAT replaces, and those that share their code.
static const CountedRoutine routines[] = {
    {"memcpy", count_move, 3, 0},
    {"memmove", count_move, 3, 0},
    {"mempcpy", count_move, 3, 0},
    {"memset", count_fill, 3, 0},
    {"wmemset", count_fill, 3, IS_WIDE},

    {"strlen", count_length, 0, 0},
    {"strnlen", count_length, 2, 0},
    {"strrchr", count_length, 0, 0},
    {"wcslen", count_length, 0, IS_WIDE},
    {"wcsnlen", count_length, 2, IS_WIDE},
    {"wcsrchr", count_length, 0, IS_WIDE},

    {"strchr", count_search, 0, STOPS_AT_ZERO},
    {"strchrnul", count_search, 0, STOPS_AT_ZERO},
    {"wcschr", count_search, 0, IS_WIDE | STOPS_AT_ZERO},
    {"memchr", count_search, 3, 0},
    {"rawmemchr", count_search, 0, 0},
    {"wmemchr", count_search, 3, IS_WIDE},
    {"memrchr", count_search_back, 3, 0},

    {"memcmp", count_memory_comparison, 3, 0},
    {"strcmp", count_comparison, 0, 0},
    {"strncmp", count_comparison, 3, 0},
    {"strcasecmp", count_comparison, 0, FOLDS_CASE},
    {"strncasecmp", count_folded_comparison, 3, FOLDS_CASE},
    {"strcasecmp_l", NULL, 0, 0},
    {"strncasecmp_l", NULL, 0, 0},
    {"wcscmp", count_comparison, 0, IS_WIDE},
    {"wcsncmp", count_comparison, 3, IS_WIDE},

    {"strcpy", count_copy, 0, 0},
    {"stpcpy", count_copy, 0, 0},
    {"strncpy", count_copy, 3, 0},
    {"stpncpy", count_copy, 3, 0},
    {"wcscpy", count_copy, 0, IS_WIDE},
    {"strcat", count_append, 0, 0},
    {"strncat", count_append, 3, 0},

    {"strspn", count_span, 0, SPANS_SET},
    {"strcspn", count_span, 0, 0},
    {"strpbrk", count_span, 0, 0},
    {"strstr", count_substring, 0, 0},
};

// As DHAT's --mode=copy has it, which leaves out strcat.
static bool copies(const CountedRoutine *routine) {
    return routine->count == count_move || routine->count == count_copy;
}

static void run_count(void *call) {
    ((StringCall *)call)->routine->count(call);
}

static void note_copy(const StringCall *call) {
    Backtrace trace;
    sites_unwind_at_entry(call->thread, &trace);
    accounts_lock();
    ledger_count(sites_find(call->thread, call->routine->name, &trace),
                 call->copied * element_bytes(call));
    accounts_unlock();
}

static void on_call(Thread *thread, const void *data) {
    const CountedRoutine *routine = data;
    StringCall call = {thread, routine, *hook_argument(thread, 1), *hook_argument(thread, 2),
                       .limit =
                           routine->limit ? *hook_argument(thread, routine->limit) : UINT64_MAX};
    if (counts_accesses() && !access_map_holds(call.first) && !access_map_holds(call.second))
        return;
    // After a fault, the routine has the same one.
    if (arch_try(run_count, &call) && !counts_accesses()) note_copy(&call);
}

static void add_routine(GuestAddress entry, const CountedRoutine *routine) {
    string_routines_add(entry);
    if (routine->count) hooks_add(entry, (Hook){on_call, routine});
}

// Most routines have a version for each kind of processor, and only their resolver has a symbol.
static void watch_resolver(Thread *thread, const void *routine) {
    GuestAddress entry;
    if (!arch_hook_await_result(&thread->context, &entry)) return;
    add_routine(entry, routine);
    hook_return(thread, entry);
}

void string_calls_hook(const Module *module) {
    ElfSymbol found[COUNT_OF(routines)];
    elf_view_find(&module->view, NAME_TABLE(routines), found);
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
        const GuestAddress entry = module->bias + found[i].address;
        if (!found[i].address || modules_find(entry) != module ||
            (!counts_accesses() && !copies(&routines[i])))
            continue;
        if (found[i].is_resolver)
            hooks_add(entry, (Hook){watch_resolver, &routines[i]});
        else
            add_routine(entry, &routines[i]);
    }
}
