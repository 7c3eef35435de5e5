#include "view/common/chart.h"
#include "view/common/palette.h"
#include "view/html/chart.h"
#include "view/text/chart.h"

#include <math.h>
#include <string.h>

static char *printed(const Chart *chart, int columns, int rows) {
    GString *out = g_string_new("");
    chart_print(out, chart, columns, rows, palette_for(-1));
    return g_string_free(out, false);
}

static void assert_label(const ChartScale *scale, double value, const char *expected) {
    g_autofree char *label = chart_label(scale, value);
    g_assert_cmpstr(label, ==, expected);
}

static void test_step_in_characters(void) {
    ChartSeries series = {"a\033", (double[]){1024, 2048, 4096}, (double[]){1, 1, 4}, 3};
    ChartMarker markers[] = {{.x = 2048, .label = "L1"}, {.x = 8192, .label = "beyond the data"}};
    Chart chart = {{.title = "size", .is_log = true, .is_bytes = true},
                   {.title = "ns", .is_log = true},
                   &series,
                   1,
                   markers,
                   2};
    g_autofree char *text = printed(&chart, 7, 3);
    g_assert_cmpstr(text, ==,
                    "ns   ● a\\x1b\n"
                    " 4 ┤   ┊  ●\n"
                    " 2 ┤   ┊··\n"
                    " 1 ┤●··●\n"
                    "   └┬──┬──┬ size\n"
                    "   1K 2K 4K\n"
                    "       ↑ L1\n");
}

static void test_close_values_get_digits(void) {
    ChartSeries series = {.y = (double[]){1000010, 1000050}, .count = 2};
    Chart chart = {.x = {.names = (const char *[]){"old", "new"}, .name_count = 2},
                   .series = &series,
                   .series_count = 1};
    ChartScale x, y;
    g_assert_true(chart_scales(&chart, &x, &y));
    g_assert_cmpuint(y.tick_count, ==, 5);
    assert_label(&y, y.ticks[1], "1.00002M");
    g_assert_cmpuint(x.tick_count, ==, 2);
    assert_label(&x, x.ticks[1], "new");
    assert_label(&x, 2, "");
}

static void test_any_values_stay_inside(void) {
    static const double values[] = {0,    1,          -1,    1e-320, 1e-200, 3,
                                    1e18, 1e18 + 128, 9e299, -9e299, NAN,    INFINITY};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 2000; trial++) {
        double y[3];
        for (int i = 0; i < 3; i++) y[i] = values[g_rand_int(random) % G_N_ELEMENTS(values)];
        ChartSeries series = {.y = y, .count = g_rand_int(random) % 4};
        Chart chart = {.y = {.is_log = trial & 1, .from_zero = trial & 2},
                       .series = &series,
                       .series_count = 1};
        g_autofree char *text = printed(&chart, 20, 5);
        json_t *value = chart_page_value(&chart), *point;
        g_assert_cmpint(json_is_null(value), ==, !strstr(text, "●"));
        size_t i;
        json_t *points =
            json_object_get(json_array_get(json_object_get(value, "series"), 0), "points");
        json_array_foreach(points, i, point)
            g_assert_cmpfloat(fabs(json_real_value(json_array_get(point, 1)) - 0.5), <=, 0.5);
        json_decref(value);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/chart/step-in-characters", test_step_in_characters);
    g_test_add_func("/chart/close-values-get-digits", test_close_values_get_digits);
    g_test_add_func("/chart/any-values-stay-inside", test_any_values_stay_inside);
    return g_test_run();
}
