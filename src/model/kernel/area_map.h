// The mappings of an address space, which Linux calls areas. As there, neighbours that differ in
// nothing are one area. That matters because neither a huge page nor a fault-around reaches beyond
// its area. Each change takes logarithmic time for each area that it meets.
#pragma once

#include "trace/kernel_event.h"

#include <glib.h>

// Numbers of pages, from `first` to before `end`.
typedef struct {
    uint64_t first, end;
} PageRange;

typedef struct {
    PageRange pages;
    unsigned flags;  // AreaFlags
    uint64_t origin; // tells the mappings of files and shared memory apart; 0 for other memory
} Area;

typedef GTree AreaMap;

AreaMap *area_map_new(void);
void area_map_free(AreaMap *map);

// The lowest area that ends above the page, or NULL. It is valid until the map changes.
const Area *area_map_next(AreaMap *map, uint64_t page);

// Visits the areas that overlap the range. The map must not change meanwhile.
#define AREA_MAP_FOREACH(area, map, range)                                                         \
    for (const Area *area = area_map_next(map, (range).first);                                     \
         (area) && (area)->pages.first < (range).end;                                              \
         (area) = area_map_next(map, (area)->pages.end))

// Replaces whatever was in its range.
void area_map_set(AreaMap *map, Area area);
void area_map_clear(AreaMap *map, PageRange range);
// In every area of the range, turns the flags of `mask` into `flags`.
void area_map_change(AreaMap *map, PageRange range, unsigned mask, unsigned flags);

static inline PageRange page_range_overlap(PageRange a, PageRange b) {
    return (PageRange){MAX(a.first, b.first), MIN(a.end, b.end)};
}
