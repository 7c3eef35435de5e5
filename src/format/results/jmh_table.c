#include "format/results/jmh_table.h"

#include "format/results/jmh_score.h"
#include "format/results/spelling.h"

#include <csv.h>
#include <math.h>
#include <string.h>

// Each parameter has a further column, such as "Param: size".
#define CSV_HEADER                                                                                 \
    "(?i)^(?=.*\\bBenchmark\\b)(?=.*\\bMode\\b)(?=.*\\bSamples\\b)(?=.*\\bScore Error\\b).*[,;\t]"
enum { CSV_BENCHMARK, CSV_MODE, CSV_THREADS, CSV_SAMPLES, CSV_SCORE, CSV_UNIT, CSV_COLUMN_COUNT };
static const char *const csv_titles[CSV_COLUMN_COUNT] = {"Benchmark", "Mode",  "Threads",
                                                         "Samples",   "Score", "Unit"};

// The parameters stand before the mode, as "(size)".
#define TEXT_HEADER                                                                                \
    "^ *+Benchmark([ \t]++\\(\\S++)*+[ \t]++Mode[ \t]++Cnt[ \t]++Score[ \t]++Error[ \t]++Units "   \
    "*+$"
enum { TEXT_COLUMNS_AFTER_PARAMETERS = 5 };

// JMH writes the decimal mark of its locale, and never parts the thousands.
static bool read_score(const char *text, double *value) {
    g_autofree char *with_point = g_strdelimit(g_strdup(text), ",", '.');
    *value = NAN;
    return g_str_equal(text, "NaN") || spelling_c_number(with_point, value);
}

// 0 unless it is a count.
static uint32_t read_count(const char *text) {
    double count;
    return read_score(text, &count) && count >= 0 && count <= UINT32_MAX ? (uint32_t)count : 0;
}

static bool is_mode(const char *word) {
    return g_strv_contains((const char *[]){"thrpt", "avgt", "sample", "ss", NULL}, word);
}

// A row of a secondary score is named "BENCHMARK:LABEL". This writes in the name.
static bool add_row(ResultReading *reading, char *name, JmhScore score, GError **error) {
    score.benchmark = strsep(&name, ":");
    score.secondary = name;
    return jmh_score_add(reading, score, error);
}

bool jmh_csv_matches(const ResultReading *reading) {
    return reading_has_line(reading, CSV_HEADER);
}

static void add_cell(void *text, size_t size, void *cells) {
    g_ptr_array_add(cells, g_strstrip(g_strndup(size ? text : "", size)));
}

static GPtrArray *split_line(const char *line, char separator) {
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, strlen(line) + 1);
    csv_parse(&parser, line, strlen(line), add_cell, NULL, cells);
    csv_fini(&parser, add_cell, NULL, cells);
    csv_free(&parser);
    return cells;
}

// Puts the row's cells into the order of `csv_titles`, and lists its parameters.
static bool sort_cells(const GPtrArray *header, const GPtrArray *row, char *cells[CSV_COLUMN_COUNT],
                       GPtrArray *parameters, GError **error) {
    static const char parameter[] = "Param:";
    if (row->len != header->len) {
        error_set(error, ERROR_BAD_INPUT,
                  "it has %u cells, and the header %u; was the file cut short?", row->len,
                  header->len);
        return false;
    }
    for (guint i = 0; i < row->len; i++) {
        char *title = header->pdata[i], *cell = row->pdata[i];
        for (int column = 0; column < CSV_COLUMN_COUNT; column++)
            if (g_ascii_strcasecmp(title, csv_titles[column]) == 0) cells[column] = cell;
        if (*cell && g_ascii_strncasecmp(title, parameter, strlen(parameter)) == 0)
            g_ptr_array_add(parameters,
                            g_strconcat(g_strchug(title + strlen(parameter)), "=", cell, NULL));
    }
    for (int column = 0; column < CSV_COLUMN_COUNT; column++)
        if (!cells[column]) {
            error_set(error, ERROR_BAD_INPUT, "the header has no column '%s'", csv_titles[column]);
            return false;
        }
    return true;
}

