#include "collect/attribution/profile_fill.h"

#include "base/text.h"
#include "collect/attribution/cycle_rounding.h"
#include "collect/attribution/timeline_fill.h"
#include "profile/builder.h"
#include "symbols/symbolizer.h"
#include "trace/definition.h"

enum { MIN_THREAD_PATHS = 256 }; // however small the thread's share of the run is

// What one count of a primary event adds to an event of the profile.
typedef struct {
    uint32_t event;
    uint64_t weight; // in hundredths for cycles
} EventShare;

struct ProfileFiller {
    Profile *profile;
    const SimEvent *events;
    const CpuModel *model;
    CodeMap *code;
    Symbolizer *symbolizer;
    EventShare shares[SIM_PRIMARY_COUNT][SIM_EVENT_COUNT];
    unsigned share_count[SIM_PRIMARY_COUNT];
    uint32_t *first_of_block; // in `instructions`, or 0 if not yet there
    GArray *instructions;     // ids, block after block
    GArray *last_site;        // by instruction: its latest site without data, in any thread
    uint32_t thread;
    bool is_new_thread; // no earlier ThreadCosts had the same name and ids
    bool has_paths, only_costs, merges_by_line;
    const ProfileExtension *extensions;
    size_t extension_count;
    const IntervalClock *clock; // or NULL
    TimelineFiller *timeline;   // likewise
};

static void find_shares(ProfileFiller *filler) {
    for (uint32_t event = 0; event < filler->profile->events.count; event++) {
        for (int primary = 0; primary < SIM_PRIMARY_COUNT; primary++) {
            SimCounts one = {0};
            one.of[primary] = sim_event_has_fraction(filler->events[event]) ? 100 : 1;
            uint64_t weight = sim_counts_value(&one, filler->model, filler->events[event]);
            if (weight)
                filler->shares[primary][filler->share_count[primary]++] =
                    (EventShare){event, weight};
        }
    }
}

static uint32_t function_id(ProfileFiller *filler, FunctionId id) {
    if (id == FUNCTION_FOLDED)
        return profile_add_function(filler->profile, &(ProfileFunction){.name = "[light paths]"});
    const CodeFunction *function = code_map_function(filler->code, id);
    return symbolizer_function(filler->symbolizer, function->file, function->symbol);
}

static void add_block(ProfileFiller *filler, const LocatedBlock *located) {
    const Block *block = located->block;
    const CodeFunction *function = code_map_function(filler->code, located->function);
    const Symbol *symbol = located->symbol;
    filler->first_of_block[block->number] = filler->instructions->len;
    for (unsigned i = 0, offset = 0; i < block->instruction_count; i++) {
        uint64_t address = located->address + offset;
        unsigned size_bytes = block->instructions[i].size_bytes;
        // Code can run on into the next function, and a gap can have got names since.
        if (address >= symbol->end) symbol = code_file_symbol(function->file, address);
        uint32_t id = symbolizer_instruction(filler->symbolizer, function->file, symbol, address);
        g_array_append_val(filler->instructions, id);
        if (!filler->only_costs)
            symbolizer_offer_code(filler->symbolizer, function->file, symbol, address,
                                  block->code + offset, size_bytes);
        offset += size_bytes;
    }
}

static uint32_t instruction_id(ProfileFiller *filler, uint32_t block, unsigned instruction) {
    if (!filler->first_of_block[block]) add_block(filler, code_map_located(filler->code, block));
    return g_array_index(filler->instructions, uint32_t,
                         filler->first_of_block[block] + instruction);
}

uint32_t profile_filler_instruction(ProfileFiller *filler, uint32_t block, unsigned instruction) {
    bool is_counted = block < code_map_block_limit(filler->code) && filler->first_of_block[block];
    return is_counted ? instruction_id(filler, block, instruction) : 0;
}

static uint32_t branch_id(ProfileFiller *filler, uint32_t block) {
    if (block == SITE_NONE) return 0;
    return instruction_id(filler, block,
                          code_map_located(filler->code, block)->block->instruction_count - 1U);
}

// The instruction's site without data. Searching the profile's index for each would take a cache
// miss, of millions.
static uint32_t plain_site(ProfileFiller *filler, uint32_t instruction) {
    Profile *profile = filler->profile;
    ProfileSite key = {filler->thread, instruction, 0};
    if (!filler->is_new_thread) return profile_add_site(profile, &key);
    if (instruction >= filler->last_site->len)
        g_array_set_size(filler->last_site, profile->instructions.capacity);
    uint32_t *site = &g_array_index(filler->last_site, uint32_t, instruction);
    if (profile_site(profile, *site)->thread != filler->thread)
        *site = profile_table_append(&profile->sites, &key);
    return *site;
}

