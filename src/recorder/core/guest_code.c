#include "recorder/core/guest_code.h"

#include "recorder/arch.h"
#include "recorder/core/address_map.h"
#include "recorder/core/numbers.h"

static bool is_executable(const Mapping *mapping) {
    return mapping && (mapping->flags & MAPPING_EXECUTE);
}

// Shared memory may have a second, writable mapping, here or in another process.
static bool can_change(const Mapping *mapping) {
    return mapping->flags & (MAPPING_WRITE | MAPPING_SHARED);
}

// Returns how much could be read. It takes two steps, so that a fault in the second page loses
// nothing of the first.
static size_t read_code(uint8_t *to, GuestAddress pc, size_t size_bytes) {
    size_t first_bytes = min_u64(size_bytes, arch_page_bytes() - pc % arch_page_bytes());
    uint64_t rights = arch_lift_protection_keys();
    if (!guest_read(to, pc, first_bytes))
        size_bytes = 0;
    else if (first_bytes < size_bytes &&
             !guest_read(to + first_bytes, pc + first_bytes, size_bytes - first_bytes))
        size_bytes = first_bytes;
    arch_restore_protection_keys(rights);
    return size_bytes;
}

void guest_code_fetch(GuestCode *code, GuestAddress pc) {
    const Mapping *mapping = address_map_find(pc);
    code->pc = pc;
    code->size_bytes = 0;
    if (!is_executable(mapping)) return;
    code->mapping_end = mapping->end;
    code->definition = mapping->definition;
    code->can_change = can_change(mapping);
    size_t size_bytes = BLOCK_MAX_BYTES;
    if (mapping->end - pc < size_bytes) {
        // The last instruction may reach into the next mapping.
        const Mapping *next = address_map_find(mapping->end);
        if (is_executable(next))
            code->can_change |= can_change(next);
        else
            size_bytes = mapping->end - pc;
    }
    code->size_bytes = read_code(code->bytes, pc, size_bytes);
}

FetchFault guest_code_fault_at_end(const GuestCode *code) {
    GuestAddress address = code->pc + code->size_bytes;
    const Mapping *mapping = address_map_find(address);
    // An executable page that cannot be read lies past the end of its file.
    if (is_executable(mapping)) return (FetchFault){SIGBUS, BUS_ADRERR, address};
    return (FetchFault){SIGSEGV, mapping ? SEGV_ACCERR : SEGV_MAPERR, address};
}
