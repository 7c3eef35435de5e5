// Page faults, by the rules in docs/internals/models.md. It keeps a record for each page that is
// mapped or present, and finds an area by comparing neighbours.
#include "naive.h"

enum { PAGE = 4096, HUGE_PAGES = 512, AROUND_PAGES = 16 };

typedef enum { ABSENT, READ_ONLY, WRITABLE } Presence;

typedef struct {
    Presence presence;
    bool has_private_copy; // this process's, or its parent's
    bool is_parents;
    bool is_huge;
} Contents;

typedef struct {
    bool is_mapped;
    unsigned flags;
    uint64_t origin;
    Contents contents;
    bool is_filled; // shared memory or a sparse file has a page here
} Page;

struct NaiveKernel {
    TransparentPages setting;
    GHashTable *pages; // by number
    GHashTable *used;  // by the number of an image's page: a bool for each byte
    uint64_t read_only_bytes, initialised_bytes, zeroed_bytes; // of images, used so far
    uint64_t mapping_count;
    unsigned huge_limit;
    AddressRange stale; // the addresses whose TLB entries must go
};

NaiveKernel *naive_kernel_new(TransparentPages setting) {
    NaiveKernel *kernel = g_new0(NaiveKernel, 1);
    kernel->setting = setting;
    kernel->used = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    kernel->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return kernel;
}

void naive_kernel_free(NaiveKernel *kernel) {
    g_hash_table_unref(kernel->pages);
    g_hash_table_unref(kernel->used);
    g_free(kernel);
}

static Page *page_at(const NaiveKernel *kernel, uint64_t number) {
    Page *page = g_hash_table_lookup(kernel->pages, GSIZE_TO_POINTER(number));
    if (!page) g_hash_table_insert(kernel->pages, GSIZE_TO_POINTER(number), page = g_new0(Page, 1));
    return page;
}

static bool in_one_area(const Page *a, const Page *b) {
    return a->is_mapped && b->is_mapped && a->flags == b->flags && a->origin == b->origin;
}

// The first page of the area, but no lower than `least`.
static uint64_t area_start(const NaiveKernel *kernel, uint64_t number, uint64_t least) {
    while (number > least && in_one_area(page_at(kernel, number), page_at(kernel, number - 1)))
        number--;
    return number;
}

static uint64_t area_end(const NaiveKernel *kernel, uint64_t number, uint64_t most) {
    while (number + 1 < most && in_one_area(page_at(kernel, number), page_at(kernel, number + 1)))
        number++;
    return number + 1;
}

static void make_stale(NaiveKernel *kernel, uint64_t number) {
    AddressRange *stale = &kernel->stale;
    if (!stale->end || number * PAGE < stale->start) stale->start = number * PAGE;
    stale->end = MAX(stale->end, (number + 1) * PAGE);
}

AddressRange naive_kernel_take_stale(NaiveKernel *kernel) {
    AddressRange stale = kernel->stale;
    kernel->stale = (AddressRange){0};
    return stale;
}

bool naive_kernel_is_huge(const NaiveKernel *kernel, uint64_t address) {
    return page_at(kernel, address / PAGE)->contents.is_huge;
}

static uint64_t huge_start(uint64_t number) {
    return number / HUGE_PAGES * HUGE_PAGES;
}

static void split(NaiveKernel *kernel, uint64_t number, bool all_is_stale) {
    if (!page_at(kernel, number)->contents.is_huge) return;
    for (uint64_t part = huge_start(number); part < huge_start(number) + HUGE_PAGES; part++) {
        page_at(kernel, part)->contents.is_huge = false;
        if (all_is_stale || part == number) make_stale(kernel, part);
    }
}