static uint32_t site_in_block(void *filler, uint32_t block, unsigned instruction) {
    return plain_site(filler, instruction_id(filler, block, instruction));
}

// The function that the call paths have the block in, or 0 if there are no totals to complete.
static uint32_t function_on_paths(ProfileFiller *filler, uint32_t block) {
    if (!filler->has_paths || filler->only_costs) return 0;
    return function_id(filler, code_map_located(filler->code, block)->function);
}

// Adds the primary events in [from, to) to the instruction's site. Cycles go in as hundredths,
// until round_cycles().
static void add_to_site(ProfileFiller *filler, uint32_t instruction, uint32_t path_function,
                        const SimCounts *counts, int from, int to) {
    Profile *profile = filler->profile;
    uint32_t site = plain_site(filler, instruction), total = 0;
    // Paths know a block by the function that it starts in, as that was named at the time. If this
    // instruction turns out to be in another, no path has added it to that function's total.
    uint32_t function = profile_instruction(profile, instruction)->function;
    if (path_function && function != path_function)
        total = profile_add_total(profile, &(ProfileTotal){filler->thread, function});
    for (int primary = from; primary < to; primary++) {
        for (unsigned i = 0; counts->of[primary] && i < filler->share_count[primary]; i++) {
            EventShare share = filler->shares[primary][i];
            uint64_t cost = counts->of[primary] * share.weight;
            profile_attribute(profile, site, share.event, cost);
            if (total) profile_add_cost(&profile->totals, total, share.event, cost);
        }
    }
}

// In the order of the blocks, neighbours in the profile's tables are filled together.
static void add_sites(ProfileFiller *filler, const ThreadCosts *costs) {
    g_autoptr(GArray) runs = key_counts_sorted(&costs->runs);
    for (guint i = 0; i < runs->len; i++) {
        const KeyCount *entry = &g_array_index(runs, KeyCount, i);
        const Block *block = code_map_located(filler->code, (uint32_t)entry->key)->block;
        uint64_t work[BLOCK_MAX_INSTRUCTIONS];
        block_share_work(block, key_counts_get(&costs->work, entry->key), work);
        uint32_t function = function_on_paths(filler, block->number);
        for (unsigned instruction = 0; instruction < block->instruction_count; instruction++) {
            SimCounts counts = {.of[SIM_WORK_CYCLES] = work[instruction]};
            block_instruction_counts(block, instruction, entry->count, &counts);
            add_to_site(filler, instruction_id(filler, block->number, instruction), function,
                        &counts, 0, SIM_WORK_CYCLES + 1);
        }
        // add_branches() takes off those that were taken.
        if (block->branch == BRANCH_CONDITIONAL && !filler->only_costs)
            profile_add_branch(filler->profile, &(ProfileBranch){branch_id(filler, block->number),
                                                                 .not_taken = entry->count});
    }
    g_autoptr(GArray) attributed = key_counts_sorted(&costs->events);
    SimCounts counts = {0};
    for (guint i = 0; i < attributed->len; i++) {
        const KeyCount *entry = &g_array_index(attributed, KeyCount, i);
        int event = (uint8_t)entry->key;
        counts.of[event] = entry->count;
        uint32_t block = (uint32_t)(entry->key >> 16);
        add_to_site(filler, instruction_id(filler, block, (uint8_t)(entry->key >> 8)),
                    function_on_paths(filler, block), &counts, event, event + 1);
    }
}

static void move_cost(ProfileFiller *filler, uint32_t from, uint32_t to, int primary,
                      uint64_t count) {
    for (unsigned i = 0; i < filler->share_count[primary]; i++) {
        EventShare share = filler->shares[primary][i];
        profile_add_cost(&filler->profile->sites, from, share.event, -count * share.weight);
        profile_add_cost(&filler->profile->sites, to, share.event, count * share.weight);
    }
}

void profile_filler_move_to_data(ProfileFiller *filler, uint32_t block, unsigned instruction,
                                 uint32_t data, uint64_t events, uint64_t count) {
    ProfileSite site = {filler->thread, instruction_id(filler, block, instruction), 0};
    uint32_t from = profile_add_site(filler->profile, &site);
    site.data = data;
    uint32_t to = profile_add_site(filler->profile, &site);
    for (; events; events &= events - 1)
        move_cost(filler, from, to, __builtin_ctzll(events), count);
}

Profile *profile_filler_profile(const ProfileFiller *filler) {
    return filler->profile;
}

