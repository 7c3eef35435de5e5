#include "analysis/explain/call_costs.h"

#include "analysis/explain/locations.h"
#include "analysis/users_code.h"
#include <math.h>

enum {
    // The most instructions that a wrapper of the allocator runs in a call. With a name such as
    // xmalloc it may do more than one that is known only by its size and its many callers.
    NAMED_WRAPPER_INSTRUCTIONS = 100,
    WRAPPER_INSTRUCTIONS = 20,
    WRAPPER_CALLERS = 3,
    TEARDOWN_INSTRUCTIONS = 50, // for each block that it frees
};

typedef struct {
    uint32_t instruction, location;
} Site;

// What a chain of frames, or a piece of one, says about the instructions at its end.
typedef struct {
    bool has_site;   // a frame of it is the user's
    Site site;       // the last of those
    Site block_site; // the same, but outside the user's wrappers of the allocator
    uint32_t entry;  // the first frame after the site
    uint32_t callee, allocator;
    bool is_counted;
} Chain;

// A function's spots that have equal inlined frames, as far as a Chain tells.
typedef struct {
    Chain chain;
    const Spot *costliest;
    CallCost sum;
} Part;

// What the costs of a function are divided by among its paths. All but the last are events.
typedef enum {
    BY_TIME,
    BY_FAULTS,
    BY_SYSTEM_CALLS,
    BY_SHARING,
    BY_SPINNING,
    BY_ENTRIES,
    BY_COUNT
} Division;

typedef struct {
    GArray *parts;          // Part, of those without a site; NULL if there are none
    double total[BY_COUNT]; // of all its spots
    double left[BY_COUNT];  // of that, what no path has had yet
    double instructions, entries;
    double all_entries;       // also those on paths that were folded
    double allocator_entries; // those of `entries` that were counted as calls of the allocator
    uint32_t caller_count;
    uint32_t freeing_function; // one that it calls to free blocks, or 0
    double frees;
    bool is_reached, is_reached_openly; // on any path; on one where a callback is possible
} FunctionCosts;

typedef struct {
    CallCosts *costs;
    const Profile *profile;
    const Selection *selection;
    FunctionCosts *functions;
    Chain *of_location; // by id
    bool *knows_location;
    Chain *of_path;         // down to the path's own function, but not into what that has inlined
    int events[BY_ENTRIES]; // or -1
    double time_scale;
} Charger;

static FunctionOwner *owner(const Charger *charger, uint32_t function) {
    return owner_of(&charger->costs->owners, function);
}

// ---- Chains

// Adds a frame of a library. What another library does with its callees is not for the user to
// change, so the first that is no template stays the callee. Only the allocator is everyone's.
static void enter_library(const Charger *charger, Chain *chain, uint32_t function) {
    if (!function || chain->allocator) return;
    const FunctionOwner *next = owner(charger, function);
    const Topic *topic = chain->callee ? owner(charger, chain->callee)->topic : NULL;
    if (!chain->entry) chain->entry = function;
    if (topic_is_allocator(next->topic)) {
        chain->allocator = function;
        return;
    }
    const bool is_first = !chain->callee && (next->topic || !next->is_template);
    const bool stands_out = topic && topic != next->topic && next->topic && next->topic->part;
    // Above the first frame of a thread there is only its start.
    const bool ends_start = !chain->has_site && !topic && next->topic;
    if (!is_first && !stands_out && !ends_start) return;
    chain->callee = function;
    chain->is_counted = false;
}

static bool has_wrappers_name(const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *last = strrchr(lower, ':') ? strrchr(lower, ':') : lower;
    return strstr(last, "alloc") || strstr(last, "dup") || g_str_has_suffix(last, "free") ||
           strstr(last, "operator new") || strstr(last, "operator delete");
}

static bool is_wrapper(const Charger *charger, uint32_t id) {
    const FunctionCosts *function = &charger->functions[id];
    const double instructions = ratio(function->instructions, function->entries);
    if (instructions > NAMED_WRAPPER_INSTRUCTIONS) return false;
    return has_wrappers_name(owner(charger, id)->name) ||
           (instructions > 0 && instructions <= WRAPPER_INSTRUCTIONS &&
            function->caller_count >= WRAPPER_CALLERS);
}

