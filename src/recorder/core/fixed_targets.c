#include "recorder/core/fixed_targets.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"

// Slots seldom change, except when their binary is unloaded. So it is enough to know, for each
// mapping of code, a range that holds all such branches and one that holds all their slots.
typedef struct {
    GuestAddress mapping_end;
    AddressRange branches, slots;
} Dependence;

// Every change of the program's mappings looks through these. Any further binaries do without.
enum { MOST_DEPENDENCES = 256 };
static Dependence dependences[MOST_DEPENDENCES];
static size_t dependence_count;
static bool has_given_up;

static Dependence *dependence_of(GuestAddress mapping_end) {
    for (size_t i = 0; i < dependence_count; i++)
        if (dependences[i].mapping_end == mapping_end) return &dependences[i];
    if (dependence_count == MOST_DEPENDENCES) return NULL;
    const AddressRange empty = {UINT64_MAX, 0};
    dependences[dependence_count] = (Dependence){mapping_end, empty, empty};
    return &dependences[dependence_count++];
}

static void widen(AddressRange *range, GuestAddress start, uint64_t size_bytes) {
    range->start = min_u64(range->start, start);
    range->end = max_u64(range->end, start + size_bytes);
}

static bool is_constant(GuestAddress slot) {
    const Mapping *mapping = address_map_find(slot);
    const unsigned deciding = MAPPING_READ | MAPPING_WRITE | MAPPING_SHARED | MAPPING_RECORDER;
    return mapping && (mapping->flags & deciding) == MAPPING_READ &&
           slot % sizeof(GuestAddress) == 0;
}

bool fixed_targets_read(const GuestCode *code, GuestAddress pc, GuestAddress slot,
                        GuestAddress *target) {
    if (!recorder_uses(OPTIMISATION_FIXED_TARGETS) || has_given_up || !is_constant(slot) ||
        !guest_read(target, slot, sizeof *target))
        return false;
    Dependence *dependence = dependence_of(code->mapping_end);
    if (!dependence) return false;
    widen(&dependence->branches, pc, 1);
    widen(&dependence->slots, slot, sizeof *target);
    return true;
}

bool fixed_targets_take_branches(AddressRange changed, AddressRange *branches) {
    for (Dependence *each = dependences; each < dependences + dependence_count; each++) {
        if (each->slots.end <= changed.start || each->slots.start >= changed.end) continue;
        *branches = each->branches;
        *each = dependences[--dependence_count];
        return true;
    }
    return false;
}

void fixed_targets_give_up(void) {
    has_given_up = true;
}
