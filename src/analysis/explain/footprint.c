#include "analysis/explain/footprint.h"

#include "base/text.h"

enum {
    MIN_FETCHES_PER_LINE = 8, // with fewer, it is code that runs once or twice, such as start-up
    MAX_INSTRUCTION_BYTES = 15,
    TYPICAL_INSTRUCTION_BYTES = 4,
};
enum { HOT_BYTES, USED_BYTES, HOT_FUNCTIONS };

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const double *facts = spots->sum.facts, *details = suspect->details;
    const CpuModel *model = &spots->model;
    double use = ratio(details[USED_BYTES], details[HOT_BYTES]);
    if (spots->has_model && details[HOT_BYTES] > 0)
        add_sentence(finding->evidence,
                     "The hot code takes up %s in %s function%s, of which %.0f%% "
                     "runs often; L1I holds %s.",
                     text_size(finding_number(finding, "hot_code_bytes", details[HOT_BYTES])).text,
                     text_thousands((uint64_t)details[HOT_FUNCTIONS]).text,
                     details[HOT_FUNCTIONS] == 1 ? "" : "s",
                     100 * finding_number(finding, "line_use", use),
                     text_size((double)model->l1i.entries * model->line_bytes).text);
    static const struct {
        SpotFact fact;
        const char *number, *table;
    } counts[] = {
        {FACT_CODE_L1_MISSES, "l1i_misses", "L1I"},
        {FACT_CODE_TLB_MISSES, "l1_itlb_misses", "the first-level iTLB"},
        {FACT_CODE_WALKS, "code_page_walks", "both TLB levels"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        double misses = finding_number(finding, counts[i].number, facts[counts[i].fact]);
        if (misses > facts[FACT_CODE_L1_MISSES] / 100)
            add_sentence(finding->evidence, "%s fetches miss %s.",
                         text_thousands((uint64_t)misses).text, counts[i].table);
    }
    add_sentence(finding->advice,
                 "Split hot code from cold: move rare paths into functions marked cold and "
                 "noinline, or build with -fprofile-use. Inline and unroll less, or run each stage "
                 "over many items before the next.");
}

static const SlowCause cause = {FINDING_CODE_FOOTPRINT, describe, GATHER_ALL};

// A line's worth of one function.
typedef struct {
    const Spot *first, *end;
    double misses, runs;
} CodeLine;

static GArray *find_lines(const Spots *spots) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(CodeLine));
    uint64_t line_bytes = spots->model.line_bytes;
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count;) {
        const ProfileInstruction *first = spot_instruction(spots, spot);
        CodeLine line = {.first = spot};
        for (; spot < spots->spots + spots->count &&
               spot_instruction(spots, spot)->function == first->function &&
               spot_instruction(spots, spot)->address / line_bytes == first->address / line_bytes;
             spot++) {
            line.misses += spot->facts[FACT_CODE_L1_MISSES] + spot->facts[FACT_CODE_TLB_MISSES];
            line.runs = MAX(line.runs, spot->facts[FACT_INSTRUCTIONS]);
        }
        line.end = spot;
        g_array_append_val(lines, line);
    }
    return lines;
}

static int compare_misses(const void *left, const void *right) {
    double a = ((const CodeLine *)left)->misses, b = ((const CodeLine *)right)->misses;
    return (a < b) - (a > b);
}

static double used_bytes(const Spots *spots, const CodeLine *line) {
    double bytes = 0;
    for (const Spot *spot = line->first; spot < line->end; spot++) {
        uint64_t size = spot + 1 < spots->spots + spots->count
                            ? spot_instruction(spots, spot + 1)->address -
                                  spot_instruction(spots, spot)->address
                            : UINT64_MAX;
        if (spot->facts[FACT_INSTRUCTIONS] >= line->runs / 4)
            bytes += size <= MAX_INSTRUCTION_BYTES ? (double)size : TYPICAL_INSTRUCTION_BYTES;
    }
    return MIN(bytes, spots->model.line_bytes);
}

// How often a line misses, on average over those with nine tenths of the misses.
static double typical_misses(const Spots *spots, GArray *lines) {
    g_array_sort(lines, compare_misses);
    const double *facts = spots->sum.facts;
    double wanted = 0.9 * (facts[FACT_CODE_L1_MISSES] + facts[FACT_CODE_TLB_MISSES]), misses = 0;
    guint count = 0;
    for (; count < lines->len && misses < wanted; count++)
        misses += g_array_index(lines, CodeLine, count).misses;
    return count ? misses / count : MIN_FETCHES_PER_LINE;
}

static void measure_hot_code(const Spots *spots, const GArray *lines, double min_runs,
                             double *details) {
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        const CodeLine *line = &g_array_index(lines, CodeLine, i);
        if (line->runs < min_runs) continue;
        details[HOT_BYTES] += spots->model.line_bytes;
        details[USED_BYTES] += used_bytes(spots, line);
        g_hash_table_add(functions,
                         GUINT_TO_POINTER(spot_instruction(spots, line->first)->function));
    }
    details[HOT_FUNCTIONS] = g_hash_table_size(functions);
}

// Whether the hot code would fit L1I. Its misses are then conflicts, which a real core's cache of
// decoded instructions mostly hides.
static bool fits(const Spots *spots, double hot_bytes) {
    const double *facts = spots->sum.facts;
    return spots->basis == BASIS_MODEL &&
           hot_bytes < 0.9 * spots->model.l1i.entries * spots->model.line_bytes &&
           facts[FACT_CODE_TLB_MISSES] < facts[FACT_CODE_L1_MISSES] / 10;
}

void find_footprint_suspects(Suspects *suspects) {
    const Spots *spots = suspects->spots;
    if (spots->sum.cycles[COST_FETCH] <= 0) return;
    g_autoptr(GArray) lines = find_lines(spots);
    double details[3] = {0}, misses = typical_misses(spots, lines);
    measure_hot_code(spots, lines, misses / 10, details);
    if (misses < MIN_FETCHES_PER_LINE || fits(spots, details[HOT_BYTES])) return;
    Suspect *suspect = suspects_get(suspects, &cause, NULL);
    memcpy(suspect->details, details, sizeof details);
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++)
        if (spot->cycles[COST_FETCH] > 0) suspect_blame(suspect, spot, spot->cycles[COST_FETCH]);
}