static void add_branches(ProfileFiller *filler, const BranchCounts *branches) {
    KEY_COUNTS_FOREACH(entry, &branches->taken) {
        uint32_t block = (uint32_t)entry->key;
        bool is_conditional =
            code_map_located(filler->code, block)->block->branch == BRANCH_CONDITIONAL;
        ProfileBranch branch = {branch_id(filler, block), .taken = entry->count,
                                .not_taken = is_conditional ? -entry->count : 0};
        profile_add_branch(filler->profile, &branch);
    }
    KEY_COUNTS_FOREACH(entry, &branches->targets) {
        // A target just outside a region may be a block that was never located.
        uint32_t target = (uint32_t)entry->key;
        bool is_known = target < code_map_block_limit(filler->code) &&
                        code_map_located(filler->code, target)->block;
        ProfileBranch branch = {branch_id(filler, (uint32_t)(entry->key >> 32)),
                                is_known ? instruction_id(filler, target, 0) : 0,
                                .taken = entry->count};
        profile_add_branch(filler->profile, &branch);
    }
}

static void add_costs(ProfileFiller *filler, ProfileTable *table, uint32_t id,
                      const SimCounts *counts) {
    for (int primary = 0; primary < SIM_PRIMARY_COUNT; primary++)
        for (unsigned i = 0; counts->of[primary] && i < filler->share_count[primary]; i++)
            profile_add_cost(table, id, filler->shares[primary][i].event,
                             counts->of[primary] * filler->shares[primary][i].weight);
}

static void add_paths(ProfileFiller *filler, PathTree *tree) {
    Profile *profile = filler->profile;
    g_autofree bool *is_used = g_new0(bool, tree->count);
    for (uint32_t i = tree->count - 1; i > PATH_ROOT; i--) {
        is_used[i] |= has_costs(&tree->costs[i].self);
        is_used[tree->nodes[i].parent] |= is_used[i];
    }
    g_autofree uint32_t *ids = g_new0(uint32_t, tree->count);
    for (uint32_t i = 1; i < tree->count; i++) {
        const PathNode *node = &tree->nodes[i];
        if (!is_used[i]) continue;
        ProfilePath path = {ids[node->parent], filler->thread, function_id(filler, node->function),
                            branch_id(filler, node->site), tree->costs[i].entered};
        ids[i] = profile_add_path(profile, &path);
        add_costs(filler, &profile->paths, ids[i], &tree->costs[i].self);
    }
    if (filler->timeline) timeline_filler_add_paths(filler->timeline, tree, ids);
}

static void add_inclusive(ProfileFiller *filler, const PathTree *tree) {
    Profile *profile = filler->profile;
    for (uint32_t i = 0; i < tree->calls.count; i++) {
        const Inclusive *row = profile_table_row(&tree->calls, i);
        if (row->caller == FUNCTION_ROOT || !(row->count || has_costs(&row->costs))) continue;
        ProfileCall call = {filler->thread, function_id(filler, row->caller),
                            function_id(filler, row->callee), branch_id(filler, row->site),
                            row->count};
        add_costs(filler, &profile->calls, profile_add_call(profile, &call), &row->costs);
    }
    for (uint32_t i = 0; !filler->only_costs && i < tree->totals.count; i++) {
        const Inclusive *row = profile_table_row(&tree->totals, i);
        if (!has_costs(&row->costs)) continue;
        ProfileTotal total = {filler->thread, function_id(filler, row->callee)};
        add_costs(filler, &profile->totals, profile_add_total(profile, &total), &row->costs);
    }
}

static void add_thread(ProfileFiller *filler, ThreadCosts *costs, uint32_t path_budget) {
    const SimThread *thread = &costs->thread;
    uint32_t earlier_threads = filler->profile->threads.count;
    filler->thread =
        profile_add_thread(filler->profile, &(ProfileThread){thread->name, (uint32_t)thread->pid,
                                                             (uint32_t)thread->tid});
    filler->is_new_thread = filler->thread >= earlier_threads;
    filler->has_paths = costs->paths != NULL;
    add_sites(filler, costs);
    if (filler->timeline)
        timeline_filler_add_blocks(filler->timeline, costs,
                                   (SiteFinder){filler->code, site_in_block, filler});
    for (size_t i = 0; i < filler->extension_count; i++) {
        const ProfileExtension *extension = &filler->extensions[i];
        if (extension->fill_thread) extension->fill_thread(extension->self, filler, &costs->extra);
    }
    if (!costs->paths) return;
    if (costs->paths->count > path_budget) path_tree_prune(costs->paths, path_budget, NULL);
    path_tree_close(costs->paths);
    if (!filler->only_costs) add_paths(filler, costs->paths);
    add_inclusive(filler, costs->paths);
}

