// What the probe finds in its curves, and whether it can be trusted. These functions are pure.
#pragma once

#include "probe/sweeps.h"

typedef enum {
    PROBE_TLB = 1 << 0,
    PROBE_CACHE = 1 << 1,
    PROBE_BRANCH = 1 << 2,
    PROBE_CORE = 1 << 3,
    PROBE_KERNEL = 1 << 4,
    PROBE_THREADS = 1 << 5,
    PROBE_ALL = (1 << 6) - 1,
} ProbeParts;

typedef enum { IN_GHZ, IN_PAGES, IN_BYTES, IN_CYCLES, IN_BRANCHES, IN_ENTRIES } FigureUnit;

// X(identifier, name, part, unit, the share by which two measurements may differ, label)
// clang-format off
#define FIGURES(X) \
    X(CLOCK, "clock", ALL, GHZ, 0.05, "Clock") \
    X(TLB1_PAGES, "l1_tlb_pages", TLB, PAGES, 0, "L1 TLB") \
    X(TLB2_PAGES, "l2_tlb_pages", TLB, PAGES, 0, "L2 TLB") \
    X(TLB1_MISS, "l1_tlb_miss", TLB, CYCLES, 0.1, "An L1 TLB miss adds") \
    X(PAGE_WALK, "page_walk", TLB, CYCLES, 0.15, "A page walk adds") \
    X(L1_BYTES, "l1d_size", CACHE, BYTES, 0, "L1D size") \
    X(L2_BYTES, "l2_size", CACHE, BYTES, 0, "L2 size") \
    X(L3_BYTES, "l3_size", CACHE, BYTES, 0.2, "L3 size, as available") \
    X(L1_LATENCY, "l1d_latency", CACHE, CYCLES, 0.1, "L1D latency") \
    X(L2_LATENCY, "l2_latency", CACHE, CYCLES, 0.1, "L2 latency") \
    X(L3_LATENCY, "l3_latency", CACHE, CYCLES, 0.15, "L3 latency") \
    X(MEMORY_LATENCY, "memory_latency", CACHE, CYCLES, 0.15, "Memory latency") \
    X(BRANCH_MISS, "branch_miss", BRANCH, CYCLES, 0.1, "A misprediction adds") \
    X(PATTERN, "longest_pattern", BRANCH, BRANCHES, 0.35, "Longest pattern learnt")
// clang-format on

typedef enum {
#define X(id, name, part, unit, tolerance, label) FIGURE_##id,
    FIGURES(X)
#undef X
        FIGURE_COUNT,
} FigureKind;

typedef struct {
    const char *name;
    ProbeParts parts;
    FigureUnit unit;
    double tolerance;
    const char *label;
} FigureInfo;

extern const FigureInfo figure_infos[FIGURE_COUNT];

// NAN for a figure that the curves do not show. There must be a clock.
void figures_find(const Curves *curves, double values[FIGURE_COUNT]);

// The clock that turned a time into this figure's cycles.
double figure_cycles_per_ns(const Curves *curves, FigureKind kind);

// The time of a probe is split into periods, each of which has curves of its own.
enum { PROBE_PERIODS = 3 };

typedef struct {
    double value; // from all periods together; or NAN
    double periods[PROBE_PERIODS];
    bool is_noisy; // fewer than two periods bear the value out
} Figure;

// Whether two periods are within `tolerance`, a share, of the figure's value.
bool figure_is_borne_out(const Figure *figure, double tolerance);

// Also gives the curves of the least times.
void figures_judge(const Curves periods[PROBE_PERIODS], Curves *least,
                   Figure figures[FIGURE_COUNT]);
