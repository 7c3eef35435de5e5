#include "collect/cachelines/line_table.h"

#include "base/numbers.h"

#include <string.h>

enum {
    // Past this many uses of a line, further ones are no longer told apart by thread.
    MAX_USES_OF_LINE = 4096,
    MAX_USES_OF_REST = 1 << 16,
    SIGHTING_BITS = 16,
};

struct LineTable {
    uint32_t line_bytes;
    LineLimits limits;
    GHashTable *lines, *uses; // sets, which own their members
    Line rest;
    uint32_t *sightings; // hashes of lines that were turned away; NULL until it was first full
};

static uint64_t hash_name(LineName name) {
    return (name.address + name.space) * HASH_MULTIPLIER;
}

static guint hash_line(const void *line) {
    return (guint)(hash_name(((const Line *)line)->name) >> 32);
}

static gboolean lines_equal(const void *left, const void *right) {
    const LineName *a = &((const Line *)left)->name, *b = &((const Line *)right)->name;
    return a->address == b->address && a->space == b->space;
}

static guint hash_use(const void *data) {
    const LineUse *use = data;
    uint64_t hash = digest_mix((uintptr_t)use->line, use->user.thread);
    hash = digest_mix(digest_mix(hash, use->user.block), use->user.parts_used_soon);
    hash = digest_mix(hash, (uint64_t)use->user.instruction << 8 | use->user.offset);
    return (guint)(hash * HASH_MULTIPLIER >> 32);
}

static gboolean uses_equal(const void *left, const void *right) {
    const LineUse *a = left, *b = right;
    return a->line == b->line && memcmp(&a->user, &b->user, sizeof a->user) == 0;
}

LineTable *line_table_new(uint32_t line_bytes, LineLimits limits) {
    LineTable *table = g_new0(LineTable, 1);
    table->line_bytes = line_bytes;
    table->limits = limits;
    table->lines = g_hash_table_new_full(hash_line, lines_equal, g_free, NULL);
    table->uses = g_hash_table_new_full(hash_use, uses_equal, g_free, NULL);
    return table;
}

void line_table_free(LineTable *table) {
    g_hash_table_unref(table->uses);
    g_hash_table_unref(table->lines);
    g_free(table->sightings);
    g_free(table);
}

static bool costs_something(const LineCosts *costs) {
    return costs->misses || costs->stall_cycles;
}

static LineUse *add_use(LineTable *table, Line *line, LineUser user, const LineCosts *costs) {
    LineUse wanted = {line, user, .next = line->uses};
    LineUse *use = g_hash_table_lookup(table->uses, &wanted);
    if (!use && line->use_count >= (line == &table->rest ? MAX_USES_OF_REST : MAX_USES_OF_LINE)) {
        wanted.user.thread = 0;
        use = g_hash_table_lookup(table->uses, &wanted);
    }
    if (!use) {
        use = line->uses = g_memdup2(&wanted, sizeof wanted);
        line->use_count++;
        g_hash_table_add(table->uses, use);
    }
    line_costs_add(&use->costs, costs);
    line_costs_add(&line->costs, costs);
    return use;
}

static void add_to_rest(LineTable *table, LineUser user, const LineCosts *costs) {
    user.offset = user.size_bytes = 0;
    user.parts_used_soon = 0;
    if (costs_something(costs)) add_use(table, &table->rest, user, costs);
}

// The few writes with which one thread sets a line up for the others must not count.
static bool leads_to_shared_bytes(const LineTable *table, const LineUse *use) {
    enum { MISSES_PER_WRITE = 8 };
    uint64_t writes = 0;
    for (const LineUse *other = use->line->uses; other; other = other->next) {
        const LineUser *user = &other->user;
        if (user->kind & LINE_WRITTEN && user->thread != use->user.thread &&
            line_parts(user->offset, user->size_bytes, table->line_bytes) &
                use->user.parts_used_soon)
            writes += other->accesses;
        if (writes * MISSES_PER_WRITE >= use->costs.misses) return true;
    }
    return false;
}

static void judge_false_misses(const LineTable *table, Line *line) {
    for (LineUse *use = line->uses; use; use = use->next) {
        if (!use->user.parts_used_soon || !leads_to_shared_bytes(table, use)) continue;
        line->costs.true_misses += use->costs.misses - use->costs.true_misses;
        use->costs.true_misses = use->costs.misses;
    }
}

