#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_host.h"

#include <string.h>

static CpuModel host_of(const char *machine) {
    g_autofree char *root = g_build_filename("tests/unit/machines", machine, NULL);
    g_autofree char *text = cpu_host_model_text(root);
    CpuModel model;
    g_assert_true(cpu_model_from_text(text, &model, NULL));
    return model;
}

static void test_known_hosts(void) {
    CpuModel genoa = host_of("genoa"), graviton = host_of("graviton2");
    g_assert_cmpstr(genoa.name, ==, "zen4");
    g_assert_cmpstr(graviton.name, ==, "neoverse-n1");
}

// Its second cache has 0 ways, and it lists no third.
static void test_unknown_host(void) {
    CpuModel model = host_of("unknown");
    g_assert_cmpuint(model.l1d.entries, ==, 48 * 1024 / 64);
    g_assert_cmpuint(model.l1d.ways, ==, 12);
    g_assert_cmpuint(model.l2.entries, ==, 1024 * 1024 / 64);
}

static void assert_possible(CpuTable table) {
    g_assert_true(table.entries == 0 || (table.ways > 0 && table.entries % table.ways == 0));
}

// Whatever is accepted must be safe for the models, and must survive being stored.
static void test_damaged_text(void) {
    static const char alphabet[] = "0123456789KMG.=[]#-e \n\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CpuModel model, again;
    g_assert_true(cpu_model_load("zen5", NULL, &model, NULL));
    g_autofree char *whole = cpu_model_to_text(&model);
    int accepted = 0, first_value = (int)(strstr(whole, "rules") - whole);
    for (int round = 0; round < 3000; round++) {
        g_autofree char *text = g_strdup(whole);
        text[g_rand_int_range(random, first_value, (int)strlen(whole))] =
            alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        if (!cpu_model_from_text(text, &model, NULL)) continue;
        accepted++;
        const CpuTable tables[] = {
            model.l1i,  model.l1d,  model.l2,    model.llc,
            model.itlb, model.dtlb, model.l2tlb, model.predictor.target_buffer};
        for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) assert_possible(tables[i]);
        g_autofree char *stored = cpu_model_to_text(&model);
        g_assert_true(cpu_model_from_text(stored, &again, NULL));
        g_autofree char *stored_again = cpu_model_to_text(&again);
        g_assert_cmpstr(stored_again, ==, stored);
    }
    g_assert_cmpint(accepted, >, 100);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu-model/known-hosts", test_known_hosts);
    g_test_add_func("/cpu-model/unknown-host", test_unknown_host);
    g_test_add_func("/cpu-model/damaged-text", test_damaged_text);
    return g_test_run();
}
