#include "analysis/explain/spots.h"

#include "base/numbers.h"
#include "model/config/cpu_model_file.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CHOICES = 3, TYPICAL_CYCLES_PER_NS = 3 };

// A fact is the sum of the first choice of events that the profile has any of. `cycles` is what one
// typically costs on a recent core, after overlap with other work.
// clang-format off
static const struct {
    const char *choices[MAX_CHOICES][2];
    CycleUse cost;
    double cycles;
} facts[FACT_COUNT] = {
    [FACT_INSTRUCTIONS] = {{{"instructions"}, {"operations"}}, COST_WORK, 0.35},
    [FACT_ACCESSES] = {{{"L1-dcache-loads", "L1-dcache-stores"}, {"memory"}}},
    [FACT_STORES] = {{{"L1-dcache-stores"}}},
    [FACT_L1_MISSES] = {{{"L1-dcache-load-misses", "L1-dcache-store-misses"}, {"l1d-miss"}}, COST_CACHES, 3},
    [FACT_L2_MISSES] = {{{"LLC-loads", "LLC-stores"}, {"llc-access"}}, COST_CACHES, 10},
    [FACT_LLC_MISSES] = {{{"LLC-load-misses", "LLC-store-misses"}, {"cache-misses"}, {"llc-miss"}}, COST_CACHES, 60},
    [FACT_PREFETCHES] = {{{"prefetches"}}},
    [FACT_CHAINED_MISSES] = {{{"chained-load-misses"}}},
    [FACT_TLB_MISSES] = {{{"L1-dTLB-load-misses", "L1-dTLB-store-misses"}}, COST_TLBS, 2},
    [FACT_WALKS] = {{{"dTLB-load-misses", "dTLB-store-misses"}, {"tlb-miss"}}, COST_TLBS, 20},
    [FACT_CODE_L1_MISSES] = {{{"L1-icache-load-misses"}}, COST_FETCH, 3},
    [FACT_CODE_L2_MISSES] = {{{"LLC-fetches"}}, COST_FETCH, 10},
    [FACT_CODE_LLC_MISSES] = {{{"LLC-fetch-misses"}}, COST_FETCH, 60},
    [FACT_CODE_TLB_MISSES] = {{{"L1-iTLB-load-misses"}}, COST_FETCH, 2},
    [FACT_CODE_WALKS] = {{{"iTLB-load-misses"}}, COST_FETCH, 20},
    [FACT_BRANCHES] = {{{"branches"}, {"conditional-branches", "indirect-branches"}}},
    [FACT_BRANCH_MISSES] = {{{"branch-misses"}, {"conditional-branch-misses", "indirect-branch-misses"}}, COST_BRANCHES, 15},
    [FACT_INDIRECT_MISSES] = {{{"indirect-branch-misses"}}},
    [FACT_RETURN_MISSES] = {{{"return-misses"}}},
    [FACT_CYCLES] = {{{"cycles"}, {"cpu-clock"}, {"task-clock"}}},
    [FACT_WORK_CYCLES] = {{{"work-cycles"}}},
    [FACT_BRANCH_CYCLES] = {{{"branch-cycles"}}},
    [FACT_CACHE_CYCLES] = {{{"cache-cycles"}}},
    [FACT_TLB_CYCLES] = {{{"tlb-cycles"}}},
    [FACT_PAGE_FAULTS] = {{{"page-faults"}}},
    [FACT_KERNEL_CYCLES] = {{{"kernel-cycles"}}},
    [FACT_PAGE_FAULT_CYCLES] = {{{"page-fault-cycles"}}},
    [FACT_COHERENCE_MISSES] = {{{"coherence-misses"}}},
    [FACT_SPIN_INSTRUCTIONS] = {{{"spin-instructions"}}},
};
// clang-format on

typedef struct {
    uint32_t events[2 * FACT_COUNT];
    SpotFact facts[2 * FACT_COUNT];
    double scales[2 * FACT_COUNT];
    uint32_t count;
} FactInputs;

static FactInputs choose_inputs(Spots *spots) {
    FactInputs inputs = {0};
    for (SpotFact fact = 0; fact < FACT_COUNT; fact++) {
        for (int choice = 0; choice < MAX_CHOICES && !spots->has[fact]; choice++) {
            for (int i = 0; i < 2 && facts[fact].choices[choice][i]; i++) {
                int event = selection_find_event(spots->profile, facts[fact].choices[choice][i]);
                if (event < 0) continue;
                if (!spots->has[fact]) spots->events[fact] = (uint32_t)event;
                spots->has[fact] = true;
                inputs.events[inputs.count] = (uint32_t)event;
                inputs.scales[inputs.count] = spots->scales[fact] =
                    fact == FACT_CYCLES && choice ? TYPICAL_CYCLES_PER_NS : 1;
                inputs.facts[inputs.count++] = fact;
            }
        }
    }
    return inputs;
}

