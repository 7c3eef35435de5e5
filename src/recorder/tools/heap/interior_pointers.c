#include "recorder/tools/heap/interior_pointers.h"

#include "recorder/core/recorder.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/heap/state.h"

// A pointer to a table that starts with functions, of which the first two may be left empty.
static bool is_vtable(GuestAddress table) {
    GuestAddress functions[3];
    const Mapping *mapping = address_map_find(table);
    if (!mapping || !(mapping->flags & MAPPING_READ) || (mapping->flags & MAPPING_LENT) ||
        table % 8 || !guest_read(functions, table, sizeof functions))
        return false;
    return modules_find(functions[0] ? functions[0] : functions[1] ? functions[1] : functions[2]);
}

static bool uses(unsigned heuristic) {
    return !(heap_settings.memcheck.unused_heuristics & heuristic);
}

bool interior_pointer_is_usual(GuestAddress start, uint64_t size_bytes, GuestAddress pointer) {
    uint64_t offset = pointer - start, rest_bytes = size_bytes - offset;
    uint64_t head[2], pointed_at;
    if (offset % 8 || !guest_read(head, start, sizeof head)) return false;
    // After a count of the array's elements, as new[] keeps it, or of the bytes that follow.
    if (offset == 8 && head[0] && rest_bytes % head[0] == 0 && uses(HEURISTIC_ARRAY)) return true;
    if (offset == 8 && head[0] == rest_bytes && uses(HEURISTIC_LENGTH)) return true;
    // After the length, capacity and reference count of the older std::string.
    if (offset == 24 && head[0] <= head[1] && head[1] + 1 == rest_bytes && uses(HEURISTIC_STRING))
        return true;
    // Past the length of glibc's list of a thread's variables. It keeps those of ended threads, and
    // a static program has no clean-up that would free them.
    if (offset == 16 && (head[0] + 1) * 16 == rest_bytes && modules_have_static_program())
        return true;
    // At a base class other than the first.
    return uses(HEURISTIC_BASE_CLASS) && is_vtable(head[0]) &&
           guest_read(&pointed_at, pointer, 8) && is_vtable(pointed_at);
}
