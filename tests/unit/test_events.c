// The spellings of -e, on a made-up machine.
#include "base/folder.h"
#include "collect/pmu/event_parser.h"
#include "collect/pmu/kernel_files.h"
#include "support/kernel_root.h"

#include <string.h>

static const char *const machine[][2] = {
    {PMUS "cpu/type", "4"},
    {PMUS "cpu/format/event", "config:0-7,32-35"},
    {PMUS "cpu/format/umask", "config:8-15"},
    {PMUS "cpu/format/edge", "config:18"},
    {PMUS "cpu/format/ldlat", "config1:0-15"},
    {PMUS "cpu/format/future", "config9:0"},
    {PMUS "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {PMUS "cpu/events/by-node", "event=1,umask=?"},
    {PMUS "imc_0/type", "20"},
    {PMUS "imc_0/cpumask", "0"},
    {PMUS "imc_1/type", "21"},
    {PMUS "imc_1/cpumask", "0"},
    {PMUS "imc_free/type", "22"},
    {"sys/kernel/tracing/events/irq/enter/id", "7"},
    {"sys/kernel/tracing/events/irq/exit/id", "8"},
    {"sys/kernel/tracing/events/irq/filter", "none"},
};

// Each event as name=type:config[:config1], then what is set, and a space.
static char *describe(const GPtrArray *events) {
    GString *text = g_string_new("");
    for (guint i = 0; i < events->len; i++) {
        const HardwareEvent *event = events->pdata[i];
        g_string_append(text, event->name);
        for (guint e = 0; e < event->encodings->len; e++) {
            const struct perf_event_attr *attr = &hardware_event_encoding(event, e)->attr;
            g_string_append_printf(text, "=%u:%llx", attr->type, attr->config);
            if (attr->config1) g_string_append_printf(text, ":%llx", attr->config1);
            if (attr->exclude_user) g_string_append(text, "-user");
            if (attr->exclude_kernel) g_string_append(text, "-kernel");
            if (attr->precise_ip) g_string_append_printf(text, "+p%d", (int)attr->precise_ip);
            if (attr->sample_period)
                g_string_append_printf(text, "+%c%llu", attr->freq ? 'F' : 'c',
                                       attr->sample_period);
        }
        if (event->group) g_string_append_printf(text, "@%u", event->group);
        g_string_append(text, event->unavailable ? "? " : " ");
    }
    return g_strchomp(g_string_free(text, FALSE));
}

// The numbers are those of perf_event_open(2).
static void test_spellings(void) {
    static const char *const cases[][2] = {
        {"cpu-cycles,Branch-Misses:k, cs", "cpu-cycles=0:0 Branch-Misses:k=0:5-user cs=1:3"},
        {"cycles:upp,cycles:upp,cycles:uk", "cycles:upp=0:0-kernel+p2 cycles:uk=0:0"},
        {"dTLB-store-misses,LLC-prefetches", "dTLB-store-misses=3:10103 LLC-prefetches=3:202"},
        {"r01c2:u,r0xdead", "r01c2:u=4:1c2-kernel r0xdead=4:dead"},
        {"cpu/event=0x1c2,umask=3,edge/u,cs",
         "cpu/event=0x1c2,umask=3,edge/u=4:1000403c2-kernel cs=1:3"},
        {"mem-loads,cpu/mem-loads,ldlat=30,name=slow/", "mem-loads=4:1cd:3 slow=4:1cd:1e"},
        {"cpu/r20/,imc/config=5/", "cpu/r20/=4:20 imc/config=5/=20:5=21:5"},
        {"cycles/period=1000/k,cs/freq=9/",
         "cycles/period=1000/k=0:0-user+c1000 cs/freq=9/=1:3+F9"},
        {"{cycles,faults:p}:u,cs,{cycles}",
         "cycles:u=0:0-kernel@1 faults:pu=1:2-kernel+p1@1 cs=1:3 cycles=0:0@2"},
        {"irq:exit:k,irq:*", "irq:exit:k=2:8-user irq:enter=2:7 irq:exit=2:8"},
        {"returns,arm_spe_0//", "returns? arm_spe_0//?"},
        {"imc_?/config=5/,*\xca\xfc//", "imc_?/config=5/=20:5=21:5 *\xca\xfc//?"},
        {"cs/name='a,b'/,cycles:W", "a,b=1:3 cycles:W=0:0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) events = hardware_events_parse(cases[i][0], &error);
        g_assert_no_error(error);
        g_autofree char *text = describe(events);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

static void test_faults(void) {
    static const char *const cases[][2] = {
        {",", "names no event"},
        {":u", "names no event"},
        {"cycels", "did you mean 'cycles'"},
        {"irq:none", "unknown event"},
        {"none:*", "unknown event"},
        {"cycles:x", "unknown modifier"},
        {"{cycles,{cs}}", "cannot read the group"},
        {"cycles}", "cannot read the group"},
        {"{cycles}:x", "cannot read the group"},
        {"cpu/umask=256/", "the most is 0xff"},
        {"cpu/event=ten/", "needs a number"},
        {"cpu/colour=1/", "its terms are config, edge, event"},
        {"by-node", "write cpu/by-node,umask=?/"},
        {"cpu/future/", "cannot set"},
        {"cpu/event=1/x", "write pmu/term=value"},
        {"cycles/umask=1/", "takes the terms"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(hardware_events_parse(cases[i][0], &error));
        if (!strstr(error->message, cases[i][1]))
            g_error("%s gives: %s", cases[i][0], error->message);
    }
}

static void test_random_lists(void) {
    static const char *const pieces[] = {
        "cycles", "cpu", "irq", "r1", "event", "name", "mem-loads", "u",  "*", ",", ",",
        "/",      "/",   ":",   "=",  "{",     "}",    " ",         "0x", "7", ".", "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 1500; round++) {
        g_autoptr(GString) list = g_string_new("");
        for (int left = g_rand_int_range(random, 0, 8); left; left--)
            g_string_append(list, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) events = hardware_events_parse(list->str, &error);
        g_assert_true(!events != !error);
    }
}

static void test_cpu_lists(void) {
    g_autoptr(GArray) cpus = cpu_list_parse("8,0-2,1");
    g_assert_cmpuint(cpus->len, ==, 4);
    g_assert_true(memcmp(cpus->data, (int[]){0, 1, 2, 8}, 4 * sizeof(int)) == 0);
    const char *const bad[] = {"", "1,", "2-1", "-1", "1-", "0x1", "0-65536"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) g_assert_null(cpu_list_parse(bad[i]));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autofree char *root = kernel_root_new(machine, G_N_ELEMENTS(machine));
    g_test_add_func("/events/spellings", test_spellings);
    g_test_add_func("/events/faults", test_faults);
    g_test_add_func("/events/random-lists", test_random_lists);
    g_test_add_func("/events/cpu-lists", test_cpu_lists);
    int status = g_test_run();
    folder_remove(root, NULL);
    return status;
}
