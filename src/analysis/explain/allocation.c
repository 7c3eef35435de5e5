#include "analysis/explain/allocation.h"

#include "base/text.h"

#include <math.h>

enum {
    DESCRIBED_LINES = 3,
    FEW_BLOCKS_ONE_IN = 1000,
    SHORT_LIFE_BLOCKS = 16, // so few are alive at once that they could be kept and reused
};

static const double MOST = 0.9;

static RequestSums sample_of_line(const CallCase *with, const Bill *bill, const BillLine *line) {
    RequestSums sums = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    BILL_FOREACH(item, bill) {
        const uint32_t instruction = item->cost->instruction;
        if (item->is_sequel || !bill_item_is_on(bill, item, line) ||
            !g_hash_table_add(seen, GUINT_TO_POINTER(instruction)))
            continue;
        const RequestSums part = request_index_blocks(with->requests, instruction);
        request_sums_add(&sums, &part);
    }
    return sums;
}

// In later allocations: the geometric mean, since a few long lives would swamp any other.
static double lifetime_blocks(const RequestSums *sums) {
    return round(exp2(ratio(sums->log_lifetimes, sums->freed)) - 1);
}

static bool is_short_lived(const RequestSums *sums) {
    return sums->freed > sums->followed / 2 && lifetime_blocks(sums) < SHORT_LIFE_BLOCKS;
}

static void append_size(GString *text, const RequestSums *sums) {
    if (sums->least_bytes == sums->most_bytes)
        g_string_append_printf(text, " of %s byte%s", text_thousands(sums->most_bytes).text,
                               sums->most_bytes == 1 ? "" : "s");
    else
        g_string_append_printf(text, " of about %s bytes",
                               text_thousands((uint64_t)round(sums->bytes / sums->count)).text);
}

static void append_lifetime(GString *text, const RequestSums *sums) {
    if (sums->followed <= 0) return;
    if (sums->freed_elsewhere > sums->followed / 2)
        g_string_append(text, ", which another thread frees");
    else if (sums->freed < sums->followed / 2)
        g_string_append(text, ", which live to the end");
    else if (lifetime_blocks(sums) < 1)
        g_string_append(text, ", each freed before the next");
    else
        g_string_append_printf(text, ", each freed after about %s more",
                               text_thousands((uint64_t)lifetime_blocks(sums)).text);
}

static char *name_of_line(const CallCase *with, const BillLine *line) {
    const FindingLocation *at = &line->location;
    if (!at->line) return g_strdup(owner_of(&with->costs->owners, at->function)->name);
    return g_strdup_printf(
        "%s:%u", path_base_name(profile_file(with->costs->spots->profile, at->file)->path),
        at->line);
}

static void describe_line(const CallCase *with, const BillLine *line, const RequestSums *sums,
                          bool is_first, Finding *finding) {
    GString *text = finding->evidence;
    g_autofree char *name = name_of_line(with, line);
    add_sentence(text, "%s",
                 !is_first             ? name
                 : line->location.line ? "This line"
                                       : "This function");
    g_string_append_printf(text, " allocates %s", text_thousands((uint64_t)line->count).text);
    if (sums->count > 0) append_size(text, sums);
    const CallCost *cost = line->largest.cost;
    if (cost->callee && cost->callee != cost->allocator)
        g_string_append_printf(text, " (%s)", callee_title(with->costs, cost));
    append_lifetime(text, sums);
    g_string_append_c(text, '.');
}

static const char *advice_for(const CallCase *with, const CallCost *cost, const RequestSums *sums) {
    const FunctionOwner *callee = call_cost_callee(with->costs, cost);
    const bool is_direct = !cost->callee || cost->callee == cost->allocator;
    if (!is_direct && callee->topic && callee->topic->block_advice)
        return callee->topic->block_advice;
    // The user's code is as free to change the use of a template as that of malloc.
    if (!is_direct && !callee->is_template && !callee->topic && !strstr(callee->name, "dup"))
        return "The library allocates these itself. Reuse its objects, or give it an arena if it "
               "takes an allocator of yours.";
    if (topic_role(owner_of(&with->costs->owners, cost->allocator)->topic) == TOPIC_RESIZES)
        return "Grow the block to twice its size each time, or allocate its final size at once.";
    if (is_short_lived(sums))
        return "These blocks die young. Keep one buffer outside the loop and reuse it, or put them "
               "on the stack.";
    if (sums->count > 0 && (double)sums->least_bytes > MOST * (double)sums->most_bytes)
        return "Take them from a pool: allocate many in one array, and keep a list of those that "
               "are free, or free them all at once.";
    return "Take them from an arena, which hands out a large block piece by piece and is freed at "
           "once.";
}

