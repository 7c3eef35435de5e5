// Names the type and the fields that a finding is about, and says how to lay them out.
#pragma once

#include "analysis/explain/suspects.h"

// What a suspect's loop uses of the type that its costliest instruction accesses.
typedef struct {
    const ProfileTypedAccess *access; // that instruction's. If it is NULL, so is all the rest
    const ProfileType *type;
    bool is_structure;
    bool can_be_changed; // it is a structure, and no library's
    // Of the used fields together. The third is from the start of the first to the end of the last.
    uint32_t used_bytes, packed_bytes, span_bytes;
    bool uses_part_of_a_field; // of a large one, such as a buffer
} DataUse;

// Sets the finding's type and fields, and names them in its evidence.
DataUse data_use_describe(const Spots *spots, const Suspect *suspect, Finding *finding);

// Whether it pays to take the used fields out of the structure.
bool data_use_is_sparse(const DataUse *use);

// These add to the advice. The first is for a sparse use. The others add nothing unless they help.
void advise_split(const Spots *spots, const DataUse *use, bool is_in_array, Finding *finding);
void advise_adjacent_fields(const Spots *spots, const DataUse *use, Finding *finding);
void advise_tighter_order(const Spots *spots, const DataUse *use, Finding *finding);

// For two threads' uses of other bytes of one line. The rival may be NULL. Returns whether it has
// given advice.
bool advise_on_shared_fields(const Spots *spots, const ProfileLineUse *own,
                             const ProfileLineUse *rival, Finding *finding);
