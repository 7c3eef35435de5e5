#include "collect/patterns/rerun.h"

#include "base/numbers.h"
#include "base/pages.h"
#include "collect/patterns/rebuilt_code.h"
#include "model/core.h"

#include <math.h>

enum {
    // The pipeline is the slow part, so it times only this many instructions at the end, and the
    // ones before them from which it learns the costs.
    COUNTED_INSTRUCTIONS = 32 << 10,
    LEARNING_INSTRUCTIONS = 12 << 10,
    SEEN_BITS = 16, // several times the lines that an excerpt has
};

// No program has data here, since it is just below the stack's highest possible place.
#define UNUSED_ADDRESS UINT64_C(0x7e0000000000)

typedef struct {
    const RerunPlan *plan;
    RebuiltCode *code;
    Core *core;
    CoreScratch *scratch;
    Batch *batch;
    bool is_counting;
    SimCounts counts;
    SiteResult *sites;
} Rerun;

static const ExcerptAccess *access_at(const RerunPlan *plan, size_t index) {
    return &g_array_index(plan->accesses, ExcerptAccess, index);
}

static void finish_batch(Rerun *run, uint64_t next_address) {
    if (!run->batch->block_count) return;
    run->batch->next_address = next_address;
    SimCounts unwanted = {0};
    const BatchResult result = core_finish_batch(run->core, run->scratch, run->batch,
                                                 run->is_counting ? &run->counts : &unwanted);
    for (uint32_t i = 0; run->is_counting && i < result.event_count; i++) {
        const AttributedEvent *event = &result.events[i];
        if (event->event != SIM_CACHE_CYCLES && event->event != SIM_TLB_CYCLES) continue;
        const Block *piece = result.table[result.blocks[event->position]];
        run->sites[rebuilt_code_site(run->code, piece, event->instruction)].stall_cycles +=
            event->count;
    }
    batch_clear(run->batch);
}

// ---- Putting lines and pages in their places ----

// Sends a miss to the lower levels, as if some instruction had had it.
static void send_miss(Rerun *run, uint64_t address, uint32_t flags) {
    Batch *batch = run->batch;
    if (batch_is_full(batch)) finish_batch(run, 0);
    if (!batch->block_count) {
        static const AccessDefinition no_access;
        const Block *first = run->plan->excerpt->blocks->pdata[0];
        const ParsedBlock filler = {{.address = UNUSED_ADDRESS,
                                     .size_bytes = first->instructions[0].size_bytes,
                                     .instruction_count = 1,
                                     .record_words = 1},
                                    &no_access,
                                    &first->instructions[0].size_bytes,
                                    first->code};
        batch->blocks[batch->block_count++] =
            block_table_add(rebuilt_code_table(run->code), &filler)->number;
    }
    batch->misses[batch->miss_count++] =
        (Miss){access_make(address, 0, ACCESS_IS_DATA), 0, flags | MISS_IRREGULAR};
}

static uint64_t scramble(uint64_t number) {
    number *= HASH_MULTIPLIER;
    return (number ^ number >> 32) * HASH_MULTIPLIER;
}

// They go in no order, or the prefetchers would bring in their neighbours too.
static void send_lines(Rerun *run, GArray *lines) {
    uint64_t *addresses = (uint64_t *)(void *)lines->data;
    for (guint left = lines->len; left; left--) {
        const size_t drawn = (scramble(left) >> 32) % left;
        send_miss(run, addresses[drawn], MISS_CACHE);
        addresses[drawn] = addresses[left - 1];
    }
}

// The lines, or the pages, that have been met so far. It forgets a few.
typedef struct {
    uint64_t *numbers;
    double count;
} Seen;

static bool is_new(Seen *seen, uint64_t number) {
    uint64_t *slot = &seen->numbers[scramble(number) >> (64 - SEEN_BITS)];
    if (*slot == number) return false;
    *slot = number;
    seen->count++;
    return true;
}

// Since its last use, at least all that the excerpt has used so far must have come between.
static double draw_distance(const Distances *distances, const Seen *seen, double factor,
                            uint64_t number) {
    if (!distances) return 0;
    return factor *
           distances_quantile(distances, seen->count / factor,
                              (double)(uint32_t)scramble(number) / ((double)UINT32_MAX + 1));
}

static bool is_huge(const RerunPlan *plan, uint64_t address) {
    for (guint i = 0; i < plan->huge_ranges->len; i++) {
        const AddressRange *range = &g_array_index(plan->huge_ranges, AddressRange, i);
        if (address >= range->start && address < range->end) return true;
    }
    return false;
}

// The TLB is filled at once. A huge page is taken to be in it unless the site's are not mostly.
static void place_page(Rerun *run, Seen *pages, const PatternSite *site, uint64_t address) {
    const RerunPlan *plan = run->plan;
    const uint64_t page = address / plan->model->page_bytes;
    if (!is_new(pages, page)) return;
    if (!is_huge(plan, address)) {
        if (draw_distance(site->distances ? &site->distances->pages : NULL, pages,
                          plan->page_factor, page) < plan->model->l2tlb.entries)
            send_miss(run, address, MISS_TLB);
    } else if (site->pattern.huge_walks <= site->page_reuses / 2) {
        send_miss(run, address, MISS_TLB | MISS_HUGE_PAGE);
    }
}

