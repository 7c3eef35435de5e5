// The history's store, as the commands that run benchmarks use it.
#include "history/points.h"
#include "history/store.h"

#include <glib/gstdio.h>
#include <math.h>

typedef struct {
    char *folder, *path;
    History *history;
} Store;

static void set_up(Store *store, G_GNUC_UNUSED const void *data) {
    store->folder = g_dir_make_tmp(NULL, NULL);
    store->path = g_build_filename(store->folder, "history.db", NULL);
    store->history = history_open(store->path, HISTORY_MAY_CREATE, NULL);
    g_assert_nonnull(store->history);
}

static void tear_down(Store *store, G_GNUC_UNUSED const void *data) {
    history_close(store->history);
    g_assert_cmpint(g_remove(store->path), ==, 0);
    g_assert_cmpint(g_rmdir(store->folder), ==, 0);
    g_free(store->path);
    g_free(store->folder);
}

static Result result_at(Commit commit, double value) {
    return (Result){
        .commit = commit,
        .series = {"parse", "instructions", .origin = ORIGIN_SIMULATED, .cpu_model = "generic"},
        .configuration = "one",
        .value = value,
    };
}

static size_t add(Store *store, Result result) {
    size_t added = 0;
    g_assert_true(history_add(store->history, &result, 1, &added, NULL));
    return added;
}

// The values of every series, as "1 2 3 | 4".
static void assert_trends(const Store *store, const char *expected) {
    g_autoptr(History) history = history_open(store->path, HISTORY_MUST_EXIST, NULL);
    g_autoptr(GArray) all = history_series(history, NULL);
    g_autoptr(CommitOrder) order = commit_order_load(history, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < all->len; i++) {
        g_autoptr(GArray) points =
            history_points(history, order, &g_array_index(all, StoredSeries, i), NULL);
        if (i) g_string_append(text, "| ");
        for (guint j = 0; j < points->len; j++)
            g_string_append_printf(text, "%.15g ", g_array_index(points, Point, j).value);
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_order(Store *store, G_GNUC_UNUSED const void *data) {
    add(store, result_at((Commit){"d", .date_s = 100, .depth = 4}, 4));
    add(store, result_at((Commit){"b", .date_s = 100, .depth = 2}, 2));
    add(store, result_at((Commit){"e", .date_s = 300, .depth = 5}, 5));
    add(store, result_at((Commit){"c", .date_s = 90, .depth = 3}, 3)); // a wrong clock
    add(store, result_at((Commit){"late", .date_s = 400}, 6));
    add(store, result_at((Commit){"between", .date_s = 200}, 4.5));
    add(store, result_at((Commit){"a", .date_s = 999}, 1));
    assert_trends(store, "2 3 4 4.5 5 6 1");
    add(store, result_at((Commit){"a", .date_s = 100, .depth = 1}, 1));
    assert_trends(store, "1 2 3 4 4.5 5 6");
}

static void test_series_stay_apart(Store *store, G_GNUC_UNUSED const void *data) {
    Result result = result_at((Commit){.hash = "a"}, 123456789012345);
    add(store, result);
    result.value = 2;
    result.series.cpu_model = "zen5";
    add(store, result);
    result.value = 3;
    result.series.machine = "other";
    add(store, result);
    assert_trends(store, "123456789012345 | 2 | 3");
}

static void test_points(Store *store, G_GNUC_UNUSED const void *data) {
    Result result = result_at((Commit){.hash = "a"}, 0), failure = result;
    failure.status = RESULT_RUN_FAILED;
    g_assert_cmpuint(add(store, failure), ==, 1);
    g_assert_cmpuint(add(store, failure), ==, 0);
    assert_trends(store, "nan");
    for (int i = 1; i <= 3; i++) add(store, result_at(result.commit, i * i));
    failure.message = "again";
    add(store, failure);
    assert_trends(store, "4");
    result.configuration = "two";
    result.value = 70;
    add(store, result);
    assert_trends(store, "70");
}

static bool is_any(G_GNUC_UNUSED const char *toolchain, G_GNUC_UNUSED void *data) {
    return true;
}

static void test_reuse(Store *store, G_GNUC_UNUSED const void *data) {
    Result stored = result_at((Commit){.hash = "a"}, 7), wanted = result_at(stored.commit, 0);
    bool found = true;
    g_assert_true(history_find(store->history, &wanted, is_any, NULL, &found, NULL) && !found);
    stored.off_trend = true;
    add(store, stored);
    assert_trends(store, "");
    g_assert_true(history_find(store->history, &wanted, is_any, NULL, &found, NULL) && found);
    g_assert_cmpfloat(wanted.value, ==, 7);
    g_assert_cmpuint(add(store, wanted), ==, 0);
    assert_trends(store, "7");

    stored.configuration = wanted.configuration = "two";
    g_assert_true(history_find(store->history, &wanted, is_any, NULL, &found, NULL) && !found);
    stored.status = RESULT_BUILD_FAILED;
    stored.message = "no rule";
    add(store, stored);
    g_assert_true(history_find(store->history, &wanted, is_any, NULL, &found, NULL) && found);
    g_assert_true(wanted.status == RESULT_BUILD_FAILED && isnan(wanted.value));
    g_assert_cmpstr(wanted.message, ==, "no rule");
}

static void test_all_or_none(Store *store, G_GNUC_UNUSED const void *data) {
    Result results[] = {result_at((Commit){.hash = "a"}, 1), result_at((Commit){.hash = "b"}, NAN)};
    g_assert_false(history_add(store->history, results, 2, NULL, NULL));
    assert_trends(store, "");
    g_assert_cmpuint(add(store, results[0]), ==, 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add("/history/order", Store, NULL, set_up, test_order, tear_down);
    g_test_add("/history/series", Store, NULL, set_up, test_series_stay_apart, tear_down);
    g_test_add("/history/points", Store, NULL, set_up, test_points, tear_down);
    g_test_add("/history/reuse", Store, NULL, set_up, test_reuse, tear_down);
    g_test_add("/history/all-or-none", Store, NULL, set_up, test_all_or_none, tear_down);
    return g_test_run();
}
