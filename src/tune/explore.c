#include "tune/explore.h"

#include "base/numbers.h"
#include "tune/reduce.h"

#include <math.h>

enum {
    PARENTS = 6,
    BROOD_PER_WORKER = 3, // so that few wait for the slowest of a brood
    LIKELY_FACTOR = 3,    // how much more often a likely knob is turned
};
static const double PENALTY_PER_CHOICE = 2e-4; // so fifty flags must gain 1% to be worth having

// The shares of children that are made from the base, from two parents, and from half of a parent's
// choices. The rest are mutations of a parent.
static const double FRESH_SHARE = 0.25, CROSSED_SHARE = 0.15, THINNED_SHARE = 0.1;

// The share of the knobs that a mutation changes: at least, at most, and at most from the base.
static const double LEAST_DENSITY = 0.02, MOST_DENSITY = 0.3, MOST_FRESH_DENSITY = 0.5;

typedef struct {
    const Setting *setting;
    double cost;
} ParentSetting;

typedef struct {
    const Judge *judge;
    GRand *random;
    const Setting *base;
    GArray *parents;      // ParentSetting, from the best
    GPtrArray *forbidden; // Settings that were rejected, and from which nothing could be dropped
    GHashTable *seen;
    size_t fruitless; // trials since the last gain
} Exploration;

double explore_score(const Setting *setting, double cost) {
    return cost * (1 + PENALTY_PER_CHOICE * (double)setting->count);
}

static int compare_parents(const void *first, const void *second) {
    const ParentSetting *a = first, *b = second;
    return COMPARE(explore_score(a->setting, a->cost), explore_score(b->setting, b->cost));
}

// Makes the child a parent if it is among the best. Equal costs mean the same binary, of which only
// the shortest setting is kept, so that one binary cannot crowd out the others.
static void consider(Exploration *exploration, ParentSetting child) {
    GArray *parents = exploration->parents;
    if (parents->len && child.cost < g_array_index(parents, ParentSetting, 0).cost *
                                         (1 - exploration->judge->threshold))
        exploration->fruitless = 0;
    for (guint i = 0; i < parents->len; i++) {
        const ParentSetting *twin = &g_array_index(parents, ParentSetting, i);
        if (twin->cost != child.cost) continue;
        if (twin->setting->count <= child.setting->count) return;
        g_array_remove_index(parents, i);
        break;
    }
    g_array_append_val(parents, child);
    g_array_sort(parents, compare_parents);
    g_array_set_size(parents, MIN(parents->len, PARENTS));
}

static const Setting *forbidden_part(const Exploration *exploration, const Setting *setting) {
    for (guint i = 0; i < exploration->forbidden->len; i++)
        if (setting_includes(setting, exploration->forbidden->pdata[i]))
            return exploration->forbidden->pdata[i];
    return NULL;
}

static bool try_all(Exploration *exploration, const Setting *const *settings, size_t count) {
    const Judge *judge = exploration->judge;
    g_autofree double *costs = g_new(double, count);
    if (!judge->measure(judge->data, settings, count, costs)) return false;
    exploration->fruitless += count;
    for (size_t i = 0; i < count; i++) {
        const Setting *setting = settings[i];
        if (!isinf(costs[i])) {
            consider(exploration, (ParentSetting){setting, costs[i]});
        } else if (!forbidden_part(exploration, setting)) {
            if (!search_reduce(judge, &setting) || !setting->count) return false;
            g_ptr_array_add(exploration->forbidden, (void *)setting);
        }
    }
    return true;
}

static guint random_below(Exploration *exploration, size_t limit) {
    return (guint)g_rand_int_range(exploration->random, 0, (gint32)limit);
}

// The better a parent is, the more often it is picked.
static const Setting *pick_parent(Exploration *exploration) {
    guint count = exploration->parents->len;
    guint rank = random_below(exploration, random_below(exploration, count) + 1);
    return g_array_index(exploration->parents, ParentSetting, rank).setting;
}

