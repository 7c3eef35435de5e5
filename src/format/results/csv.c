// What the cells of a CSV file mean. A column is read in one way throughout: the only one that fits
// all of its cells. If two fit and disagree, the user must choose.
#include "format/results/csv.h"

#include "base/numbers.h"
#include "format/results/csv_parameters.h"
#include "format/results/spelling.h"
#include "format/results/unit.h"

#include <string.h>

// A *way* is 0 for a decimal point or for the day first, and 1 for a decimal comma or the month
// first.
enum { EITHER_WAY = -1 };

// A column whose cells can be read in two ways.
typedef struct {
    CsvColumn column;
    bool (*parse)(const char *cell, int way, double *value);
    const char *expected,
        *choice; // for errors: what a cell should hold, and the options that decide
} AmbiguousColumn;

static bool means_failure(const char *cell) {
    return g_ascii_strcasecmp(cell, "failed") == 0;
}

static bool parse_value(const char *cell, int way, double *value) {
    *value = 0;
    return means_failure(cell) || spelling_number(cell, ".,"[way], value);
}

static bool parse_date(const char *cell, int way, double *value) {
    int64_t date_s = 0;
    bool is_date = spelling_date(cell, way ? DATES_MONTH_FIRST : DATES_DAY_FIRST, &date_s);
    *value = (double)date_s;
    return is_date;
}

static const AmbiguousColumn values = {
    COLUMN_VALUE, parse_value, "a number, perhaps with a unit such as ms or MB/s, or 'failed'",
    "--decimal point or --decimal comma"};
static const AmbiguousColumn dates = {COLUMN_DATE, parse_date,
                                      "a date such as 2024-03-31 or 2024-03-31 14:05",
                                      "--dates day-first or --dates month-first"};

static const CsvRow *row_at(const CsvTable *table, guint index) {
    return &g_array_index(table->rows, CsvRow, index);
}

static bool refuse_cell(const CsvRow *row, CsvColumn column, const char *expected, GError **error) {
    return error_set(error, ERROR_BAD_INPUT, "line %u: the %s is '%s'; write %s", row->line,
                     csv_column_names[column], row->cells[column], expected);
}

// Reads the column in one way, as far as that fits. Returns the number of rows that did.
static guint read_one_way(const CsvTable *table, const AmbiguousColumn *kind, int way,
                          double *numbers) {
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL); // dates are slow, and repeat
    for (guint i = 0; i < table->rows->len; i++) {
        const char *cell = row_at(table, i)->cells[kind->column];
        const double *known = g_hash_table_lookup(earlier, cell);
        if (known)
            numbers[i] = *known;
        else if (!kind->parse(cell, way, &numbers[i]))
            return i;
        else if (kind == &dates)
            g_hash_table_insert(earlier, (void *)cell, &numbers[i]);
    }
    return table->rows->len;
}

// Returns a number for each row, or NULL with an error. `way` may be EITHER_WAY.
static double *read_column(const CsvTable *table, const AmbiguousColumn *kind, int way,
                           GError **error) {
    guint count = table->rows->len;
    g_assert(count);
    g_autofree double *first = g_new0(double, count), *second = g_new0(double, count);
    guint first_fits = way != 1 ? read_one_way(table, kind, 0, first) : 0;
    guint second_fits = way != 0 ? read_one_way(table, kind, 1, second) : 0;
    if (first_fits < count && second_fits < count) {
        refuse_cell(row_at(table, MAX(first_fits, second_fits)), kind->column, kind->expected,
                    error);
        return NULL;
    }
    for (guint i = 0; first_fits == second_fits && i < count; i++)
        if (first[i] != second[i]) {
            const CsvRow *row = row_at(table, i);
            error_set(error, ERROR_BAD_INPUT,
                      "line %u: the %s '%s' can be read in two ways; choose %s", row->line,
                      csv_column_names[kind->column], row->cells[kind->column], kind->choice);
            return NULL;
        }
    return first_fits == count ? g_steal_pointer(&first) : g_steal_pointer(&second);
}

