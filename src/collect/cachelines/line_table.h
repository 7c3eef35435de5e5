// The cache lines that threads have taken from each other, and who used which bytes of them, in
// bounded memory. For one caller at a time.
//
// When the table is full, its lighter half is *folded*: those lines are forgotten, and their costs
// stay with their instructions, in the uses of one line that stands for all the rest. So the totals
// of each instruction are exact, while a line that returns later lacks what it had cost before.
//
// A false miss is counted as a true one if its thread goes straight on to use bytes that other
// threads keep writing. A mutex's kind is only ever read, for example, but the line that this
// fetches is needed for the lock word anyway, and no padding would save the miss.
#pragma once

#include "profile/profile.h"

// Who used a line, and how. It is compared byte by byte, so it must have no padding.
typedef struct {
    // For false misses: what the thread uses of the line with this access and just after it, as
    // line_parts() gives that. Else 0.
    uint64_t parts_used_soon;
    uint32_t thread; // a number of the caller's; 0 where too many threads have been merged
    uint32_t block;
    uint8_t instruction;
    uint8_t kind; // LineUseKind
    uint8_t offset, size_bytes;
    uint32_t unused;
} LineUser;

// A bit for each byte, or for each two bytes of a line of 128. The size is at least 1.
static inline uint64_t line_parts(unsigned offset, unsigned size_bytes, uint32_t line_bytes) {
    const unsigned shift = line_bytes > 64;
    return UINT64_MAX << (offset >> shift) &
           UINT64_MAX >> (63 - ((offset + size_bytes - 1) >> shift));
}

// Equal accesses, added up.
typedef struct {
    uint64_t count;
    LineCosts costs;
    bool is_contended; // threads were known to compete for the line
} LineAccesses;

typedef struct {
    uint64_t address; // of its first byte
    uint32_t space;   // a number of the caller's for the address space
} LineName;

// The data object that some bytes most often belonged to.
typedef struct {
    uint64_t start; // 0 if not known
    uint32_t object, votes;
} LinePlace;

typedef struct LineUse {
    struct Line *line;
    LineUser user;
    uint64_t accesses;
    LineCosts costs;
    LinePlace place;
    struct LineUse *next; // of the same line
} LineUse;

typedef struct Line {
    LineName name;
    LineCosts costs;
    LineUse *uses;
    uint32_t use_count;
} Line;

typedef struct {
    uint32_t lines, uses;
} LineLimits;

typedef struct LineTable LineTable;

LineTable *line_table_new(uint32_t line_bytes, LineLimits limits);
void line_table_free(LineTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineTable, line_table_free)

// Accesses that cost nothing start no line, unless it is contended.
void line_table_add(LineTable *table, LineName name, LineUser user, LineAccesses accesses);

// Says what lay at an offset of a line when this thread used it.
void line_table_place(LineTable *table, LineName name, uint32_t thread, unsigned offset,
                      LinePlace place);

// For the end of the run. Folds all but the heaviest lines that fit the limits, and returns those,
// the heaviest first. The caller frees the array.
GPtrArray *line_table_finish(LineTable *table, LineLimits limits);

// The line that stands for the folded ones.
const Line *line_table_rest(const LineTable *table);
