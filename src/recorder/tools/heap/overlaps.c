#include "recorder/tools/heap/overlaps.h"

#include "recorder/core/hooks.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_routines.h"

#include <string.h>
#include <wchar.h>

typedef struct {
    const char *name;
    GuestAddress resolver, detour; // 0 until a C library has it
    _Atomic GuestAddress entry;
} DivertedRoutine;

static DivertedRoutine diverted[] = {{.name = "memcpy"}, {.name = "__memcpy_chk"}};

// The bytes that a call writes and reads.
typedef struct {
    const StringRoutine *routine;
    GuestAddress to, from;
    uint64_t limit, to_bytes, from_bytes;
} Copy;

// A routine may call another, and has been judged as a whole already.
static void judge(Thread *thread, const char *name, const Copy *copy) {
    GuestAddress caller;
    if (!copy->to_bytes || !copy->from_bytes ||
        (copy->from - copy->to >= copy->to_bytes && copy->to - copy->from >= copy->from_bytes) ||
        (arch_return_address(&thread->context, &caller) && string_routines_hold(caller - 1)))
        return;
    heap_lock();
    faults_overlap(thread, name, copy->to, copy->from, copy->limit == UINT64_MAX ? 0 : copy->limit);
    heap_unlock();
}

// Compilers assign a structure to itself with memcpy, so a copy onto itself is no error.
static void check_move(Thread *thread, const char *name) {
    uint64_t size_bytes = *hook_argument(thread, 3);
    Copy copy = {
        NULL,      *hook_argument(thread, 1), *hook_argument(thread, 2), size_bytes, size_bytes,
        size_bytes};
    if (copy.to != copy.from && size_bytes < USER_ADDRESS_LIMIT) judge(thread, name, &copy);
}

static uint64_t length_at(const Copy *copy, GuestAddress start, uint64_t limit) {
    limit = min_u64(limit, USER_ADDRESS_LIMIT / sizeof(wchar_t));
    return copy->routine->element_bytes == 1 ? strnlen((const char *)start, limit)
                                             : wcsnlen((const wchar_t *)start, limit);
}

// The zeros with which strncpy pads its copy do not count, as in Memcheck.
static void measure_strings(void *argument) {
    Copy *copy = argument;
    uint64_t length = length_at(copy, copy->from, copy->limit);
    uint64_t read = min_u64(length + 1, copy->limit), written = read;
    if (copy->routine->traits & APPENDS)
        written = length_at(copy, copy->to, UINT64_MAX) + length + 1;
    copy->from_bytes = read * copy->routine->element_bytes;
    copy->to_bytes = written * copy->routine->element_bytes;
}

void overlaps_check(Thread *thread, const StringRoutine *routine) {
    if (routine->traits & RETURNS_END_OF_MOVE) check_move(thread, routine->name);
    if (routine->action != ROUTINE_COPIES) return;
    Copy copy = {routine, *hook_argument(thread, 1), *hook_argument(thread, 2),
                 .limit = routine->limit ? *hook_argument(thread, routine->limit) : UINT64_MAX};
    if (arch_try(measure_strings, &copy)) judge(thread, routine->name, &copy);
}

// The resolver comes here too, when it returns to its own hook.
static void at_detour(Thread *thread, const void *data) {
    const DivertedRoutine *routine = data;
    GuestAddress caller;
    if (!routine->entry ||
        (arch_return_address(&thread->context, &caller) && caller == routine->resolver))
        return;
    arch_hook_jump(&thread->context, routine->entry);
    check_move(thread, routine->name);
}

GuestAddress overlaps_divert(GuestAddress resolver, GuestAddress entry) {
    for (DivertedRoutine *routine = diverted; routine < diverted + COUNT_OF(diverted); routine++) {
        if (routine->resolver != resolver) continue;
        routine->entry = entry;
        return routine->detour;
    }
    return entry;
}

static void watch_resolver(Thread *thread, const void *data) {
    const DivertedRoutine *routine = data;
    GuestAddress entry;
    if (arch_hook_await_result(&thread->context, &entry))
        hook_return(thread, overlaps_divert(routine->resolver, entry));
}

void overlaps_hook(const Module *module) {
    ElfSymbol found[COUNT_OF(diverted)];
    elf_view_find(&module->view, NAME_TABLE(diverted), found);
    for (size_t i = 0; i < COUNT_OF(diverted); i++) {
        DivertedRoutine *routine = &diverted[i];
        GuestAddress resolver = module->bias + found[i].address;
        if (routine->resolver || !found[i].is_resolver || modules_find(resolver) != module)
            continue;
        EhEntry code;
        routine->detour = overlaps_find_return(resolver);
        if (!routine->detour || !eh_frame_find(&module->frames, found[i].address, &code) ||
            routine->detour >= module->bias + code.code.end)
            continue;
        routine->resolver = resolver;
        hooks_add(routine->detour, (Hook){at_detour, routine});
        // memcpy's resolver has the hook of string_checks.c already, and keeps that.
        hooks_add(resolver, (Hook){watch_resolver, routine});
    }
}
