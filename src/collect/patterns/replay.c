#include "collect/patterns/replay.h"

#include "collect/patterns/shadow_cache.h"

#include <stdlib.h>
#include <string.h>

enum {
    // A hardware prefetcher is taken to cover steps this short, and constant strides this long.
    NEARBY_LINES = 2,
    PREFETCHED_STRIDE_BYTES = 512,
    // A miss is chained if its address comes from one of this many misses before it. That allows
    // for
    // other misses between two links of a list, while an older line has had time to arrive.
    CHAIN_MISSES = 4,
};

struct Replay {
    const CpuModel *model;
    Sites *sites;
    unsigned line_shift, part_shift; // a line has at most 64 parts
    ShadowCache cache;
    Dependences dependences;
    uint32_t miss_number; // within the sample
    bool is_warm;
    const Miss *miss, *misses_end; // the next that the real caches had
};

// One line's share of an access.
typedef struct {
    uint32_t site;
    AccessKind kind;
    uint64_t address, size_bytes;
    uint32_t address_producer;
    bool missed, is_strided, is_nearby;
} LineAccess;

Replay *replay_new(const CpuModel *model, Sites *sites) {
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){.model = model,
                       .sites = sites,
                       .line_shift = (unsigned)__builtin_ctz(model->line_bytes),
                       .part_shift = model->line_bytes > 64};
    shadow_cache_init(&replay->cache, model->l1d.entries);
    return replay;
}

void replay_free(Replay *replay) {
    shadow_cache_clear(&replay->cache);
    g_free(replay);
}

static void settle_use(Replay *replay, ShadowLine *line) {
    if (line->site)
        sites_row(replay->sites, line->site)->pattern.used_bytes +=
            (uint64_t)__builtin_popcountll(line->used) << replay->part_shift;
    line->site = line->producer = 0;
    line->used = 0;
}

void replay_end_sample(Replay *replay) {
    for (uint32_t way = 1; way <= replay->cache.capacity; way++)
        settle_use(replay, &replay->cache.lines[way]);
    shadow_cache_empty(&replay->cache);
    memset(&replay->dependences, 0, sizeof replay->dependences);
    replay->miss_number = 0;
    replay->is_warm = false;
}