static bool can_be_huge(const NaiveKernel *kernel, uint64_t number, unsigned flags) {
    bool is_private_memory = !(flags & (AREA_FILE | AREA_SHARED));
    bool is_wanted = kernel->setting == TRANSPARENT_ALWAYS ||
                     (kernel->setting == TRANSPARENT_MADVISE && (flags & AREA_WANTS_HUGE));
    if ((kernel->huge_limit & AREA_REFUSES_HUGE) || (flags & AREA_IMAGE)) is_wanted = false;
    if ((kernel->huge_limit & AREA_WANTS_HUGE) && !(flags & AREA_WANTS_HUGE)) is_wanted = false;
    if (!(flags & AREA_HUGETLB) &&
        !(is_private_memory && is_wanted && !(flags & AREA_REFUSES_HUGE)))
        return false;
    for (uint64_t part = huge_start(number); part < huge_start(number) + HUGE_PAGES; part++)
        if (!in_one_area(page_at(kernel, part), page_at(kernel, number)) ||
            page_at(kernel, part)->contents.presence != ABSENT)
            return false;
    return true;
}

static bool is_shared_memory(unsigned flags) {
    return (flags & AREA_SHARED) && !(flags & AREA_FILE);
}

static void map_neighbours(NaiveKernel *kernel, uint64_t number) {
    uint64_t first = area_start(kernel, number, number / AROUND_PAGES * AROUND_PAGES);
    uint64_t end =
        area_end(kernel, number, MIN(first + AROUND_PAGES, huge_start(number) + HUGE_PAGES));
    for (uint64_t other = first; other < end; other++) {
        Page *page = page_at(kernel, other);
        const bool is_shared = is_shared_memory(page->flags);
        const bool has_holes = is_shared || (page->flags & AREA_SPARSE);
        if (has_holes && other == number) page->is_filled = true;
        if (page->contents.presence == ABSENT && (page->is_filled || !has_holes))
            page->contents.presence = is_shared ? WRITABLE : READ_ONLY;
    }
}

static bool would_fault(const Page *page, bool writes) {
    bool forbids_writing = page->is_mapped && !(page->flags & AREA_WRITE);
    return page->contents.presence == ABSENT ||
           (writes && page->contents.presence == READ_ONLY && !forbids_writing);
}

bool naive_kernel_access(NaiveKernel *kernel, uint64_t address, bool writes) {
    const uint64_t number = address / PAGE;
    Page *page = page_at(kernel, number);
    if (!would_fault(page, writes)) return false;
    const unsigned flags = page->is_mapped ? page->flags : AREA_READ | AREA_WRITE;
    if (page->contents.is_parents) split(kernel, number, false);
    if (page->contents.is_huge || can_be_huge(kernel, number, flags)) {
        bool is_own = writes || (flags & AREA_HUGETLB);
        for (uint64_t part = huge_start(number); part < huge_start(number) + HUGE_PAGES; part++)
            page_at(kernel, part)->contents =
                (Contents){is_own ? WRITABLE : READ_ONLY, is_own, .is_huge = true};
    } else if (writes) {
        if (is_shared_memory(flags) && page->contents.presence == ABSENT) page->is_filled = true;
        page->contents = (Contents){WRITABLE, .has_private_copy = true};
    } else if (flags & (AREA_FILE | AREA_SHARED)) {
        map_neighbours(kernel, number);
    } else {
        page->contents.presence = READ_ONLY;
    }
    return !(flags & AREA_IMAGE);
}

// Returns whether the byte begins a new piece of its kind.
static bool pack_byte(NaiveKernel *kernel, unsigned flags) {
    if (!(flags & AREA_WRITE)) return kernel->read_only_bytes++ % (AROUND_PAGES * PAGE) == 0;
    return (flags & AREA_FILE ? kernel->initialised_bytes++ : kernel->zeroed_bytes++) % PAGE == 0;
}

