#include "model/kernel/area_map.h"

#include "base/numbers.h"

#include <stdbool.h>

// An area is its own key, and is sorted by its end. Its bounds may be changed in place as long as
// it overlaps no other.
static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *unused) {
    return COMPARE(((const Area *)left)->pages.end, ((const Area *)right)->pages.end);
}

AreaMap *area_map_new(void) {
    return g_tree_new_full(compare_ends, NULL, g_free, NULL);
}

void area_map_free(AreaMap *map) {
    g_tree_unref(map);
}

static Area *next_area(AreaMap *map, uint64_t page) {
    GTreeNode *node = g_tree_upper_bound(map, &(Area){.pages.end = page});
    return node ? g_tree_node_key(node) : NULL;
}

const Area *area_map_next(AreaMap *map, uint64_t page) {
    return next_area(map, page);
}

static void insert(AreaMap *map, Area area) {
    g_tree_insert(map, g_memdup2(&area, sizeof area), NULL);
}

void area_map_clear(AreaMap *map, PageRange range) {
    if (range.first >= range.end) return;
    for (Area *area; (area = next_area(map, range.first)) && area->pages.first < range.end;) {
        Area below = {{area->pages.first, range.first}, area->flags, area->origin};
        if (area->pages.end > range.end)
            area->pages.first = range.end;
        else
            g_tree_remove(map, area);
        if (below.pages.first < below.pages.end) insert(map, below);
    }
}

static bool can_join(const Area *lower, const Area *upper) {
    return lower->pages.end == upper->pages.first && lower->flags == upper->flags &&
           lower->origin == upper->origin;
}

void area_map_set(AreaMap *map, Area area) {
    if (area.pages.first >= area.pages.end) return;
    area_map_clear(map, area.pages);
    Area *below = area.pages.first ? next_area(map, area.pages.first - 1) : NULL;
    if (below && can_join(below, &area)) {
        area.pages.first = below->pages.first;
        g_tree_remove(map, below);
    }
    Area *above = next_area(map, area.pages.end);
    if (above && can_join(&area, above))
        above->pages.first = area.pages.first;
    else
        insert(map, area);
}

void area_map_change(AreaMap *map, PageRange range, unsigned mask, unsigned flags) {
    for (const Area *area; range.first < range.end && (area = next_area(map, range.first)) &&
                           area->pages.first < range.end;) {
        Area changed = {page_range_overlap(area->pages, range),
                        (area->flags & ~mask) | (flags & mask), area->origin};
        range.first = changed.pages.end;
        if (changed.flags != area->flags) area_map_set(map, changed);
    }
}
