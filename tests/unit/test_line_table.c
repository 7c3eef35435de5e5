// The table of contended lines keeps the heavy ones in bounded memory, and loses no cost.
#include "analysis/cachelines.h"
#include "collect/cachelines/line_table.h"

static const LineLimits small = {64, 256};
static const LineCosts one_miss = {.misses = 1, .stall_cycles = 100};

static LineName line_at(uint64_t number) {
    return (LineName){64 * number, 1};
}

static LineUser reader(uint32_t thread, uint32_t block) {
    return (LineUser){.thread = thread, .block = block, .kind = LINE_READ, .size_bytes = 8};
}

static void add(LineTable *table, LineName name, LineUser user, LineCosts costs,
                bool is_contended) {
    line_table_add(table, name, user, (LineAccesses){1, costs, is_contended});
}

static uint64_t misses_of_block(const Line *line, uint32_t block) {
    uint64_t misses = 0;
    for (const LineUse *use = line->uses; use; use = use->next)
        misses += use->user.block == block ? use->costs.misses : 0;
    return misses;
}

static void test_a_hot_line_outlasts_a_stream(void) {
    enum { STREAM = 200000, HOT_EVERY = 10, HOT_BLOCK = 1, STREAM_BLOCK = 2 };
    g_autoptr(LineTable) table = line_table_new(64, small);
    for (uint64_t i = 0; i < STREAM; i++) {
        add(table, line_at(1 + i), reader(1, STREAM_BLOCK), one_miss, false);
        // It begins only when the table has long been full.
        if (i >= STREAM / 2 && i % HOT_EVERY == 0)
            add(table, line_at(0), reader(2, HOT_BLOCK), one_miss, false);
    }
    g_autoptr(GPtrArray) lines = line_table_finish(table, (LineLimits){UINT32_MAX, UINT32_MAX});
    g_assert_cmpuint(lines->len, <=, small.lines);
    const Line *hot = lines->pdata[0], *rest = line_table_rest(table);
    g_assert_cmpuint(hot->name.address, ==, 0);
    g_assert_cmpuint(hot->costs.misses, >=, STREAM / 2 / HOT_EVERY - 2);
    g_assert_cmpuint(hot->costs.misses + misses_of_block(rest, HOT_BLOCK), ==,
                     STREAM / 2 / HOT_EVERY);
    g_assert_cmpuint(lines->len - 1 + misses_of_block(rest, STREAM_BLOCK), ==, STREAM);
    g_assert_cmpuint(rest->use_count, ==, 2);
}

static void test_many_threads_on_one_line_are_merged(void) {
    enum { THREADS = 20000 };
    g_autoptr(LineTable) table = line_table_new(64, (LineLimits){64, THREADS / 2});
    for (uint32_t thread = 1; thread <= THREADS; thread++)
        add(table, line_at(1), reader(thread, 1), one_miss, true);
    g_autoptr(GPtrArray) lines = line_table_finish(table, (LineLimits){1, THREADS / 2});
    g_assert_cmpuint(((Line *)lines->pdata[0])->costs.misses, ==, THREADS);
}

static void test_spaces_and_free_uses(void) {
    g_autoptr(LineTable) table = line_table_new(64, small);
    add(table, line_at(1), reader(1, 1), (LineCosts){0}, false); // is forgotten
    add(table, line_at(1), reader(2, 1), (LineCosts){0}, true);
    add(table, line_at(1), reader(3, 1), one_miss, false);
    add(table, line_at(1), reader(4, 1), (LineCosts){0}, false);
    add(table, (LineName){64, 2}, reader(5, 1), (LineCosts){.misses = 1}, false);
    add(table, line_at(2), reader(1, 1), (LineCosts){0}, true); // never costs anything
    g_autoptr(GPtrArray) lines = line_table_finish(table, small);
    g_assert_cmpuint(lines->len, ==, 2);
    g_assert_cmpuint(((Line *)lines->pdata[0])->use_count, ==, 3);
    g_assert_cmpuint(line_table_rest(table)->use_count, ==, 0);
}

// Thread 1 has 100 false misses on bytes 16 to 19, and uses bytes 0 to 3 just after each.
static uint64_t true_misses_after_writes(uint32_t writer, uint8_t offset, uint64_t writes,
                                         uint32_t kept_lines) {
    g_autoptr(LineTable) table = line_table_new(64, small);
    const LineUser miss = {0xf000f, .thread = 1, .kind = LINE_READ, .offset = 16, .size_bytes = 4};
    const LineUser write = {
        .thread = writer, .kind = LINE_WRITTEN, .offset = offset, .size_bytes = 4};
    line_table_add(table, line_at(1), miss, (LineAccesses){100, .costs.misses = 100});
    line_table_add(table, line_at(1), write, (LineAccesses){.count = writes});
    g_autoptr(GPtrArray) lines = line_table_finish(table, (LineLimits){kept_lines, 100});
    return (kept_lines ? (const Line *)lines->pdata[0] : line_table_rest(table))->costs.true_misses;
}

static void test_a_miss_that_is_needed_anyway_is_true(void) {
    for (uint32_t kept_lines = 0; kept_lines <= 1; kept_lines++) {
        g_assert_cmpuint(true_misses_after_writes(2, 0, 100, kept_lines), ==, 100);
        g_assert_cmpuint(true_misses_after_writes(2, 0, 1, kept_lines), ==, 0);
        g_assert_cmpuint(true_misses_after_writes(2, 4, 100, kept_lines), ==, 0);
        g_assert_cmpuint(true_misses_after_writes(1, 0, 100, kept_lines), ==, 0);
    }
}

static void test_bytes_as_text(void) {
    const LineBytes whole = line_use_bytes(&(ProfileLineUse){.size_bytes = 128});
    const LineBytes last = line_use_bytes(&(ProfileLineUse){.offset = 120, .size_bytes = 4000});
    g_autofree char *all = line_bytes_text(whole), *ends = line_bytes_text(last | 5),
                    *many = line_bytes_text(0x555);
    g_assert_cmpstr(all, ==, "0-127");
    g_assert_cmpstr(ends, ==, "0,2,120-127");
    g_assert_cmpstr(many, ==, "0,2,4,6,...");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/line-table/stream", test_a_hot_line_outlasts_a_stream);
    g_test_add_func("/line-table/many-threads", test_many_threads_on_one_line_are_merged);
    g_test_add_func("/line-table/spaces-and-free-uses", test_spaces_and_free_uses);
    g_test_add_func("/line-table/bytes-as-text", test_bytes_as_text);
    g_test_add_func("/line-table/needed-anyway", test_a_miss_that_is_needed_anyway_is_true);
    return g_test_run();
}
