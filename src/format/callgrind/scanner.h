// The numbers on a line of a callgrind file, and errors that name the line.
#pragma once

#include "profile/profile.h"

enum { CALLGRIND_MAX_POSITIONS = 3, CALLGRIND_NO_POSITION = -1 };

// Its user keeps the line's number and the columns up to date.
typedef struct {
    const char *name; // of the file
    uint64_t line_number;
    GError **error;

    // The columns of a line of costs, as the header of the current part gives them: first the
    // positions, then a cost for each event.
    int position_count;
    int address_position, line_position;              // which they are, or CALLGRIND_NO_POSITION
    uint32_t events[PROFILE_MAX_EVENTS], event_count; // the profile's ids
} CallgrindScanner;

// Sets the error, with the line's number, and returns false.
G_GNUC_PRINTF(2, 3) bool callgrind_fail(const CallgrindScanner *scanner, const char *format, ...);

const char *callgrind_skip_spaces(const char *at);

// Reads a decimal or 0x number, and moves past it and the spaces after it.
bool callgrind_number(const CallgrindScanner *scanner, const char **at, uint64_t *number);

// Reads the rest of a line into one cost for each event. Those that are left off are 0.
bool callgrind_costs(const CallgrindScanner *scanner, const char *at, uint64_t *costs);
