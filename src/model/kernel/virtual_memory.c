#include "model/kernel/virtual_memory.h"

#include "model/kernel/image_use.h"

enum { KEPT_REVOCATIONS = 16 };

static const PageRange all_pages = {0, (uint64_t)TABLE_MIDDLES *MIDDLE_PAGES};

struct VirtualMemory {
    TransparentPages transparent_pages;
    PageTable *pages;
    _Atomic uint64_t revocation_count;
    GMutex lock; // for changing those two, and for the rest
    AreaMap *areas;
    // In areas that can have holes, the pages that are none, whether or not they are present. What
    // another process fills later is not seen, since the order of the two could differ between
    // runs.
    PageTable *filled;
    ImageUse *images;
    unsigned huge_limit; // the flags of the last MEMORY_LIMIT_HUGE
    uint64_t last_origin;
    bool is_released;
    PageRange revoked[KEPT_REVOCATIONS]; // a ring of the latest
};

VirtualMemory *virtual_memory_new(TransparentPages transparent_pages) {
    VirtualMemory *memory = g_atomic_rc_box_new0(VirtualMemory);
    memory->transparent_pages = transparent_pages;
    memory->pages = page_table_new();
    memory->filled = page_table_new();
    memory->areas = area_map_new();
    memory->images = image_use_new();
    g_mutex_init(&memory->lock);
    return memory;
}

VirtualMemory *virtual_memory_ref(VirtualMemory *memory) {
    return g_atomic_rc_box_acquire(memory);
}

static void clear_memory(void *data) {
    VirtualMemory *memory = data;
    page_table_free(memory->pages);
    page_table_free(memory->filled);
    area_map_free(memory->areas);
    image_use_free(memory->images);
    g_mutex_clear(&memory->lock);
}

void virtual_memory_unref(VirtualMemory *memory) {
    if (memory) g_atomic_rc_box_release_full(memory, clear_memory);
}

const PageTable *virtual_memory_pages(const VirtualMemory *memory) {
    return memory->pages;
}

// ---- Faults

enum { NEW_PAGE = PAGE_PRESENT | PAGE_WRITABLE | PAGE_OWNED };

// Sets the parts of a page's state that follow from its area.
static unsigned state_in_area(unsigned state, unsigned area_flags) {
    bool is_settled = (state & PAGE_WRITABLE) || !(area_flags & AREA_WRITE);
    state &= ~(unsigned)(PAGE_SETTLED | PAGE_IMAGE | PAGE_WATCHED);
    return state | (is_settled ? PAGE_SETTLED : 0) |
           (area_flags & AREA_IMAGE ? PAGE_IMAGE | PAGE_WATCHED : 0);
}

static PageRange leaf_around(uint64_t page) {
    uint64_t first = page - page % LEAF_PAGES;
    return (PageRange){first, first + LEAF_PAGES};
}

static void set_leaf(PageTable *pages, uint64_t page, unsigned state) {
    const PageRange leaf = leaf_around(page);
    for (page = leaf.first; page < leaf.end; page++) page_table_set(pages, page, state);
}

// A thread may use new memory before the host has read of it in another thread's trace. Such memory
// is nearly always anonymous.
static Area area_for_access(VirtualMemory *memory, uint64_t page) {
    const Area *area = area_map_next(memory->areas, page);
    if (area && area->pages.first <= page && (area->flags & AREA_PROTECTION)) return *area;
    return (Area){{page, page + 1}, AREA_READ | AREA_WRITE, 0};
}

static bool gets_huge_page(const VirtualMemory *memory, const Area *area, uint64_t page) {
    const PageRange leaf = leaf_around(page);
    if (leaf.first < area->pages.first || leaf.end > area->pages.end ||
        page_table_leaf(memory->pages, page))
        return false;
    if (area->flags & AREA_HUGETLB) return true;
    if (area->flags & (AREA_FILE | AREA_SHARED | AREA_REFUSES_HUGE | AREA_IMAGE)) return false;
    if (memory->huge_limit & (AREA_REFUSES_HUGE | (AREA_WANTS_HUGE & ~area->flags))) return false;
    return memory->transparent_pages == TRANSPARENT_ALWAYS ||
           (memory->transparent_pages == TRANSPARENT_MADVISE && (area->flags & AREA_WANTS_HUGE));
}

