// A suite's results in the history: which series each belongs to, and finding and storing them.
#pragma once

#include "history/database.h"
#include "regress/revision.h"
#include "regress/toolchain_watch.h"

// Which stored results spare a run, from the fewest to the most.
typedef enum { REUSE_NOTHING, REUSE_SUCCESSES, REUSE_EVERYTHING } ResultReuse;
typedef enum { STORE_NOTHING, STORE_OFF_TREND, STORE_IN_TREND } ResultStoring;

// What decides a result, beside its commit. The suite, the model and the watch must outlive the
// store.
typedef struct {
    const Suite *suite;
    const CpuModel *model;
    const char *subfolder; // of the repository, in which the commands run
    const char *machine;   // NULL for the usual names
    char **launcher;       // or NULL
    ToolchainWatch *toolchains;
} RunConditions;

typedef struct ResultStore ResultStore;

// It takes the history. With NULL, it still labels results, but finds and keeps none.
ResultStore *result_store_new(History *history, const RunConditions *conditions);
void result_store_free(ResultStore *store);

// Gives a benchmark's outcome new results that say what they are of, and have no values yet. They
// point into the store.
void result_store_label(const ResultStore *store, Revision *revision, guint benchmark);

// Adds a part to the benchmark's outcome, and labels it likewise.
BenchmarkOutcome *result_store_label_part(const ResultStore *store, Revision *revision,
                                          guint benchmark, const char *part_name);

// The same for suite_memory_part(); NULL if there is none.
BenchmarkOutcome *result_store_label_memory(const ResultStore *store, Revision *revision,
                                            guint benchmark);

// Notes in a fresh outcome which compilers and libraries it rests on. Its build is still in the
// slot.
void result_store_note_toolchain(ResultStore *store, BenchmarkOutcome *whole, unsigned slot);

// Stores the outcome with all of its parts, or nothing. An incomplete one is never stored.
bool result_store_add(ResultStore *store, Revision *revision, guint benchmark,
                      ResultStoring storing, GError **error);

// Fills the benchmark's outcome and parts if the history has all of their metrics with the present
// toolchain, and `reuse` allows it. With STORE_IN_TREND, results that were off the trend then join
// it.
bool result_store_recall(ResultStore *store, Revision *revision, guint benchmark, ResultReuse reuse,
                         ResultStoring storing, GError **error);
