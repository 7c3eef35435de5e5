// A hill climb by adaptive group testing. The *leader* is the best setting so far, and a *move* is
// a set of choices to lay over it.
//
// Most flags do nothing to a given program, and some do harm. So the search keeps, for each choice,
// the chance that it harms, and puts as many into a move as leave an even chance that none does.
// Choices that proved harmless then ride along with most moves, which finds those that help only
// together. A move that gains is reduced to its cause, and so is one that is rejected.
#include "tune/search.h"

#include "base/numbers.h"
#include "tune/reduce.h"

#include <math.h>

enum {
    FEW_OPTIONS = 32, // up to here, each is tried alone first
    RANK_DELAY = 6,   // a knob's next value is tried alone this many knobs later
};
// The chance that a choice harms: at first, at first for a likely knob, and its bounds. It never
// reaches 0 or 1, from which no evidence could move it.
static const double PRIOR_HARM = 0.08, LIKELY_HARM = 0.4, MIN_HARM = 1e-3, MAX_HARM = 0.99;
// The chance that a move with a harmful choice loses nothing all the same.
static const double MASKED_HARM = 0.15;
// How many of the random moves are pairs, and the weight that even a harmless choice has in them.
static const double PAIR_SHARE = 0.25, LEAST_PAIR_WEIGHT = 0.01;
// The chance that a choice which fits into a group is taken, so that groups vary.
static const double RIDER_SHARE = 0.7;

typedef struct {
    Choice choice;
    double harm;     // the chance that it makes the leader worse
    double priority; // the lowest is tried first
    unsigned tries;
    bool is_banned; // it is rejected even alone
} SearchOption;

typedef struct {
    const Judge *judge;
    GRand *random;
    const Setting *base, *leader;
    double leader_cost;
    const Setting *refined; // the last leader whose ranges were refined
    GPtrArray *leaders, *options;
    GQueue planned; // moves: Settings to lay over the leader
    GHashTable *seen;
    size_t fruitless; // trials since the last gain
} HillClimb;

static const Setting *after(const HillClimb *search, const Setting *move) {
    return setting_with(search->leader, move->choices, move->count);
}

static bool gains(const HillClimb *search, double cost, double before) {
    return cost < before * (1 - search->judge->threshold);
}

static int compare_priorities(const void *first, const void *second) {
    const SearchOption *a = *(SearchOption *const *)first, *b = *(SearchOption *const *)second;
    return COMPARE(a->priority, b->priority);
}

static bool is_open(const HillClimb *search, const SearchOption *option) {
    return !option->is_banned && !setting_has(search->leader, option->choice);
}

// The least tried options come first.
static const Setting *random_group(HillClimb *search) {
    for (guint i = 0; i < search->options->len; i++) {
        SearchOption *option = search->options->pdata[i];
        option->priority = (option->tries + 1) * g_rand_double(search->random);
    }
    g_ptr_array_sort(search->options, compare_priorities);
    g_autoptr(GArray) group = g_array_new(false, false, sizeof(Choice));
    g_autofree bool *is_taken = g_new0(bool, search->base->space->knobs->len);
    double harmless = 1;
    for (guint i = 0; i < search->options->len; i++) {
        const SearchOption *option = search->options->pdata[i];
        if (is_taken[option->choice.knob] || !is_open(search, option) ||
            harmless * (1 - option->harm) < 0.5 || g_rand_double(search->random) > RIDER_SHARE)
            continue;
        harmless *= 1 - option->harm;
        is_taken[option->choice.knob] = true;
        g_array_append_val(group, option->choice);
    }
    return setting_with(search->base, (Choice *)group->data, group->len);
}

// Groups avoid harmful choices. Yet two of those may help together, or one may help under a new
// leader. So pairs are drawn too, with each choice weighted by its harm.
static const Setting *random_pair(HillClimb *search) {
    Choice pair[2];
    size_t count = 0;
    for (size_t pick = 0; pick < G_N_ELEMENTS(pair); pick++) {
        double total = 0;
        for (guint i = 0; i < search->options->len; i++) {
            const SearchOption *option = search->options->pdata[i];
            if (!is_open(search, option)) continue;
            double weight = option->harm + LEAST_PAIR_WEIGHT;
            total += weight;
            if (g_rand_double(search->random) * total <= weight) pair[count] = option->choice;
        }
        count += total > 0;
    }
    return setting_with(search->base, pair, count);
}

// NULL if there seems to be nothing new to try.
static const Setting *next_move(HillClimb *search) {
    for (unsigned repeats = 0; repeats < SEARCH_MAX_REPEATS;) {
        const Setting *move = g_queue_pop_head(&search->planned);
        repeats += !move;
        if (!move)
            move = g_rand_double(search->random) < PAIR_SHARE ? random_pair(search)
                                                              : random_group(search);
        if (g_hash_table_add(search->seen, (void *)after(search, move))) return move;
    }
    return NULL;
}

// Updates the harm of the move's choices by Bayes' rule, taking them to be independent.
static void learn(HillClimb *search, const Setting *move, bool lost) {
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    double harmless = 1;
    for (guint i = 0; i < search->options->len; i++) {
        SearchOption *option = search->options->pdata[i];
        if (!setting_has(move, option->choice)) continue;
        g_ptr_array_add(members, option);
        harmless *= 1 - option->harm;
    }
    for (guint i = 0; i < members->len; i++) {
        SearchOption *option = members->pdata[i];
        double harm = option->harm;
        harm = lost ? harm / (1 - harmless) : harm * MASKED_HARM / (1 - harm + harm * MASKED_HARM);
        option->harm = CLAMP(harm, MIN_HARM, MAX_HARM);
        option->tries++;
    }
}

