// In the table and with -x, the fields of a count are:
//
//     [TIME] [SCOPE [CPUS]] VALUE UNIT EVENT [CGROUP] ...
//
// TIME is the end of an interval. SCOPE is a CPU, a thread, or a core or larger part, which comes
// with its number of CPUs. Numbers follow perf's locale, except for TIME.
#include "format/results/perf_stat_line.h"

#include "format/results/json_fields.h"
#include "format/results/spelling.h"
#include "model/revision.h"

#include <string.h>

enum { LONGEST_NUMBER = 100, ARABIC_DECIMAL_MARK = 0x66b, ARABIC_GROUP_MARK = 0x66c };

void perf_count_clear(PerfCount *count) {
    g_clear_pointer(&count->event, g_free);
    g_clear_pointer(&count->unit, g_free);
    g_clear_pointer(&count->part, g_free);
    g_clear_pointer(&count->model_revision, g_free);
    *count = (PerfCount){0};
}

static bool is_decimal_mark(gunichar character) {
    return character == '.' || character == ',' || character == ARABIC_DECIMAL_MARK;
}

static bool is_group_mark(gunichar character) {
    return character == '.' || character == ',' || character == '\'' ||
           character == TYPOGRAPHIC_APOSTROPHE || character == ARABIC_GROUP_MARK ||
           g_unichar_isspace(character);
}

// Locales that group with a point or a comma end a whole number with three digits or four (1,234 or
// 12,34,567 or 1,2345), and perf gives a count two decimals or six. So the number of digits after
// the last mark tells which kind it is. A time or a share has no groups, and any number of
// decimals.
static bool read_number(const char *text, bool may_group, double *value) {
    char plain[LONGEST_NUMBER + 1], *out = plain;
    if (strlen(text) > LONGEST_NUMBER || !g_ascii_isdigit(*text)) return false;
    may_group &= *text != '0';
    for (gunichar mark = 0;; text = g_utf8_next_char(text)) {
        size_t digits = strspn(text, G_CSET_DIGITS);
        bool is_last = !text[digits];
        bool is_group =
            may_group && digits >= (is_last && is_decimal_mark(mark) ? 3 : 2) && digits <= 4;
        if (!digits || (mark && is_group && !is_group_mark(mark))) return false;
        if (mark && !is_group) {
            if (!is_last || !is_decimal_mark(mark)) return false;
            *out++ = '.';
        }
        out = mempcpy(out, text, digits);
        text += digits;
        if (is_last) break;
        mark = g_utf8_get_char(text);
    }
    *out = '\0';
    return spelling_c_number(plain, value);
}

static bool read_value(const char *text, double *value) {
    *value = NAN;
    return g_str_has_prefix(text, "<not") || read_number(text, true, value);
}

static bool read_decimal(const char *text, double *value) {
    return read_number(text, false, value);
}

// Whether the scope is one that is followed by its number of CPUs: S0, N1, S0-D0-C3, S0-D0-L3-ID0
// and the like.
static bool has_number_of_cpus(const char *scope) {
    return (*scope == 'S' || *scope == 'N') && g_ascii_isdigit(scope[1]) &&
           !scope[strspn(scope, G_CSET_A_2_Z G_CSET_DIGITS "-")];
}

// A thread is NAME-ID, and its name may hold spaces and digits.
static bool ends_scope(const char *word) {
    const char *dash = strrchr(word, '-');
    return has_number_of_cpus(word) ||
           (g_str_has_prefix(word, "CPU") && spelling_is_digits(word + 3)) ||
           (dash && spelling_is_digits(dash + 1));
}

static char *join_fields(char **fields, size_t count) {
    GString *part = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) g_string_append_printf(part, "%s ", fields[i]);
    return g_string_free(part, false);
}

static Origin origin_of(double percent_counted) {
    return percent_counted < 100 ? ORIGIN_SCALED : ORIGIN_MEASURED;
}

// Before Linux 4.19 the clocks have their unit in their name, if anywhere, and come with decimals.
// The newest versions give them in whole nanoseconds, with or without a unit.
static void set_unit(PerfCount *count, const char *unit, bool is_marked_msec) {
    bool is_clock =
        g_str_has_prefix(count->event, "task-clock") || g_str_has_prefix(count->event, "cpu-clock");
    bool is_in_ms = strcmp(unit, "msec") == 0 || is_marked_msec ||
                    (is_clock && !*unit && count->value != floor(count->value));
    count->unit = g_strdup(is_clock || is_in_ms ? "ms" : unit);
    count->is_in_ns = is_clock && !is_in_ms && !isnan(count->value);
}

