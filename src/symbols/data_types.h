// The layout of types in DWARF: their sizes, fields and elements, and what their pointers lead to.
// Types that nest more than 32 deep, or have over 4,096 parts, are taken to end there.
#pragma once

#include "symbols/dwarf_info.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// A type without its typedefs and qualifiers.
typedef struct {
    Dwarf_Die die;
    const char *alias;   // the last typedef on the way to it, or NULL
    uint64_t size_bytes; // 0 if it is not known
} DataType;

// The type of a variable or member, or that which a function returns. False for void.
bool data_type_of(Dwarf_Die *die, DataType *type);

// Whether it is a structure or a class.
bool data_type_has_fields(const DataType *type);

// Whether it ends in an array that may go on past its size.
bool data_type_is_open_ended(const DataType *type);

// Such as "struct Order", without long template arguments. The caller frees it.
char *data_type_name(const DataType *type);

// What the pointer or reference at this offset leads to. False if there is none, or if it is a
// `void *` or `char *`, which may lead to anything.
bool data_type_pointee(const DataType *type, uint64_t offset, DataType *pointee);

// Whether `inner` is `outer` itself, or a member, base or element of it at this offset.
bool data_type_holds(const DataType *outer, uint64_t offset, const DataType *inner);

// A byte of an object.
typedef struct {
    DataType type;
    uint64_t offset;
    const char *array; // the variable or member of which the object is an element; or NULL
} DataPlace;

// Narrows a place down to the element of an array that is indexed, given that the address varies by
// multiples of `step`, which is 0 if it does not vary. False if no array accounts for that step.
bool data_place_narrow(DataPlace *place, uint64_t step);

typedef struct {
    char *name;
    uint64_t offset, size_bytes, alignment_bytes;
} DataField;

// DataFields by offset, as profile/profile.h describes them. The type is from `info`.
GArray *data_type_fields(DebugInfo *info, const DataType *type);