// Finds which of the move's choices get the setting rejected, and avoids them from now on.
static bool blame(HillClimb *search, const Setting *move, const Setting *rejected) {
    if (!search_reduce(search->judge, &rejected)) return false;
    for (guint i = 0; i < search->options->len; i++) {
        SearchOption *option = search->options->pdata[i];
        if (!setting_has(rejected, option->choice) || !setting_has(move, option->choice)) continue;
        option->harm = MAX_HARM;
        option->is_banned = rejected->count == 1;
    }
    return true;
}

// Makes the setting the leader. Like the functions below, it returns false to end the search.
static bool adopt(HillClimb *search, const Setting *setting, bool reduces) {
    const Judge *judge = search->judge;
    bool goes_on = !reduces || search_reduce(judge, &setting);
    if (!judge->measure(judge->data, &setting, 1, &search->leader_cost)) return false;
    // Under noise, a reduction can lead back to an earlier leader.
    if (!g_ptr_array_find(search->leaders, setting, NULL)) {
        g_ptr_array_add(search->leaders, (void *)setting);
        search->fruitless = 0;
    }
    search->leader = setting;
    g_hash_table_add(search->seen, (void *)setting);
    return goes_on;
}

static bool try_moves(HillClimb *search, const Setting *const *moves, size_t count) {
    g_autofree const Setting **settings = g_new(const Setting *, count);
    g_autofree double *costs = g_new(double, count);
    for (size_t i = 0; i < count; i++) settings[i] = after(search, moves[i]);
    if (!search->judge->measure(search->judge->data, settings, count, costs)) return false;
    search->fruitless += count;
    double before = search->leader_cost;
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (costs[i] < costs[best]) best = i;
    if (gains(search, costs[best], before) &&
        !adopt(search, settings[best], moves[best]->count > 1))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (isinf(costs[i]) && !blame(search, moves[i], settings[i])) return false;
        bool has_lost = gains(search, before, costs[i]);
        if (!isinf(costs[i])) learn(search, moves[i], has_lost);
        // A lesser gain may add to the one that was adopted, so it is tried again on that.
        if (i != best && gains(search, costs[i], before))
            g_queue_push_head(&search->planned, (void *)moves[i]);
    }
    return true;
}

// Tries values on both sides of the leader's. The step halves when neither side gains.
static bool refine_range(HillClimb *search, Choice choice) {
    uint32_t last = flag_space_knob(search->base->space, choice.knob)->values->len - 1;
    for (uint32_t step = choice.value / 2 + 1; step > 0;) {
        Choice sides[] = {{choice.knob, choice.value - MIN(step, choice.value)},
                          {choice.knob, MIN(choice.value + step, last)}};
        const Setting *settings[] = {setting_with(search->leader, &sides[0], 1),
                                     setting_with(search->leader, &sides[1], 1)};
        double costs[2];
        if (!search->judge->measure(search->judge->data, settings, 2, costs)) return false;
        size_t side = costs[1] < costs[0];
        if (!gains(search, costs[side], search->leader_cost)) {
            step /= 2;
            continue;
        }
        if (!adopt(search, settings[side], false)) return false;
        choice = sides[side];
    }
    return true;
}

static bool refine_ranges(HillClimb *search) {
    const Setting *start = search->leader;
    for (size_t i = 0; i < start->count; i++)
        if (flag_space_knob(start->space, start->choices[i].knob)->is_range &&
            !refine_range(search, start->choices[i]))
            return false;
    search->refined = search->leader;
    return true;
}

static bool advance(HillClimb *search) {
    if (!search->planned.length) {
        if (search->refined != search->leader && !refine_ranges(search)) return false;
        if (search->fruitless > search_patience(search->options->len)) return false;
    }
    g_autofree const Setting **moves = g_new(const Setting *, search->judge->width);
    size_t count = 0;
    while (count < search->judge->width && (moves[count] = next_move(search))) count++;
    if (!count) return search->refined != search->leader;
    return try_moves(search, moves, count);
}

// Plans to try alone the first values of the likely knobs, or all of a small space.
static void add_options(HillClimb *search, const FlagSpace *space) {
    g_autoptr(GArray) choices = flag_space_choices(space);
    for (guint i = 0, rank = 0; i < choices->len; i++) {
        SearchOption *option = g_new0(SearchOption, 1);
        option->choice = g_array_index(choices, Choice, i);
        rank = option->choice.value ? rank + 1 : 0;
        option->priority = option->choice.knob + RANK_DELAY * rank;
        option->harm = option->choice.knob < space->likely_count ? LIKELY_HARM : PRIOR_HARM;
        g_ptr_array_add(search->options, option);
    }
    g_ptr_array_sort(search->options, compare_priorities);
    for (guint i = 0; i < search->options->len; i++) {
        const SearchOption *option = search->options->pdata[i];
        if (choices->len <= FEW_OPTIONS || option->choice.knob < space->likely_count)
            g_queue_push_tail(&search->planned,
                              (void *)setting_with(search->base, &option->choice, 1));
    }
}

const Setting *search_run(FlagSpace *space, const Judge *judge, uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) leaders = g_ptr_array_new();
    HillClimb search = {.judge = judge,
                        .random = random,
                        .base = setting_base(space),
                        .leader = setting_base(space),
                        .leaders = leaders,
                        .options = options,
                        .seen = seen};
    add_options(&search, space);
    if (adopt(&search, search.base, false))
        while (advance(&search)) continue;
    g_queue_clear(&search.planned);
    return search.leader;
}