// 1.23 seconds time elapsed, or 1.23 +- 0.01 seconds time elapsed, or 1.23 seconds user.
static bool read_seconds(char **words, PerfCount *count) {
    char **rest = words[1] && strcmp(words[1], "+-") == 0 && words[2] ? words + 3 : words + 1;
    if (g_strcmp0(rest[0], "seconds") != 0 || !rest[1] || !read_decimal(words[0], &count->value))
        return false;
    count->event = g_strdup(strcmp(rest[1], "time") == 0 ? "elapsed" : rest[1]);
    count->unit = g_strdup("s");
    count->part = g_strdup("");
    return true;
}

// A multiplexed count ends in "(57.14%)", and a repeated one in "( +- 0.12% )".
static Origin origin_in_table(const char *line) {
    const char *open = strrchr(line, '(');
    g_autofree char *percent = g_strndup(open ? open + 1 : "", open ? strcspn(open + 1, "%") : 0);
    double counted;
    return read_decimal(g_strstrip(percent), &counted) ? origin_of(counted) : ORIGIN_MEASURED;
}

// The words of a line, without the remark after " #" and the shares in brackets.
static char **table_words(const char *line) {
    g_autoptr(GString) text = g_string_new(line);
    for (const char *at = line; *at; at++) {
        bool begins_word = at == line || at[-1] == ' ';
        bool is_share = *at == '(' && (at[1] == ' ' || at[1] == '+' || g_ascii_isdigit(at[1]));
        if (!begins_word || !(is_share || (*at == '#' && (at[1] == ' ' || !at[1])))) continue;
        g_string_truncate(text, (size_t)(at - line));
        break;
    }
    g_string_replace(text, "<not ", "<not-", 1);
    g_string_replace(text, " (msec)", "", 1);
    return spelling_words(text->str);
}

// Some locales part the groups with plain spaces. Returns the number of words, or 0.
static size_t read_value_words(char **words, double *value) {
    size_t count = 1;
    while (words[count] && spelling_is_digits(words[count - 1]) && strlen(words[count - 1]) <= 4 &&
           g_ascii_isdigit(*words[count]) && words[count + 1] && read_value(words[count], value))
        count++;
    g_autofree char *text = g_strchomp(join_fields(words, count));
    return read_value(text, value) ? count : 0;
}

static size_t skip_table_scope(char **words, size_t at) {
    enum { MOST_WORDS_IN_A_NAME = 8 };
    double number;
    if (!words[at] || read_value(words[at], &number)) return at;
    for (size_t last = at; words[last] && last < at + MOST_WORDS_IN_A_NAME; last++) {
        if (!ends_scope(words[last])) continue;
        char **after = words + last + 1;
        bool has_cpus = has_number_of_cpus(words[last]) && after[0] &&
                        spelling_is_digits(after[0]) &&
                        (!after[1] || g_ascii_isdigit(*after[1]) || *after[1] == '<');
        return last + 1 + has_cpus;
    }
    return at;
}

PerfLine perf_count_from_table(const char *line, bool has_time, PerfCount *count) {
    static const char *const units[] = {"msec", "ns", "us",    "Joules", "MiB", "Bytes", "MB",
                                        "C",    "'C", "Watts", "mWatts", "M",   "rpm",   NULL};
    g_auto(GStrv) words = table_words(line);
    count->origin = origin_in_table(line);
    if (!words[0]) return PERF_LINE_OTHER;
    if (read_seconds(words, count)) return PERF_LINE_COUNT;
    size_t at = has_time && strchr(words[0], '.') && read_decimal(words[0], &count->time_s);
    if (has_time && !at) return g_ascii_isdigit(*line) ? PERF_LINE_UNREADABLE : PERF_LINE_OTHER;
    at = skip_table_scope(words, at);
    size_t value_words = words[at] ? read_value_words(words + at, &count->value) : 0;
    char **name = words + at + value_words;
    double number;
    if (value_words && *name && !read_value(*name, &number)) {
        const char *unit = g_strv_contains(units, *name) && name[1] ? *name++ : "";
        count->part = join_fields(words, at);
        count->event = g_strjoinv(" ", name); // with its cgroup
        set_unit(count, unit, strstr(line, " (msec)") != NULL);
        return PERF_LINE_COUNT;
    }
    // A line that only continues the remarks has no number after its time and scope.
    for (; words[at]; at++)
        if (g_ascii_isdigit(*words[at]) || *words[at] == '<') return PERF_LINE_UNREADABLE;
    return PERF_LINE_OTHER;
}