// Reading gives the huge page of zeros, except with hugetlb, which has none.
static void fault_huge_page(PageTable *pages, const Area *area, uint64_t page, bool writes,
                            PageWork *work) {
    bool needs_own = writes || (area->flags & AREA_HUGETLB);
    work->huge_allocated += needs_own && !(page_table_get(pages, page) & PAGE_OWNED);
    set_leaf(pages, page,
             state_in_area(PAGE_HUGE | (needs_own ? NEW_PAGE : PAGE_PRESENT), area->flags));
}

static bool is_shared_memory(const Area *area) {
    return (area->flags & (AREA_FILE | AREA_SHARED)) == AREA_SHARED;
}

static bool can_have_holes(const Area *area) {
    return is_shared_memory(area) || (area->flags & AREA_SPARSE);
}

static bool is_hole(const VirtualMemory *memory, const Area *area, uint64_t page) {
    return can_have_holes(area) && !page_table_get(memory->filled, page);
}

// Maps a page that exists already. Shared memory is never written back to a disk, so the kernel
// needs no fault to learn of a write to it.
static void map_cached_page(PageTable *pages, const Area *area, uint64_t page, PageWork *work) {
    unsigned state = PAGE_PRESENT | (is_shared_memory(area) ? PAGE_WRITABLE : 0);
    page_table_set(pages, page, state_in_area(state, area->flags));
    work->mapped++;
}

// A file on a disk is taken to be in the page cache.
static void fault_around(VirtualMemory *memory, const Area *area, uint64_t page, PageWork *work) {
    uint64_t first = MAX(page - page % FAULT_AROUND_PAGES, area->pages.first);
    uint64_t end = MIN(first + FAULT_AROUND_PAGES, MIN(area->pages.end, leaf_around(page).end));
    for (page = first; page < end; page++) {
        if (!page_table_get(memory->pages, page) && !is_hole(memory, area, page))
            map_cached_page(memory->pages, area, page, work);
    }
}

static void fill_hole(VirtualMemory *memory, const Area *area, uint64_t page, PageWork *work) {
    page_table_set(memory->filled, page, PAGE_PRESENT);
    page_table_set(memory->pages, page,
                   state_in_area(is_shared_memory(area) ? NEW_PAGE : PAGE_PRESENT, area->flags));
    work->allocated++;
}

// Returns the page's new state. After a fork, the child is taken to write first, so that it makes
// the copy, and the parent keeps the page.
static unsigned fault_for_writing(const Area *area, unsigned state, PageWork *work) {
    if (state & PAGE_OWNED) return state | PAGE_WRITABLE;
    work->allocated++; // for a shared file, this stands for finding the page its block on the disk
    if ((area->flags & AREA_FILE) && (area->flags & AREA_SHARED))
        return PAGE_PRESENT | PAGE_WRITABLE;
    work->copied += (area->flags & AREA_FILE) || (state & PAGE_INHERITED);
    return NEW_PAGE;
}

// Makes the page fit for an access that would fault.
static void serve_fault(VirtualMemory *memory, const Area *area, uint64_t page, bool writes,
                        PageWork *work) {
    PageWork unpriced = {0};
    if (area->flags & AREA_IMAGE) work = &unpriced;
    PageTable *pages = memory->pages;
    unsigned state = page_table_get(pages, page);
    if ((state & PAGE_HUGE) && (state & PAGE_INHERITED)) { // only the small page is copied
        state &= ~(unsigned)PAGE_HUGE;
        set_leaf(pages, page, state);
    }
    if ((state & PAGE_HUGE) || gets_huge_page(memory, area, page)) {
        fault_huge_page(pages, area, page, writes, work);
    } else if (writes && is_shared_memory(area) && !state) {
        if (is_hole(memory, area, page))
            fill_hole(memory, area, page, work);
        else
            map_cached_page(pages, area, page, work);
    } else if (writes) {
        page_table_set(pages, page,
                       state_in_area(fault_for_writing(area, state, work), area->flags));
    } else if (area->flags & (AREA_FILE | AREA_SHARED)) {
        fault_around(memory, area, page, work);
        if (is_hole(memory, area, page)) fill_hole(memory, area, page, work);
    } else {
        page_table_set(pages, page, state_in_area(PAGE_PRESENT, area->flags)); // the page of zeros
    }
}

