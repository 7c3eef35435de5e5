#include "recorder/tools/heap/marks.h"

#include "recorder/tools/heap/shadow.h"
#include "recorder/tools/heap/state.h"

Marks marks;

void marks_init(void) {
    byte_set_init(&marks.forbidden);
    byte_set_init(&marks.allowed);
    byte_set_init(&marks.ignored);
    byte_set_init(&marks.carried);
}

static AddressRange range_of(GuestAddress start, uint64_t size_bytes) {
    start = min_u64(start, USER_ADDRESS_LIMIT);
    return (AddressRange){start, start + min_u64(size_bytes, USER_ADDRESS_LIMIT - start)};
}

// Works out the shadow of the granules that start in the range.
static void refresh_granules(GuestAddress start, GuestAddress end) {
    for (GuestAddress at = round_up(start, GRANULE_BYTES); at < end; at += GRANULE_BYTES)
        shadow_set(at, min_u64(marks_room(at, SHADOW_REACH), SHADOW_REACH));
}

// A granule's shadow also depends on the bytes after it. `lowest` is where the range's block
// starts.
static void update_shadow(AddressRange range, GuestAddress lowest, bool forbids) {
    GuestAddress inner = round_up(range.start, GRANULE_BYTES);
    refresh_granules(max_u64(lowest, range.start - min_u64(range.start, SHADOW_REACH)), inner);
    if (inner >= range.end) return;
    if (forbids) {
        shadow_forbid(inner, range.end - inner);
        return;
    }
    if (range.end - inner > SHADOW_REACH) shadow_allow(inner, range.end - inner);
    refresh_granules(max_u64(inner, range.end - min_u64(range.end, SHADOW_REACH)), range.end);
}

// For a range outside the heap, or within one live block.
static void set_forbidden(AddressRange range, GuestAddress lowest, bool forbids) {
    uint64_t size_bytes = range.end - range.start;
    if (byte_set_run(&marks.forbidden, range.start, size_bytes, forbids) == size_bytes) return;
    marks.exist = true;
    marks.exist_outside_heap |= !in_heap(range.start);
    byte_set_assign(&marks.forbidden, range, forbids);
    if (heap_checks_accesses()) update_shadow(range, lowest, forbids);
}

// The shadow of such bytes stays as it is, so each access to them gets the exact check.
static void set_allowed(AddressRange range, bool allows) {
    marks.exist |= allows;
    byte_set_assign(&marks.allowed, range, allows);
}

static void set_in_heap(AddressRange range, bool forbids) {
    while (range.start < range.end) {
        HeapSlot slot = slot_of(range.start);
        if (slot_index(slot) > slot_class(slot)->used) return;
        uint64_t live = slots_room(range.start);
        GuestAddress end = live ? range.start + live : slot.start + slot_class(slot)->slot_bytes;
        AddressRange part = {range.start, min_u64(end, range.end)};
        if (live)
            set_forbidden(part, slot.start, forbids);
        else
            set_allowed(part, !forbids);
        range.start = part.end;
    }
}

static void set_range(AddressRange range, bool forbids) {
    if (in_heap(range.start)) {
        set_in_heap(range, forbids);
        return;
    }
    if (range.start < HEAP_BASE) range.end = min_u64(range.end, HEAP_BASE);
    if (range.start < range.end) set_forbidden(range, 0, forbids);
}

void marks_forbid(GuestAddress start, uint64_t size_bytes) {
    set_range(range_of(start, size_bytes), true);
}

void marks_allow(GuestAddress start, uint64_t size_bytes) {
    set_range(range_of(start, size_bytes), false);
}

void marks_ignore(GuestAddress start, uint64_t size_bytes, bool ignores) {
    byte_set_assign(&marks.ignored, range_of(start, size_bytes), ignores);
}

void marks_reset_slot(HeapSlot slot) {
    AddressRange range = {slot.start, slot.start + slot_class(slot)->slot_bytes};
    byte_set_assign(&marks.forbidden, range, false);
    byte_set_assign(&marks.allowed, range, false);
}

// The first run of members that starts in the range; it is empty if there is none.
static AddressRange first_run(const ByteSet *set, GuestAddress start, GuestAddress end) {
    start += byte_set_run(set, start, end - start, false);
    return (AddressRange){start, start + byte_set_run(set, start, end - start, true)};
}

void marks_pick_up(GuestAddress from, uint64_t size_bytes) {
    if (!marks.exist) return;
    AddressRange all = range_of(from, size_bytes);
    for (AddressRange run = {.end = all.start}; run.end < all.end;) {
        run = first_run(&marks.forbidden, run.end, all.end);
        if (run.start < run.end) byte_set_assign(&marks.carried, run, true);
    }
}

void marks_put_down(GuestAddress from, GuestAddress to, uint64_t size_bytes) {
    if (!marks.exist) return;
    AddressRange all = range_of(from, size_bytes);
    for (AddressRange run = {.end = all.start}; to && run.end < all.end;) {
        run = first_run(&marks.carried, run.end, all.end);
        if (run.start < run.end) marks_forbid(to + (run.start - from), run.end - run.start);
    }
    byte_set_assign(&marks.carried, all, false);
}