static bool has_open_terms(const char *event) {
    const char *slash = strchr(event, '/');
    return slash && !strchr(slash + 1, '/');
}

// The fields of a line of -x, and the next one to read.
typedef struct {
    char **next;
    const char *separator;
    bool splits_decimals; // the separator is the decimal mark too
} SeparatedFields;

static bool has_decimals_next(const SeparatedFields *fields, const char *ending) {
    const char *decimals = fields->next[0] ? fields->next[1] : NULL;
    return fields->splits_decimals && decimals && strspn(decimals, G_CSET_DIGITS) == 2 &&
           strcmp(decimals + 2, ending) == 0;
}

// A number with its decimals. `ending` is "%" or "". The caller frees it.
static char *take_number(SeparatedFields *fields, const char *ending) {
    bool has_decimals = has_decimals_next(fields, ending);
    char *text = g_strjoin(".", fields->next[0], has_decimals ? fields->next[1] : NULL, NULL);
    fields->next += 1 + has_decimals;
    return text;
}

static bool is_spread_next(const SeparatedFields *fields) {
    return *fields->next &&
           (g_str_has_suffix(*fields->next, "%") || has_decimals_next(fields, "%"));
}

// A cgroup whose name is a number differs from the time counted only in what follows it.
static bool is_cgroup_next(const SeparatedFields *fields) {
    char **next = fields->next;
    if (!next[0] || is_spread_next(fields)) return false;
    if (!spelling_is_digits(next[0])) return true;
    return next[1] && (g_str_has_suffix(next[1], "%") ||
                       (spelling_is_digits(next[1]) && next[2] && g_ascii_isdigit(*next[2]) &&
                        !spelling_is_digits(next[2])));
}

// From the event on: the event, perhaps a cgroup, perhaps a spread, the time counted and its share.
static bool read_separated_event(SeparatedFields *fields, const char *unit, PerfCount *count) {
    enum { MOST_FIELDS = 32 };
    g_autoptr(GString) event = g_string_new(*fields->next++);
    for (int i = 0; i < MOST_FIELDS && *fields->next && has_open_terms(event->str); i++)
        g_string_append_printf(event, "%s%s", fields->separator, *fields->next++);
    bool is_marked_msec = g_string_replace(event, " (msec)", "", 1);
    if (is_cgroup_next(fields)) g_string_append_printf(event, " %s", *fields->next++);
    if (is_spread_next(fields)) g_free(take_number(fields, "%"));
    if (!fields->next[0] || !fields->next[1] || !spelling_is_digits(*fields->next++)) return false;
    g_autofree char *share = take_number(fields, "");
    double percent;
    if (!read_decimal(share, &percent) || percent > 100) return false;
    count->origin = origin_of(percent);
    count->event = g_strdup(g_strchomp(event->str));
    set_unit(count, unit, is_marked_msec);
    return true;
}

static bool read_separated(const char *line, SeparatedFields fields, PerfCount *count) {
    g_auto(GStrv) all = g_strsplit(line, fields.separator, -1);
    for (char **field = all; *field; field++) g_strstrip(*field);
    enum { FEWEST_FIELDS = 5 }; // value, unit, event, time counted and its share
    if (g_strv_length(all) < FEWEST_FIELDS) return false;
    char **at = all;
    double number;
    // A first field with many decimals is the time of an interval, unless a count's unit follows
    // it.
    bool has_many_decimals = strchr(*at, '.') && strlen(strchr(*at, '.')) > 3;
    bool unit_follows = !*at[1] || g_str_equal(at[1], "msec");
    if (has_many_decimals && !unit_follows && read_decimal(*at, &number)) {
        count->time_s = number;
        at++;
    } else if (strcmp(*at, "summary") == 0) {
        at++;
    }
    if (**at && !read_value(*at, &number))
        at += has_number_of_cpus(*at) && (g_ascii_isdigit(*at[2]) || *at[2] == '<') ? 2 : 1;
    count->part = join_fields(all, (size_t)(at - all));
    fields.next = at;
    g_autofree char *value = take_number(&fields, "");
    const char *unit = *fields.next, *event = unit ? *++fields.next : NULL;
    return event && *event && !read_value(event, &number) && !g_ascii_isdigit(*unit) &&
           read_value(value, &count->value) && read_separated_event(&fields, unit, count);
}