// Adds a location's own frame to the chain of the location at which it is inlined.
static Chain add_inlined_frame(const Charger *charger, Chain chain, uint32_t id) {
    const ProfileLocation *location = profile_location(charger->profile, id);
    const FunctionOwner *frame = owner(charger, location->function);
    // Inlined functions of one name, such as operator(), can be one function in a profile, so the
    // line tells best whose this one is.
    const bool is_users_line = location->inlined_at && frame->is_template && !frame->topic &&
                               file_is_users(charger->profile, location->file);
    if (frame->is_library && !is_users_line) {
        if (location->inlined_at) enter_library(charger, &chain, location->function);
        return chain;
    }
    const bool wraps = chain.has_site && !chain.entry && has_wrappers_name(frame->name);
    return (Chain){true, {0, id}, wraps ? chain.block_site : (Site){0, id}, .entry = 0};
}

// The frames that are inlined at a location. Their sites have no instruction yet.
static Chain chain_of_location(const Charger *charger, uint32_t id) {
    if (charger->knows_location[id]) return charger->of_location[id];
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (; id && !charger->knows_location[id];
         id = profile_location(charger->profile, id)->inlined_at)
        g_array_append_val(unknown, id);
    Chain chain = id ? charger->of_location[id] : (Chain){0};
    for (guint i = unknown->len; i-- > 0;) {
        id = g_array_index(unknown, uint32_t, i);
        charger->of_location[id] = chain = add_inlined_frame(charger, chain, id);
        charger->knows_location[id] = true;
    }
    return chain;
}

// The frames from the instruction's function inwards. That function itself is left out if it is a
// library's, since a path has it.
static Chain chain_of_instruction(const Charger *charger, uint32_t id) {
    const ProfileInstruction *instruction = profile_instruction(charger->profile, id);
    Chain chain = {.has_site = !owner(charger, instruction->function)->is_library};
    if (instruction->location) chain = chain_of_location(charger, instruction->location);
    if (chain.has_site) chain.site.instruction = chain.block_site.instruction = id;
    return chain;
}

static Chain join_chains(const Charger *charger, Chain outer, const Chain *inner) {
    if (inner->has_site) return *inner;
    enter_library(charger, &outer, inner->entry);
    enter_library(charger, &outer, inner->callee);
    enter_library(charger, &outer, inner->allocator);
    return outer;
}

// ---- Rows

static CallCost *row_of(const Charger *charger, const Chain *chain, uint32_t caller_of_kernel) {
    const Site site = chain->allocator ? chain->block_site : chain->site;
    const CallCost key = {
        site.instruction, site.location,    chain->callee ? chain->callee : chain->entry,
        chain->allocator, caller_of_kernel, .is_counted = chain->is_counted};
    ProfileTable *rows = &charger->costs->rows;
    return profile_table_row(rows, profile_table_intern(rows, &key));
}

static void add_share(CallCost *sum, const CallCost *part, const double share[BY_COUNT]) {
    sum->cycles += (part->cycles - part->sharing_cycles) * share[BY_TIME] +
                   part->sharing_cycles * share[BY_SHARING];
    sum->sharing_cycles += part->sharing_cycles * share[BY_SHARING];
    sum->sharing_misses += part->sharing_misses * share[BY_SHARING];
    sum->branch_cycles += part->branch_cycles * share[BY_TIME];
    sum->memory_cycles += part->memory_cycles * share[BY_TIME];
    sum->fault_cycles += part->fault_cycles * share[BY_FAULTS];
    sum->faults += part->faults * share[BY_FAULTS];
    sum->system_call_cycles += part->system_call_cycles * share[BY_SYSTEM_CALLS];
    sum->system_calls += part->system_calls * share[BY_ENTRIES];
    sum->spin_instructions += part->spin_instructions * share[BY_SPINNING];
}

static const double ALL[BY_COUNT] = {1, 1, 1, 1, 1, 1};

static void charge(const Charger *charger, const Chain *chain, const Spot *spot,
                   const CallCost *cost, const double share[BY_COUNT]) {
    const uint32_t function = spot_instruction(charger->costs->spots, spot)->function;
    CallCost *row = row_of(charger, chain, cost->system_call_cycles > 0 ? function : 0);
    add_share(row, cost, share);
    if (!row->example) row->example = spot->instruction;
}

