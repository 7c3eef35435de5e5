#include "recorder/tools/heap/string_routines.h"

#include "recorder/core/hooks.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/string_checks.h"

enum { MAX_FUNCTIONS = 1024 };

// The functions that routines consist of. Handlers add to them too, without the lock.
static struct { _Atomic GuestAddress start, end; } functions[MAX_FUNCTIONS];
static _Atomic unsigned function_count;

bool string_routines_hold(GuestAddress pc) {
    for (unsigned i = 0; i < min_u64(function_count, MAX_FUNCTIONS); i++)
        if (pc < functions[i].end && pc >= functions[i].start) return true;
    return false;
}

static void add_function(GuestAddress pc) {
    const Module *module = modules_find(pc);
    EhEntry entry;
    if (!module || string_routines_hold(pc) ||
        !eh_frame_find(&module->frames, pc - module->bias, &entry))
        return;
    unsigned index = function_count++;
    if (index >= MAX_FUNCTIONS) return;
    functions[index].start = module->bias + entry.code.start;
    functions[index].end = module->bias + entry.code.end;
}

void string_routines_extend(GuestAddress from, GuestAddress to) {
    if (string_routines_hold(from)) add_function(to);
}

static void add_routine(GuestAddress entry, const StringRoutine *routine) {
    add_function(entry);
    if (routine->check) hooks_add(entry, (Hook){string_routine_check, routine});
}

// Most routines have a version for each kind of processor, and only their resolver has a symbol.
static void watch_resolver(Thread *thread, const void *routine) {
    GuestAddress entry;
    if (!arch_hook_await_result(&thread->context, &entry)) return;
    add_routine(entry, routine);
    hook_return(thread, entry);
}

void string_routines_hook(const Module *module) {
    ElfSymbol found[STRING_ROUTINE_COUNT];
    elf_view_find(&module->view, NAME_TABLE(string_routines), found);
    for (size_t i = 0; i < STRING_ROUTINE_COUNT; i++) {
        GuestAddress entry = module->bias + found[i].address;
        if (!found[i].address || modules_find(entry) != module) continue;
        if (found[i].is_resolver)
            hooks_add(entry, (Hook){watch_resolver, &string_routines[i]});
        else
            add_routine(entry, &string_routines[i]);
    }
}

void string_routines_remove(AddressRange range) {
    for (unsigned i = 0; i < min_u64(function_count, MAX_FUNCTIONS); i++)
        if (functions[i].start >= range.start && functions[i].end <= range.end)
            functions[i].end = 0;
}
