#include "format/callgrind/read.h"

#include "support/every_view.h"

#include <string.h>

// Changes a byte, or inserts, deletes or repeats a piece.
static void mutate(GString *text, GRand *random) {
    static const char *const pieces[] = {"\n",
                                         " ",
                                         "(",
                                         ")",
                                         "*",
                                         "-",
                                         "+",
                                         "0x",
                                         "/",
                                         "(9)",
                                         "18446744073709551615",
                                         "\r",
                                         "\xff",
                                         "\ncalls=1 0\n",
                                         "\ncalls=0 0\n",
                                         "\nfn=(1)\n",
                                         "\ncfn=(1)\n",
                                         "\nevents: A B\n",
                                         "\njump=1 0 0\n"};
    int at = g_rand_int_range(random, 0, (int)text->len);
    int length = g_rand_int_range(random, 1, MIN(40, (int)text->len - at) + 1);
    g_autofree char *piece = g_strndup(text->str + at, (gsize)length);
    switch (g_rand_int_range(random, 0, 4)) {
    case 0:
        text->str[at] = (char)g_rand_int(random);
        break;
    case 1:
        g_string_insert(text, at, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        break;
    case 2:
        g_string_erase(text, at, length);
        break;
    default:
        g_string_insert(text, g_rand_int_range(random, 0, (int)text->len), piece);
    }
}

static void check_sites_add_up(const Profile *profile) {
    for (uint32_t event = 0; event < profile->events.count; event++) {
        uint64_t sum = 0;
        for (uint32_t site = 0; site < profile->sites.count; site++)
            sum += profile_cost(&profile->sites, site, event);
        g_assert_cmpuint(sum, ==, profile_event(profile, event)->total);
    }
}

static void test_mutations(void) {
    g_autofree char *seed = NULL;
    g_assert_true(g_file_get_contents("tests/data/every-feature.callgrind", &seed, NULL, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0, rounds = 4000;
    for (int round = 0; round < rounds; round++) {
        g_autoptr(GString) text = g_string_new(seed);
        for (int i = 0; i <= round % 3; i++) mutate(text, random);
        g_autofree char *exact = g_memdup2(text->str, text->len); // no NUL to stop an overrun
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = callgrind_parse(exact, text->len, "input", &error);
        if (!profile) {
            g_assert_true(g_str_has_prefix(error->message, "input, line "));
            continue;
        }
        accepted++;
        check_sites_add_up(profile);
        run_every_view(profile);
    }
    g_assert_cmpint(accepted, >, rounds / 10);
    g_assert_cmpint(accepted, <, rounds * 9 / 10);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/callgrind/mutations", test_mutations);
    return g_test_run();
}
