#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_host.h"

#include <glib/gstdio.h>
#include <string.h>

static CpuModel host_under(const char *root) {
    g_autofree char *text = cpu_host_model_text(root);
    CpuModel model;
    g_assert_true(cpu_model_from_text(text, &model, NULL));
    return model;
}

static CpuModel host_of(const char *machine) {
    g_autofree char *root = g_build_filename("tests/unit/machines", machine, NULL);
    return host_under(root);
}

// Adds the file and each folder that it makes to `made`.
static void make_file(GPtrArray *made, const char *name, const char *text) {
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    g_autoptr(GString) path = g_string_new(made->pdata[0]);
    for (char **part = parts; *part; part++) {
        g_string_append_printf(path, "/%s", *part);
        if (!part[1] || g_mkdir(path->str, 0700) == 0) g_ptr_array_add(made, g_strdup(path->str));
    }
    g_assert_true(g_file_set_contents_full(path->str, text, -1, 0, 0600, NULL));
}

// `caches` has the kernel's level, type, size and ways of each, all separated by spaces.
static CpuModel host_with(const char *vendor, int family, int model, const char *caches) {
    static const char *const attributes[] = {"level", "type", "size", "ways_of_associativity"};
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(made, g_dir_make_tmp("misscope-host-XXXXXX", NULL));
    g_autofree char *cpuinfo = g_strdup_printf("vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n",
                                               vendor, family, model);
    make_file(made, "proc/cpuinfo", cpuinfo);
    g_auto(GStrv) words = g_strsplit(caches, " ", -1);
    for (int i = 0; words[i]; i++) {
        g_autofree char *name = g_strdup_printf("sys/devices/system/cpu/cpu0/cache/index%d/%s",
                                                i / 4, attributes[i % 4]);
        make_file(made, name, words[i]);
    }
    CpuModel host = host_under(made->pdata[0]);
    for (guint i = made->len; i-- > 0;) g_assert_cmpint(g_remove(made->pdata[i]), ==, 0);
    return host;
}

#define AMD "AuthenticAMD"
#define INTEL "GenuineIntel"

// The ranges are those of Linux's amd.c and intel-family.h. Both ends of each are tried.
static void test_families(void) {
    static const char unknown[] = "generic with this machine's caches";
    static const struct {
        const char *vendor;
        int family, first, last;
        const char *name;
    } ranges[] = {
        {AMD, 0x17, 0x00, 0x2f, "zen1"},           {AMD, 0x17, 0x30, 0x4f, "zen2"},
        {AMD, 0x17, 0x50, 0x5f, "zen1"},           {AMD, 0x17, 0x60, 0x7f, "zen2"},
        {AMD, 0x17, 0x80, 0x8f, unknown},          {AMD, 0x17, 0x90, 0x91, "zen2"},
        {AMD, 0x17, 0xa0, 0xaf, "zen2"},           {AMD, 0x19, 0x00, 0x0f, "zen3"},
        {AMD, 0x19, 0x10, 0x1f, "zen4"},           {AMD, 0x19, 0x20, 0x5f, "zen3"},
        {AMD, 0x19, 0x60, 0x8f, "zen4"},           {AMD, 0x19, 0x90, 0xaf, "zen4"},
        {AMD, 0x19, 0xb0, 0xff, unknown},          {AMD, 0x1a, 0x00, 0x2f, "zen5"},
        {AMD, 0x1a, 0x30, 0x3f, unknown},          {AMD, 0x1a, 0x40, 0x4f, "zen5"},
        {AMD, 0x1a, 0x50, 0x5f, unknown},          {AMD, 0x1a, 0x60, 0x7f, "zen5"},
        {AMD, 0x1a, 0x80, 0xcf, unknown},          {AMD, 0x1a, 0xd0, 0xd7, "zen5"},
        {AMD, 0x1a, 0xd8, 0xef, unknown},          {INTEL, 6, 0x55, 0x55, "skylake"},
        {INTEL, 6, 0x6a, 0x6a, "ice-lake"},        {INTEL, 6, 0x6c, 0x6c, "ice-lake"},
        {INTEL, 6, 0x7d, 0x7e, unknown},           {INTEL, 6, 0x8f, 0x8f, "sapphire-rapids"},
        {INTEL, 6, 0xcf, 0xcf, "sapphire-rapids"}, {INTEL, 6, 0xad, 0xae, "granite-rapids"},
        {INTEL, 6, 0xaf, 0xaf, unknown},           {INTEL, 0x19, 0x01, 0x01, unknown},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        CpuModel first = host_with(ranges[i].vendor, ranges[i].family, ranges[i].first, "");
        CpuModel last = host_with(ranges[i].vendor, ranges[i].family, ranges[i].last, "");
        g_assert_cmpstr(first.name, ==, ranges[i].name);
        g_assert_cmpstr(last.name, ==, ranges[i].name);
    }
}

static void test_the_kernels_caches_where_they_differ(void) {
    CpuModel same = host_with(AMD, 0x1a, 2, "1 Data 48K 12 2 Unified 1024K 16 3 Unified 32768K 16");
    g_assert_cmpstr(same.name, ==, "zen5");
    CpuModel stacked = host_with(AMD, 0x1a, 0x44, "1 Data 48K 12 3 Unified 98304K 16");
    g_assert_cmpstr(stacked.name, ==, "zen5 with this machine's caches");
    g_assert_cmpuint(stacked.llc.entries, ==, (96 << 20) / 64);
    g_assert_cmpuint(stacked.llc_share, ==, same.llc_share);
    g_assert_cmpuint(stacked.dtlb.entries, ==, 96);
    CpuModel emerald = host_with(INTEL, 6, 0xcf, "1 Instruction 64K 16 3 Unified 266240K 20");
    g_assert_cmpuint(emerald.l1i.entries, ==, 1024);
    g_assert_cmpuint(emerald.l1d.entries, ==, 768);
    g_assert_cmpuint(emerald.llc.entries, ==, (260 << 20) / 64);
    g_assert_cmpuint(emerald.llc.ways, ==, 20);
}

static void test_nonsense_from_a_hypervisor(void) {
    static const char *const reports[] = {
        "2 Unified 0K 8",
        "2 Unified 512K 0",
        "2 Unified 512K 7",
        "3 Unified 1K 1",
        "3 Unified 8388608K 16",
        "1 Data 4096K 8",
        "1 Data large some",
        "4 Unified 131072K 16",
        "1 Data 32K 8 2 Unified 4096K 16 3 Unified 16384K 16", // QEMU's two sets
        "1 Data 64K 2 2 Unified 512K 16 3 Unified 16384K 16",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        CpuModel host = host_with(INTEL, 6, 0x55, reports[i]);
        g_assert_cmpstr(host.name, ==, "skylake");
    }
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
    g_test_add_func("/cpu-model/families", test_families);
    g_test_add_func("/cpu-model/kernels-caches", test_the_kernels_caches_where_they_differ);
    g_test_add_func("/cpu-model/nonsense", test_nonsense_from_a_hypervisor);
    g_test_add_func("/cpu-model/unknown-host", test_unknown_host);
    g_test_add_func("/cpu-model/damaged-text", test_damaged_text);
    return g_test_run();
}