static bool read_csv_row(ResultReading *reading, const GPtrArray *header, const GPtrArray *row,
                         GError **error) {
    char *cells[CSV_COLUMN_COUNT] = {0};
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(g_free);
    if (!sort_cells(header, row, cells, parameters, error)) return false;
    g_autofree char *mode = spelling_plain_name(cells[CSV_MODE]);
    if (!is_mode(mode))
        return error_set(error, ERROR_BAD_INPUT,
                         "the mode is '%s', and not thrpt, avgt, sample or ss", cells[CSV_MODE]);
    JmhScore score = {
        .mode = mode,
        .parameters = parameters,
        .threads = read_count(cells[CSV_THREADS]),
        .result = {.series.unit = cells[CSV_UNIT], .repeats = read_count(cells[CSV_SAMPLES])}};
    // JMH writes six decimals here. So 1,500 is a spreadsheet's, and may mean either of two
    // numbers.
    bool is_ambiguous =
        g_regex_match_simple("^[1-9]\\d{0,2},\\d{3}$", cells[CSV_SCORE], G_REGEX_RAW, 0);
    if (is_ambiguous || !read_score(cells[CSV_SCORE], &score.result.value))
        return error_set(error, ERROR_BAD_INPUT,
                         "the score '%s' is not a number as JMH writes one, such as 1500.250000",
                         cells[CSV_SCORE]);
    return add_row(reading, cells[CSV_BENCHMARK], score, error);
}

bool jmh_csv_read(ResultReading *reading, GError **error) {
    g_autoptr(GRegex) header_line = g_regex_new(CSV_HEADER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) header = NULL;
    char separator = ',';
    unsigned number = 1;
    for (char *rest = reading->text, *line; (line = strsep(&rest, "\n")); number++) {
        if (g_regex_match(header_line, line, 0, NULL)) {
            separator = *strpbrk(line, ",;\t");
            g_clear_pointer(&header, g_ptr_array_unref);
            header = split_line(line, separator);
        } else if (header && line[strspn(line, ",;\t \"")]) {
            g_autoptr(GPtrArray) row = split_line(line, separator);
            if (read_csv_row(reading, header, row, error)) continue;
            g_prefix_error(error, "line %u: ", number);
            return false;
        }
    }
    return true;
}

bool jmh_text_matches(const ResultReading *reading) {
    return reading_has_line(reading, TEXT_HEADER);
}

// NAME PARAMETER... MODE [COUNT] SCORE [± ERROR] UNIT. A console may have replaced the sign.
static bool read_text_row(ResultReading *reading, char **header, char **words, GError **error) {
    guint mode = g_strv_length(header) - TEXT_COLUMNS_AFTER_PARAMETERS,
          count = g_strv_length(words);
    guint after_mode = count > mode && is_mode(words[mode]) ? count - mode - 1 : 0;
    // Of a tiny score, JMH prints only the power of ten.
    if (after_mode && g_strv_contains((const char *const *)words, "≈")) {
        if (!strchr(words[0], ':'))
            reading_warn(
                reading,
                "%s has only a rough score, so it is left out; import the file of -rf json",
                words[0]);
        return true;
    }
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(g_free);
    JmhScore score = {.parameters = parameters};
    bool has_count = after_mode == 3 || after_mode == 5;
    if ((!has_count && after_mode != 2) || (has_count && !read_count(words[mode + 1])) ||
        !read_score(words[mode + 1 + has_count], &score.result.value))
        return error_set(
            error, ERROR_BAD_INPUT,
            "cannot tell its columns apart; import the file that JMH writes with -rf json");
    for (guint i = 1; i < mode; i++)
        if (!g_str_equal(words[i], "N/A"))
            g_ptr_array_add(parameters, g_strdup_printf("%.*s=%s", (int)strcspn(header[i] + 1, ")"),
                                                        header[i] + 1, words[i]));
    score.mode = words[mode];
    score.result.repeats = has_count ? read_count(words[mode + 1]) : 1;
    score.result.series.unit = words[count - 1];
    return add_row(reading, words[0], score, error);
}

// A row is any line after the header that has a mode in it. A build tool may print more below.
bool jmh_text_read(ResultReading *reading, GError **error) {
    g_autoptr(GRegex) header_line = g_regex_new(TEXT_HEADER, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) header = NULL;
    unsigned number = 1;
    for (char *rest = reading->text, *line; (line = strsep(&rest, "\n")); number++) {
        g_auto(GStrv) words = spelling_words(line);
        bool has_mode = false;
        for (char **word = words; *word; word++) has_mode |= word > words && is_mode(*word);
        if (g_regex_match(header_line, line, 0, NULL) &&
            g_strv_length(words) > TEXT_COLUMNS_AFTER_PARAMETERS) {
            g_strfreev(header);
            header = g_steal_pointer(&words);
        } else if (header && has_mode && !read_text_row(reading, header, words, error)) {
            g_prefix_error(error, "line %u: ", number);
            return false;
        }
    }
    return true;
}
