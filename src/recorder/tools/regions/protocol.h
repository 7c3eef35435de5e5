// The settings and message of the tool that reports where a program begins and ends its regions.
#pragma once

#include <stdint.h>

#define REGIONS_TOOL_NAME "regions"

enum { REGION_NAME_BYTES = 63 }; // longer names are cut short

typedef struct {
    uint8_t reports_failed_children;
} RegionSettings;

typedef enum {
    REGION_ENDS,
    REGION_BEGINS,
    // The program has waited for a child that was killed, or exited with a status other than 0.
    // That may be why regions are missing. The message has no name.
    REGION_CHILD_FAILED,
} RegionMessageKind;

typedef struct {
    uint8_t kind;                 // RegionMessageKind
    char name[REGION_NAME_BYTES]; // ends in a zero byte only if it is shorter
} RegionMessage;