// 1.234 can mean 1234 only where the comma is the decimal mark. Files from there have semicolons
// between their cells, or a comma in some value. Without either sign, the point is the decimal
// mark.
static int way_of_values(const CsvTable *table, char decimal_mark) {
    if (decimal_mark) return decimal_mark == ',';
    if (table->separator == ';') return EITHER_WAY;
    for (guint i = 0; i < table->rows->len; i++)
        if (strchr(row_at(table, i)->cells[COLUMN_VALUE], ',')) return EITHER_WAY;
    return 0;
}

static bool read_words(const CsvRow *row, SeriesKey *key, GError **error) {
    const char *better = row->cells[COLUMN_BETTER], *origin = row->cells[COLUMN_ORIGIN];
    if (g_ascii_strcasecmp(better, direction_name(HIGHER_IS_BETTER)) == 0)
        key->better = HIGHER_IS_BETTER;
    else if (*better && g_ascii_strcasecmp(better, direction_name(LOWER_IS_BETTER)) != 0)
        return refuse_cell(row, COLUMN_BETTER, "lower or higher", error);
    key->origin = origin_named(origin);
    return !*origin || key->origin != ORIGIN_NONE ||
           refuse_cell(row, COLUMN_ORIGIN, "measured, scaled, simulated or estimated", error);
}

static bool check_names(const CsvRow *row, GError **error) {
    for (CsvColumn column = 0; column <= COLUMN_VALUE; column++)
        if (!*row->cells[column])
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u: the %s is empty; fill it in, or remove the row", row->line,
                             csv_column_names[column]);
    const char *hash = row->cells[COLUMN_COMMIT];
    return !g_ascii_isdigit(*hash) || !strstr(hash, "E+") ||
           refuse_cell(row, COLUMN_COMMIT, "the hash, which a spreadsheet took for a number",
                       error);
}

static bool add_row(ResultReading *reading, const CsvRow *row, double date_s, double value,
                    GError **error) {
    const char *const *cells = row->cells;
    Result result = {
        .commit = {cells[COLUMN_COMMIT], cells[COLUMN_SUBJECT], (int64_t)date_s, 0},
        .series = {cells[COLUMN_BENCHMARK], cells[COLUMN_METRIC], cells[COLUMN_UNIT],
                   .machine = cells[COLUMN_MACHINE], .cpu_model = cells[COLUMN_CPU_MODEL]},
        .status = means_failure(cells[COLUMN_VALUE]) ? RESULT_RUN_FAILED : RESULT_OK,
        .configuration = row->variant,
        .value = value,
    };
    if (!read_words(row, &result.series, error)) return false;
    if (reading_add(reading, result, *cells[COLUMN_BETTER] != '\0', error)) return true;
    g_prefix_error(error, "line %u: ", row->line);
    return false;
}

// Moves the unit of a value such as "950 ms" to its own column.
static bool split_off_unit(CsvTable *table, CsvRow *row, GError **error) {
    const char *value = row->cells[COLUMN_VALUE], *given = row->cells[COLUMN_UNIT];
    const char *end = value + strlen(value);
    while (end > value && !g_ascii_isdigit(end[-1])) end--;
    const char *unit = end;
    while (g_unichar_isspace(g_utf8_get_char(unit))) unit = g_utf8_next_char(unit);
    if (end == value || !*unit || *unit == '.' || !unit_is_known(unit)) return true;
    if (*given && unit_named(given).dimension != unit_named(unit).dimension)
        return error_set(error, ERROR_BAD_INPUT,
                         "line %u: the value is '%s', but the unit is '%s'; correct one", row->line,
                         value, given);
    row->cells[COLUMN_UNIT] = g_string_chunk_insert_const(table->texts, unit);
    row->cells[COLUMN_VALUE] = g_string_chunk_insert_len(table->texts, value, end - value);
    return true;
}

static char *series_text(const CsvRow *row) {
    return g_strconcat(row->cells[COLUMN_BENCHMARK], "\n", row->cells[COLUMN_METRIC], NULL);
}