static GArray *some_choices(Exploration *exploration, const Setting *setting, double share) {
    GArray *choices = g_array_new(false, false, sizeof(Choice));
    for (size_t i = 0; i < setting->count; i++)
        if (g_rand_double(exploration->random) < share)
            g_array_append_val(choices, setting->choices[i]);
    return choices;
}

static const Setting *thin(Exploration *exploration, const Setting *setting, double share) {
    g_autoptr(GArray) dropped = some_choices(exploration, setting, share);
    return setting_without(setting, (Choice *)dropped->data, dropped->len);
}

// Keeps what two parents share, and about half of what each has alone.
static const Setting *cross(Exploration *exploration) {
    const Setting *first = pick_parent(exploration), *second = pick_parent(exploration);
    g_autoptr(GArray) own = some_choices(exploration, first, 0.5);
    for (guint i = own->len; i-- > 0;)
        if (setting_has(second, g_array_index(own, Choice, i))) g_array_remove_index(own, i);
    g_autoptr(GArray) taken = some_choices(exploration, second, 0.5);
    return setting_with(setting_without(first, (Choice *)own->data, own->len),
                        (Choice *)taken->data, taken->len);
}

// Changes a random share of the knobs. That share is uniform on a logarithmic scale, so that small
// mutations are as common as large ones.
static const Setting *mutate(Exploration *exploration, const Setting *setting, double most_share) {
    const FlagSpace *space = setting->space;
    double share =
        exp(g_rand_double_range(exploration->random, log(LEAST_DENSITY), log(most_share)));
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(Choice));
    for (uint32_t knob = 0; knob < space->knobs->len; knob++) {
        double chance = knob < space->likely_count ? MIN(LIKELY_FACTOR * share, 0.5) : share;
        Choice choice = {knob,
                         random_below(exploration, flag_space_knob(space, knob)->values->len)};
        if (g_rand_double(exploration->random) < chance) g_array_append_val(choices, choice);
    }
    return setting_with(thin(exploration, setting, share), (Choice *)choices->data, choices->len);
}

static const Setting *breed(Exploration *exploration) {
    double kind = g_rand_double(exploration->random);
    if (kind < FRESH_SHARE) return mutate(exploration, exploration->base, MOST_FRESH_DENSITY);
    if (kind < FRESH_SHARE + CROSSED_SHARE) return cross(exploration);
    const Setting *parent = pick_parent(exploration);
    return kind < 1 - THINNED_SHARE ? mutate(exploration, parent, MOST_DENSITY)
                                    : thin(exploration, parent, 0.5);
}

// NULL if there seems to be nothing new to try.
static const Setting *new_child(Exploration *exploration) {
    for (unsigned repeats = 0; repeats < SEARCH_MAX_REPEATS; repeats++) {
        const Setting *child = breed(exploration);
        for (const Setting *part; (part = forbidden_part(exploration, child));)
            child =
                setting_without(child, &part->choices[random_below(exploration, part->count)], 1);
        if (g_hash_table_add(exploration->seen, (void *)child)) return child;
    }
    return NULL;
}

void explore_run(const GPtrArray *known, const Judge *judge, uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) parents = g_array_new(false, false, sizeof(ParentSetting));
    g_autoptr(GPtrArray) forbidden = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Exploration exploration = {judge, random, known->pdata[0], parents, forbidden, seen, 0};
    g_autoptr(GArray) choices = flag_space_choices(exploration.base->space);
    // The judge may add to `known`.
    g_autoptr(GPtrArray) brood = g_ptr_array_copy((GPtrArray *)known, NULL, NULL);
    for (guint i = 0; i < brood->len; i++) g_hash_table_add(seen, brood->pdata[i]);
    for (bool is_first = true; brood->len; is_first = false) {
        if (!try_all(&exploration, (const Setting **)brood->pdata, brood->len)) return;
        if (is_first) exploration.fruitless = 0;
        if (exploration.fruitless > search_patience(choices->len)) return;
        g_ptr_array_set_size(brood, 0);
        for (const Setting *child;
             brood->len < BROOD_PER_WORKER * judge->width && (child = new_child(&exploration));)
            g_ptr_array_add(brood, (void *)child);
    }
}
