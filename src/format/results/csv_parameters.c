#include "format/results/csv_parameters.h"

#include "base/numbers.h"
#include "base/suggest.h"
#include "format/results/spelling.h"

#include <string.h>

// All texts of a table that are equal are one pointer, so tuples of them are compared as such.
typedef struct {
    const void *parts[6];
} CellTuple;

static guint hash_tuple(const void *data) {
    const CellTuple *tuple = data;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(tuple->parts); i++)
        hash = (hash + (uintptr_t)tuple->parts[i]) * HASH_MULTIPLIER;
    return (guint)(hash >> 32);
}

static gboolean are_equal_tuples(const void *a, const void *b) {
    return memcmp(a, b, sizeof(CellTuple)) == 0;
}

// The rows of one benchmark, in groups that nothing has told apart so far.
typedef struct {
    const CsvTable *table;
    GPtrArray *rows;
    guint *groups; // of each row, numbered from 0
    guint group_count;
} RepeatGroups;

// Numbers the distinct tuples from 0, and returns how many there are.
static guint number_tuples(const CellTuple *tuples, guint count, guint *numbers) {
    g_autoptr(GHashTable) firsts = g_hash_table_new(hash_tuple, are_equal_tuples);
    for (guint i = 0; i < count; i++) {
        const CellTuple *first = g_hash_table_lookup(firsts, &tuples[i]);
        numbers[i] = first ? numbers[first - tuples] : g_hash_table_size(firsts);
        if (!first) g_hash_table_add(firsts, (void *)&tuples[i]);
    }
    return g_hash_table_size(firsts);
}

static void group_by_known_columns(RepeatGroups *grouping) {
    g_autofree CellTuple *tuples = g_new(CellTuple, grouping->rows->len);
    for (guint i = 0; i < grouping->rows->len; i++) {
        const char *const *cells = ((const CsvRow *)grouping->rows->pdata[i])->cells;
        tuples[i] =
            (CellTuple){{cells[COLUMN_COMMIT], cells[COLUMN_BENCHMARK], cells[COLUMN_METRIC],
                         cells[COLUMN_MACHINE], cells[COLUMN_CPU_MODEL], cells[COLUMN_ORIGIN]}};
    }
    grouping->group_count = number_tuples(tuples, grouping->rows->len, grouping->groups);
}

// Returns whether the column split any group.
static bool split_groups(RepeatGroups *grouping, guint extra) {
    g_autofree CellTuple *tuples = g_new(CellTuple, grouping->rows->len);
    for (guint i = 0; i < grouping->rows->len; i++)
        tuples[i] = (CellTuple){{GUINT_TO_POINTER(grouping->groups[i]),
                                 csv_extra_cell(grouping->table, grouping->rows->pdata[i], extra)}};
    guint before = grouping->group_count;
    grouping->group_count = number_tuples(tuples, grouping->rows->len, grouping->groups);
    return grouping->group_count > before;
}

typedef struct {
    guint extra;       // the column, as an index in the table's `extra_names`
    guint value_count; // how many different ones it has
    bool is_parameter;
} ParameterCandidate;

// A parameter takes much the same values at every commit. A measurement or an identifier has new
// ones each time, and would make a series of every row. With one commit, there is no telling.
static bool could_be_parameter(const RepeatGroups *grouping, ParameterCandidate *candidate) {
    g_autofree CellTuple *pairs = g_new(CellTuple, grouping->rows->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_tuple, are_equal_tuples);
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts_by_commit = g_hash_table_new(NULL, NULL);
    guint most_at_one_commit = 0;
    for (guint i = 0; i < grouping->rows->len; i++) {
        const CsvRow *row = grouping->rows->pdata[i];
        const char *value = csv_extra_cell(grouping->table, row, candidate->extra);
        void *commit = (void *)row->cells[COLUMN_COMMIT];
        pairs[i] = (CellTuple){{commit, value}};
        if (!*value || !g_hash_table_add(seen, &pairs[i])) continue;
        g_hash_table_add(values, (void *)value);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts_by_commit, commit)) + 1;
        g_hash_table_insert(counts_by_commit, commit, GUINT_TO_POINTER(count));
        most_at_one_commit = MAX(most_at_one_commit, count);
    }
    guint value_count = candidate->value_count = g_hash_table_size(values);
    // Either one commit has most of the values, or each value comes at two commits on average.
    return value_count > 0 &&
           (value_count < 2 * most_at_one_commit || 2 * value_count <= g_hash_table_size(seen));
}

static int compare_value_counts(const void *a, const void *b) {
    return COMPARE(((const ParameterCandidate *)a)->value_count,
                   ((const ParameterCandidate *)b)->value_count);
}

