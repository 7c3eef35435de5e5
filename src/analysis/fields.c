#include "analysis/fields.h"

#include "base/numbers.h"

#include <stdlib.h>

static int compare_to_instruction(const void *instruction, const void *access) {
    return COMPARE(*(const uint32_t *)instruction,
                   ((const ProfileTypedAccess *)access)->instruction);
}

const ProfileTypedAccess *typed_access_of(const Profile *profile, uint32_t instruction) {
    const ProfileTypedAccess *found =
        bsearch(&instruction, profile_typed_access(profile, 0), profile->typed_accesses.count,
                sizeof *found, compare_to_instruction);
    return found && profile_type(profile, found->type)->size_bytes ? found : NULL;
}

FieldRange fields_of_type(const Profile *profile, uint32_t type) {
    FieldRange range = {1, 1};
    while (range.first < profile->fields.count && profile_field(profile, range.first)->type != type)
        range.first++;
    for (range.end = range.first;
         range.end < profile->fields.count && profile_field(profile, range.end)->type == type;)
        range.end++;
    return range;
}

FieldRange fields_of_access(const Profile *profile, const ProfileTypedAccess *access) {
    const FieldRange all = fields_of_type(profile, access->type);
    FieldRange range = {all.end, all.end};
    for (uint32_t id = all.first; id < all.end; id++) {
        const ProfileField *field = profile_field(profile, id);
        if ((uint64_t)field->offset + field->size_bytes <= access->offset ||
            field->offset >= (uint64_t)access->offset + access->size_bytes)
            continue;
        range.first = MIN(range.first, id);
        range.end = id + 1;
    }
    return range;
}

char *typed_access_name(const Profile *profile, const ProfileTypedAccess *access) {
    const FieldRange range = fields_of_access(profile, access);
    if (range.first == range.end)
        return *access->array ? g_strconcat(access->array, "[]", NULL) : NULL;
    return g_strconcat(*access->array ? access->array : profile_type(profile, access->type)->name,
                       *access->array ? "[]." : ".", profile_field(profile, range.first)->name,
                       range.end - range.first > 1 ? ", ..." : "", NULL);
}