// ---- Spots

static CallCost cost_of_spot(const Spots *spots, const Spot *spot, bool is_library) {
    const double *facts = spot->facts;
    CallCost cost = {.spin_instructions = facts[FACT_SPIN_INSTRUCTIONS]};
    if (spots->kernel_cycles > 0 && spots->has[FACT_PAGE_FAULT_CYCLES]) {
        cost.fault_cycles = facts[FACT_PAGE_FAULT_CYCLES];
        cost.faults = facts[FACT_PAGE_FAULTS];
        cost.system_call_cycles = facts[FACT_KERNEL_CYCLES] - cost.fault_cycles;
        if (cost.system_call_cycles > 0) cost.system_calls = facts[FACT_INSTRUCTIONS];
    }
    cost.sharing_cycles = spot_true_sharing_cycles(spot);
    if (cost.sharing_cycles > 0) cost.sharing_misses = (double)spot->sharing.costs.true_misses;
    cost.cycles =
        is_library ? MAX(0, spot->time - spot->sharing.false_cycles) : cost.sharing_cycles;
    if (is_library && spots->basis == BASIS_MODEL) {
        cost.branch_cycles = spot->cycles[COST_BRANCHES];
        cost.memory_cycles = spot->cycles[COST_CACHES] + spot->cycles[COST_TLBS];
    }
    return cost;
}

static void add_part(FunctionCosts *function, const Chain *chain, const Spot *spot,
                     const CallCost *cost) {
    if (!function->parts) function->parts = g_array_new(FALSE, FALSE, sizeof(Part));
    Part *part = NULL;
    for (guint i = 0; !part && i < function->parts->len; i++) {
        Part *other = &g_array_index(function->parts, Part, i);
        if (other->chain.callee == chain->callee && other->chain.allocator == chain->allocator)
            part = other;
    }
    if (!part) {
        g_array_append_vals(function->parts, &(Part){*chain, spot, {0}}, 1);
        part = &g_array_index(function->parts, Part, function->parts->len - 1);
    }
    add_share(&part->sum, cost, ALL);
    if (spot->time > part->costliest->time) part->costliest = spot;
}

// A template such as for_each or fold, which has the user's closure inside, is the user's loop.
static bool is_users_loop(const Charger *charger, const Spot *first, const Spot *end) {
    const Spots *spots = charger->costs->spots;
    const FunctionOwner *function = owner(charger, spot_instruction(spots, first)->function);
    if (!function->is_template || function->topic) return false;
    for (const Spot *spot = first; spot < end; spot++)
        if (chain_of_instruction(charger, spot->instruction).has_site) return true;
    return false;
}

// A comparison that is inlined into a sort has the sort's branch on the user's line.
static bool is_branch_of_library(const Charger *charger, const Spot *spot) {
    if (spot->cycles[COST_BRANCHES] <= spot->time / 2) return false;
    const ProfileInstruction *instruction = spot_instruction(charger->costs->spots, spot);
    return topic_has(owner(charger, instruction->function)->topic, TOPIC_COMPARES);
}

// A function that walks a structure only to free it is a cost of its many blocks, misses and all.
static bool is_teardown(const Charger *charger, uint32_t id) {
    static const char *const signs[] = {"free",  "delete", "destroy", "release",
                                        "clear", "drop",   "~"};
    const FunctionCosts *function = &charger->functions[id];
    if (function->instructions >= TEARDOWN_INSTRUCTIONS * function->frees) return false;
    g_autofree char *name = g_ascii_strdown(owner(charger, id)->name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(name, signs[i])) return true;
    return false;
}