unsigned naive_kernel_use_bytes(NaiveKernel *kernel, uint64_t start, uint64_t size_bytes) {
    unsigned faults = 0;
    const uint64_t end = start + size_bytes;
    for (uint64_t number = start / PAGE; number * PAGE < end; number++) {
        const Page *page = page_at(kernel, number);
        if (!page->is_mapped || !(page->flags & AREA_IMAGE)) continue;
        bool *used = g_hash_table_lookup(kernel->used, GSIZE_TO_POINTER(number));
        if (!used)
            g_hash_table_insert(kernel->used, GSIZE_TO_POINTER(number), used = g_new0(bool, PAGE));
        for (uint64_t at = MAX(start, number * PAGE); at < end && at / PAGE == number; at++) {
            if (!used[at % PAGE]) faults += pack_byte(kernel, page->flags);
            used[at % PAGE] = true;
        }
    }
    return faults;
}

void naive_kernel_note_variable(NaiveKernel *kernel, AddressRange variable) {
    if (variable.end - variable.start < 65536) return;
    for (uint64_t number = variable.start / PAGE; number < variable.end / PAGE; number++)
        if (number * PAGE >= variable.start)
            page_at(kernel, number)->flags &= ~(unsigned)AREA_IMAGE;
}

// ---- Changes. Their ranges are in pages from here on.

static void split_partial(NaiveKernel *kernel, uint64_t first, uint64_t end) {
    for (uint64_t number = first; number < end; number++)
        if (huge_start(number) < first || huge_start(number) + HUGE_PAGES > end)
            split(kernel, number, true);
}

static Contents take_contents(NaiveKernel *kernel, uint64_t number) {
    Contents contents = page_at(kernel, number)->contents;
    if (contents.presence != ABSENT) make_stale(kernel, number);
    page_at(kernel, number)->contents = (Contents){ABSENT};
    g_hash_table_remove(kernel->used, GSIZE_TO_POINTER(number));
    return contents;
}

static void discard(NaiveKernel *kernel, uint64_t first, uint64_t end, bool unmaps) {
    split_partial(kernel, first, end);
    for (uint64_t number = first; number < end; number++) {
        take_contents(kernel, number);
        if (unmaps) page_at(kernel, number)->is_mapped = page_at(kernel, number)->is_filled = false;
    }
}

static void set_area(NaiveKernel *kernel, uint64_t first, uint64_t end, Page like) {
    for (uint64_t number = first; number < end; number++) {
        like.contents = page_at(kernel, number)->contents;
        like.is_filled = page_at(kernel, number)->is_filled;
        *page_at(kernel, number) = like;
    }
}

static void set_flags(NaiveKernel *kernel, uint64_t first, uint64_t end,
                      const MemoryChange *change) {
    for (uint64_t number = first; number < end; number++) {
        Page *page = page_at(kernel, number);
        unsigned flags = (page->flags & ~change->mask) | change->flags;
        if (!page->is_mapped || flags == page->flags) continue;
        bool is_partial = huge_start(number) < first || huge_start(number) + HUGE_PAGES > end;
        bool now_refuses = (flags & ~page->flags & AREA_REFUSES_HUGE) && !(flags & AREA_HUGETLB);
        if (is_partial || now_refuses) split(kernel, number, true);
        if (((flags ^ page->flags) & AREA_PROTECTION) && page->contents.presence != ABSENT)
            make_stale(kernel, number);
        page->flags = flags;
    }
}

static void move(NaiveKernel *kernel, uint64_t first, uint64_t end, const MemoryChange *change) {
    const uint64_t to = change->target.start / PAGE, to_end = change->target.end / PAGE;
    const uint64_t count = MIN(end - first, to_end - to);
    const Page like = *page_at(kernel, first);
    discard(kernel, first + count, end, true);
    if (to != first) {
        discard(kernel, to, to_end, true);
        split_partial(kernel, first, first + count);
        for (uint64_t i = 0; i < count; i++) {
            Contents contents = take_contents(kernel, first + i);
            contents.is_huge &= to % HUGE_PAGES == first % HUGE_PAGES;
            page_at(kernel, to + i)->contents = contents;
            page_at(kernel, to + i)->is_filled = page_at(kernel, first + i)->is_filled;
            page_at(kernel, first + i)->is_filled &= change->action == MEMORY_MOVE_PAGES;
            page_at(kernel, first + i)->is_mapped = change->action == MEMORY_MOVE_PAGES;
        }
    }
    set_area(kernel, to, to_end, like);
}

