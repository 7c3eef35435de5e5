#include "format/results/csv_table.h"

#include <csv.h>
#include <string.h>

enum {
    REQUIRED_COUNT = COLUMN_UNIT,
    FEWEST_IN_A_HEADER = 3, // of the required columns
    MOST_TITLE_LINES = 100,
    MOST_COLUMNS = 20000,
    MOST_EXTRA_COLUMNS = 1000, // that have a name
};

const char *const csv_column_names[COLUMN_COUNT + 1] = {
    "commit", "date",   "benchmark", "metric",    "value",  "unit",
    "better", "origin", "machine",   "cpu_model", "subject"};

const char *csv_extra_cell(const CsvTable *table, const CsvRow *row, guint extra) {
    const char *cell =
        extra < row->extra_count ? table->extra_cells->pdata[row->first_extra + extra] : NULL;
    return cell ? cell : "";
}

// COLUMN_COUNT if it names none. "CPU model" is cpu_model.
static CsvColumn column_named(const char *cell) {
    g_autofree char *name = g_strdelimit(g_ascii_strdown(cell, -1), " -", '_');
    CsvColumn column = 0;
    while (column < COLUMN_COUNT &&
           strcmp(name + strspn(name, "#_"), csv_column_names[column]) != 0)
        column++;
    return column;
}

// Splits records into trimmed cells, for a function that returns false to stop.
typedef struct CsvSplitter {
    GPtrArray *cells;
    GStringChunk *texts;
    unsigned line;
    bool is_stopped;
    bool (*take)(struct CsvSplitter *splitter, void *data, GError **error);
    void *data;
    GError **error;
} CsvSplitter;

static void end_cell(void *bytes, size_t size, void *data) {
    CsvSplitter *splitter = data;
    char *start = size ? bytes : "", *end = start + size;
    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        *(end = g_utf8_prev_char(end)) = '\0';
    if (splitter->cells->len <= MOST_COLUMNS)
        g_ptr_array_add(splitter->cells,
                        start < end ? g_string_chunk_insert_const(splitter->texts, start) : "");
}

static void end_record(G_GNUC_UNUSED int terminator, void *data) {
    CsvSplitter *splitter = data;
    if (!splitter->is_stopped)
        splitter->is_stopped = !splitter->take(splitter, splitter->data, splitter->error);
    g_ptr_array_set_size(splitter->cells, 0);
}

static int is_padding(unsigned char character) {
    return character == ' ';
}

// libcsv is fed a line at a time, since it does not count lines itself.
static bool split(CsvSplitter *splitter, const char *text, char separator) {
    g_autoptr(GPtrArray) cells = splitter->cells = g_ptr_array_new();
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_padding);
    csv_set_blk_size(&parser, 1 << 16);
    bool is_valid = true;
    for (size_t size; is_valid && *text && !splitter->is_stopped; text += size) {
        size = strcspn(text, "\n");
        size += text[size] == '\n';
        splitter->line++;
        is_valid = csv_parse(&parser, text, size, end_cell, end_record, splitter) == size;
    }
    is_valid = is_valid && csv_fini(&parser, end_cell, end_record, splitter) == 0;
    csv_free(&parser);
    if (splitter->is_stopped) return false;
    return is_valid ||
           error_set(splitter->error, ERROR_BAD_INPUT,
                     "line %u: a quote is out of place or never closed; put such a cell "
                     "in quotes, and double the quotes inside it",
                     splitter->line);
}

static bool count_required(CsvSplitter *splitter, void *count, G_GNUC_UNUSED GError **error) {
    for (guint i = 0; i < splitter->cells->len; i++)
        *(int *)count += (int)column_named(splitter->cells->pdata[i]) < REQUIRED_COUNT;
    return true;
}

typedef struct {
    const char *start; // NULL if there is none
    unsigned lines_before;
    char separator;
} CsvHeader;

static CsvHeader find_header(const char *text) {
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    for (unsigned number = 0; *text && number < MOST_TITLE_LINES; number++) {
        g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
        for (const char *separator = ",;\t|"; *separator; separator++) {
            int count = 0;
            split(&(CsvSplitter){.texts = texts, .take = count_required, .data = &count}, line,
                  *separator);
            if (count >= FEWEST_IN_A_HEADER) return (CsvHeader){text, number, *separator};
        }
        text += strlen(line);
        text += *text == '\n';
    }
    return (CsvHeader){0};
}

bool csv_table_has_header(const char *text) {
    return find_header(text).start != NULL;
}

enum { UNNAMED_COLUMN = -1 };

typedef struct {
    CsvTable *table;
    // For each of the header's cells: a Column, COLUMN_COUNT plus an index in `extra_names`, or
    // UNNAMED_COLUMN.
    GArray *columns;
} CsvTableLoader;

static int extra_column(CsvTable *table, const char *name) {
    if (!*name) return UNNAMED_COLUMN;
    guint index = table->extra_names->len;
    if (!g_ptr_array_find(table->extra_names, name, &index))
        g_ptr_array_add(table->extra_names, (void *)name);
    return COLUMN_COUNT + (int)index;
}

