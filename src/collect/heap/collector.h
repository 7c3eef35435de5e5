// Turns the recorders' messages into findings, and answers their questions, as an observer of the
// run.
#pragma once

#include "collect/heap/heap_check.h"
#include "engine/observer.h"

typedef struct Collector Collector;

// Starts the findings' lists, which the observer fills. The options must outlive it.
Collector *collector_new(const HeapCheckOptions *options, HeapFindings *findings,
                         SimObserver *observer);

// After the run: takes in the programs that never ended, and completes the findings.
void collector_finish(Collector *collector);

void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
