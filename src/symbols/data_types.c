#include "symbols/data_types.h"

#include "base/numbers.h"
#include "symbols/ownership.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_DEPTH = 32, MAX_PARTS = 4096, LONGEST_NAME = 40, LARGEST_SCALAR_ALIGNMENT = 16 };

static int tag_of(const DataType *type) {
    return dwarf_tag((Dwarf_Die *)&type->die);
}

static const char *own_name(const DataType *type) {
    const char *name = dwarf_diename((Dwarf_Die *)&type->die);
    return name ? name : type->alias;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result) != NULL;
}

bool data_type_of(Dwarf_Die *die, DataType *type) {
    Dwarf_Die at = *die;
    const char *alias = NULL;
    for (int depth = 0; depth < MAX_DEPTH && follow(&at, DW_AT_type, &at); depth++) {
        const int tag = dwarf_tag(&at);
        if (tag == DW_TAG_typedef) alias = dwarf_diename(&at);
        if (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
            tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type)
            continue;
        if (dwarf_hasattr(&at, DW_AT_signature) && !follow(&at, DW_AT_signature, &at)) return false;
        Dwarf_Word size_bytes;
        if (dwarf_aggregate_size(&at, &size_bytes) != 0) size_bytes = 0;
        *type = (DataType){at, alias, size_bytes};
        return true;
    }
    return false;
}

bool data_type_has_fields(const DataType *type) {
    return tag_of(type) == DW_TAG_structure_type || tag_of(type) == DW_TAG_class_type;
}

// The innermost dimension's, for an array of several.
static bool element_of(const DataType *array, DataType *element) {
    return tag_of(array) == DW_TAG_array_type && data_type_of((Dwarf_Die *)&array->die, element) &&
           element->size_bytes;
}

typedef struct {
    Dwarf_Die die;
    bool is_begun, is_base;
    DataType type;
    uint64_t offset, size_bytes;
} Member;

// False for a static member, and for a virtual base, whose place only the running program knows.
static bool find_offset(Member *member) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_hasattr(&member->die, DW_AT_declaration) ||
        (dwarf_attr(&member->die, DW_AT_data_member_location, &attribute) &&
         dwarf_formudata(&attribute, &offset) != 0))
        return false;
    member->offset = offset;
    member->size_bytes = member->type.size_bytes;
    if (!dwarf_hasattr(&member->die, DW_AT_data_bit_offset)) return true;
    const uint64_t first_bit = number_of(&member->die, DW_AT_data_bit_offset);
    member->offset = first_bit / 8;
    member->size_bytes = (first_bit % 8 + number_of(&member->die, DW_AT_bit_size) + 7) / 8;
    return true;
}

// Goes through the members and bases of a type. The member is all zeros at first.
static bool next_member(const DataType *type, Member *member) {
    for (;;) {
        if (member->is_begun ? dwarf_siblingof(&member->die, &member->die)
                             : dwarf_child((Dwarf_Die *)&type->die, &member->die))
            return false;
        member->is_begun = true;
        member->is_base = dwarf_tag(&member->die) == DW_TAG_inheritance;
        if ((member->is_base || dwarf_tag(&member->die) == DW_TAG_member) &&
            data_type_of(&member->die, &member->type) && find_offset(member))
            return true;
    }
}

// Older code declares such an array with one element.
static bool is_open_array(const DataType *type, const Member *member) {
    DataType element;
    return element_of(&member->type, &element) && member->size_bytes <= element.size_bytes &&
           member->offset + member->size_bytes + sizeof(uint64_t) > type->size_bytes;
}

bool data_type_is_open_ended(const DataType *type) {
    bool is_open = false;
    for (Member member = {0}; data_type_has_fields(type) && next_member(type, &member);)
        is_open = is_open_array(type, &member);
    return is_open;
}

// Empty bases share their offset with what follows them, so the last member there is the one.
static bool member_at(const DataType *type, uint64_t offset, Member *found) {
    bool is_found = false;
    for (Member member = {0}; data_type_has_fields(type) && next_member(type, &member);) {
        if (offset < member.offset ||
            (offset - member.offset >= member.size_bytes && !is_open_array(type, &member)) ||
            (is_found && member.offset == found->offset && member.size_bytes < found->size_bytes))
            continue;
        *found = member;
        is_found = true;
    }
    return is_found;
}

// Steps into the member or element that holds the byte.
static bool descend(DataPlace *place) {
    Member member;
    DataType element;
    if (element_of(&place->type, &element)) {
        *place = (DataPlace){element, place->offset % element.size_bytes, place->array};
        return true;
    }
    if (!member_at(&place->type, place->offset, &member)) return false;
    // The array in a library's class, as in std::array, goes by the name of that class's object.
    const char *name = dwarf_diename(&member.die);
    *place = (DataPlace){member.type, place->offset - member.offset,
                         name && name[0] != '_' ? name : place->array};
    return true;
}

bool data_type_pointee(const DataType *type, uint64_t offset, DataType *pointee) {
    DataPlace place = {*type, offset, NULL};
    for (int depth = 0; depth < MAX_DEPTH && descend(&place); depth++) continue;
    const int tag = tag_of(&place.type);
    return !place.offset &&
           (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
            tag == DW_TAG_rvalue_reference_type) &&
           data_type_of(&place.type.die, pointee) && pointee->size_bytes > 1;
}