// Whether a line that could not be read has a value, a unit and an event, or ends as a count does.
static bool resembles_separated_count(const char *line) {
    static const char pattern[] =
        "^(?:[^,;|\t]++[,;|\t] *+){0,3}?(?:\\d[^,;|\t ]*+|<not \\w++>)" // to the end of the value
        "([,;|\t])(?:\\d\\d\\1)?[a-zA-Z]{0,6}+\\1[a-zA-Z]"
        "|^[^,;|\t].{0,300}[a-zA-Z/]([,;|\t])\\d++\\2\\d{1,3}[.,]\\d\\d(?:\\2|$)";
    static GRegex *count;
    if (g_once_init_enter(&count))
        g_once_init_leave(&count, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return g_regex_match(count, line, 0, NULL);
}

PerfLine perf_count_from_separated(const char *line, bool has_decimal_commas, PerfCount *count) {
    static const char *const separators[] = {";", "\t", "|", ","};
    for (size_t i = 0; i < G_N_ELEMENTS(separators); i++) {
        perf_count_clear(count);
        SeparatedFields fields = {NULL, separators[i], has_decimal_commas && *separators[i] == ','};
        if (!read_separated(line, fields, count)) continue;
        // `misscope stat -x` writes this layout too.
        if (g_str_has_suffix(line, "(simulated)")) count->origin = ORIGIN_SIMULATED;
        if (g_str_has_suffix(line, "(estimated)")) count->origin = ORIGIN_ESTIMATED;
        // These columns have no room for a revision. The misscope that reads them most likely wrote
        // them.
        if (count->origin == ORIGIN_SIMULATED || count->origin == ORIGIN_ESTIMATED)
            count->model_revision = g_strdup(MODEL_CODE_REVISION);
        count->is_incomplete = g_str_has_suffix(line, " incomplete)");
        return PERF_LINE_COUNT;
    }
    return resembles_separated_count(line) ? PERF_LINE_UNREADABLE : PERF_LINE_OTHER;
}

// perf's JSON is not always valid: its numbers have the locale's decimal mark, and a derived metric
// may be "nan" or "inf". Those metrics come last, and are not needed.
static json_t *load_json(const char *line) {
    json_t *object = json_loads(line, 0, NULL);
    if (object) return object;
    const char *metric = strstr(line, ", \"metric-value\"");
    g_autofree char *text =
        metric ? g_strdup_printf("%.*s}", (int)(metric - line), line) : g_strdup(line);
    g_autoptr(GRegex) mark = g_regex_new("(\" : \\d++)(?:,|\u066b)(?=\\d)", G_REGEX_RAW, 0, NULL);
    g_autofree char *mended = g_regex_replace(mark, text, -1, 0, "\\1.", 0, NULL);
    return mended ? json_loads(mended, 0, NULL) : NULL;
}

PerfLine perf_count_from_json(const char *line, PerfCount *count) {
    static const char *const scopes[] = {"cpu", "core",   "cache", "cluster",
                                         "die", "socket", "node",  "thread"};
    if (!strstr(line, "\"counter-value\"")) return PERF_LINE_OTHER;
    json_t *object = load_json(line);
    const char *value = text_field(object, "counter-value"), *unit = text_field(object, "unit");
    const char *event = text_field(object, "event"), *cgroup = text_field(object, "cgroup");
    bool is_count = value && event && read_value(value, &count->value);
    if (is_count) {
        count->event = g_strjoin(" ", event, cgroup && *cgroup ? cgroup : NULL, NULL);
        set_unit(count, unit ? unit : "", false);
        count->time_s = fmax(number_field(object, "interval"), 0);
        count->origin = origin_of(number_field(object, "pcnt-running"));
        // Only `misscope stat -j` writes these three.
        const char *source = text_field(object, "source");
        if (source && origin_named(source) != ORIGIN_NONE) count->origin = origin_named(source);
        count->model_revision = g_strdup(text_field(object, "model_revision"));
        count->is_incomplete = json_is_false(json_object_get(object, "complete"));
        const char *scope = NULL;
        for (size_t i = 0; !scope && i < G_N_ELEMENTS(scopes); i++)
            scope = text_field(object, scopes[i]);
        count->part = g_strdup_printf("%.9f %s", count->time_s, scope ? scope : "");
    }
    json_decref(object);
    return is_count ? PERF_LINE_COUNT : PERF_LINE_UNREADABLE;
}