static void place_data(Rerun *run) {
    const RerunPlan *plan = run->plan;
    const CpuModel *model = plan->model;
    const double llc_lines = model->llc_share ? model->llc_share : model->llc.entries;
    g_autoptr(GArray) in_l2 = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) in_llc = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree uint64_t *numbers = g_new0(uint64_t, 2 << SEEN_BITS);
    Seen lines = {numbers, 0}, pages = {numbers + (1 << SEEN_BITS), 0};
    const int line_shift = __builtin_ctz(model->line_bytes);
    for (guint i = 0; i < plan->accesses->len; i++) {
        const ExcerptAccess *access = access_at(plan, i);
        const uint64_t line = access->address >> line_shift;
        if (!access->is_plain || !is_new(&lines, line)) continue;
        const PatternSite *site = sites_row(plan->sites, access->site);
        const double distance = draw_distance(site->distances ? &site->distances->lines : NULL,
                                              &lines, plan->line_factor, line);
        const uint64_t start = line << line_shift;
        if (distance < llc_lines)
            g_array_append_val(distance < model->l2.entries ? in_l2 : in_llc, start);
        place_page(run, &pages, site, start);
    }
    for (uint32_t i = 0; i < plan->block_count; i++) {
        const uint64_t address = ((const Block *)plan->excerpt->blocks->pdata[i])->address;
        const uint64_t start = address >> line_shift << line_shift;
        if (is_new(&lines, address >> line_shift)) g_array_append_val(in_l2, start);
    }
    send_lines(run, in_llc);
    for (uint64_t line = 0; in_llc->len && line < model->l2.entries; line++)
        send_miss(run, UNUSED_ADDRESS + (line << line_shift), MISS_CACHE);
    send_lines(run, in_l2);
    finish_batch(run, 0);
}

// ---- Running it ----

// By access: the address that its site accesses `prefetch_distance` times later, or else its last.
static uint64_t *addresses_ahead(const RerunPlan *plan) {
    uint64_t *ahead = g_new0(uint64_t, plan->accesses->len);
    g_autofree uint64_t *ring = g_new(uint64_t, plan->prefetch_distance);
    for (guint k = 0; k < plan->prefetched->len; k++) {
        const uint32_t site = g_array_index(plan->prefetched, uint32_t, k);
        uint32_t count = 0;
        for (guint i = plan->accesses->len; i--;) {
            if (access_at(plan, i)->site != site) continue;
            uint64_t *slot = &ring[count % plan->prefetch_distance];
            const uint64_t address = access_at(plan, i)->address;
            ahead[i] = count++ < plan->prefetch_distance ? address : *slot;
            *slot = address;
        }
    }
    return ahead;
}

static void take_block(Rerun *run, const Block *block, const uint64_t *record) {
    do {
        if (batch_is_full(run->batch)) finish_batch(run, block->address);
    } while (!core_take_block(run->core, block, record, run->batch));
}

// Returns the index of the access after its last.
static size_t take_piece(Rerun *run, const BlockPiece *piece, const uint64_t *original_record,
                         const uint64_t *ahead, size_t next) {
    const BlockDetail *detail = block_detail(piece->block);
    uint64_t record[RECORD_MAX_WORDS] = {0};
    for (unsigned i = 0; i < detail->access_count; i++) {
        const ExcerptAccess *access = access_at(run->plan, next);
        const bool is_added = detail->is_regular && ahead && piece->is_added[i];
        if (detail->is_regular) record[i + 1] = is_added ? ahead[next] : access->address;
        run->sites[access->site].runs += run->is_counting && !is_added;
        next += !is_added;
    }
    take_block(run, piece->block, detail->is_regular ? record : original_record);
    return next;
}

static void take_excerpt(Rerun *run) {
    const RerunPlan *plan = run->plan;
    const Block *const *blocks = (const Block *const *)plan->excerpt->blocks->pdata;
    uint32_t left = 0;
    for (uint32_t i = 0; i < plan->block_count; i++) left += blocks[i]->instruction_count;
    const uint32_t counted = MIN(COUNTED_INSTRUCTIONS, left / 2);
    g_autofree uint64_t *ahead = plan->prefetched ? addresses_ahead(plan) : NULL;
    const uint64_t *record = (const uint64_t *)(const void *)plan->excerpt->records->data;
    bool is_timed = false;
    for (size_t i = 0, next_access = 0; i < plan->block_count; i++) {
        const GArray *pieces = rebuilt_code_pieces(run->code, blocks[i]);
        if (!is_timed && (is_timed = left <= counted + LEARNING_INSTRUCTIONS))
            core_time_all(run->core, UINT32_MAX);
        if (!run->is_counting && left <= counted) {
            finish_batch(run, g_array_index(pieces, BlockPiece, 0).block->address);
            run->is_counting = true;
        }
        for (guint k = 0; k < pieces->len; k++)
            next_access =
                take_piece(run, &g_array_index(pieces, BlockPiece, k), record, ahead, next_access);
        record += block_detail(blocks[i])->record_words;
        left -= blocks[i]->instruction_count;
    }
    finish_batch(run, 0);
}

RerunResult rerun(const RerunPlan *plan) {
    g_autoptr(RebuiltCode) code = rebuilt_code_new(plan->model, plan->sites, plan->prefetched);
    const CoreSettings settings = {.blocks = rebuilt_code_table(code),
                                   .needs = NEED_ALL,
                                   .has_addresses = true,
                                   .wants_batch_results = true};
    Rerun run = {plan,
                 code,
                 core_new(&settings),
                 core_scratch_new(),
                 pages_new(sizeof(Batch)),
                 .sites = g_new0(SiteResult, plan->sites->rows.count)};
    core_set_huge_ranges(run.core, (const AddressRange *)(const void *)plan->huge_ranges->data,
                         plan->huge_ranges->len);
    place_data(&run);
    take_excerpt(&run);
    core_free(run.core);
    core_scratch_free(run.scratch);
    pages_free(run.batch, sizeof(Batch));
    return (RerunResult){(double)sim_counts_value(&run.counts, plan->model, SIM_CYCLES), run.sites};
}
