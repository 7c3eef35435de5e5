// Every event that has a name here, and whether it can be counted.
#pragma once

#include "collect/pmu/event.h"
#include "model/config/cpu_model.h"

typedef struct {
    HardwareEventKind kind;
    char *name, *description;
    const char *alias;  // or NULL
    char *unavailable;  // why it does not work here, or NULL
    char *remedy;       // for a refusal; or NULL
    const char *caveat; // if it works only in part; or NULL
} CatalogueEntry;

const char *event_kind_name(HardwareEventKind kind);

// CatalogueEntries, by kind. With `filters`, only those that match one: it is a kind's name, a glob
// pattern for the event's name, or a part of that; failing any such, a part of the description.
// Case does not matter.
GArray *catalogue_new(char *const *filters, const CpuModel *model);