static void fold(LineTable *table, Line *line) {
    judge_false_misses(table, line);
    for (LineUse *use = line->uses, *next; use; use = next) {
        next = use->next;
        add_to_rest(table, use->user, &use->costs);
        g_hash_table_remove(table->uses, use);
    }
    g_hash_table_remove(table->lines, line);
}

static int compare_weights(const void *left, const void *right) {
    const Line *a = *(Line *const *)left, *b = *(Line *const *)right;
    int order = COMPARE(b->costs.stall_cycles, a->costs.stall_cycles);
    if (!order) order = COMPARE(b->costs.misses, a->costs.misses);
    return order ? order : COMPARE(a->name.address, b->name.address);
}

static GPtrArray *keep_heaviest(LineTable *table, LineLimits limits) {
    GPtrArray *lines = g_ptr_array_sized_new(g_hash_table_size(table->lines));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->lines);
    for (void *line; g_hash_table_iter_next(&iterator, &line, NULL);) g_ptr_array_add(lines, line);
    g_ptr_array_sort(lines, compare_weights);
    guint kept = 0;
    uint64_t kept_uses = 0;
    for (guint i = 0; i < lines->len; i++) {
        Line *line = lines->pdata[i];
        if (kept < limits.lines && kept_uses + line->use_count <= limits.uses &&
            costs_something(&line->costs)) {
            kept_uses += line->use_count;
            lines->pdata[kept++] = line;
        } else {
            fold(table, line);
        }
    }
    g_ptr_array_set_size(lines, (int)kept);
    return lines;
}

GPtrArray *line_table_finish(LineTable *table, LineLimits limits) {
    GPtrArray *lines = keep_heaviest(table, limits);
    for (guint i = 0; i < lines->len; i++) judge_false_misses(table, lines->pdata[i]);
    return lines;
}

// A stream of lines that each miss once would keep filling the table. So once it has been full, a
// line must come twice in a short while to get in.
static bool was_seen_lately(LineTable *table, LineName name) {
    if (!table->sightings) return true;
    const uint64_t hash = hash_name(name);
    uint32_t *sighting = &table->sightings[hash >> (64 - SIGHTING_BITS)];
    const bool was_seen = *sighting == (uint32_t)(hash >> SIGHTING_BITS);
    *sighting = (uint32_t)(hash >> SIGHTING_BITS);
    return was_seen;
}

static void make_room(LineTable *table) {
    const LineLimits limits = table->limits;
    if (g_hash_table_size(table->lines) <= limits.lines &&
        g_hash_table_size(table->uses) - table->rest.use_count <= limits.uses)
        return;
    g_ptr_array_unref(keep_heaviest(table, (LineLimits){limits.lines / 2, limits.uses / 2}));
    if (!table->sightings) table->sightings = g_new0(uint32_t, 1 << SIGHTING_BITS);
}

void line_table_add(LineTable *table, LineName name, LineUser user, LineAccesses accesses) {
    const LineCosts costs = accesses.costs;
    const Line wanted = {.name = name};
    Line *line = g_hash_table_lookup(table->lines, &wanted);
    if (!line && (accesses.is_contended || costs_something(&costs)) && was_seen_lately(table, name))
        g_hash_table_add(table->lines, line = g_memdup2(&wanted, sizeof wanted));
    if (!line) {
        add_to_rest(table, user, &costs);
        return;
    }
    add_use(table, line, user, &costs)->accesses += accesses.count;
    make_room(table);
}

// Boyer and Moore's majority vote, since a block may be freed and its address given out again.
static void vote(LinePlace *leader, LinePlace place) {
    if (!leader->votes) *leader = (LinePlace){place.start, place.object, 0};
    if (leader->object == place.object)
        leader->votes += leader->votes < UINT32_MAX;
    else
        leader->votes--;
}

void line_table_place(LineTable *table, LineName name, uint32_t thread, unsigned offset,
                      LinePlace place) {
    const Line *line = g_hash_table_lookup(table->lines, &(Line){.name = name});
    for (LineUse *use = line ? line->uses : NULL; use; use = use->next)
        if (use->user.offset == offset && (use->user.thread == thread || !use->place.object))
            vote(&use->place, place);
}

const Line *line_table_rest(const LineTable *table) {
    return &table->rest;
}