static void add_notes(Profile *profile, const GPtrArray *threads) {
    uint64_t merged = 0;
    bool was_cut = false, was_sampled = false;
    for (guint i = 0; i < threads->len; i++) {
        const ThreadCosts *costs = threads->pdata[i];
        merged += costs->merged;
        was_cut |= costs->paths && costs->paths->was_cut;
        was_sampled |= costs->paths && costs->paths->was_sampled;
    }
    if (merged)
        profile_add_note(profile,
                         "the %s lightest threads are merged by name, with process and thread id "
                         "0; 'misscope stat --per-thread' counts each of them",
                         text_thousands(merged).text);
    if (was_cut)
        profile_add_note(profile,
                         "call paths were cut at %d functions; callers below that depth "
                         "lack the costs of their callees",
                         PATH_MAX_DEPTH);
    if (was_sampled)
        profile_add_note(
            profile,
            "how costs and calls divide among callers, and jumps among targets, is estimated "
            "from a sample of this long run; 'misscope record -g' counts them all");
}

static void finish_timeline(const ProfileFiller *filler) {
    GArray *terms = filler->profile->timeline->terms;
    for (unsigned primary = 0; primary < SIM_PRIMARY_COUNT; primary++) {
        const unsigned source = source_of_event(primary);
        for (unsigned i = 0; i < filler->share_count[primary]; i++) {
            const EventShare share = filler->shares[primary][i];
            const double per_unit = sim_event_has_fraction(filler->events[share.event]) ? 100 : 1;
            const TimelineTerm term = {source, share.event, (double)share.weight / per_unit,
                                       !filler->clock->is_inexact[source]};
            g_array_append_val(terms, term);
        }
    }
    g_array_append_vals(terms, &(TimelineTerm){SOURCE_ENTERED, TIMELINE_COUNT_COLUMN, 1, true}, 1);
    timeline_filler_finish(filler->timeline);
}

static void fill(ProfileFiller filler, ThreadStore *store, uint32_t path_budget) {
    Profile *profile = filler.profile;
    CodeMap *code = filler.code;
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(profile, "x86_64");
    if (filler.only_costs) symbolizer_keep_only_lines(symbolizer);
    if (filler.merges_by_line) symbolizer_merge_by_line(symbolizer);
    g_autoptr(GArray) instructions =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    g_autofree uint32_t *first_of_block = g_new0(uint32_t, code_map_block_limit(code));
    g_autoptr(GArray) last_site = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    filler.last_site = last_site;
    filler.symbolizer = symbolizer;
    filler.first_of_block = first_of_block;
    filler.instructions = instructions;
    find_shares(&filler);
    code_map_files(code);
    g_autoptr(GPtrArray) threads = thread_store_list(store);
    add_notes(profile, threads);
    if (filler.clock)
        filler.timeline = timeline_filler_new(profile, filler.clock, filler.model, threads);
    double all = 1;
    for (guint i = 0; i < threads->len; i++)
        all += (double)((ThreadCosts *)threads->pdata[i])->thread.counts.of[SIM_INSTRUCTIONS];
    for (guint i = 0; i < threads->len; i++) {
        ThreadCosts *costs = threads->pdata[i];
        double share = (double)costs->thread.counts.of[SIM_INSTRUCTIONS] / all;
        add_thread(&filler, costs,
                   MAX(MIN(MIN_THREAD_PATHS, path_budget), (uint32_t)(share * path_budget)));
        thread_costs_clear(costs);
    }
    if (filler.timeline) finish_timeline(&filler);
    add_branches(&filler, &store->branches);
    for (size_t i = 0; i < filler.extension_count; i++)
        if (filler.extensions[i].fill)
            filler.extensions[i].fill(filler.extensions[i].self, &filler);
    symbolizer_add_offered_code(symbolizer);
    symbolizer_add_warnings(symbolizer);
    round_cycles(profile, filler.events);
}

void profile_fill(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                  const GArray *extensions, uint32_t path_budget, const IntervalClock *clock) {
    fill((ProfileFiller){profile, events, store->model, code,
                         .extensions = &g_array_index(extensions, ProfileExtension, 0),
                         .extension_count = extensions->len, .clock = clock},
         store, path_budget);
}

void profile_fill_costs(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                        bool keeps_addresses) {
    fill((ProfileFiller){profile, events, store->model, code, .only_costs = true,
                         .merges_by_line = !keeps_addresses},
         store, MIN_THREAD_PATHS);
}