static void take_spots(Charger *charger, const Spot *first, const Spot *end) {
    const Spots *spots = charger->costs->spots;
    const uint32_t id = spot_instruction(spots, first)->function;
    FunctionCosts *function = &charger->functions[id];
    const bool is_library = owner(charger, id)->is_library && !is_users_loop(charger, first, end);
    const bool only_frees = !is_library && is_teardown(charger, id);
    for (const Spot *spot = first; spot < end; spot++) {
        Chain chain = chain_of_instruction(charger, spot->instruction);
        if (only_frees) chain.allocator = function->freeing_function;
        if (is_branch_of_library(charger, spot) || topic_is_allocator(owner(charger, id)->topic))
            chain = (Chain){0};
        const bool is_library_spot = (is_library && !chain.has_site) || chain.allocator ||
                                     (chain.callee && owner(charger, chain.callee)->topic);
        charger->costs->is_library_spot[spot - spots->spots] = is_library_spot;
        const CallCost cost = cost_of_spot(spots, spot, is_library_spot);
        function->total[BY_TIME] +=
            spot->facts[spots->has[FACT_CYCLES] ? FACT_CYCLES : FACT_INSTRUCTIONS];
        function->total[BY_FAULTS] += cost.fault_cycles;
        function->total[BY_SYSTEM_CALLS] += cost.system_call_cycles;
        function->total[BY_SHARING] += spot->facts[FACT_COHERENCE_MISSES];
        function->total[BY_SPINNING] += cost.spin_instructions;
        if (cost.cycles + cost.fault_cycles + cost.system_call_cycles + cost.spin_instructions <= 0)
            continue;
        if (!is_library_spot) chain.entry = chain.callee = 0;
        if (chain.has_site)
            charge(charger, &chain, spot, &cost, ALL);
        else
            add_part(function, &chain, spot, &cost);
    }
    function->total[BY_ENTRIES] = function->entries;
    memcpy(function->left, function->total, sizeof function->left);
}

static void take_all_spots(Charger *charger) {
    const Spots *spots = charger->costs->spots;
    const Spot *last = spots->spots + spots->count;
    for (const Spot *first = spots->spots, *end; first < last; first = end) {
        const uint32_t function = spot_instruction(spots, first)->function;
        for (end = first; end < last && spot_instruction(spots, end)->function == function;) end++;
        take_spots(charger, first, end);
    }
}

// ---- Paths

static void count_entries(Charger *charger) {
    const Spots *spots = charger->costs->spots;
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++)
        charger->functions[spot_instruction(spots, spot)->function].instructions +=
            spot->facts[FACT_INSTRUCTIONS];
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < charger->profile->paths.count; id++) {
        const ProfilePath *path = profile_path(charger->profile, id);
        if (selection_has_thread(charger->selection, path->thread))
            charger->functions[path->function].entries += (double)path->count;
        void *call = GSIZE_TO_POINTER((gsize)path->instruction << 32 | path->function);
        charger->functions[path->function].caller_count += g_hash_table_add(calls, call) ? 1 : 0;
    }
    for (uint32_t id = 0; id < charger->profile->calls.count; id++) {
        const ProfileCall *call = profile_call(charger->profile, id);
        if (selection_has_thread(charger->selection, call->thread))
            charger->functions[call->callee].all_entries += (double)call->count;
    }
}

static void *call_key(const ProfilePath *path) {
    return GSIZE_TO_POINTER((gsize)path->parent << 32 | path->instruction);
}

// A PLT stub stands beside the function that it leads to, and has the name that the user wrote:
// `strlen` for __strlen_avx2, or for an address in a stripped library.
static GHashTable *find_stubs(const Charger *charger) {
    GHashTable *stubs = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < charger->profile->paths.count; id++) {
        const ProfilePath *path = profile_path(charger->profile, id);
        const FunctionOwner *function = owner(charger, path->function);
        if (!function->is_stub || *function->name == '*' || !path->instruction) continue;
        // A call through a pointer may reach several, and then none of them tells the name.
        const bool is_first = !g_hash_table_contains(stubs, call_key(path));
        g_hash_table_insert(stubs, call_key(path), GUINT_TO_POINTER(is_first ? path->function : 0));
    }
    return stubs;
}

// The chain at the call by which the path is entered.
static Chain chain_of_call(const Charger *charger, const ProfilePath *path) {
    const Chain *above = &charger->of_path[path->parent];
    if (!path->instruction) return *above;
    Chain inner = chain_of_instruction(charger, path->instruction);
    if (above->allocator) return *above;
    const uint32_t caller = profile_path(charger->profile, path->parent)->function;
    if (inner.has_site && above->has_site && !above->entry && is_wrapper(charger, caller))
        inner.block_site = above->block_site;
    return join_chains(charger, *above, &inner);
}

