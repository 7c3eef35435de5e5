// An excerpt's code, in a form in which a trial can move each access by itself and add prefetches.
//
// The recorder lets the accesses of a block share a word of its record if they have the same base
// register. Here each has its own, for which a block may have to be cut into several pieces. The
// code after a prefetch moves up, as if it had been compiled again.
#pragma once

#include "collect/patterns/excerpts.h"

typedef struct RebuiltCode RebuiltCode;

// `prefetched` has the ids of the sites that get a prefetch before them, as uint32_t; or is NULL.
// The arguments must outlive the result.
RebuiltCode *rebuilt_code_new(const CpuModel *model, Sites *sites, const GArray *prefetched);
void rebuilt_code_free(RebuiltCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RebuiltCode, rebuilt_code_free)

BlockTable *rebuilt_code_table(const RebuiltCode *code);

typedef struct {
    // If it is not regular, it takes the original's record. Else access N is at word N + 1.
    const Block *block;
    bool is_added[RECORD_MAX_WORDS]; // by access: it is the prefetch for the next one
} BlockPiece;

// The BlockPieces that stand for a block of the run, in order.
const GArray *rebuilt_code_pieces(RebuiltCode *code, const Block *original);

// The site of an instruction of a piece, or 0 if it makes no access of the program's.
uint32_t rebuilt_code_site(const RebuiltCode *code, const Block *piece, unsigned instruction);
