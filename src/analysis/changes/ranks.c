#include "analysis/changes/ranks.h"

#include <glib.h>
#include <math.h>

typedef struct {
    double value;
    size_t index;
} IndexedValue;

static void merge(const IndexedValue *from, size_t first, size_t middle, size_t end,
                  IndexedValue *to) {
    size_t left = first, right = middle, out = first;
    while (left < middle && right < end) {
        size_t takes_right = from[right].value < from[left].value;
        to[out++] = from[left + takes_right * (right - left)];
        right += takes_right;
        left += 1 - takes_right;
    }
    while (left < middle) to[out++] = from[left++];
    while (right < end) to[out++] = from[right++];
}

// Sorting is most of the detector's time. A merge with no branch on the values, which would be
// mispredicted half of the time, is several times as fast as qsort().
static const IndexedValue *sort(IndexedValue *entries, IndexedValue *spare, size_t count) {
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t first = 0; first < count; first += 2 * width)
            merge(entries, first, MIN(first + width, count), MIN(first + 2 * width, count), spare);
        IndexedValue *merged = spare;
        spare = entries;
        entries = merged;
    }
    return entries;
}

// Ranks less their mean. Equal values share theirs.
static void centred_ranks(const double *values, size_t count, double *ranks) {
    g_assert(count <= RANKS_MAX_COUNT);
    IndexedValue entries[RANKS_MAX_COUNT], spare[RANKS_MAX_COUNT];
    for (size_t i = 0; i < count; i++) entries[i] = spare[i] = (IndexedValue){values[i], i};
    const IndexedValue *sorted = sort(entries, spare, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` are set
        while (end < count && sorted[end].value == sorted[first].value) end++;
        for (size_t i = first; i < end; i++)
            ranks[sorted[i].index] = ((double)(first + end) - (double)count) / 2;
    }
}

// Chernoff's bound on the chance of so few pairs out of order, at one `rate` above 0. The number of
// such pairs has a Gaussian binomial coefficient as its generating function.
static double evidence_at(double rate, double wrong_pairs, size_t few, size_t many) {
    double step = exp(-rate), low = 1, high = exp(-rate * (double)many), expectation = 1;
    for (size_t i = 1; i <= few; i++) {
        low *= step;
        high *= step;
        expectation *= (1 - high) * (double)i / ((1 - low) * (double)(many + i));
    }
    return -rate * wrong_pairs - log(expectation);
}

// The normal approximation would never let a few extreme values at one end count for much.
static double evidence_of(double rank_sum, size_t split, size_t count) {
    size_t few = MIN(split, count - split), many = count - few;
    double pairs = (double)(few * many), variance = pairs * (double)(count + 1) / 12;
    double evidence = rank_sum * rank_sum / variance / 2;
    if (evidence < 1) return evidence;
    // The bound is concave in the rate, and is best at no lower a rate than a normal one's.
    const double growth = 1.25, highest_rate = 20;
    for (double rate = fabs(rank_sum) / variance; rate < highest_rate;) {
        double next = evidence_at(rate, pairs / 2 - fabs(rank_sum), few, many);
        if (next < evidence) break;
        evidence = next;
        rate *= growth;
    }
    return evidence;
}

double ranks_evidence(const double *values, size_t count, size_t split) {
    double ranks[RANKS_MAX_COUNT] = {0}, sum = 0;
    centred_ranks(values, count, ranks);
    for (size_t i = 0; i < split; i++) sum += ranks[i];
    return evidence_of(sum, split, count);
}

// Evidence is too dear to work out for each split. The normal score picks one, but underrates those
// near an end, so each of these is tried as well if it parts the values almost cleanly.
size_t ranks_best_split(const double *values, size_t count, double *evidence) {
    enum { NEAR_AN_END = 8 };
    const double almost_cleanly = 0.9;
    double sums[RANKS_MAX_COUNT] = {0}, best_score = 0;
    centred_ranks(values, count, sums);
    size_t best = 1;
    for (size_t split = 1; split < count; split++) {
        double sum = sums[split - 1], score = sum * sum / (double)(split * (count - split));
        sums[split] += sum;
        if (score <= best_score) continue;
        best = split;
        best_score = score;
    }
    *evidence = evidence_of(sums[best - 1], best, count);
    for (size_t split = 2; split + 1 < count; split++) {
        double clean_sum = (double)(split * (count - split)) / 2;
        if (MIN(split, count - split) > NEAR_AN_END ||
            fabs(sums[split - 1]) < almost_cleanly * clean_sum)
            continue;
        double its_evidence = evidence_of(sums[split - 1], split, count);
        if (its_evidence <= *evidence) continue;
        best = split;
        *evidence = its_evidence;
    }
    return best;
}
