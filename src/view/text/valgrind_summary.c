#include "view/text/valgrind_summary.h"

#include "base/numbers.h"
#include "base/text.h"
#include "collect/valgrind/valgrind_mode.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    GString *out;
    bool is_callgrind;
    int widths[3]; // of a total, and of its two parts
} SummaryPrinter;

// Reads and writes, or conditional and indirect branches.
typedef struct {
    uint64_t first, second;
} CountPair;

static int width_of(uint64_t number) {
    return (int)strlen(text_thousands(number).text);
}

static void append_count(const SummaryPrinter *summary, const char *label, uint64_t count) {
    g_string_append_printf(summary->out, "%-15s%*s\n", label, summary->widths[0],
                           text_thousands(count).text);
}

static void append_rate(const SummaryPrinter *summary, const char *label, uint64_t part,
                        uint64_t whole) {
    g_string_append_printf(summary->out, "%-15s%*.2f%%\n", label, summary->widths[0],
                           percent_of(part, whole));
}

static void append_pair(const SummaryPrinter *summary, const char *label, CountPair pair,
                        const char *const units[2]) {
    const int *widths = summary->widths;
    g_string_append_printf(summary->out, "%-15s%*s  (%*s %s + %*s %s)\n", label, widths[0],
                           text_thousands(pair.first + pair.second).text, widths[1],
                           text_thousands(pair.first).text, units[0], widths[2],
                           text_thousands(pair.second).text, units[1]);
}

static void append_rates(const SummaryPrinter *summary, const char *label, CountPair part,
                         CountPair whole, const char *const units[2]) {
    const int *widths = summary->widths;
    g_string_append_printf(
        summary->out, "%-15s%*.1f%% (%*.1f%%%*s + %*.1f%%%*s)\n", label, widths[0],
        percent_of(part.first + part.second, whole.first + whole.second), widths[1],
        percent_of(part.first, whole.first), (int)strlen(units[0]), "", widths[2],
        percent_of(part.second, whole.second), (int)strlen(units[1]), "");
}

static void append_caches(const SummaryPrinter *summary, const uint64_t *of) {
    const char *const units[] = {summary->is_callgrind ? "rd" : "rd  ", "wr"};
    CountPair data = {of[SIM_LOADS], of[SIM_STORES]};
    CountPair first = {of[SIM_L1_LOAD_MISSES], of[SIM_L1_STORE_MISSES]};
    CountPair last = {of[SIM_LLC_LOAD_MISSES], of[SIM_LLC_STORE_MISSES]};
    append_count(summary, "I1  misses:", of[SIM_L1_FETCH_MISSES]);
    append_count(summary, "LLi misses:", of[SIM_LLC_FETCH_MISSES]);
    append_rate(summary, "I1  miss rate:", of[SIM_L1_FETCH_MISSES], of[SIM_INSTRUCTIONS]);
    append_rate(summary, "LLi miss rate:", of[SIM_LLC_FETCH_MISSES], of[SIM_INSTRUCTIONS]);
    g_string_append_c(summary->out, '\n');
    append_pair(summary, summary->is_callgrind ? "D   refs:" : "D refs:", data, units);
    append_pair(summary, "D1  misses:", first, units);
    append_pair(summary, "LLd misses:", last, units);
    append_rates(summary, "D1  miss rate:", first, data, units);
    append_rates(summary, "LLd miss rate:", last, data, units);
    g_string_append_c(summary->out, '\n');
    data.first += of[SIM_INSTRUCTIONS];
    first.first += of[SIM_L1_FETCH_MISSES];
    last.first += of[SIM_LLC_FETCH_MISSES];
    append_pair(summary, "LL refs:", first, units);
    append_pair(summary, "LL misses:", last, units);
    append_rates(summary, "LL miss rate:", last, data, units);
}

static void append_branches(const SummaryPrinter *summary, const uint64_t *of) {
    const char *const units[] = {"cond", "ind"};
    CountPair all = {of[SIM_CONDITIONALS], of[SIM_INDIRECTS]};
    CountPair missed = {of[SIM_CONDITIONAL_MISSES], of[SIM_INDIRECT_MISSES]};
    g_string_append_c(summary->out, '\n');
    append_pair(summary, "Branches:", all, units);
    append_pair(summary, "Mispredicts:", missed, units);
    append_rates(summary, "Mispred rate:", missed, all, units);
}

static void append_collected(GString *out, const SimEvent *events, const uint64_t *of) {
    g_string_append(out, "Events    :");
    for (const SimEvent *event = events; *event != SIM_NONE; event++)
        g_string_append_printf(out, " %s", valgrind_mode_event_name(*event));
    g_string_append(out, "\nCollected :");
    for (const SimEvent *event = events; *event != SIM_NONE; event++)
        g_string_append_printf(out, " %" PRIu64, of[*event]);
    g_string_append(out, "\n\n");
}

void valgrind_summary(GString *out, ValgrindTool tool, const SimEvent *events,
                      const SimCounts *counts) {
    const uint64_t *of = counts->of;
    SimNeeds needs = 0;
    for (const SimEvent *event = events; *event != SIM_NONE && *event != EVENT_SYSTEM_CALLS;
         event++)
        needs |= sim_events[*event].needs;
    SummaryPrinter summary = {
        out,
        tool == VALGRIND_CALLGRIND,
        {width_of(of[SIM_INSTRUCTIONS]),
         width_of(MAX(of[SIM_LOADS], needs & NEED_PREDICTOR ? of[SIM_CONDITIONALS] : 0)),
         width_of(MAX(of[SIM_STORES], needs & NEED_PREDICTOR ? of[SIM_INDIRECTS] : 0))}};
    if (summary.is_callgrind) append_collected(out, events, of);
    append_count(&summary, summary.is_callgrind ? "I   refs:" : "I refs:", of[SIM_INSTRUCTIONS]);
    if (needs & NEED_CACHES) append_caches(&summary, of);
    if (needs & NEED_PREDICTOR) append_branches(&summary, of);
}
