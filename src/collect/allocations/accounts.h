// What the tool that profiles the heap has reported about the programs of a run.
// recorder/tools/allocations/protocol.h defines a program, a site and their counts.
#pragma once

#include "base/warnings.h"
#include "collect/common/program_info.h"
#include "recorder/tools/allocations/protocol.h"
#include "symbols/call_stack.h"

// An address within a call. Equal ones of all programs are one.
typedef struct {
    uint64_t address; // in the program
    CodePoint point;
    uint32_t number;  // dense, from 0
    CallStack *named; // see heap_frame_functions()
} HeapFrameInfo;

typedef struct {
    SiteFacts facts;
    GArray *histogram; // uint16_t; or NULL
    guint frame_count;
    HeapFrameInfo *frames[]; // innermost first
} HeapSite;

typedef struct {
    SnapshotFacts facts;
    GArray *holdings; // SiteHolding, whose `site` is an index of ProfiledProgram.sites
} HeapSnapshot;

typedef struct {
    ProgramInfo info;
    bool is_first;     // of the run
    bool has_reported; // so the rest is complete
    GPtrArray *sites;  // HeapSite
    GArray *snapshots; // HeapSnapshot
    ProgramEnd end;
} ProfiledProgram;

typedef struct {
    GPtrArray *programs; // ProfiledProgram, in the order in which they were heard of
    int exit_status, signal;
    Warnings warnings;

    struct CodeMap *code; // owns the files
    GHashTable *frames;   // a set of HeapFrameInfo
} HeapAccounts;

HeapAccounts *heap_accounts_new(void);
void heap_accounts_free(HeapAccounts *accounts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapAccounts, heap_accounts_free)

HeapFrameInfo *heap_accounts_add_frame(HeapAccounts *accounts, uint64_t address, CodePoint point);
ProfiledProgram *heap_accounts_add_program(HeapAccounts *accounts);
void profiled_program_drop_report(ProfiledProgram *program);

// StackFrames: the functions that were inlined there, innermost first, and then the one that was
// compiled. This reads debug information.
const GArray *heap_frame_functions(HeapFrameInfo *frame);

// The sums of its sites' counts.
SiteCounts profiled_program_totals(const ProfiledProgram *program);
void site_counts_add(SiteCounts *sum, const SiteCounts *part);

// The program whose peak was highest, or NULL if none has reported.
const ProfiledProgram *heap_accounts_largest(const HeapAccounts *accounts);

// Whether any program had an allocator that could be watched.
bool heap_accounts_have_allocator(const HeapAccounts *accounts);

// What the collector is asked to do, in Collection.allocations. measure/allocations.h runs it.
typedef struct AllocationsPlan {
    AllocationSettings settings;
    // Any of these may be NULL. The calls never overlap, but come on any thread.
    void *listener;
    void (*on_start)(void *listener, const ProfiledProgram *program);
    void (*on_report)(void *listener, const ProfiledProgram *program); // which is then dropped
    bool (*ignores)(void *listener, const HeapSite *site);             // with `asks_about_sites`
    HeapAccounts *accounts; // empty ones, for the collector to fill
} AllocationsPlan;