unsigned virtual_memory_access(VirtualMemory *memory, uint64_t page, bool writes, PageWork *work) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    if (page_state_faults(page_table_get(memory->pages, page), writes)) {
        const Area area = area_for_access(memory, page);
        serve_fault(memory, &area, page, writes, work);
        work->faults += !(area.flags & AREA_IMAGE);
    }
    return page_table_get(memory->pages, page);
}

// ---- Images

void virtual_memory_use_image(VirtualMemory *memory, AddressRange range, PageWork *work) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    const uint64_t page = range.start >> KERNEL_PAGE_SHIFT;
    const unsigned state = page_table_get(memory->pages, page);
    if (!(state & PAGE_WATCHED)) return;
    bool is_page_full;
    const uint64_t new_bytes = image_use_mark(memory->images, range, &is_page_full);
    if (new_bytes)
        image_use_pack(memory->images, new_bytes, area_for_access(memory, page).flags, work);
    if (is_page_full) page_table_set(memory->pages, page, state & ~(unsigned)PAGE_WATCHED);
}

void virtual_memory_note_variable(VirtualMemory *memory, AddressRange variable) {
    if (variable.end - variable.start < PAGED_VARIABLE_LEAST_BYTES) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    const PageRange inside = {(variable.start + KERNEL_PAGE_BYTES - 1) >> KERNEL_PAGE_SHIFT,
                              MIN(variable.end >> KERNEL_PAGE_SHIFT, all_pages.end)};
    AREA_MAP_FOREACH(area, memory->areas, inside) {
        if (!(area->flags & AREA_IMAGE)) continue;
        const PageRange part = page_range_overlap(area->pages, inside);
        PAGE_TABLE_FOREACH(page, memory->pages, part.first, part.end) {
            const unsigned state = page_table_get(memory->pages, page);
            page_table_set(memory->pages, page, state & ~(unsigned)(PAGE_IMAGE | PAGE_WATCHED));
            image_use_forget(memory->images, page);
        }
    }
    area_map_change(memory->areas, inside, AREA_IMAGE, 0);
}

// ---- Changes

static void note_revoked(ChangeEffects *effects, uint64_t page) {
    PageRange *range = &effects->revoked;
    range->first = range->end ? MIN(range->first, page) : page;
    range->end = MAX(range->end, page + 1);
}

static void split_huge_page(VirtualMemory *memory, uint64_t page, ChangeEffects *effects) {
    unsigned state = page_table_get(memory->pages, page);
    if (!(state & PAGE_HUGE)) return;
    set_leaf(memory->pages, page, state & ~(unsigned)PAGE_HUGE);
    note_revoked(effects, leaf_around(page).first);
    note_revoked(effects, leaf_around(page).end - 1);
}

// A change to a part of a huge page turns it into small ones.
static void split_at_ends(VirtualMemory *memory, PageRange range, ChangeEffects *effects) {
    if (range.first >= range.end) return;
    if (range.first % LEAF_PAGES) split_huge_page(memory, range.first, effects);
    if (range.end % LEAF_PAGES) split_huge_page(memory, range.end, effects);
}

// A huge page is as much work as its first small page. An image's bytes have paid in advance.
static bool takes_work(unsigned state, uint64_t page) {
    return !(state & PAGE_IMAGE) && (!(state & PAGE_HUGE) || page % LEAF_PAGES == 0);
}

static void count_removal(unsigned state, uint64_t page, PageWork *work) {
    *(state & PAGE_OWNED ? &work->freed : &work->unmapped) += takes_work(state, page);
}