// From each series_text() to the last row that has the column filled in.
static GHashTable *filled_rows(const CsvTable *table, CsvColumn column) {
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < table->rows->len; i++)
        if (*row_at(table, i)->cells[column])
            g_hash_table_insert(rows, series_text(row_at(table, i)), (void *)row_at(table, i));
    return rows;
}

// A row with an empty unit or direction would begin a series of its own, so it takes that of the
// series' other rows. A value's unit cannot be taken like that, since it may differ from row to
// row; only a failure, which has no value, gets one.
static bool fill_gaps(CsvTable *table, CsvColumn column, GError **error) {
    guint empty = 0;
    for (guint i = 0; i < table->rows->len; i++) empty += !*row_at(table, i)->cells[column];
    if (empty == 0 || empty == table->rows->len) return true;
    g_autoptr(GHashTable) filled = filled_rows(table, column);
    for (guint i = 0; i < table->rows->len; i++) {
        CsvRow *row = &g_array_index(table->rows, CsvRow, i);
        g_autofree char *series = *row->cells[column] ? NULL : series_text(row);
        const CsvRow *other = series ? g_hash_table_lookup(filled, series) : NULL;
        if (!other) continue;
        if (column != COLUMN_UNIT || means_failure(row->cells[COLUMN_VALUE]))
            row->cells[column] = other->cells[column];
        else if (unit_named(other->cells[column]).dimension != unit_named("").dimension)
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u: the value is '%s %s', but line %u gives the same benchmark "
                             "and metric no unit; fill it in",
                             other->line, other->cells[COLUMN_VALUE], other->cells[column],
                             row->line);
    }
    return true;
}

static void warn_of_lookalikes(ResultReading *reading, const CsvTable *table, CsvColumn column) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_look = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < table->rows->len; i++) {
        const char *name = row_at(table, i)->cells[column];
        if (!g_hash_table_add(seen, (void *)name)) continue;
        char *look = spelling_plain_name(name);
        const char *other = g_hash_table_lookup(by_look, look);
        if (other)
            reading_warn(reading,
                         "line %u: the %s '%s' is spelt otherwise than '%s'; they are one series "
                         "unless a commit has both",
                         row_at(table, i)->line, csv_column_names[column], name, other);
        g_hash_table_insert(by_look, look, (void *)name);
    }
}

// Commits of one date keep the order in which they are added. So a file that has the newest first
// must be read backwards.
static bool is_newest_first(const double *date_s, guint count) {
    int trend = 0;
    for (guint i = 1; i < count; i++) trend += COMPARE(date_s[i], date_s[i - 1]);
    return trend < 0;
}

bool results_csv_matches(const ResultReading *reading) {
    return !reading->json && csv_table_has_header(reading->text);
}

bool results_csv_read(ResultReading *reading, GError **error) {
    g_auto(CsvTable) table = {0};
    if (!csv_table_read(&table, reading, error)) return false;
    reading->file->has_many_commits = true;
    guint count = table.rows->len;
    if (!count) return true;
    for (guint i = 0; i < count; i++)
        if (!check_names(row_at(&table, i), error) ||
            !split_off_unit(&table, &g_array_index(table.rows, CsvRow, i), error))
            return false;
    warn_of_lookalikes(reading, &table, COLUMN_BENCHMARK);
    warn_of_lookalikes(reading, &table, COLUMN_METRIC);
    csv_apply_parameters(&table, reading);
    if (!fill_gaps(&table, COLUMN_UNIT, error) || !fill_gaps(&table, COLUMN_BETTER, error))
        return false;
    DateOrder order = reading->hints->date_order;
    g_autofree double *date_s = read_column(
        &table, &dates, order == DATES_UNKNOWN ? EITHER_WAY : order == DATES_MONTH_FIRST, error);
    if (!date_s) return false;
    g_autofree double *numbers =
        read_column(&table, &values, way_of_values(&table, reading->hints->decimal_mark), error);
    if (!numbers) return false;
    bool backwards = is_newest_first(date_s, count);
    for (guint step = 0; step < count; step++) {
        guint i = backwards ? count - 1 - step : step;
        if (!add_row(reading, row_at(&table, i), date_s[i], numbers[i], error)) return false;
    }
    return true;
}