static double typical_cycles(const Spot *spot, SpotFact from, SpotFact to) {
    double cycles = 0;
    for (SpotFact fact = from; fact <= to; fact++) cycles += spot->facts[fact] * facts[fact].cycles;
    return cycles;
}

double spot_lower_level_part(const Spot *spot) {
    return ratio(typical_cycles(spot, FACT_L2_MISSES, FACT_LLC_MISSES),
                 typical_cycles(spot, FACT_L1_MISSES, FACT_LLC_MISSES));
}

// The model's cycles for caches and for TLBs are of code and data together.
static void split_model_cycles(Spot *spot, CycleUse cost, SpotFact cycles, double data,
                               double code) {
    double fetch = spot->facts[cycles] * ratio(code, code + data);
    spot->cycles[cost] = spot->facts[cycles] - fetch;
    spot->cycles[COST_FETCH] += fetch;
}

static void estimate_cycles(Spot *spot, CycleBasis basis) {
    if (basis == BASIS_MODEL) {
        spot->cycles[COST_WORK] = spot->facts[FACT_WORK_CYCLES];
        spot->cycles[COST_BRANCHES] = spot->facts[FACT_BRANCH_CYCLES];
        split_model_cycles(spot, COST_CACHES, FACT_CACHE_CYCLES,
                           typical_cycles(spot, FACT_L1_MISSES, FACT_LLC_MISSES),
                           typical_cycles(spot, FACT_CODE_L1_MISSES, FACT_CODE_LLC_MISSES));
        split_model_cycles(spot, COST_TLBS, FACT_TLB_CYCLES,
                           typical_cycles(spot, FACT_TLB_MISSES, FACT_WALKS),
                           typical_cycles(spot, FACT_CODE_TLB_MISSES, FACT_CODE_WALKS));
    } else {
        for (SpotFact fact = 0; fact < FACT_COUNT; fact++)
            spot->cycles[facts[fact].cost] += typical_cycles(spot, fact, fact);
    }
    for (CycleUse cost = 0; cost < COST_COUNT; cost++) spot->time += spot->cycles[cost];
    if (basis == BASIS_MEASURED) spot->time = spot->facts[FACT_CYCLES];
}

void spot_add(Spot *sum, const Spot *part) {
    for (SpotFact fact = 0; fact < FACT_COUNT; fact++) sum->facts[fact] += part->facts[fact];
    for (CycleUse cost = 0; cost < COST_COUNT; cost++) sum->cycles[cost] += part->cycles[cost];
    sum->time += part->time;
    line_costs_add(&sum->sharing.costs, &part->sharing.costs);
    sum->sharing.false_misses += part->sharing.false_misses;
    sum->sharing.false_cycles += part->sharing.false_cycles;
}

static void find_total(Spots *spots, const FactInputs *inputs) {
    const bool *has = spots->has;
    spots->basis = has[FACT_WORK_CYCLES] && has[FACT_BRANCH_CYCLES] && has[FACT_CACHE_CYCLES] &&
                           has[FACT_TLB_CYCLES]
                       ? BASIS_MODEL
                   : has[FACT_CYCLES]       ? BASIS_MEASURED
                   : has[FACT_INSTRUCTIONS] ? BASIS_COUNTS
                                            : BASIS_MISSES;
    Spot whole = {0};
    for (uint32_t i = 0; i < inputs->count; i++)
        whole.facts[inputs->facts[i]] +=
            inputs->scales[i] * (double)profile_event(spots->profile, inputs->events[i])->total;
    estimate_cycles(&whole, spots->basis);
    // Misses cannot take longer than the run did, however much they typically cost.
    double stalls = 0;
    for (CycleUse cost = COST_WORK + 1; cost < COST_COUNT; cost++) stalls += whole.cycles[cost];
    spots->total_cycles = MAX(whole.time, stalls);
    if (spots->basis == BASIS_MODEL) spots->kernel_cycles = whole.facts[FACT_KERNEL_CYCLES];
}

