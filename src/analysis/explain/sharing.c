#include "analysis/explain/sharing.h"

#include "base/text.h"

// A line takes a hundred cycles or more to change cores, but serves several accesses each time.
enum { CONTENDED_ACCESS_CYCLES = 20, MIN_SAMPLED = 64 };

static double contended_accesses(const Spot *spot) {
    return ratio((double)spot->pattern->contended, (double)spot->pattern->accesses) *
           spot->facts[FACT_INSTRUCTIONS];
}

// `parts` has a bit for each 64th of a line that was used.
static char *describe_bytes(const Spots *spots, uint64_t parts) {
    int part_bytes = MAX(1, (int)spots->model.line_bytes / 64);
    int first = __builtin_ctzll(parts | 1ULL << 63) * part_bytes;
    int last = (64 - __builtin_clzll(parts | 1)) * part_bytes - 1;
    return first == last ? g_strdup_printf("byte %d", first)
                         : g_strdup_printf("bytes %d to %d", first, last);
}

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const ProfilePattern *pattern = suspect->lead->pattern;
    g_autofree char *own = describe_bytes(spots, pattern->own_parts);
    g_autofree char *other = describe_bytes(spots, pattern->other_parts);
    double accesses =
        finding_number(finding, "contended_accesses", suspect->cycles / CONTENDED_ACCESS_CYCLES);
    add_sentence(finding->evidence,
                 "This thread %s %s of a %u-byte line while another uses %s, so the line moves "
                 "between their cores. About %s accesses are affected; at %d cycles each, they are "
                 "added to the estimate.",
                 suspect->lead->facts[FACT_STORES] > 0 ? "writes" : "reads", own,
                 spots->model.line_bytes, other, text_thousands((uint64_t)accesses).text,
                 CONTENDED_ACCESS_CYCLES);
    add_sentence(finding->advice,
                 "Align each thread's data to a line of its own, with alignas(%u) or padding. Or "
                 "work in a local variable, and store the result once.",
                 spots->model.line_bytes);
}

static const SlowCause cause = {FINDING_FALSE_SHARING, describe};

void find_sharing_suspects(Suspects *suspects, const Flow *flow) {
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        const ProfilePattern *pattern = step->spot->pattern;
        if (!pattern || pattern->contended < MIN_SAMPLED) continue;
        double cycles = contended_accesses(step->spot) * CONTENDED_ACCESS_CYCLES;
        suspects_blame(suspects, &cause, step, cycles);
        suspects->unseen_cycles += cycles;
    }
}