// Whether code that looks like the user's can be that, when this chain leads to it.
static bool may_call_back(const Charger *charger, const Chain *chain, uint32_t function) {
    if (chain->allocator) return false;
    const Topic *topic = chain->callee ? owner(charger, chain->callee)->topic : NULL;
    return !topic || topic_has(topic, TOPIC_CALLS_BACK) ||
           profile_function(charger->profile, function)->file;
}

static void count_call(const Charger *charger, const ProfilePath *path, const Chain *chain) {
    if (!selection_has_thread(charger->selection, path->thread)) return;
    row_of(charger, chain, 0)->calls += (double)path->count;
    if (chain->allocator)
        charger->functions[path->function].allocator_entries += (double)path->count;
    if (topic_role(owner(charger, chain->allocator)->topic) != TOPIC_FREES) return;
    FunctionCosts *caller =
        &charger->functions[profile_path(charger->profile, path->parent)->function];
    caller->freeing_function = chain->allocator;
    caller->frees += (double)path->count;
}

static void follow_paths(Charger *charger, GHashTable *stubs, bool counts_calls) {
    for (uint32_t id = 1; id < charger->profile->paths.count; id++) {
        const ProfilePath *path = profile_path(charger->profile, id);
        const FunctionOwner *function = owner(charger, path->function);
        const Chain before = chain_of_call(charger, path);
        Chain *chain = &charger->of_path[id];
        *chain = before;
        charger->functions[path->function].is_reached = true;
        charger->functions[path->function].is_reached_openly |=
            may_call_back(charger, chain, path->function);
        if (!function->is_library) continue;
        const uint32_t stub = GPOINTER_TO_UINT(g_hash_table_lookup(stubs, call_key(path)));
        // The first call through a stub passes the loader's binder.
        const bool is_binder =
            owners_is_in_loader(&charger->costs->owners, path->function) && !function->topic;
        enter_library(charger, chain, stub && !is_binder ? stub : path->function);
        const bool is_new = chain->allocator ? !before.allocator : chain->callee != before.callee;
        if (!is_new && (chain->callee || chain->allocator || before.entry)) continue;
        if (!chain->allocator && before.callee && chain->has_site)
            continue; // only a part of a call
        chain->is_counted = true;
        if (counts_calls && !function->is_stub) count_call(charger, path, chain);
    }
}

// The insides of an allocator or of libc can look like the user's code if they are linked into the
// program. They show by being called from nowhere else.
static void find_insides(Charger *charger) {
    for (uint32_t id = 1; id < charger->profile->functions.count; id++)
        if (charger->functions[id].is_reached && !charger->functions[id].is_reached_openly)
            owner(charger, id)->is_library = true;
    memset(charger->knows_location, false, charger->profile->locations.count);
}

static double path_value(const Charger *charger, uint32_t path, int event) {
    return event < 0 ? 0 : (double)profile_cost(&charger->profile->paths, path, (uint32_t)event);
}

static void charge_parts(const Charger *charger, FunctionCosts *function, const Chain *chain,
                         const double amounts[BY_COUNT]) {
    double share[BY_COUNT];
    for (Division by = 0; by < BY_COUNT; by++) {
        const double amount = CLAMP(amounts[by], 0, function->left[by]);
        share[by] = ratio(amount, function->total[by]);
        function->left[by] -= amount;
    }
    if (function->total[BY_SHARING] <= 0) share[BY_SHARING] = share[BY_TIME];
    if (function->total[BY_ENTRIES] <= 0) share[BY_ENTRIES] = share[BY_SYSTEM_CALLS];
    for (guint i = 0; i < function->parts->len; i++) {
        const Part *part = &g_array_index(function->parts, Part, i);
        const Chain whole = join_chains(charger, *chain, &part->chain);
        charge(charger, &whole, part->costliest, &part->sum, share);
    }
}

static void charge_paths(const Charger *charger) {
    for (uint32_t id = 1; id < charger->profile->paths.count; id++) {
        const ProfilePath *path = profile_path(charger->profile, id);
        FunctionCosts *function = &charger->functions[path->function];
        if (!function->parts || !selection_has_thread(charger->selection, path->thread)) continue;
        double amounts[BY_COUNT];
        for (Division by = 0; by < BY_ENTRIES; by++)
            amounts[by] = path_value(charger, id, charger->events[by]);
        amounts[BY_ENTRIES] = (double)path->count;
        amounts[BY_TIME] *= charger->time_scale;
        amounts[BY_SYSTEM_CALLS] -= amounts[BY_FAULTS];
        charge_parts(charger, function, &charger->of_path[id], amounts);
    }
}

