#include "recorder/tools/heap/string_routines.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/modules.h"

enum { MAX_FUNCTIONS = 1024 };

// The functions that routines consist of. Handlers add to them too, without the lock.
static struct { _Atomic GuestAddress start, end; } functions[MAX_FUNCTIONS];
static _Atomic unsigned function_count;

bool string_routines_hold(GuestAddress pc) {
    for (unsigned i = 0; i < min_u64(function_count, MAX_FUNCTIONS); i++)
        if (pc < functions[i].end && pc >= functions[i].start) return true;
    return false;
}

void string_routines_add(GuestAddress pc) {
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
    if (string_routines_hold(from)) string_routines_add(to);
}

void string_routines_remove(AddressRange range) {
    for (unsigned i = 0; i < min_u64(function_count, MAX_FUNCTIONS); i++)
        if (functions[i].start >= range.start && functions[i].end <= range.end)
            functions[i].end = 0;
}
