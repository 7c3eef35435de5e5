// Times the misses of the pipeline's instructions, and notes each in the window with a weight that
// says how much it held the program up. It also knows which lines and translations are still on
// their way, since an access that the caches count as a hit must wait for those. Times are in
// cycles.
#pragma once

#include "base/address_hash.h"
#include "model/timing/memory_timing.h"
#include "model/timing/times.h"
#include "model/timing/window.h"

// A line or a translation that a miss has asked for.
typedef struct {
    uint64_t number;
    Serial serial;    // of the instruction that missed
    Serial last_miss; // as in a TimedValue
    float wait, arrival;
    bool is_clean; // a load brought the line, and no store has changed it
} InFlight;

// Both tables are direct-mapped, and several times larger than what a core has in flight.
enum { LINES_IN_FLIGHT_BITS = 9, PAGES_IN_FLIGHT_BITS = 7 };

typedef struct {
    const CostTable *costs;
    Residency *residency;
    TimedWindow *window;
    float hit_latency;
    unsigned page_shift;
    Serial first_serial; // of the window
    MemoryTiming memory;
    InFlight lines[1 << LINES_IN_FLIGHT_BITS], pages[1 << PAGES_IN_FLIGHT_BITS];
} MissTimer;

// The timer is all zeros before this.
void miss_timer_init(MissTimer *timer, const CpuModel *model, const CostTable *costs,
                     Residency *residency, TimedWindow *window);

// Time starts again from 0, with nothing on its way.
void miss_timer_restart(MissTimer *timer, Serial first_serial);

// The misses of the block that is being timed, from the next one on.
typedef struct {
    const Miss *misses; // the batch's
    const MissOutcomes *outcomes;
    uint32_t next, end;
    DelayPlace place; // the instruction that is being timed
} BlockMisses;

static inline bool instruction_has_miss(const BlockMisses *misses) {
    return G_UNLIKELY(misses->next < misses->end &&
                      owner_instruction(misses->misses[misses->next].owner) ==
                          misses->place.instruction);
}

// Takes the instruction's fetch misses. Returns how long they take.
MissWaits miss_timer_take_fetches(MissTimer *timer, BlockMisses *misses,
                                  bool follows_misprediction);

// What the pipeline knows of an instruction that misses.
typedef struct {
    Serial serial;
    Serial last_miss;         // that its address comes from
    float dispatched, issued; // as in a MissRequest
    float retired_before;     // when the instruction before it leaves the pipeline
    bool repeats_stride;      // so that the first level's own prefetcher has foreseen the access
    bool skips_lines;         // with that stride
    bool is_string, is_prefetch;
} MissingInstruction;

// Each time is 0 if no miss holds that up.
typedef struct {
    float loaded;        // when its loads have their data
    float done;          // when it may leave the pipeline
    float writable;      // when its store can be written to the cache
    bool starts_a_chain; // a load waited for a line that was not prefetched
} MissArrival;

// Takes the instruction's other misses.
MissArrival miss_timer_take_accesses(MissTimer *timer, BlockMisses *misses,
                                     const MissingInstruction *missing);

static inline InFlight *in_flight_slot(InFlight *table, unsigned bits, uint64_t number) {
    return &table[address_hash_index((uint32_t)number, bits)];
}

// NULL if no earlier miss of this window has asked for the line or the page.
static inline InFlight *line_in_flight(MissTimer *timer, uint64_t address) {
    uint64_t number = address >> timer->memory.line_shift;
    InFlight *line = in_flight_slot(timer->lines, LINES_IN_FLIGHT_BITS, number);
    return line->number == number && line->serial >= timer->first_serial ? line : NULL;
}

static inline InFlight *page_in_flight(MissTimer *timer, uint64_t address) {
    uint64_t number = address >> timer->page_shift;
    InFlight *page = in_flight_slot(timer->pages, PAGES_IN_FLIGHT_BITS, number);
    return page->number == number && page->serial >= timer->first_serial ? page : NULL;
}

// When an access that could go on at `ready` has it. If the access is ready before the one that
// missed, then on a real core it is the one that asks.
static inline Times in_flight_arrival(const InFlight *awaited, Times ready) {
    return later(ready, earlier(if_missing(awaited->arrival), ready + awaited->wait));
}