// Makes a present page absent, and returns the state that it had.
static unsigned take_page(VirtualMemory *memory, uint64_t page, ChangeEffects *effects) {
    const unsigned state = page_table_get(memory->pages, page);
    if (state & PAGE_IMAGE) image_use_forget(memory->images, page);
    page_table_set(memory->pages, page, 0);
    note_revoked(effects, page);
    return state;
}

static void discard(VirtualMemory *memory, PageRange range, ChangeEffects *effects) {
    split_at_ends(memory, range, effects);
    PAGE_TABLE_FOREACH(page, memory->pages, range.first, range.end) {
        count_removal(take_page(memory, page, effects), page, &effects->work);
    }
}

static void fill_holes(VirtualMemory *memory, PageRange range) {
    for (uint64_t page = range.first; page < range.end; page++)
        page_table_set(memory->filled, page, PAGE_PRESENT);
}

static void punch_holes(VirtualMemory *memory, PageRange range) {
    PAGE_TABLE_FOREACH(page, memory->filled, range.first, range.end)
    page_table_set(memory->filled, page, 0);
}

static void copy_filled(const VirtualMemory *from, PageRange range, VirtualMemory *to,
                        uint64_t first) {
    PAGE_TABLE_FOREACH(page, from->filled, range.first, range.end)
    page_table_set(to->filled, page - range.first + first, PAGE_PRESENT);
}

static void unmap(VirtualMemory *memory, PageRange range, ChangeEffects *effects) {
    punch_holes(memory, range);
    discard(memory, range, effects);
    area_map_clear(memory->areas, range);
}

// Pages that are present outside any area were touched by a thread whose trace was read too early,
// and they stay.
static void map(VirtualMemory *memory, PageRange range, unsigned flags, ChangeEffects *effects) {
    AREA_MAP_FOREACH(old, memory->areas, range)
    discard(memory, page_range_overlap(old->pages, range), effects);
    punch_holes(memory, range);
    uint64_t origin = flags & (AREA_FILE | AREA_SHARED) ? ++memory->last_origin : 0;
    area_map_set(memory->areas, (Area){range, flags, origin});
}

static void set_flags(VirtualMemory *memory, PageRange range, unsigned mask, unsigned flags,
                      ChangeEffects *effects) {
    AREA_MAP_FOREACH(area, memory->areas, range) {
        const unsigned new_flags = (area->flags & ~mask) | (flags & mask);
        const unsigned changed = new_flags ^ area->flags;
        const PageRange part = page_range_overlap(area->pages, range);
        if (changed) split_at_ends(memory, part, effects);
        bool splits_all = (changed & new_flags & AREA_REFUSES_HUGE) && !(new_flags & AREA_HUGETLB);
        if (!splits_all && !(changed & AREA_PROTECTION)) continue;
        PAGE_TABLE_FOREACH(page, memory->pages, part.first, part.end) {
            if (splits_all) split_huge_page(memory, page, effects);
            if (!(changed & AREA_PROTECTION)) continue;
            page_table_set(memory->pages, page,
                           state_in_area(page_table_get(memory->pages, page), new_flags));
            note_revoked(effects, page);
        }
    }
    area_map_change(memory->areas, range, mask, flags);
}

static void move_pages(VirtualMemory *memory, PageRange from, uint64_t to, ChangeEffects *effects) {
    const unsigned lost = (to - from.first) % LEAF_PAGES ? PAGE_HUGE : 0;
    split_at_ends(memory, from, effects);
    PAGE_TABLE_FOREACH(page, memory->pages, from.first, from.end) {
        const unsigned state = take_page(memory, page, effects) & ~lost;
        page_table_set(memory->pages, page - from.first + to,
                       state & PAGE_IMAGE ? state | PAGE_WATCHED : state);
    }
}

