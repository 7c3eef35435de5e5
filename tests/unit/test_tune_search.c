// The two searches, on made-up costs whose best setting is known.
#include "tune/explore.h"
#include "tune/flag_space_read.h"
#include "tune/reduce.h"
#include "tune/search.h"

#include <math.h>

enum { KNOBS = 200, SEEDS = 20, HARM_STRIDE = 25 };
enum { GOOD = 17, LEFT = 60, RIGHT = 140, BROKEN = 99, BEST_VALUE = 137 };

typedef struct {
    double (*cost)(const Setting *setting);
    GHashTable *tried;
} Landscape;

static bool measure(void *data, const Setting *const *settings, size_t count, double *costs) {
    Landscape *landscape = data;
    for (size_t i = 0; i < count; i++) {
        g_hash_table_add(landscape->tried, (void *)settings[i]);
        costs[i] = landscape->cost(settings[i]);
    }
    return true;
}

static bool has(const Setting *setting, uint32_t knob) {
    return setting_has(setting, (Choice){knob, 0});
}

// One switch helps, two help only together, one is rejected, and one in 25 does harm.
static double switches_cost(const Setting *setting) {
    if (has(setting, BROKEN)) return INFINITY;
    double cost =
        (has(setting, GOOD) ? 90 : 100) * (has(setting, LEFT) && has(setting, RIGHT) ? 0.8 : 1);
    for (uint32_t knob = 0; knob < KNOBS; knob += HARM_STRIDE) cost *= has(setting, knob) ? 1.3 : 1;
    return cost;
}

static double valley_cost(const Setting *setting) {
    return setting->count ? 1 + fabs((double)setting->choices[0].value - BEST_VALUE) : 500;
}

static FlagSpace *switches_new(void) {
    FlagSpace *space = flag_space_new();
    for (unsigned knob = 0; knob < KNOBS; knob++) {
        g_autofree char *flag = g_strdup_printf("-D%u", knob);
        g_assert_true(flag_space_add(space, flag, NULL));
    }
    return space;
}

static void assert_finds(FlagSpace *space, double (*cost)(const Setting *), uint32_t seed,
                         const char *expected) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    Judge judge = {measure, &(Landscape){cost, tried}, 1 + seed % 4, 0.005};
    g_autofree char *found = setting_text(search_run(space, &judge, seed));
    g_assert_cmpstr(found, ==, expected);
}

static void test_finds_a_pair_among_many(void) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(FlagSpace) space = switches_new();
        assert_finds(space, switches_cost, seed, "-D17 -D60 -D140");
    }
}

static void test_finds_the_bottom_of_a_range(void) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(FlagSpace) space = flag_space_new();
        g_assert_true(flag_space_add(space, "-DN={0..1000}", NULL));
        assert_finds(space, valley_cost, seed, "-DN=137");
    }
}

static void test_reduction_takes_few_trials(void) {
    g_autoptr(FlagSpace) space = switches_new();
    const Setting *setting = setting_base(space);
    for (uint32_t knob = 0; knob < KNOBS; knob++)
        if (knob != BROKEN && knob % HARM_STRIDE)
            setting = setting_with(setting, &(Choice){knob, 0}, 1);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    Judge judge = {measure, &(Landscape){switches_cost, tried}, 1, 0.005};
    g_assert_true(search_reduce(&judge, &setting));
    g_autofree char *found = setting_text(setting);
    g_assert_cmpstr(found, ==, "-D17 -D60 -D140");
    // Two halves at each of 8 levels, for each of three.
    g_assert_cmpuint(g_hash_table_size(tried), <=, 2 * 8 * 3);
}

// One switch in ten takes 1 off, another adds a half, and one is rejected.
static double small_gains_cost(const Setting *setting) {
    if (has(setting, BROKEN)) return INFINITY;
    double cost = 100;
    for (uint32_t knob = 0; knob < KNOBS; knob++)
        if (has(setting, knob)) cost += knob % 10 == 0 ? -1 : knob % 10 == 5 ? 0.5 : 0;
    return cost;
}

static void test_exploring_gathers_many_small_gains(void) {
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(FlagSpace) space = switches_new();
        g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
        g_autoptr(GPtrArray) known = g_ptr_array_new();
        g_ptr_array_add(known, (void *)setting_base(space));
        explore_run(known,
                    &(Judge){measure, &(Landscape){small_gains_cost, tried}, 1 + seed % 4, 0.001},
                    seed);
        g_autofree const Setting **all = (void *)g_hash_table_get_keys_as_array(tried, NULL);
        double least = INFINITY;
        unsigned rejected = 0;
        for (const Setting **each = all; *each; each++) {
            least = MIN(least, small_gains_cost(*each));
            rejected += isinf(small_gains_cost(*each)) != 0;
        }
        // The best is 80. Tossing a coin for each switch gives 95 ± 2.5: 82 once in ten million.
        g_assert_cmpfloat(least, <=, 82);
        // One brood of 12, and 8 halvings to find the cause. It is never tried after that.
        g_assert_cmpuint(rejected, <=, 12 + 8);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tune/finds-a-pair-among-many", test_finds_a_pair_among_many);
    g_test_add_func("/tune/finds-the-bottom-of-a-range", test_finds_the_bottom_of_a_range);
    g_test_add_func("/tune/reduction-takes-few-trials", test_reduction_takes_few_trials);
    g_test_add_func("/tune/exploring-gathers-many-small-gains",
                    test_exploring_gathers_many_small_gains);
    return g_test_run();
}
