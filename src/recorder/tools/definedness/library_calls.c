#include "recorder/tools/definedness/library_calls.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/definedness/instrumentation.h"
#include "recorder/tools/definedness/reports.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/heap/string_routines.h"

#include <string.h>
#include <wchar.h>

// As in Memcheck, such an argument is an error only if it may be zero and may be not.
static void check_allocator_argument(Thread *thread, const char *function, unsigned number) {
    if (!number) return;
    RegisterShadow shadow = registers_argument(thread, number);
    if (shadow.undefined && !(*hook_argument(thread, number) & ~shadow.undefined))
        report_value(thread, USE_IN_BRANCH, BY_ROUTINE, function, shadow.origin);
}

void library_calls_check_allocator(Thread *thread, const AllocatorFunction *function) {
    check_allocator_argument(thread, function->name, function->size);
    check_allocator_argument(thread, function->name, function->count);
    if (function->action >= ALLOCATOR_RESIZES)
        check_allocator_argument(thread, function->name, function->block ? function->block : 1);
}

typedef struct {
    const StringRoutine *routine;
    GuestAddress first, second;
    uint64_t limit;
    GuestAddress decisive; // the first element whose undefined bits matter, or 0
} RoutineCall;

typedef struct {
    uint32_t value, undefined;
} Element;

static inline Element element_at(const RoutineCall *call, GuestAddress address) {
    const uint8_t *shadow = memory_shadow(address);
    if (call->routine->element_bytes == 1)
        return (Element){*(const uint8_t *)address, shadow ? *shadow : 0};
    return (Element){*(const uint32_t *)address,
                     shadow ? (uint32_t) * (const ShadowWord *)shadow : 0};
}

static bool may_equal(Element element, uint32_t value) {
    return !((element.value ^ value) & ~element.undefined);
}

// The routine has compared these elements with `sought`, and with zero if it stops there.
static void check_elements(RoutineCall *call, GuestAddress start, uint64_t count, uint32_t sought,
                           bool stops_at_zero) {
    const unsigned element_bytes = call->routine->element_bytes;
    const GuestAddress end = start + count * element_bytes;
    for (GuestAddress at = start; !call->decisive; at += element_bytes) {
        at += round_down(memory_defined_bytes(at, end - at), element_bytes);
        if (at >= end) return;
        Element element = element_at(call, at);
        if (may_equal(element, sought) || (stops_at_zero && may_equal(element, 0)))
            call->decisive = at;
    }
}

static void check_string(RoutineCall *call, GuestAddress start, uint64_t limit) {
    limit = min_u64(limit, USER_ADDRESS_LIMIT / sizeof(wchar_t));
    uint64_t length = call->routine->element_bytes == 1 ? strnlen((const char *)start, limit)
                                                        : wcsnlen((const wchar_t *)start, limit);
    check_elements(call, start, min_u64(length + 1, limit), 0, true);
}

static void check_search(RoutineCall *call) {
    const bool is_wide = call->routine->element_bytes > 1;
    const bool stops_at_zero = call->routine->traits & STOPS_AT_ZERO;
    const uint32_t sought = is_wide ? (uint32_t)call->second : (uint8_t)call->second;
    uint64_t index = 0;
    if (is_wide) {
        const uint32_t *text = (const uint32_t *)call->first;
        while (index < call->limit && text[index] != sought && (text[index] || !stops_at_zero))
            index++;
    } else {
        const char *text = (const char *)call->first;
        const uint64_t limit = min_u64(call->limit, USER_ADDRESS_LIMIT);
        const char *found =
            stops_at_zero ? strchrnul(text, (int)sought) : memchr(text, (int)sought, limit);
        index = found ? (uint64_t)(found - text) : limit;
    }
    check_elements(call, call->first, min_u64(index + 1, call->limit), sought, stops_at_zero);
}

static void check_search_back(RoutineCall *call) {
    const uint8_t sought = (uint8_t)call->second;
    const void *found = memrchr((const void *)call->first, sought, call->limit);
    GuestAddress start = found ? (GuestAddress)found : call->first;
    check_elements(call, start, call->first + call->limit - start, sought, false);
}

// How many bytes at the start of two buffers are equal, defined, and not the end of a string.
static uint64_t equal_bytes(const RoutineCall *call) {
    const uint8_t *left = (const uint8_t *)call->first, *right = (const uint8_t *)call->second;
    const bool stops_at_zero = call->routine->traits & STOPS_AT_ZERO;
    uint64_t count = 0;
    while (!stops_at_zero && call->limit - count >= sizeof(ShadowWord) &&
           *(const ShadowWord *)(left + count) == *(const ShadowWord *)(right + count))
        count += sizeof(ShadowWord);
    while (count < call->limit && left[count] == right[count] && (left[count] || !stops_at_zero))
        count++;
    return memory_defined_bytes(call->second, memory_defined_bytes(call->first, count));
}