static int compare_columns(const void *a, const void *b) {
    return COMPARE(((const ParameterCandidate *)a)->extra, ((const ParameterCandidate *)b)->extra);
}

// Columns with few values go first. A column that then tells nothing more apart is no parameter.
static GArray *find_candidates(RepeatGroups *grouping, const GArray *meaningful) {
    GArray *candidates = g_array_new(false, false, sizeof(ParameterCandidate));
    for (guint i = 0; i < meaningful->len; i++) {
        ParameterCandidate candidate = {.extra = g_array_index(meaningful, guint, i)};
        if (could_be_parameter(grouping, &candidate)) g_array_append_val(candidates, candidate);
    }
    if (candidates->len) group_by_known_columns(grouping);
    g_array_sort(candidates, compare_value_counts);
    for (guint i = 0; i < candidates->len; i++) {
        ParameterCandidate *candidate = &g_array_index(candidates, ParameterCandidate, i);
        candidate->is_parameter = split_groups(grouping, candidate->extra);
    }
    g_array_sort(candidates, compare_columns);
    return candidates;
}

static void label_row(CsvTable *table, CsvRow *row, const GArray *candidates) {
    g_autoptr(GString) parameters = g_string_new(NULL), others = g_string_new(NULL);
    for (guint i = 0; i < candidates->len; i++) {
        const ParameterCandidate *candidate = &g_array_index(candidates, ParameterCandidate, i);
        const char *value = csv_extra_cell(table, row, candidate->extra);
        GString *list = candidate->is_parameter ? parameters : others;
        if (*value)
            g_string_append_printf(list, "%s%s=%s", list->len ? ", " : "",
                                   (char *)table->extra_names->pdata[candidate->extra], value);
    }
    row->variant = g_string_chunk_insert_const(table->texts, others->str);
    if (!parameters->len) return;
    g_autofree char *name =
        g_strdup_printf("%s (%s)", row->cells[COLUMN_BENCHMARK], parameters->str);
    row->cells[COLUMN_BENCHMARK] = g_string_chunk_insert_const(table->texts, name);
}

static void label_benchmark(CsvTable *table, GPtrArray *rows, const GArray *meaningful,
                            bool *is_used) {
    g_autofree guint *groups = g_new(guint, rows->len);
    g_autoptr(GArray) candidates =
        find_candidates(&(RepeatGroups){table, rows, groups, 0}, meaningful);
    for (guint i = 0; i < candidates->len; i++) {
        const ParameterCandidate *candidate = &g_array_index(candidates, ParameterCandidate, i);
        is_used[candidate->extra] |= candidate->is_parameter;
    }
    for (guint i = 0; candidates->len && i < rows->len; i++)
        label_row(table, rows->pdata[i], candidates);
}

// From each benchmark, in any spelling, to its rows.
static GHashTable *rows_by_benchmark(const CsvTable *table) {
    GHashTable *all =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_spelling = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < table->rows->len; i++) {
        CsvRow *row = &g_array_index(table->rows, CsvRow, i);
        void *spelling = (void *)row->cells[COLUMN_BENCHMARK];
        GPtrArray *rows = g_hash_table_lookup(by_spelling, spelling);
        if (!rows) {
            g_autofree char *plain = spelling_plain_name(spelling);
            rows = g_hash_table_lookup(all, plain);
            if (!rows) g_hash_table_insert(all, g_steal_pointer(&plain), rows = g_ptr_array_new());
            g_hash_table_insert(by_spelling, spelling, rows);
        }
        g_ptr_array_add(rows, row);
    }
    return all;
}

void csv_apply_parameters(CsvTable *table, ResultReading *reading) {
    guint extra_count = table->extra_names->len;
    if (!extra_count) return;
    g_autoptr(GArray) meaningful = g_array_new(false, false, sizeof(guint));
    for (guint extra = 0; extra < extra_count; extra++)
        if (!reading_is_incidental(table->extra_names->pdata[extra]))
            g_array_append_val(meaningful, extra);
    g_autofree bool *is_used = g_new0(bool, extra_count);
    g_autoptr(GHashTable) benchmarks = rows_by_benchmark(table);
    GHashTableIter each;
    void *rows;
    for (g_hash_table_iter_init(&each, benchmarks); g_hash_table_iter_next(&each, NULL, &rows);)
        label_benchmark(table, rows, meaningful, is_used);
    for (guint extra = 0; extra < extra_count; extra++) {
        const char *name = table->extra_names->pdata[extra];
        g_autofree char *hint = suggest_names(name, csv_column_names);
        if (is_used[extra])
            reading_warn(
                reading,
                "the column '%s' tells results of one commit apart, so it is part of their "
                "names; if it only numbers repeats, call it 'run'%s",
                name, hint);
        else
            reading_warn(reading, "the column '%s' is ignored%s", name, hint);
    }
}
