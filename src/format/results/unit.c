// A unit is one term, or one term per another. A term is a base, perhaps with a prefix. Letter case
// is ignored, because people ignore it. So a prefix's meaning depends on its base: "MS" is a
// millisecond and "mb" a megabyte.
#include "format/results/unit.h"

#include <glib.h>
#include <string.h>

enum { LONGEST_UNIT = 60 };

// Lists have a space on each side of every word. A plural in "s" needs no entry of its own.
typedef struct {
    const char *spellings;
    double scale;
} UnitPrefix;

static const UnitPrefix no_prefixes[] = {{0}};
static const UnitPrefix small_prefixes[] = {
    {" p pico ", 1e-12}, {" n nano ", 1e-9}, {" u μ micro ", 1e-6}, {" m milli ", 1e-3}, {0}};
static const UnitPrefix large_prefixes[] = {
    {" k kilo thousand ", 1e3}, {" m mega million ", 1e6}, {" g giga billion ", 1e9},
    {" t tera ", 1e12},         {" ki kibi ", 0x1p10},     {" mi mebi ", 0x1p20},
    {" gi gibi ", 0x1p30},      {" ti tebi ", 0x1p40},     {0}};

#define TIME "time"
#define SIZE "size"
#define COUNT "1"

static const struct {
    const char *spellings, *dimension;
    double scale;
    const UnitPrefix *prefixes;
} bases[] = {
    {" s sec second ", TIME, 1, small_prefixes},
    {" milli ", TIME, 1e-3, no_prefixes},
    {" micro ", TIME, 1e-6, no_prefixes},
    {" nano ", TIME, 1e-9, no_prefixes},
    {" min minute ", TIME, 60, no_prefixes},
    {" h hr hour ", TIME, 3600, no_prefixes},
    {" b byte ", SIZE, 1, large_prefixes},
    {" bit ", SIZE, 0.125, large_prefixes},
    {" j joule ", "energy", 1, small_prefixes},
    {" % percent pct ", "percent", 1, no_prefixes},
    {" 1 count op operation it iter iteration call run item elem element req request query queries "
     "txn transaction msg message event frame cycle instruction instr insn flop ",
     COUNT, 1, large_prefixes},
};

// Rates that are written as one word, after a large prefix or none.
static const struct {
    const char *spellings, *counted;
} rate_words[] = {{" hz ips iops qps rps tps fps flops ", COUNT}, {" bps ", "b"}};

static bool list_has(const char *list, const char *word, size_t length) {
    for (const char *at = list + 1; *at; at = strchr(at, ' ') + 1)
        if (strcspn(at, " ") == length && memcmp(at, word, length) == 0) return true;
    return false;
}

// 0 if the text is no such prefix.
static double prefix_scale(const UnitPrefix *prefixes, const char *text, size_t length) {
    if (length && text[length - 1] == ' ') length--;
    for (; length && prefixes->spellings; prefixes++)
        if (list_has(prefixes->spellings, text, length)) return prefixes->scale;
    return length ? 0 : 1;
}

static bool is_spelt(const char *spellings, const char *word) {
    size_t length = strlen(word);
    return list_has(spellings, word, length) ||
           (length > 2 && word[length - 1] == 's' && list_has(spellings, word, length - 1));
}

// `term` is in lower case. If it is not known, `unit` becomes a dimension named after it.
static bool read_term(const char *term, ResultUnit *unit) {
    *unit = (ResultUnit){COUNT, 1};
    if (!*term) return true;
    for (size_t split = 0; term[split]; split++)
        for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
            double prefix = prefix_scale(bases[i].prefixes, term, split);
            if (prefix == 0 || !is_spelt(bases[i].spellings, term + split)) continue;
            *unit = (ResultUnit){bases[i].dimension, prefix * bases[i].scale};
            return true;
        }
    unit->dimension = term;
    return false;
}

// "kqps" becomes "k1/s", and "Mbps" "mb/s".
static void expand_rate_word(GString *text) {
    for (size_t split = 0; split < text->len; split++)
        for (size_t i = 0; i < G_N_ELEMENTS(rate_words); i++)
            if (list_has(rate_words[i].spellings, text->str + split, text->len - split) &&
                prefix_scale(large_prefixes, text->str, split) != 0) {
                g_string_append_printf(g_string_truncate(text, split), "%s/s",
                                       rate_words[i].counted);
                return;
            }
}

