#include "model/kernel/image_use.h"

#include "model/kernel/page_table.h"

#include <glib.h>

enum { WORD_BITS = 64 };

typedef enum { IMAGE_READ_ONLY, IMAGE_INITIALISED, IMAGE_ZEROED, IMAGE_KIND_COUNT } ImageKind;

typedef struct {
    uint64_t used_bytes;
    uint64_t bits[KERNEL_PAGE_BYTES / WORD_BITS]; // one for each byte
} UsedPage;

struct ImageUse {
    GHashTable *pages; // UsedPage, by number
    uint64_t packed_bytes[IMAGE_KIND_COUNT];
};

ImageUse *image_use_new(void) {
    ImageUse *use = g_new0(ImageUse, 1);
    use->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return use;
}

void image_use_free(ImageUse *use) {
    g_hash_table_unref(use->pages);
    g_free(use);
}

uint64_t image_use_mark(ImageUse *use, AddressRange range, bool *is_page_full) {
    g_assert(range.start < range.end && (range.start ^ (range.end - 1)) < KERNEL_PAGE_BYTES);
    gpointer number = GSIZE_TO_POINTER(range.start >> KERNEL_PAGE_SHIFT);
    UsedPage *page = g_hash_table_lookup(use->pages, number);
    if (!page) {
        page = g_new0(UsedPage, 1);
        g_hash_table_insert(use->pages, number, page);
    }
    const uint64_t used_before = page->used_bytes;
    for (uint64_t at = range.start, count; at < range.end; at += count) {
        count = MIN(range.end - at, WORD_BITS - at % WORD_BITS);
        uint64_t *word = &page->bits[at % KERNEL_PAGE_BYTES / WORD_BITS];
        const uint64_t new_bits = UINT64_MAX >> (WORD_BITS - count) << at % WORD_BITS & ~*word;
        page->used_bytes += (unsigned)__builtin_popcountll(new_bits);
        *word |= new_bits;
    }
    *is_page_full = page->used_bytes == KERNEL_PAGE_BYTES;
    return page->used_bytes - used_before;
}

void image_use_forget(ImageUse *use, uint64_t page) {
    g_hash_table_remove(use->pages, GSIZE_TO_POINTER(page));
}

static uint64_t pieces_begun(uint64_t size_bytes, uint64_t piece_bytes) {
    return (size_bytes + piece_bytes - 1) / piece_bytes;
}

// Variables are taken to be written, since most pages of them are.
void image_use_pack(ImageUse *use, uint64_t size_bytes, unsigned area_flags, PageWork *work) {
    const ImageKind kind = !(area_flags & AREA_WRITE) ? IMAGE_READ_ONLY
                           : area_flags & AREA_FILE   ? IMAGE_INITIALISED
                                                      : IMAGE_ZEROED;
    const uint64_t piece_pages = kind == IMAGE_READ_ONLY ? FAULT_AROUND_PAGES : 1;
    const uint64_t piece_bytes = piece_pages * KERNEL_PAGE_BYTES, before = use->packed_bytes[kind];
    use->packed_bytes[kind] += size_bytes;
    const uint64_t faults =
        pieces_begun(before + size_bytes, piece_bytes) - pieces_begun(before, piece_bytes);
    work->faults += faults;
    if (kind == IMAGE_READ_ONLY) {
        work->mapped += faults * piece_pages;
        work->unmapped += faults * piece_pages;
    } else {
        work->allocated += faults;
        work->freed += faults;
        work->copied += kind == IMAGE_INITIALISED ? faults : 0;
    }
}
