// The types and fields that instructions access. The profile must have PROFILE_TYPES loaded, and
// its typed accesses must be in the order of their instructions.
#pragma once

#include "profile/profile.h"

// NULL if the instruction's type is not known.
const ProfileTypedAccess *typed_access_of(const Profile *profile, uint32_t instruction);

// Ids of fields, which follow each other.
typedef struct {
    uint32_t first, end;
} FieldRange;

FieldRange fields_of_type(const Profile *profile, uint32_t type);
FieldRange fields_of_access(const Profile *profile, const ProfileTypedAccess *access);

// "struct Queue.head", "counts[].hits" or "counts[]"; or NULL if there is no such name.
char *typed_access_name(const Profile *profile, const ProfileTypedAccess *access);