// In lower case, with a slash for "per" and with no brackets or last full stop.
static GString *plain_spelling(const char *spelling) {
    g_autofree char *normal = g_utf8_normalize(spelling, -1, G_NORMALIZE_NFKC);
    g_autofree char *folded = g_utf8_casefold(normal ? normal : "?", -1);
    GString *text = g_string_new(g_strstrip(g_strdelimit(folded, "_()[].", ' ')));
    g_string_prepend_c(text, ' ');
    g_string_replace(text, " per ", "/", 1);
    if (text->str[0] == ' ') g_string_erase(text, 0, 1);
    if (!strchr(text->str, '/')) expand_rate_word(text);
    return text;
}

// Letter case matters only in the speeds of networks: "Mb/s", "Mbps" and "mbps" count bits.
static bool counts_bits(const char *spelling) {
    const char *b = strchr(spelling, 'b');
    if (!b || g_ascii_isalpha(b[1])) return g_str_has_suffix(spelling, "bps");
    return b > spelling && g_ascii_isupper(*spelling);
}

static bool read_unit(const char *spelling, GStringChunk *texts, ResultUnit *unit) {
    g_autoptr(GString) text = plain_spelling(spelling);
    char *rest = text->str, *top_term = g_strstrip(strsep(&rest, "/"));
    ResultUnit top, bottom;
    bool is_known = read_term(top_term, &top);
    is_known &= read_term(rest ? g_strstrip(rest) : "", &bottom);
    bool is_rate = strcmp(bottom.dimension, TIME) == 0;
    double multiple = is_known ? 0 : prefix_scale(large_prefixes, top_term, strlen(top_term));
    if (is_rate && multiple != 0) top = (ResultUnit){COUNT, multiple}; // as in "K/sec"
    if (is_rate && strcmp(top.dimension, SIZE) == 0 && counts_bits(spelling)) top.scale /= 8;
    g_autofree char *dimension = g_strconcat(top.dimension, "/", bottom.dimension, NULL);
    *unit = (ResultUnit){g_string_chunk_insert_const(texts, dimension), top.scale / bottom.scale};
    return is_known;
}

typedef struct {
    ResultUnit unit;
    bool is_known;
} UnitMeaning;

// A file has millions of results but few units, so each spelling is read once.
static UnitMeaning meaning_of(const char *spelling) {
    static GHashTable *meanings;
    static GStringChunk *texts;
    G_LOCK_DEFINE_STATIC(meanings);
    if (!spelling) spelling = "";
    G_LOCK(meanings);
    if (!meanings) {
        meanings = g_hash_table_new(g_str_hash, g_str_equal);
        texts = g_string_chunk_new(1024);
    }
    UnitMeaning *meaning = g_hash_table_lookup(meanings, spelling);
    if (!meaning) {
        char *kept = g_string_chunk_insert_const(texts, spelling);
        meaning = g_new(UnitMeaning, 1);
        *meaning = (UnitMeaning){{kept, 1}, false};
        if (strlen(spelling) <= LONGEST_UNIT)
            meaning->is_known = read_unit(spelling, texts, &meaning->unit);
        g_hash_table_insert(meanings, kept, meaning);
    }
    G_UNLOCK(meanings);
    return *meaning;
}

ResultUnit unit_named(const char *spelling) {
    return meaning_of(spelling).unit;
}

bool unit_is_known(const char *spelling) {
    return meaning_of(spelling).is_known;
}

bool unit_is_time(const char *spelling) {
    return strcmp(unit_named(spelling).dimension, TIME "/" COUNT) == 0;
}

bool unit_is_rate(const char *spelling) {
    const char *dimension = unit_named(spelling).dimension;
    return g_str_has_suffix(dimension, "/" TIME) && !g_str_has_prefix(dimension, TIME "/");
}

double unit_convert(double value, ResultUnit from, ResultUnit to) {
    g_assert(from.dimension == to.dimension);
    if (from.scale == to.scale) return value;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(
        g_ascii_formatd(digits, sizeof digits, "%.15g", value * from.scale / to.scale), NULL);
}

char *unit_ending_name(const char *name, size_t *stem_length) {
    static const char punctuation[] = " _-([";
    size_t start = strcspn(name, "/");
    while (start > 0 && !strchr(punctuation, name[start - 1])) start--;
    g_autofree char *ending = g_strndup(name + start, strcspn(name + start, ")]"));
    const char *dimension = unit_named(ending).dimension;
    bool is_unit = unit_is_known(ending) &&
                   (g_str_has_prefix(dimension, TIME "/") || g_str_has_prefix(dimension, SIZE "/"));
    // At the end of a name, these are more often a minimum or a label.
    g_autofree char *lower = g_ascii_strdown(ending, -1);
    if (!is_unit || list_has(" min h b ", lower, strlen(lower))) return NULL;
    while (start > 0 && strchr(punctuation, name[start - 1])) start--;
    *stem_length = start;
    return g_steal_pointer(&ending);
}