static uint64_t parts_of(const Replay *replay, const LineAccess *access) {
    uint64_t offset = access->address & (replay->model->line_bytes - 1);
    uint64_t first = offset >> replay->part_shift;
    uint64_t last = (offset + access->size_bytes - 1) >> replay->part_shift;
    return (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
}

static void count_miss(Replay *replay, const LineAccess *access, ShadowLine *line,
                       bool was_present) {
    PatternSite *site = sites_row(replay->sites, access->site);
    // Nothing waits for a line that a prefetcher has seen coming.
    bool is_prefetched =
        access->is_nearby ||
        (access->is_strided && llabs((int64_t)site->last_step) <= PREFETCHED_STRIDE_BYTES);
    bool is_chained = !is_prefetched && access->address_producer &&
                      replay->miss_number - access->address_producer < CHAIN_MISSES;
    if (!is_prefetched) line->producer = ++replay->miss_number;
    if (!replay->is_warm) return;
    line->site = access->site;
    site->pattern.misses++;
    site->pattern.strided += access->is_strided;
    site->pattern.nearby += access->is_nearby;
    site->pattern.conflicts += was_present;
    site->pattern.chained += is_chained;
    if (access->is_strided) site_vote(site, site->last_step, 1);
}

// Returns the producer of the line's data.
static uint32_t use_line(Replay *replay, const LineAccess *access) {
    bool was_present;
    ShadowLine *line =
        shadow_cache_use(&replay->cache, access->address >> replay->line_shift, &was_present);
    if (access->missed || !was_present) settle_use(replay, line);
    if (access->missed) count_miss(replay, access, line, was_present);
    line->used |= parts_of(replay, access);
    return line->producer;
}

// The next miss of the data cache by this owner, or NULL. It stays the next until the caller moves
// on.
static const Miss *next_miss(Replay *replay, uint32_t owner) {
    for (; replay->miss < replay->misses_end && replay->miss->owner <= owner; replay->miss++)
        if (replay->miss->owner == owner && miss_is_of_data(replay->miss, MISS_CACHE))
            return replay->miss;
    return NULL;
}

static void note_step(Replay *replay, LineAccess *access) {
    PatternSite *site = sites_row(replay->sites, access->site);
    uint64_t step = access->address - site->last_address;
    site->pattern.accesses++;
    if (!step) return;
    access->is_strided = step == site->last_step;
    access->is_nearby = llabs((int64_t)step) <= NEARBY_LINES << replay->line_shift;
    site->last_address = access->address;
    site->last_step = step;
}

static uint32_t take_regular(Replay *replay, LineAccess access, uint32_t owner) {
    uint32_t producer = 0;
    for (uint64_t end = access.address + access.size_bytes; access.address < end;) {
        uint64_t line = access.address >> replay->line_shift;
        const Miss *miss = next_miss(replay, owner);
        access.missed = miss && access_address(miss->access) >> replay->line_shift == line;
        replay->miss += access.missed;
        access.size_bytes = MIN(end, (line + 1) << replay->line_shift) - access.address;
        uint32_t line_producer = use_line(replay, &access);
        producer = MAX(producer, line_producer);
        access.address += access.size_bytes;
    }
    return producer;
}

// Of strings, gathers and masked vectors only the misses are known, each as a whole line.
static void take_irregular(Replay *replay, LineAccess access, const AccessDefinition *definition,
                           uint32_t owner) {
    access.missed = true;
    access.size_bytes =
        definition->form == FORM_GATHER ? definition->size_bytes : replay->model->line_bytes;
    for (const Miss *miss; (miss = next_miss(replay, owner)); replay->miss++) {
        access.address = access_address(miss->access) & -(uint64_t)replay->model->line_bytes;
        note_step(replay, &access);
        access.is_nearby |= definition->form == FORM_STRING;
        use_line(replay, &access);
    }
}

// Returns the producer of the instruction's results, given that of its other inputs.
static uint32_t take_access(Replay *replay, const PlannedInstruction *planned,
                            const AccessDefinition *definition, const uint64_t *record,
                            uint32_t owner, uint32_t producer) {
    if (access_is_prefetch(definition)) return producer;
    LineAccess access = {
        .site = planned->site,
        .kind = definition->kind,
        .address = (definition->offset + (definition->word ? record[definition->word] : 0)) &
                   ACCESS_ADDRESS_MASK,
        .size_bytes = definition->size_bytes,
        .address_producer = dependences_producer(&replay->dependences, planned->registers.address),
    };
    if (!access_is_regular(definition, replay->model)) {
        take_irregular(replay, access, definition, owner);
        return producer;
    }
    note_step(replay, &access);
    uint32_t loaded = take_regular(replay, access, owner);
    StoredValue *stored = dependences_stored(&replay->dependences, access.address);
    if (stored->address == access.address) loaded = MAX(loaded, stored->producer);
    if (access.kind != ACCESS_STORE) producer = MAX(producer, MAX(loaded, access.address_producer));
    if (access.kind != ACCESS_LOAD) *stored = (StoredValue){access.address, producer};
    return producer;
}

static void take_block(Replay *replay, const Block *block, const uint64_t *record,
                       uint32_t position) {
    const BlockPlan *plan = sites_plan(replay->sites, block);
    const BlockDetail *detail = block_detail(block);
    const AccessDefinition *access = detail->accesses, *end = access + detail->access_count;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        const PlannedInstruction *planned = &plan->instructions[i];
        uint32_t producer = dependences_producer(&replay->dependences, planned->registers.read);
        for (; access < end && access->instruction == i; access++)
            producer = take_access(replay, planned, access, record,
                                   position << OWNER_POSITION_SHIFT | i, producer);
        dependences_write(&replay->dependences, planned->registers.written, producer);
    }
}

void replay_batch(Replay *replay, const Block *const *table, const Batch *batch,
                  const uint64_t *records) {
    // A part of a string instruction has no record, and needs none.
    static const uint64_t no_record[RECORD_MAX_WORDS];
    replay->miss = batch->misses;
    replay->misses_end = batch->misses + batch->miss_count;
    for (uint32_t position = 0; position < batch->block_count; position++) {
        const Block *block = table[batch->blocks[position]];
        take_block(replay, block, block->unfinished ? no_record : records, position);
        if (!block->unfinished) records += block_detail(block)->record_words;
    }
    replay->is_warm = true;
}
