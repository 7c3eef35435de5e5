#include "model/cache/miss_events.h"

#include "model/vectors/lanes.h"

// The event that one flag of an outcome stands for, if a load has it. The kind of access is added.
ALWAYS_INLINE unsigned event_of_bit(unsigned bit) {
    return (unsigned)__builtin_ctz(outcome_events(1U << bit));
}

// Multiplying by this adds up a word's four bytes in its top byte.
enum { ONE_IN_EACH_BYTE = 0x01010101 };

// Counts every Miss as a usual one. A vector holds four outcomes in each lane, and each byte of a
// sum counts on its own.
static void count_as_usual(const uint8_t *outcomes, size_t count, SimCounts *counts) {
    // After this many vectors, the four bytes of a lane still add up to less than 256.
    enum { VECTOR_BYTES = sizeof(Lanes), SLICE_BYTES = UINT8_MAX / 4 * VECTOR_BYTES };
    for (size_t first = 0; first < count; first += SLICE_BYTES) {
        size_t end = first + SLICE_BYTES < count ? first + SLICE_BYTES : count;
#pragma GCC unroll 5
        for (unsigned bit = 0; bit < OUTCOME_EVENT_BITS; bit++) {
            Lanes all = {0}, stores = {0}, fetches = {0};
            for (size_t i = first; i < end; i += VECTOR_BYTES) {
                Lanes bytes = lanes_load((const uint32_t *)(outcomes + i));
                Lanes has_bit = bytes >> bit & ONE_IN_EACH_BYTE;
                all += has_bit;
                // The kind's low bit means a store, and its high bit a fetch.
                stores += has_bit & bytes >> OUTCOME_KIND_SHIFT;
                fetches += has_bit & bytes >> (OUTCOME_KIND_SHIFT + 1);
            }
            const Lanes sums[OUTCOME_KINDS] = {all - stores - fetches, stores, fetches};
            for (unsigned kind = 0; kind < OUTCOME_KINDS; kind++)
                counts->of[event_of_bit(bit) + kind] +=
                    lanes_sum(sums[kind] * ONE_IN_EACH_BYTE >> 24);
        }
    }
}

// Adding two such words adds their fields, and one store writes them all.
ALWAYS_INLINE uint64_t event_as_word(AttributedEvent event) {
    _Static_assert(sizeof event == sizeof(uint64_t), "an event is one word");
    uint64_t word;
    memcpy(&word, &event, sizeof word);
    return word;
}

// Attributes the flags in `wanted`, which is a constant. Each possible event is written, and kept
// only if it happened, so that there is no branch on the outcome.
ALWAYS_INLINE AttributedEvent *attribute_usual(const Batch *batch, const MissOutcomes *outcomes,
                                               unsigned wanted, AttributedEvent *next) {
    for (size_t i = 0, count = batch->miss_count; i < count; i++) {
        const Miss *miss = &batch->misses[i];
        unsigned outcome = miss->flags & MISS_UNUSUAL ? 0 : outcomes->of[i];
        const uint64_t own = event_as_word(event_of_owner(miss->owner, outcome_kind(outcome), 1));
#pragma GCC unroll 5
        for (unsigned bit = 0; bit < OUTCOME_EVENT_BITS; bit++) {
            if (!(wanted >> bit & 1)) continue;
            const uint64_t event =
                own + event_as_word((AttributedEvent){.event = (uint8_t)event_of_bit(bit)});
            memcpy(next, &event, sizeof event);
            next += outcome >> bit & 1;
        }
    }
    return next;
}

// `outcome` points among those of the batch. Returns a bit for each SimEvent.
ALWAYS_INLINE uint32_t events_of_second_line(const Miss *miss, const uint8_t *outcome) {
    uint32_t events = outcome_events(*outcome);
    if (miss->flags & MISS_SAME_ACCESS) events &= ~outcome_events(outcome[-1]);
    if (miss->flags & MISS_SECOND_LINE)
        events |= (miss->access & ACCESS_IS_STORE ? 0 : 1U << SIM_LOADS) |
                  (miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY) ? 1U << SIM_STORES : 0);
    return events;
}

// Takes back what count_as_usual() added for the Miss, and counts and attributes what is right.
ALWAYS_INLINE AttributedEvent *correct_unusual(const Miss *miss, const uint8_t *outcome,
                                               AttributedEvent *next, SimCounts *counts) {
    for (uint32_t events = outcome_events(*outcome); events; events &= events - 1)
        counts->of[__builtin_ctz(events)]--;
    if (miss->flags & MISS_ONLY_COUNTS) {
        counts->of[miss_counted_event(miss)] += miss->access;
        *next = event_of_owner(miss->owner, miss_counted_event(miss), miss->access);
        return next + 1;
    }
    for (uint32_t events = events_of_second_line(miss, outcome); events; events &= events - 1) {
        unsigned event = (unsigned)__builtin_ctz(events);
        counts->of[event]++;
        *next++ = event_of_owner(miss->owner, event, 1);
    }
    return next;
}

static AttributedEvent *count_prefetches(const Batch *batch, const MissOutcomes *outcomes,
                                         bool attributes, AttributedEvent *next,
                                         SimCounts *counts) {
    uint64_t lines = 0;
    for (size_t i = 0, count = outcomes->prefetch_count; i < count; i++) {
        const TriggeredPrefetches triggered = outcomes->prefetches[i];
        lines += triggered.lines;
        if (attributes)
            *next++ = event_of_owner(batch->misses[triggered.miss_index].owner, SIM_PREFETCHES,
                                     triggered.lines);
    }
    counts->of[SIM_PREFETCHES] += lines;
    return next;
}

AttributedEvent *IN_THIS_FORM(miss_events_count)(const Batch *batch, const MissOutcomes *outcomes,
                                                 MissAttribution attribution,
                                                 AttributedEvent *events, SimCounts *counts) {
    count_as_usual(outcomes->of, batch->miss_count, counts);
    if (attribution == ATTRIBUTE_CACHE_MISSES)
        events = attribute_usual(batch, outcomes, MISSED_L1 | MISSED_LLC, events);
    else if (attribution == ATTRIBUTE_ALL_MISSES)
        events = attribute_usual(batch, outcomes, ~0U, events);
    for (size_t i = 0; i < outcomes->unusual_count; i++) {
        size_t index = outcomes->unusual[i];
        events = correct_unusual(&batch->misses[index], &outcomes->of[index], events, counts);
    }
    return count_prefetches(batch, outcomes, attribution == ATTRIBUTE_ALL_MISSES, events, counts);
}
