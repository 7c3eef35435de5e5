#include "format/callgrind/valgrind_events.h"

#include <string.h>

const ValgrindEvent valgrind_events[] = {
    {"Ir", "instructions"},
    {"I1mr", "L1-icache-load-misses"},
    {"ILmr", "LLC-fetch-misses"},
    {"Dr", "L1-dcache-loads"},
    {"D1mr", "L1-dcache-load-misses"},
    {"DLmr", "LLC-load-misses"},
    {"Dw", "L1-dcache-stores"},
    {"D1mw", "L1-dcache-store-misses"},
    {"DLmw", "LLC-store-misses"},
    {"Bc", "conditional-branches"},
    {"Bcm", "conditional-branch-misses"},
    {"Bi", "indirect-branches"},
    {"Bim", "indirect-branch-misses"},
    {NULL, NULL},
};

const char *valgrind_event_name(const char *name) {
    for (const ValgrindEvent *event = valgrind_events; event->ours; event++)
        if (strcmp(name, event->ours) == 0 || strcmp(name, event->valgrind) == 0)
            return event->valgrind;
    return NULL;
}