static void move(VirtualMemory *memory, PageRange from, PageRange to, bool keeps_area,
                 ChangeEffects *effects) {
    const Area *found = area_map_next(memory->areas, from.first);
    if (!found || found->pages.first > from.first) return;
    const Area moved = {to, found->flags, found->origin};
    const PageRange kept = {from.first, MIN(from.end, from.first + (to.end - to.first))};
    unmap(memory, (PageRange){kept.end, from.end}, effects);
    if (to.first == from.first) {
        area_map_set(memory->areas, (Area){{kept.end, to.end}, moved.flags, moved.origin});
        return;
    }
    unmap(memory, to, effects);
    copy_filled(memory, kept, memory, to.first);
    if (!keeps_area) punch_holes(memory, kept);
    move_pages(memory, kept, to.first, effects);
    if (!keeps_area) area_map_clear(memory->areas, kept);
    area_map_set(memory->areas, moved);
}

static void populate(VirtualMemory *memory, PageRange range, bool for_writing,
                     ChangeEffects *effects) {
    AREA_MAP_FOREACH(area, memory->areas, range) {
        if (!(area->flags & AREA_PROTECTION)) continue;
        bool writes = for_writing && (area->flags & (AREA_WRITE | AREA_SHARED)) == AREA_WRITE;
        const PageRange part = page_range_overlap(area->pages, range);
        for (uint64_t page = part.first; page < part.end; page++) {
            const unsigned state = page_table_get(memory->pages, page);
            if (!page_state_faults(state, writes)) continue;
            if (state & PAGE_INHERITED) split_huge_page(memory, page, effects);
            serve_fault(memory, area, page, writes, &effects->work);
        }
    }
}

// Linux copies no page table that faults can fill again from the page cache.
static bool child_gets_pages(const VirtualMemory *memory, const Area *area) {
    if (area->flags & (AREA_SHARED | AREA_NOT_FORKED)) return false;
    if (!(area->flags & AREA_FILE)) return true;
    PAGE_TABLE_FOREACH(page, memory->pages, area->pages.first, area->pages.end)
    if (page_table_get(memory->pages, page) & (PAGE_OWNED | PAGE_INHERITED)) return true;
    return false;
}

static void fork_memory(VirtualMemory *memory, ChangeEffects *effects) {
    VirtualMemory *child = effects->child = virtual_memory_new(memory->transparent_pages);
    child->last_origin = memory->last_origin;
    child->huge_limit = memory->huge_limit;
    copy_filled(memory, all_pages, child, 0);
    AREA_MAP_FOREACH(area, memory->areas, all_pages) {
        area_map_set(child->areas, *area);
        if (!child_gets_pages(memory, area)) continue;
        PAGE_TABLE_FOREACH(page, memory->pages, area->pages.first, area->pages.end) {
            unsigned state = page_table_get(memory->pages, page) & ~(unsigned)PAGE_WRITABLE;
            state = state_in_area(state, area->flags);
            page_table_set(memory->pages, page, state);
            page_table_set(child->pages, page,
                           state & PAGE_OWNED ? state ^ (PAGE_OWNED | PAGE_INHERITED) : state);
            effects->work.mapped += takes_work(state, page);
            note_revoked(effects, page);
        }
    }
}

// The pages stay, since other threads may still have some trace to be read.
static void release(VirtualMemory *memory, PageWork *work) {
    if (memory->is_released) return;
    memory->is_released = true;
    AREA_MAP_FOREACH(area, memory->areas, all_pages) {
        PAGE_TABLE_FOREACH(page, memory->pages, area->pages.first, area->pages.end)
        count_removal(page_table_get(memory->pages, page), page, work);
    }
}

static PageRange pages_of(AddressRange range) {
    return (PageRange){range.start >> KERNEL_PAGE_SHIFT, range.end >> KERNEL_PAGE_SHIFT};
}

static bool range_is_valid(AddressRange range) {
    return range.start <= range.end && pages_of(range).end <= all_pages.end;
}

bool memory_change_is_valid(const MemoryChange *change) {
    const PageRange shared = page_range_overlap(pages_of(change->range), pages_of(change->target));
    return change->action < MEMORY_ACTION_COUNT && range_is_valid(change->range) &&
           range_is_valid(change->target) &&
           (shared.first >= shared.end || change->range.start == change->target.start);
}

