// A profile's costs grouped by sort keys: the table of `report`.
#pragma once

#include "analysis/selection.h"

typedef enum {
    KEY_PROCESS = 1 << 0,
    KEY_THREAD = 1 << 1,
    KEY_COMMAND = 1 << 2,
    KEY_DSO = 1 << 3,
    KEY_SYMBOL = 1 << 4,  // the function whose code it is, with all that was inlined into it
    KEY_INLINED = 1 << 5, // the function as written, wherever it was inlined
    // These two charge code from a system header to the user's line that it was inlined into
    // (users_code.h), unless KEY_INLINED or KEY_ADDRESS is given too.
    KEY_FILE = 1 << 6,
    KEY_LINE = 1 << 7,
    KEY_ADDRESS = 1 << 8,
    KEY_OBJECT = 1 << 9,     // the data that was accessed
    KEY_CACHELINE = 1 << 10, // which has no Rows: see cachelines.h
} SortKeys;

// Reads a list such as "comm,dso". NULL is "symbol".
bool sort_keys_parse(const char *list, SortKeys *keys, GError **error);

// Ids are 0 and texts NULL where the keys do not determine them.
typedef struct {
    const char *command; // NULL if the row has several
    uint32_t pid, tid;
    uint32_t binary;
    // By line or inlined function, `symbol` is the function as written, and `function` is the one
    // to annotate: that which holds the row's hottest instruction.
    const char *symbol;
    uint32_t function;
    // The function as written, if that instruction was inlined from it. An inlined function that is
    // selected without the one that holds it has a row by symbol too, and is then `function` also.
    uint32_t inlined;
    uint32_t file, line; // of the line, else of the function's or the data's definition
    uint64_t address;
    uint32_t data;
    uint64_t samples; // of the first event
    uint64_t calls;   // how often the function was called; 0 if not known
    // One for each selected event. `children` includes self, and equals it without has_children.
    uint64_t *self, *children;
} Row;

typedef struct {
    SortKeys keys;
    Row *rows; // largest `self` of the first event first; none is all zeros
    uint32_t count;
    uint32_t event_count;
    bool has_children; // the profile has calls, and these keys allow them to be added up
    uint64_t *costs;   // what the rows' `self` and `children` point into
} Rows;

Rows *rows_new(Profile *profile, const Selection *selection, SortKeys keys, GError **error);

// Largest first, by the selection's `column`th event.
void rows_sort(Rows *rows, uint32_t column, bool by_children);

void rows_free(Rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)