// The lines that are described may need different cures, and each cure is given once.
static void advise(const CallCase *with, const BillLine *line, const RequestSums *sums,
                   Finding *finding) {
    const char *advice = advice_for(with, line->largest.cost, sums);
    if (strstr(finding->advice->str, advice + 1)) return; // whatever the case of its first letter
    if (finding->advice->len) {
        g_autofree char *name = name_of_line(with, line);
        add_sentence(finding->advice, "At %s: %c%s", name, g_ascii_tolower(*advice), advice + 1);
    } else {
        add_sentence(finding->advice, "%s", advice);
    }
}

static void advise_other_allocator(const CallCase *with, const CallCost *cost, Finding *finding) {
    const Profile *profile = with->costs->spots->profile;
    const uint32_t binary = profile_function(profile, cost->allocator)->binary;
    if (!strstr(profile_binary(profile, binary)->path, "malloc"))
        add_sentence(
            finding->advice,
            "Or link or preload a faster allocator, such as mimalloc, for part of the gain.");
}

static void note_numbers(const BillLine *line, const RequestSums *sums, Finding *finding) {
    finding_number(finding, "line_blocks", line->count);
    if (sums->count > 0) finding_number(finding, "block_bytes", sums->bytes / sums->count);
    if (sums->followed > 0)
        finding_number(finding, "freed_share",
                       (sums->freed + sums->freed_elsewhere) / sums->followed);
    if (sums->freed > 0) finding_number(finding, "lifetime_blocks", lifetime_blocks(sums));
}

// glibc merges the small blocks that were freed when someone next asks for a large one. That line
// gets the time, but the lines with the many blocks are the cause.
static void lead_with_many_blocks(GArray *lines, const Bill *bill) {
    for (guint i = 0; i < lines->len; i++) {
        const BillLine line = g_array_index(lines, BillLine, i);
        if (FEW_BLOCKS_ONE_IN * line.count < bill->count) continue;
        if (!line.largest.cost->instruction) return;
        g_array_prepend_val(g_array_remove_index(lines, i), line);
        return;
    }
}

void report_allocation(const CallCase *with, const Bill *bill) {
    if (bill->cycles < with->min_cycles) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    lead_with_many_blocks(lines, bill);
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_ALLOCATION);
    if (bill->count > 0)
        add_sentence(finding->evidence,
                     "The allocator takes about %s cycles for each of %s blocks.",
                     text_thousands((uint64_t)finding_number(finding, "cycles_per_block",
                                                             bill->cycles / bill->count))
                         .text,
                     text_thousands((uint64_t)finding_number(finding, "blocks", bill->count)).text);
    else
        add_sentence(finding->evidence, "The time goes to allocating and freeing blocks.");
    const BillLine *first = &g_array_index(lines, BillLine, 0);
    const RequestSums first_sums = sample_of_line(with, bill, first);
    advise(with, first, &first_sums, finding);
    for (guint i = 0; i < MIN(lines->len, DESCRIBED_LINES); i++) {
        if (first[i].count <= 0 || (i && first[i].count < bill->count / 10)) continue;
        const RequestSums sums = i ? sample_of_line(with, bill, &first[i]) : first_sums;
        describe_line(with, &first[i], &sums, !i, finding);
        // Where one line has most of the blocks, its cure is enough to read.
        if (first->count < bill->count / 2) advise(with, &first[i], &sums, finding);
    }
    if (first->count > 0) note_numbers(first, &first_sums, finding);
    advise_other_allocator(with, first->largest.cost, finding);
}