ChangeEffects virtual_memory_change(VirtualMemory *memory, const MemoryChange *change) {
    g_assert(memory_change_is_valid(change));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    const PageRange range = pages_of(change->range);
    ChangeEffects effects = {0};
    switch ((MemoryAction)change->action) {
    case MEMORY_MAP:
        map(memory, range, change->flags, &effects);
        break;
    case MEMORY_UNMAP:
        unmap(memory, range, &effects);
        break;
    case MEMORY_DISCARD:
        discard(memory, range, &effects);
        break;
    case MEMORY_SET_FLAGS:
        set_flags(memory, range, change->mask, change->flags, &effects);
        break;
    case MEMORY_MOVE:
    case MEMORY_MOVE_PAGES:
        move(memory, range, pages_of(change->target), change->action == MEMORY_MOVE_PAGES,
             &effects);
        break;
    case MEMORY_POPULATE:
        populate(memory, range, change->flags & AREA_WRITE, &effects);
        break;
    case MEMORY_FILL_HOLES:
        fill_holes(memory, range);
        break;
    case MEMORY_PUNCH_HOLES:
        punch_holes(memory, range);
        break;
    case MEMORY_LIMIT_HUGE:
        memory->huge_limit = change->flags;
        break;
    case MEMORY_FORK:
        fork_memory(memory, &effects);
        break;
    case MEMORY_RELEASE:
        release(memory, &effects.work);
        break;
    default:
        break;
    }
    if (effects.revoked.end)
        memory->revoked[memory->revocation_count++ % KEPT_REVOCATIONS] = effects.revoked;
    return effects;
}

static bool could_fault(const VirtualMemory *memory, PageRange pages) {
    for (uint64_t page = pages.first; page < pages.end; page++)
        if (page_state_faults(page_table_get(memory->pages, page), true)) return true;
    return false;
}

// Pages only become more present, so no thread's short cuts need to be revoked.
static bool catch_up_area(VirtualMemory *memory, const Area *area, RealUseFinder *find, void *data,
                          PageWork *work) {
    for (uint64_t first = area->pages.first; first < area->pages.end;
         first = leaf_around(first).end) {
        const PageRange part = page_range_overlap(area->pages, leaf_around(first));
        uint8_t uses[LEAF_PAGES];
        if (!could_fault(memory, part)) continue;
        if (!find(data, part, uses)) return false;
        for (uint64_t page = part.first; page < part.end; page++) {
            const RealUse use = uses[page - part.first];
            // Nothing tells whether a shared page was written, and most that can be are.
            const bool writes = (area->flags & AREA_WRITE) &&
                                (use == REALLY_WRITTEN || (area->flags & AREA_SHARED));
            if (!use || !page_state_faults(page_table_get(memory->pages, page), writes)) continue;
            work->faults += !(area->flags & AREA_IMAGE);
            serve_fault(memory, area, page, writes, work);
        }
    }
    return true;
}

bool virtual_memory_catch_up(VirtualMemory *memory, RealUseFinder *find, void *data,
                             PageWork *work) {
    // To ask about a terabyte takes seconds. Such an area is a sanitizer's shadow, and sparse.
    const uint64_t most_pages = (UINT64_C(1) << 40) >> KERNEL_PAGE_SHIFT;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    bool is_complete = true;
    AREA_MAP_FOREACH(area, memory->areas, all_pages) {
        if (!(area->flags & AREA_PROTECTION)) continue;
        is_complete &= area->pages.end - area->pages.first < most_pages &&
                       catch_up_area(memory, area, find, data, work);
    }
    return is_complete;
}

bool virtual_memory_next_revoked(VirtualMemory *memory, uint64_t *seen, PageRange *range) {
    if (*seen == memory->revocation_count) return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&memory->lock);
    bool is_far_behind = memory->revocation_count - *seen > KEPT_REVOCATIONS;
    *range = is_far_behind ? all_pages : memory->revoked[*seen % KEPT_REVOCATIONS];
    *seen = is_far_behind ? memory->revocation_count : *seen + 1;
    return true;
}