static int compare_instructions(const void *left, const void *right, void *profile) {
    const ProfileInstruction *a = profile_instruction(profile, *(const uint32_t *)left);
    const ProfileInstruction *b = profile_instruction(profile, *(const uint32_t *)right);
    if (a->function != b->function) return a->function < b->function ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

typedef struct {
    const Spots *spots;
    uint32_t function;
    uint64_t address;
} SpotKey;

static int compare_key(const void *wanted, const void *spot) {
    const SpotKey *key = wanted;
    const ProfileInstruction *instruction = spot_instruction(key->spots, spot);
    const int order = COMPARE(key->function, instruction->function);
    return order ? order : COMPARE(key->address, instruction->address);
}

const Spot *spots_find_entry(const Spots *spots, const Spot *caller, uint64_t address) {
    const Profile *profile = spots->profile;
    const uint32_t binary =
        profile_function(profile, spot_instruction(spots, caller)->function)->binary;
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        if (function->address == address && function->binary == binary)
            return bsearch(&(SpotKey){spots, id, address}, spots->spots, spots->count, sizeof(Spot),
                           compare_key);
    }
    return NULL;
}

static bool is_selected(const Profile *profile, const Selection *selection,
                        const ProfileSite *site) {
    return selection_has_thread(selection, site->thread) &&
           selection_has_function(selection,
                                  profile_instruction(profile, site->instruction)->function);
}

// Returns each instruction's spot, or NULL.
static Spot **make_spots(Spots *spots, const Selection *selection) {
    Profile *profile = spots->profile;
    g_autofree bool *is_listed = g_new0(bool, profile->instructions.count);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        if (is_listed[site->instruction] || !is_selected(profile, selection, site)) continue;
        is_listed[site->instruction] = true;
        g_array_append_val(ids, site->instruction);
    }
    g_array_sort_with_data(ids, compare_instructions, profile);
    Spot **spot_of = g_new0(Spot *, profile->instructions.count);
    spots->spots = g_new0(Spot, spots->count = ids->len);
    for (uint32_t i = 0; i < ids->len; i++) {
        spots->spots[i].instruction = g_array_index(ids, uint32_t, i);
        spot_of[spots->spots[i].instruction] = &spots->spots[i];
    }
    return spot_of;
}

// An instruction's object is the one with most of its misses, in all threads together.
static void name_objects(const ProfileTable *misses, Spot **spot_of) {
    for (uint32_t id = 0; id < misses->count; id++) {
        const ProfileSite *site = profile_table_row(misses, id);
        Spot *spot = spot_of[site->instruction];
        if (2 * (double)profile_table_value(misses, id, 0) > spot->facts[FACT_L1_MISSES])
            spot->data = site->data;
    }
}

static void add_sites(Spots *spots, const Selection *selection, const FactInputs *inputs,
                      Spot **spot_of) {
    const Profile *profile = spots->profile;
    ProfileTable of_objects;
    profile_table_init(&of_objects, sizeof(ProfileSite), sizeof(ProfileSite));
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        if (!is_selected(profile, selection, site)) continue;
        Spot *spot = spot_of[site->instruction];
        double misses = spot->facts[FACT_L1_MISSES];
        for (uint32_t i = 0; i < inputs->count; i++)
            spot->facts[inputs->facts[i]] +=
                inputs->scales[i] * (double)profile_cost(&profile->sites, id, inputs->events[i]);
        if (!site->data || profile_data(profile, site->data)->address) continue;
        ProfileSite key = {0, site->instruction, site->data};
        profile_table_add(&of_objects, profile_table_intern(&of_objects, &key), 0,
                          (uint64_t)(spot->facts[FACT_L1_MISSES] - misses));
    }
    name_objects(&of_objects, spot_of);
    profile_table_clear(&of_objects);
}

static int compare_branches(const void *left, const void *right) {
    const ProfileBranch *a = *(const ProfileBranch *const *)left;
    const ProfileBranch *b = *(const ProfileBranch *const *)right;
    if (a->instruction != b->instruction) return a->instruction < b->instruction ? -1 : 1;
    return (a->taken < b->taken) - (a->taken > b->taken);
}

static void add_branches(Spots *spots, Spot **spot_of) {
    spots->branches = g_ptr_array_new();
    for (uint32_t id = 1; id < spots->profile->branches.count; id++)
        g_ptr_array_add(spots->branches, (void *)profile_branch(spots->profile, id));
    g_ptr_array_sort(spots->branches, compare_branches);
    const ProfileBranch *const *branches = (const ProfileBranch *const *)spots->branches->pdata;
    for (guint i = 0; i < spots->branches->len; i++) {
        Spot *spot = spot_of[branches[i]->instruction];
        if (spot && !spot->branch_count++) spot->branches = &branches[i];
    }
}

static double false_share(const LineCosts *costs) {
    return costs->misses ? 1 - ratio((double)costs->true_misses, (double)costs->misses) : 0;
}

