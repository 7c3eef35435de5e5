#include "format/results/spelling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SPELLING = 120 };

char **spelling_words(const char *line) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *copy = g_strdup(line);
    for (char *rest = copy, *word; (word = strsep(&rest, " \t"));)
        if (*word) g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

bool spelling_c_number(const char *text, double *value) {
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end > text && !*end && !text[strspn(text, "0123456789+-.eE")] && isfinite(*value);
}

bool spelling_is_digits(const char *text) {
    return *text && !text[strspn(text, G_CSET_DIGITS)];
}

static bool parts_thousands(gunichar character, char decimal_mark) {
    return character == (decimal_mark == '.' ? ',' : '.') || character == '\'' ||
           character == TYPOGRAPHIC_APOSTROPHE || g_unichar_isspace(character);
}

bool spelling_number(const char *text, char decimal_mark, double *value) {
    char plain[LONGEST_SPELLING + 1], *out = plain;
    if (strlen(text) > LONGEST_SPELLING) return false;
    if (*text == '-' || *text == '+' || g_str_has_prefix(text, "−")) {
        *out++ = *text == '+' ? '+' : '-';
        text = g_utf8_next_char(text);
    }
    size_t digits = strspn(text, G_CSET_DIGITS);
    bool may_group = digits >= 1 && digits <= 3 && *text != '0';
    while (digits) {
        out = mempcpy(out, text, digits);
        text += digits;
        if (!may_group || !parts_thousands(g_utf8_get_char(text), decimal_mark)) break;
        text = g_utf8_next_char(text);
        digits = strspn(text, G_CSET_DIGITS);
        // In India, only the last group has three digits: 12,34,567.
        bool is_inner_pair =
            digits == 2 && parts_thousands(g_utf8_get_char(text + 2), decimal_mark);
        if (digits != 3 && !is_inner_pair) return false;
    }
    if (*text == decimal_mark) {
        *out++ = '.';
        text++;
    }
    g_strlcpy(out, text, sizeof plain - (size_t)(out - plain));
    return !strchr(text, '.') && spelling_c_number(plain, value);
}

static char *fold_case(const char *name) {
    if (g_str_is_ascii(name)) return g_ascii_strdown(name, -1); // which is many times faster
    g_autofree char *normal = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    return normal ? g_utf8_casefold(normal, -1) : g_strdup(name);
}

char *spelling_plain_name(const char *name) {
    char *plain = g_strstrip(g_strdelimit(fold_case(name), "\t", ' ')), *out = plain;
    for (const char *in = plain; *in; in++)
        if (in[0] != ' ' || in[1] != ' ') *out++ = *in;
    *out = '\0';
    size_t length = strlen(plain);
    if (length > 1 && plain[length - 1] == '.' && g_ascii_isalnum(plain[length - 2]))
        plain[length - 1] = '\0';
    return plain;
}

// A spreadsheet's day number, or seconds or milliseconds since 1970. For the dates that commits can
// have, the three ranges are far apart.
static bool date_from_number(double number, int64_t *date_s) {
    const double day_s = 86400, spreadsheet_day_of_1970 = 25569;
    const double most_days = 1e5, least_seconds = 1e8, least_ms = 1e11, most_ms = 1e14;
    if (number > spreadsheet_day_of_1970 && number < most_days)
        *date_s = (int64_t)((number - spreadsheet_day_of_1970) * day_s + 0.5);
    else if (number >= least_seconds && number < most_ms)
        *date_s = (int64_t)(number < least_ms ? number : number / 1000);
    else
        return false;
    return true;
}

static int group_number(const GMatchInfo *match, const char *name) {
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

static char group_letter(const GMatchInfo *match, const char *name) {
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? g_ascii_tolower(*text) : '\0';
}

// 0 if the group is no month.
static int group_month(const GMatchInfo *match) {
    static const char *const names[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                        "jul", "aug", "sep", "oct", "nov", "dec"};
    g_autofree char *text = g_match_info_fetch_named(match, "month");
    for (size_t i = 0; text && i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strncasecmp(text, names[i], 3) == 0) return (int)i + 1;
    return group_number(match, "month");
}

#define WEEKDAY "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
#define TIME                                                                                       \
    "(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,]\\d+)?)? ?(?<half>[ap]m)?"
#define ZONE "(?: ?(?:z|utc|gmt))?(?: ?(?<sign>[-+])(?<hours>\\d\\d?):?(?<minutes>\\d\\d)?)?"
#define YEAR "(?<year>\\d{4}|\\d\\d)"

// `either` marks the form whose day and month may be the other way round.
static const char date_pattern[] =
    "^" WEEKDAY "(?:(?:(?<year>\\d{4})[-/.](?<month>\\d\\d?)[-/.](?<day>\\d\\d?)"
    "|(?<year>\\d{4})(?<month>\\d\\d)(?<day>\\d\\d)"
    "|(?<day>\\d\\d?)(?:\\.|(?<either>[-/]))(?<month>\\d\\d?)[-/.]" YEAR
    "|(?<day>\\d\\d?)[-. ]+(?<month>[a-z]{3,9})[-., ]+" YEAR
    "|(?<month>[a-z]{3,9})\\.? +(?<day>\\d\\d?),? " YEAR ")(?:(?:t|,? +)" TIME ZONE ")?"
    "|(?<month>[a-z]{3}) +(?<day>\\d\\d?) " TIME "(?: utc)? (?<year>\\d{4})" ZONE ")$";

static bool date_from_match(const GMatchInfo *match, DateOrder order, int64_t *date_s) {
    int year = group_number(match, "year"), hour = group_number(match, "hour");
    int month = group_month(match), day = group_number(match, "day");
    bool swaps = group_letter(match, "either") && order == DATES_MONTH_FIRST;
    char half = group_letter(match, "half");
    if (year < 100) year += year < 70 ? 2000 : 1900;
    if (half) hour = hour % 12 + (half == 'p' ? 12 : 0);
    g_autoptr(GDateTime) date =
        g_date_time_new_utc(year, swaps ? day : month, swaps ? month : day, hour,
                            group_number(match, "minute"), group_number(match, "second"));
    int offset_s = 3600 * group_number(match, "hours") + 60 * group_number(match, "minutes");
    if (date)
        *date_s =
            g_date_time_to_unix(date) + (group_letter(match, "sign") == '-' ? offset_s : -offset_s);
    return date != NULL;
}

bool spelling_date(const char *text, DateOrder order, int64_t *date_s) {
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(
            &pattern,
            g_regex_new(date_pattern, G_REGEX_CASELESS | G_REGEX_DUPNAMES | G_REGEX_RAW, 0, NULL));
    if (strlen(text) > LONGEST_SPELLING) return false;
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(pattern, text, 0, &match)) return date_from_match(match, order, date_s);
    double number;
    return (spelling_number(text, '.', &number) || spelling_number(text, ',', &number)) &&
           date_from_number(number, date_s);
}

int64_t spelling_optional_date(const char *text) {
    int64_t date_s = 0;
    return text && spelling_date(text, DATES_DAY_FIRST, &date_s) ? date_s : 0;
}