static void populate(NaiveKernel *kernel, uint64_t first, uint64_t end, bool for_writing) {
    for (uint64_t number = first; number < end; number++) {
        const Page *page = page_at(kernel, number);
        bool writes = for_writing && (page->flags & AREA_WRITE) && !(page->flags & AREA_SHARED);
        if (!page->is_mapped || !would_fault(page, writes)) continue;
        if (page->contents.is_parents) split(kernel, number, true);
        naive_kernel_access(kernel, number * PAGE, writes);
    }
}

void naive_kernel_change(NaiveKernel *kernel, const MemoryChange *change) {
    const uint64_t first = change->range.start / PAGE, end = change->range.end / PAGE;
    if (change->action == MEMORY_MAP) {
        bool is_unique = change->flags & (AREA_FILE | AREA_SHARED);
        discard(kernel, first, end, true);
        set_area(kernel, first, end,
                 (Page){true, change->flags, .origin = is_unique ? ++kernel->mapping_count : 0});
    }
    if (change->action == MEMORY_UNMAP || change->action == MEMORY_DISCARD)
        discard(kernel, first, end, change->action == MEMORY_UNMAP);
    if (change->action == MEMORY_SET_FLAGS) set_flags(kernel, first, end, change);
    if (change->action == MEMORY_MOVE || change->action == MEMORY_MOVE_PAGES)
        move(kernel, first, end, change);
    if (change->action == MEMORY_FILL_HOLES || change->action == MEMORY_PUNCH_HOLES)
        for (uint64_t number = first; number < end; number++)
            page_at(kernel, number)->is_filled = change->action == MEMORY_FILL_HOLES;
    if (change->action == MEMORY_LIMIT_HUGE) kernel->huge_limit = change->flags;
    if (change->action == MEMORY_POPULATE) populate(kernel, first, end, change->flags & AREA_WRITE);
}

static bool area_has_private_copy(const NaiveKernel *kernel, uint64_t number) {
    const uint64_t end = area_end(kernel, number, UINT64_MAX);
    for (number = area_start(kernel, number, 0); number < end; number++)
        if (page_at(kernel, number)->contents.has_private_copy) return true;
    return false;
}

NaiveKernel *naive_kernel_fork(NaiveKernel *parent) {
    NaiveKernel *child = naive_kernel_new(parent->setting);
    child->mapping_count = parent->mapping_count;
    child->huge_limit = parent->huge_limit;
    g_autoptr(GList) numbers = g_hash_table_get_keys(parent->pages);
    for (const GList *link = numbers; link; link = link->next) {
        const uint64_t number = GPOINTER_TO_SIZE(link->data);
        Page *page = page_at(parent, number);
        if (!page->is_mapped) continue;
        Page *copy = page_at(child, number);
        *copy = (Page){true, page->flags, .origin = page->origin, .is_filled = page->is_filled};
        if (page->contents.presence == ABSENT || (page->flags & (AREA_SHARED | AREA_NOT_FORKED)) ||
            ((page->flags & AREA_FILE) && !area_has_private_copy(parent, number)))
            continue;
        page->contents.presence = READ_ONLY;
        make_stale(parent, number);
        copy->contents = page->contents;
        copy->contents.is_parents = page->contents.has_private_copy;
    }
    return child;
}

uint64_t naive_kernel_area_end(const NaiveKernel *kernel, uint64_t start, uint64_t most) {
    if (!page_at(kernel, start / PAGE)->is_mapped) return start;
    return area_end(kernel, start / PAGE, most / PAGE) * PAGE;
}