// Each compilation unit has its own copy of a type.
static bool is_same(const DataType *a, const DataType *b) {
    return a->die.addr == b->die.addr ||
           (a->size_bytes == b->size_bytes && tag_of(a) == tag_of(b) &&
            g_strcmp0(own_name(a), own_name(b)) == 0);
}

bool data_type_holds(const DataType *outer, uint64_t offset, const DataType *inner) {
    DataPlace place = {*outer, offset, NULL};
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        if (!place.offset && is_same(&place.type, inner)) return true;
        if (!descend(&place)) break;
    }
    return false;
}

bool data_place_narrow(DataPlace *place, uint64_t step) {
    bool is_object = true; // and not just a member of one
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        const uint64_t size = place->type.size_bytes;
        const bool is_array = tag_of(&place->type) == DW_TAG_array_type;
        if (!is_array && is_object && size && step % size == 0 &&
            !(step && data_type_is_open_ended(&place->type)))
            return place->offset < size;
        // No index takes a step out of its array, unless that is declared with at most one element.
        if (!descend(place) || (is_array && size > place->type.size_bytes && step >= size))
            return false;
        is_object = is_array;
    }
    return false;
}

char *data_type_name(const DataType *type) {
    const int tag = tag_of(type);
    const char *declared = dwarf_diename((Dwarf_Die *)&type->die), *name = own_name(type);
    if (!name) return g_strdup(tag == DW_TAG_pointer_type ? "pointer" : "(unnamed)");
    const char *keyword = !declared                      ? ""
                          : tag == DW_TAG_structure_type ? "struct "
                          : tag == DW_TAG_class_type     ? "class "
                          : tag == DW_TAG_union_type     ? "union "
                                                         : "";
    const size_t plain = strcspn(name, "<");
    return strlen(name) > LONGEST_NAME && name[plain]
               ? g_strdup_printf("%s%.*s<...>", keyword, (int)plain, name)
               : g_strconcat(keyword, name, NULL);
}

typedef struct {
    DebugInfo *info;
    GArray *fields;
    unsigned parts_left;
} Flattening;

static uint64_t alignment_of(Flattening *work, DataType type, int depth) {
    uint64_t alignment = MAX(number_of(&type.die, DW_AT_alignment), 1);
    DataType element;
    if (depth == MAX_DEPTH || !work->parts_left) return alignment;
    work->parts_left--;
    if (element_of(&type, &element)) return alignment_of(work, element, depth + 1);
    if (!data_type_has_fields(&type) && tag_of(&type) != DW_TAG_union_type)
        return CLAMP(type.size_bytes, 1, LARGEST_SCALAR_ALIGNMENT);
    for (Member member = {0}; next_member(&type, &member);) {
        const uint64_t own = alignment_of(work, member.type, depth + 1);
        alignment = MAX(alignment, own);
    }
    return alignment;
}

// Nobody wants to read of the insides of a std::string. Rust's types name no file.
static bool is_opaque(DebugInfo *info, DataType type) {
    const char *file = dwarf_info_declaring_file(info, &type.die);
    return !data_type_has_fields(&type) || !file || source_is_system(file);
}

static void add_fields(Flattening *work, const DataType *type, const char *prefix, uint64_t start,
                       int depth) {
    for (Member member = {0}; work->parts_left && next_member(type, &member);) {
        work->parts_left--;
        const char *name = member.is_base ? own_name(&member.type) : dwarf_diename(&member.die);
        if (depth < MAX_DEPTH && (member.is_base || !is_opaque(work->info, member.type))) {
            g_autofree char *inner =
                !name ? g_strdup(prefix)
                : member.is_base
                    ? g_strdup_printf("%s%.*s::", g_str_has_suffix(prefix, "::") ? "" : prefix,
                                      (int)strcspn(name, "<"), name)
                    : g_strconcat(prefix, name, ".", NULL);
            add_fields(work, &member.type, inner, start + member.offset, depth + 1);
            continue;
        }
        const uint64_t natural = alignment_of(work, member.type, depth);
        const uint64_t asked = number_of(&member.die, DW_AT_alignment);
        DataField field = {name && g_str_has_prefix(name, "_vptr")
                               ? g_strdup("(vtable pointer)")
                               : g_strconcat(prefix, name ? name : "(union)", NULL),
                           start + member.offset, member.size_bytes, MAX(natural, asked)};
        g_array_append_val(work->fields, field);
    }
}

static void clear_field(void *field) {
    g_free(((DataField *)field)->name);
}

static int compare_offsets(const void *left, const void *right) {
    return COMPARE(((const DataField *)left)->offset, ((const DataField *)right)->offset);
}

GArray *data_type_fields(DebugInfo *info, const DataType *type) {
    Flattening work = {info, g_array_new(FALSE, FALSE, sizeof(DataField)), MAX_PARTS};
    g_array_set_clear_func(work.fields, clear_field);
    if (data_type_has_fields(type)) add_fields(&work, type, "", 0, 0);
    g_array_sort(work.fields, compare_offsets);
    return work.fields;
}
