#include "format/results/jmh_table.h"

#include "format/results/jmh_score.h"
#include "format/results/spelling.h"

#include <csv.h>
#include <math.h>
#include <string.h>

// The parameters follow these, as "Param: size".
#define CSV_HEADER                                                                                 \
    "^\"?Benchmark\"?([,;\t])\"?Mode\"?\\1\"?Threads\"?\\1\"?Samples\"?\\1\"?Score\"?\\1[^,;\t]++" \
    "\\1\"?Unit\\b"
enum {
    CSV_BENCHMARK,
    CSV_MODE,
    CSV_THREADS,
    CSV_SAMPLES,
    CSV_SCORE,
    CSV_ERROR,
    CSV_UNIT,
    CSV_PARAMETERS
};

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

static uint32_t read_count(const char *text) {
    guint64 count = 0;
    g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &count, NULL);
    return (uint32_t)count;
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

static bool read_csv_row(ResultReading *reading, const GPtrArray *header, const GPtrArray *row,
                         GError **error) {
    char **cells = (char **)row->pdata;
    g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(g_free);
    JmhScore score = {.parameters = parameters};
    if (row->len < CSV_PARAMETERS || row->len != header->len)
        return error_set(error, ERROR_BAD_INPUT,
                         "it has %u cells, and the header %u; was the file cut short?", row->len,
                         header->len);
    if (!read_score(cells[CSV_SCORE], &score.result.value))
        return error_set(error, ERROR_BAD_INPUT, "the score '%s' is not a number as JMH writes one",
                         cells[CSV_SCORE]);
    for (guint i = CSV_PARAMETERS; i < row->len; i++) {
        const char *title = header->pdata[i];
        if (*cells[i] && g_str_has_prefix(title, "Param: "))
            g_ptr_array_add(parameters,
                            g_strconcat(title + strlen("Param: "), "=", cells[i], NULL));
    }
    score.mode = cells[CSV_MODE];
    score.threads = read_count(cells[CSV_THREADS]);
    score.result.repeats = read_count(cells[CSV_SAMPLES]);
    score.result.series.unit = cells[CSV_UNIT];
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

static bool is_mode(const char *word) {
    return g_strv_contains((const char *[]){"thrpt", "avgt", "sample", "ss", NULL}, word);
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
