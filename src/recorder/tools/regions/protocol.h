// The message of the tool that reports where a program begins and ends its regions. It has no
// settings.
#pragma once

#include <stdint.h>

#define REGIONS_TOOL_NAME "regions"

enum { REGION_NAME_BYTES = 63 }; // longer names are cut short

typedef struct {
    uint8_t begins;               // else it ends
    char name[REGION_NAME_BYTES]; // ends in a zero byte only if it is shorter
} RegionMessage;