// What no path accounts for has no site. The profile may have no paths, or have folded light ones.
static void charge_rest(const Charger *charger) {
    for (uint32_t id = 0; id < charger->profile->functions.count; id++) {
        FunctionCosts *function = &charger->functions[id];
        if (!function->parts) continue;
        if (function->total[BY_TIME] <= 0) function->total[BY_TIME] = function->left[BY_TIME] = 1;
        Chain chain = {0};
        enter_library(charger, &chain, id);
        // One allocator may call another, and is taken to do so as often on the folded paths.
        if (chain.allocator && function->all_entries > function->entries)
            row_of(charger, &chain, 0)->calls +=
                round((function->all_entries - function->entries) *
                      ratio(function->allocator_entries, function->entries));
        double amounts[BY_COUNT];
        memcpy(amounts, function->left, sizeof amounts);
        charge_parts(charger, function, &chain, amounts);
        g_array_unref(function->parts);
    }
}

static bool load_paths(Charger *charger, GError **error) {
    const Spots *spots = charger->costs->spots;
    const SpotFact facts[BY_ENTRIES] = {
        [BY_TIME] = spots->has[FACT_CYCLES] ? FACT_CYCLES : FACT_INSTRUCTIONS,
        [BY_FAULTS] = FACT_PAGE_FAULT_CYCLES,
        [BY_SYSTEM_CALLS] = FACT_KERNEL_CYCLES,
        [BY_SHARING] = FACT_COHERENCE_MISSES,
        [BY_SPINNING] = FACT_SPIN_INSTRUCTIONS,
    };
    uint32_t events[BY_ENTRIES], count = 0;
    for (Division by = 0; by < BY_ENTRIES; by++) {
        charger->events[by] = spots->has[facts[by]] ? (int)spots->events[facts[by]] : -1;
        if (charger->events[by] >= 0) events[count++] = (uint32_t)charger->events[by];
    }
    charger->time_scale = spots->scales[facts[BY_TIME]];
    return profile_load(spots->profile, PROFILE_PATHS, events, count, error) &&
           profile_load(spots->profile, PROFILE_CALLS, events, 0, error);
}

bool call_costs_init(CallCosts *costs, const Spots *spots, const Selection *selection,
                     GError **error) {
    const Profile *profile = spots->profile;
    *costs = (CallCosts){spots, .is_library_spot = g_new0(bool, spots->count)};
    owners_init(&costs->owners, profile, selection);
    profile_table_init(&costs->rows, sizeof(CallCost), offsetof(CallCost, example));
    Charger charger = {costs, profile, .selection = selection};
    if (!load_paths(&charger, error)) return false;
    g_autofree FunctionCosts *functions = charger.functions =
        g_new0(FunctionCosts, profile->functions.count);
    g_autofree Chain *of_location = charger.of_location = g_new(Chain, profile->locations.count);
    g_autofree bool *knows_location = charger.knows_location =
        g_new0(bool, profile->locations.count);
    g_autofree Chain *of_path = charger.of_path = g_new0(Chain, profile->paths.count);
    g_autoptr(GHashTable) stubs = find_stubs(&charger);
    count_entries(&charger);
    follow_paths(&charger, stubs, false);
    find_insides(&charger);
    follow_paths(&charger, stubs, true);
    take_all_spots(&charger);
    charge_paths(&charger);
    charge_rest(&charger);
    return true;
}

void call_costs_clear(CallCosts *costs) {
    owners_clear(&costs->owners);
    profile_table_clear(&costs->rows);
    g_free(costs->is_library_spot);
}

FindingLocation call_cost_location(const CallCosts *costs, const CallCost *cost) {
    const Profile *profile = costs->spots->profile;
    FindingLocation found =
        location_of_instruction(profile, cost->instruction ? cost->instruction : cost->example);
    const ProfileLocation *location = profile_location(profile, cost->location);
    if (location->line && (found.file != location->file || found.line != location->line)) {
        FindingLocation own = {found.function, location->file, location->line, found.address};
        if (location_is_users(profile, own)) found = own;
    }
    return found;
}