static bool take_header(CsvTableLoader *loader, const CsvSplitter *splitter, GError **error) {
    bool has_column[COLUMN_COUNT] = {0};
    g_array_set_size(loader->columns, 0);
    for (guint i = 0; i < splitter->cells->len; i++) {
        const char *cell = splitter->cells->pdata[i];
        int column = (int)column_named(cell);
        if (column == COLUMN_COUNT)
            column = extra_column(loader->table, cell);
        else if (has_column[column])
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u: two columns are called '%s'; remove one", splitter->line,
                             csv_column_names[column]);
        else
            has_column[column] = true;
        g_array_append_val(loader->columns, column);
        if (loader->table->extra_names->len > MOST_EXTRA_COLUMNS)
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u: there are more than %d unknown columns; remove some",
                             splitter->line, MOST_EXTRA_COLUMNS);
    }
    for (int column = 0; column < REQUIRED_COUNT; column++)
        if (!has_column[column])
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u: the header has no column '%s'; it needs commit, date, "
                             "benchmark, metric and value",
                             splitter->line, csv_column_names[column]);
    return true;
}

// Files that were joined have a header more than once, and perhaps with other columns.
static bool is_header(CsvSplitter *splitter) {
    bool mentions_metric = false; // a quick test, since every row comes here
    for (guint i = 0; i < splitter->cells->len; i++)
        mentions_metric |= g_ascii_strcasecmp(splitter->cells->pdata[i], "metric") == 0;
    int count = 0;
    return mentions_metric && count_required(splitter, &count, NULL) && count >= REQUIRED_COUNT;
}

static void set_extra_cell(CsvTable *table, CsvRow *row, guint extra, const char *cell) {
    row->extra_count = MAX(row->extra_count, extra + 1);
    g_ptr_array_set_size(table->extra_cells, (int)(row->first_extra + row->extra_count));
    table->extra_cells->pdata[row->first_extra + extra] = (void *)cell;
}

static bool take_record(CsvSplitter *splitter, void *data, GError **error) {
    CsvTableLoader *loader = data;
    if (splitter->cells->len > MOST_COLUMNS)
        return error_set(error, ERROR_BAD_INPUT, "line %u has more than %d cells", splitter->line,
                         MOST_COLUMNS);
    if (!loader->columns->len || is_header(splitter)) return take_header(loader, splitter, error);
    CsvRow row = {.line = splitter->line, .first_extra = loader->table->extra_cells->len};
    for (CsvColumn column = 0; column < COLUMN_COUNT; column++) row.cells[column] = "";
    bool is_empty = true;
    for (guint i = 0; i < splitter->cells->len; i++) {
        const char *cell = splitter->cells->pdata[i];
        if (!*cell) continue;
        if (i >= loader->columns->len)
            return error_set(error, ERROR_BAD_INPUT,
                             "line %u has more cells than the header; put quotes around a cell "
                             "that holds a '%c'",
                             row.line, loader->table->separator);
        int column = g_array_index(loader->columns, int, i);
        if (column >= COLUMN_COUNT)
            set_extra_cell(loader->table, &row, (guint)(column - COLUMN_COUNT), cell);
        else if (column != UNNAMED_COLUMN)
            row.cells[column] = cell;
        is_empty = false;
    }
    if (!is_empty) g_array_append_val(loader->table->rows, row);
    return true;
}

// Sorting a file, or appending a header to one that had none, leaves results above the header.
static bool resembles_result(CsvSplitter *splitter, void *data, G_GNUC_UNUSED GError **error) {
    guint filled = 0, numeric = 0;
    for (guint i = 0; i < splitter->cells->len; i++) {
        const char *cell = splitter->cells->pdata[i];
        filled += *cell != '\0';
        numeric += g_ascii_isdigit(*cell);
    }
    bool *is_result = data;
    *is_result = filled >= REQUIRED_COUNT && numeric >= 2; // a date and a value
    return true;
}

static void warn_of_results_above(ResultReading *reading, const CsvHeader *header,
                                  GStringChunk *texts) {
    unsigned number = 1;
    for (const char *text = reading->text; text < header->start; number++) {
        g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
        bool is_result = false;
        split(&(CsvSplitter){.texts = texts, .take = resembles_result, .data = &is_result}, line,
              header->separator);
        if (is_result)
            reading_warn(reading, "line %u is above the header, so it is left out", number);
        text += strlen(line) + 1;
    }
}

bool csv_table_read(CsvTable *table, ResultReading *reading, GError **error) {
    CsvHeader header = find_header(reading->text);
    g_assert(header.start);
    *table = (CsvTable){header.separator, g_array_new(false, false, sizeof(CsvRow)),
                        g_ptr_array_new(), g_ptr_array_new(), g_string_chunk_new(4096)};
    warn_of_results_above(reading, &header, table->texts);
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(int));
    CsvTableLoader loader = {table, columns};
    CsvSplitter splitter = {.texts = table->texts,
                            .line = header.lines_before,
                            .take = take_record,
                            .data = &loader,
                            .error = error};
    return split(&splitter, header.start, header.separator);
}

void csv_table_clear(CsvTable *table) {
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->extra_names, g_ptr_array_unref);
    g_clear_pointer(&table->extra_cells, g_ptr_array_unref);
    g_clear_pointer(&table->texts, g_string_chunk_free);
}