// Each use is judged by its whole line. One that is mostly shared truly would move
// between the cores whatever were taken out of it. Row 0 is many lines, so there a
// use that has misses is judged by those.
static void add_sharing(const Spots *spots, const Selection *selection, Spot **spot_of) {
    const Profile *profile = spots->profile;
    g_autofree LineCosts *lines = g_new0(LineCosts, profile->cachelines.count);
    for (uint32_t id = 1; id < profile->line_uses.count; id++)
        line_costs_add(&lines[profile_line_use(profile, id)->cacheline],
                       &profile_line_use(profile, id)->costs);
    for (uint32_t id = 1; id < profile->line_uses.count; id++) {
        const ProfileLineUse *use = profile_line_use(profile, id);
        if (!spot_of[use->instruction] || !selection_has_thread(selection, use->thread)) continue;
        SpotSharing *sharing = &spot_of[use->instruction]->sharing;
        line_costs_add(&sharing->costs, &use->costs);
        const double share = false_share(
            use->cacheline || !use->costs.misses ? &lines[use->cacheline] : &use->costs);
        if (share <= 0.5) continue;
        sharing->false_misses += (double)(use->costs.misses - use->costs.true_misses);
        sharing->false_cycles += share * (double)use->costs.stall_cycles;
        // A line that the profile has kept makes the better example.
        const ProfileLineUse *worst = sharing->worst_false;
        if (!worst || (use->cacheline &&
                       (!worst->cacheline || use->costs.stall_cycles > worst->costs.stall_cycles)))
            sharing->worst_false = use;
    }
}

static double take_from(double *fact, uint64_t amount) {
    const double taken = MIN(*fact, (double)amount);
    *fact -= taken;
    return taken;
}

// Returns the cycles that it has taken out of the facts.
static double leave_out_sharing(Spot *spot) {
    take_from(&spot->facts[FACT_L1_MISSES], spot->sharing.costs.misses);
    take_from(&spot->facts[FACT_L2_MISSES], spot->sharing.costs.misses);
    return take_from(&spot->facts[FACT_CACHE_CYCLES], spot->sharing.costs.stall_cycles);
}

// An access that faults misses the TLBs however large they are, so no finding may count it.
static void leave_out_faulting_walks(Spot *spot) {
    const double walks = MIN(spot->facts[FACT_PAGE_FAULTS], spot->facts[FACT_WALKS]);
    if (walks <= 0) return;
    const double before = typical_cycles(spot, FACT_TLB_MISSES, FACT_WALKS);
    spot->facts[FACT_WALKS] -= walks;
    spot->facts[FACT_TLB_MISSES] -= MIN(walks, spot->facts[FACT_TLB_MISSES]);
    spot->cycles[COST_TLBS] *= typical_cycles(spot, FACT_TLB_MISSES, FACT_WALKS) / before;
}

bool spots_init(Spots *spots, Profile *profile, const Selection *selection, GError **error) {
    *spots = (Spots){.profile = profile};
    FactInputs inputs = choose_inputs(spots);
    spots->has_model =
        *profile->model_file && cpu_model_from_text(profile->model_file, &spots->model, NULL);
    if ((!spots->has_model && !cpu_model_load("generic", NULL, &spots->model, error)) ||
        !profile_load(profile,
                      PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS | PROFILE_SITES | PROFILE_BRANCHES |
                          PROFILE_PATTERNS | PROFILE_CACHELINES | PROFILE_TYPES | PROFILE_TRIALS |
                          PROFILE_LIMITS,
                      inputs.events, inputs.count, error))
        return false;
    find_total(spots, &inputs);
    g_autofree Spot **spot_of = make_spots(spots, selection);
    add_sites(spots, selection, &inputs, spot_of);
    add_branches(spots, spot_of);
    if (spots->basis == BASIS_MODEL) add_sharing(spots, selection, spot_of);
    for (uint32_t id = 1; id < profile->patterns.count; id++) {
        const ProfilePattern *pattern = profile_pattern(profile, id);
        if (spot_of[pattern->instruction]) spot_of[pattern->instruction]->pattern = pattern;
    }
    for (uint32_t id = 1; id < profile->limits.count; id++) {
        const ProfileLimit *limit = profile_limit(profile, id);
        if (spot_of[limit->instruction]) spot_of[limit->instruction]->limit = limit;
    }
    for (Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++) {
        const double stall_cycles = leave_out_sharing(spot);
        estimate_cycles(spot, spots->basis);
        spot->time += stall_cycles;
        spot_add(&spots->sum, spot);
        spots->sum.cycles[COST_CACHES] += stall_cycles;
        leave_out_faulting_walks(spot);
    }
    return true;
}

void spots_clear(Spots *spots) {
    g_free(spots->spots);
    if (spots->branches) g_ptr_array_unref(spots->branches);
}