static void check_comparison(RoutineCall *call) {
    const unsigned element_bytes = call->routine->element_bytes;
    const bool stops_at_zero = call->routine->traits & STOPS_AT_ZERO;
    uint64_t index = element_bytes > 1 ? 0 : equal_bytes(call);
    for (; index < call->limit; index++) {
        const uint64_t offset = index * element_bytes;
        Element left = element_at(call, call->first + offset);
        Element right = element_at(call, call->second + offset);
        const uint32_t undefined = left.undefined | right.undefined;
        if (undefined && !((left.value ^ right.value) & ~undefined))
            call->decisive = (left.undefined ? call->first : call->second) + offset;
        if (undefined ||
            routine_folded(call->routine, left.value) !=
                routine_folded(call->routine, right.value) ||
            (stops_at_zero && !left.value))
            return;
    }
}

// Of a routine that stops in its first string where it finds something of the second.
static void check_match(RoutineCall *call) {
    const char *text = (const char *)call->first, *pattern = (const char *)call->second;
    uint64_t count;
    if (call->routine->action == ROUTINE_SPANS) {
        count = (call->routine->traits & SPANS_SET ? strspn : strcspn)(text, pattern) + 1;
    } else {
        const char *found = strstr(text, pattern);
        count = found ? (uint64_t)(found - text) + strlen(pattern) : strlen(text) + 1;
    }
    check_string(call, call->second, UINT64_MAX);
    check_elements(call, call->first, count, 0, true);
}

static void check_contents(void *argument) {
    RoutineCall *call = argument;
    switch (call->routine->action) {
    case ROUTINE_MEASURES:
        return check_string(call, call->first, call->limit);
    case ROUTINE_SEARCHES:
        return check_search(call);
    case ROUTINE_SEARCHES_BACK:
        return check_search_back(call);
    case ROUTINE_COMPARES:
        return check_comparison(call);
    case ROUTINE_COPIES:
        if (call->routine->traits & APPENDS) check_string(call, call->first, UINT64_MAX);
        return check_string(call, call->second, call->limit);
    case ROUTINE_SPANS:
    case ROUTINE_FINDS_STRING:
        return check_match(call);
    default:
        return;
    }
}

// A routine that another has called was judged with that one.
static void report_unless_nested(Thread *thread, const StringRoutine *routine, UndefinedUse use,
                                 Origin origin) {
    GuestAddress returns_to;
    if (!arch_return_address(&thread->context, &returns_to) ||
        !string_routines_hold(returns_to - 1))
        report_value(thread, use, BY_ROUTINE, routine->name, origin);
}

static bool check_argument(Thread *thread, const StringRoutine *routine, unsigned number,
                           UndefinedUse use) {
    RegisterShadow shadow = registers_argument(thread, number);
    if (shadow.undefined) report_unless_nested(thread, routine, use, shadow.origin);
    return !shadow.undefined;
}

static bool takes_two_pointers(RoutineAction action) {
    return action == ROUTINE_MOVES || action >= ROUTINE_COMPARES;
}

void library_calls_check_routine(Thread *thread, const StringRoutine *routine) {
    RoutineCall call = {routine, *hook_argument(thread, 1), *hook_argument(thread, 2),
                        .limit =
                            routine->limit ? *hook_argument(thread, routine->limit) : UINT64_MAX};
    if (routine->limit && !check_argument(thread, routine, routine->limit, USE_IN_BRANCH)) return;
    // With nothing to do, a routine does not use its pointers.
    if (!call.limit || !check_argument(thread, routine, 1, USE_IN_ADDRESS)) return;
    if (takes_two_pointers(routine->action) && !check_argument(thread, routine, 2, USE_IN_ADDRESS))
        return;
    if (routine->action == ROUTINE_MOVES || routine->action == ROUTINE_FILLS) return;
    if (routine->action == ROUTINE_SEARCHES || routine->action == ROUTINE_SEARCHES_BACK) {
        const RegisterShadow sought = registers_argument(thread, 2);
        if ((uint8_t)sought.undefined == UINT8_MAX)
            return report_unless_nested(thread, routine, USE_IN_BRANCH, sought.origin);
    }
    arch_try(check_contents, &call); // after a fault, the routine has the same one
    if (call.decisive)
        report_unless_nested(thread, routine, USE_IN_BRANCH, memory_origin(call.decisive));
}
