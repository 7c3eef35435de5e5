// The CallCosts that have one cause, added up by the user's line. A bill becomes one finding.
#pragma once

#include "analysis/explain/request_index.h"

// A row, and as much of its time as is due to the bill's cause.
typedef struct {
    const CallCost *cost;
    double cycles, kernel_cycles;
    double count; // of whatever the finding counts
    // It only finishes what another line began, as free and unlock do, so it is not named first.
    bool is_sequel;
} BillItem;

typedef struct {
    FindingLocation location;
    double cycles, count;  // the kernel's included
    double leading_cycles; // without those of sequels
    BillItem largest;
} BillLine;

typedef struct {
    const CallCosts *costs;
    GArray *items; // BillItem
    double cycles; // the kernel's included
    double kernel_cycles, count;
} Bill;

// What the finders of these findings have in common.
typedef struct {
    const CallCosts *costs;
    const RequestIndex *requests;
    double min_cycles; // of a finding
    GPtrArray *findings;
} CallCase;

Bill *bill_new(const CallCosts *costs);
void bill_free(Bill *bill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bill, bill_free)

void bill_add(Bill *bill, BillItem item);

#define BILL_FOREACH(item, bill)                                                                   \
    for (guint index_ = 0; index_ < (bill)->items->len; index_++)                                  \
        for (const BillItem *item = &g_array_index((bill)->items, BillItem, index_); item;         \
             item = NULL)

// BillLines: first the user's, and among those the costliest.
GArray *bill_lines(const Bill *bill);

bool bill_item_is_on(const Bill *bill, const BillItem *item, const BillLine *line);

// Adds a finding with the bill's share and the first few of the lines, but with no words yet.
Finding *bill_add_finding(const CallCase *with, const Bill *bill, const GArray *lines,
                          FindingKind kind);

// What a finding calls the row's callee: its topic's title, or else its own name.
const char *callee_title(const CallCosts *costs, const CallCost *cost);
