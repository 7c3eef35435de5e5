#include "analysis/explain/data_layout.h"

#include "analysis/explain/enclosing_loop.h"
#include "analysis/fields.h"
#include "base/numbers.h"
#include "base/text.h"
#include "symbols/ownership.h"

#include <string.h>

enum {
    RARE_FACTOR = 20, // a field that is used this many times less often than the lead's is cold
    MOST_NAMES = 6,   // in one list
    MOST_REORDERED = 10,
    LARGE_FIELD_BYTES = 32,
};

static uint64_t round_up(uint64_t size, uint32_t alignment) {
    return (size + alignment - 1) / MAX(alignment, 1) * alignment;
}

// "`a`, `b` and `c`". The caller frees it.
static char *list_fields(const Profile *profile, const uint32_t *ids, uint32_t count,
                         uint32_t most) {
    GString *text = g_string_new(NULL);
    const uint32_t shown = count > most ? most - 1 : count;
    for (uint32_t i = 0; i < shown; i++)
        g_string_append_printf(text, "%s`%s`",
                               !i               ? ""
                               : i + 1 == count ? " and "
                                                : ", ",
                               profile_field(profile, ids[i])->name);
    if (shown < count) g_string_append_printf(text, " and %u more", count - shown);
    return g_string_free(text, FALSE);
}

static char *list_used_fields(const Profile *profile, const Finding *finding) {
    return list_fields(profile, finding->fields, finding->field_count, MOST_NAMES);
}

// "`struct Order` (orders.cc:9)"
static char *type_with_line(const Profile *profile, const ProfileType *type) {
    if (!type->file) return g_strdup_printf("`%s`", type->name);
    return g_strdup_printf("`%s` (%s:%u)", type->name,
                           path_base_name(profile_file(profile, type->file)->path), type->line);
}

// Rust's types name no file, and those of its library are nearly all generic.
static bool is_users_type(const Profile *profile, const ProfileType *type) {
    return type->file ? !source_is_system(profile_file(profile, type->file)->path)
                      : !strchr(type->name, '<');
}

typedef struct {
    const Spots *spots;
    const Spot *lead;
    uint32_t type;
    FieldRange fields;
    uint32_t *accessed_bytes; // by field, from the type's first
    bool reads, writes;
} FieldTally;

static void tally_spot(FieldTally *tally, const Spot *spot) {
    const Profile *profile = tally->spots->profile;
    const ProfileTypedAccess *access = typed_access_of(profile, spot->instruction);
    if (!access || access->type != tally->type ||
        spot->facts[FACT_INSTRUCTIONS] * RARE_FACTOR < tally->lead->facts[FACT_INSTRUCTIONS])
        return;
    *(access->writes ? &tally->writes : &tally->reads) = true;
    const FieldRange used = fields_of_access(profile, access);
    for (uint32_t id = used.first; id < used.end; id++)
        tally->accessed_bytes[id - tally->fields.first] += access->size_bytes;
}

// Returns false if there are more than a finding holds.
static bool add_up_fields(const FieldTally *tally, DataUse *use, Finding *finding) {
    uint32_t start = 0, end = 0, alignment = 1;
    for (uint32_t id = tally->fields.first; id < tally->fields.end; id++) {
        const ProfileField *field = profile_field(tally->spots->profile, id);
        const uint32_t accessed = tally->accessed_bytes[id - tally->fields.first];
        if (!accessed) continue;
        if (finding->field_count == FINDING_MAX_FIELDS) return false;
        if (!finding->field_count) start = end = field->offset;
        finding->fields[finding->field_count++] = id;
        // Bit fields share their bytes.
        const uint32_t own_end = MAX(end, field->offset + field->size_bytes);
        use->used_bytes += own_end - MAX(end, field->offset);
        end = own_end;
        alignment = MAX(alignment, field->alignment_bytes);
        use->uses_part_of_a_field |= field->size_bytes > MAX(LARGE_FIELD_BYTES, 2 * accessed);
    }
    use->span_bytes = end - start;
    use->packed_bytes = (uint32_t)round_up(use->used_bytes, alignment);
    return true;
}

static void describe_elements(const DataUse *use, Finding *finding) {
    if (*use->access->array)
        add_sentence(finding->evidence, "The data is the array `%s`, of `%s`.", use->access->array,
                     use->type->name);
    else
        add_sentence(finding->evidence, "The data is an array of `%s`.", use->type->name);
}

DataUse data_use_describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const Profile *profile = spots->profile;
    DataUse use = {.access = typed_access_of(profile, suspect->lead->instruction)};
    if (!use.access) return use;
    use.type = profile_type(profile, finding->type = use.access->type);
    const FieldRange fields = fields_of_type(profile, finding->type);
    use.is_structure = fields.first < fields.end;
    if (!use.is_structure) {
        if (!g_str_equal(use.type->name, "pointer") || *use.access->array)
            describe_elements(&use, finding);
        return use;
    }
    g_autofree uint32_t *accessed_bytes = g_new0(uint32_t, fields.end - fields.first);
    FieldTally tally = {spots, suspect->lead, finding->type, fields, accessed_bytes, false, false};
    const SpotRange loop = enclosing_loop(spots, suspect->lead);
    for (const Spot *spot = loop.first; spot <= loop.last; spot++) tally_spot(&tally, spot);
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Spot *spot = g_array_index(suspect->blames, Blame, i).spot;
        if (spot < loop.first || spot > loop.last) tally_spot(&tally, spot);
    }
    if (!add_up_fields(&tally, &use, finding) || !finding->field_count) {
        finding->type = finding->field_count = 0;
        return (DataUse){0};
    }
    use.can_be_changed = is_users_type(profile, use.type);
    g_autofree char *names = list_used_fields(profile, finding);
    add_sentence(finding->evidence, "The %s %s %s, %s%u of `%s`'s %s bytes.",
                 loop.is_loop ? "loop" : "code",
                 !tally.writes ? "reads"
                 : tally.reads ? "uses"
                               : "writes",
                 names, use.used_bytes == use.type->size_bytes ? "all " : "", use.used_bytes,
                 use.type->name, text_thousands(use.type->size_bytes).text);
    return use;
}

bool data_use_is_sparse(const DataUse *use) {
    return use->is_structure && 2 * (uint64_t)use->packed_bytes <= use->type->size_bytes;
}

void advise_split(const Spots *spots, const DataUse *use, bool is_in_array, Finding *finding) {
    g_autofree char *type = type_with_line(spots->profile, use->type),
                    *names = list_used_fields(spots->profile, finding);
    const char *their = finding->field_count == 1 ? "its" : "their";
    if (!use->can_be_changed)
        add_sentence(finding->advice, "Keep %s in an array of %s own, apart from the `%s` objects.",
                     names, their, use->type->name);
    else if (is_in_array)
        add_sentence(
            finding->advice,
            "Split %s: keep %s in an array of %s own, with %u bytes to an element, and the "
            "other fields in a second one.",
            type, names, their, use->packed_bytes);
    else
        add_sentence(finding->advice,
                     "Split %s: leave %s in it, and move the other %u bytes to a second structure.",
                     type, names, use->type->size_bytes - use->used_bytes);
}

void advise_adjacent_fields(const Spots *spots, const DataUse *use, Finding *finding) {
    const uint32_t line_bytes = spots->model.line_bytes;
    // That saves at least half a line of each object, wherever it starts.
    if (!use->can_be_changed || use->packed_bytes > line_bytes ||
        use->span_bytes < MAX(line_bytes, use->packed_bytes + line_bytes / 2))
        return;
    g_autofree char *names = list_used_fields(spots->profile, finding);
    add_sentence(
        finding->advice,
        "At least declare %s side by side: they now span %u bytes, and would fit one line.", names,
        use->span_bytes);
}

static int compare_alignments(const void *left, const void *right, void *profile) {
    return COMPARE(profile_field(profile, *(const uint32_t *)right)->alignment_bytes,
                   profile_field(profile, *(const uint32_t *)left)->alignment_bytes);
}

void advise_tighter_order(const Spots *spots, const DataUse *use, Finding *finding) {
    Profile *profile = spots->profile;
    if (!use->can_be_changed) return;
    const FieldRange fields = fields_of_type(profile, use->access->type);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint64_t sum = 0, end = 0;
    uint32_t alignment = 1;
    for (uint32_t id = fields.first; id < fields.end; id++) {
        const ProfileField *field = profile_field(profile, id);
        // Bit fields, open arrays, and the fields of members and bases cannot be moved one by one.
        if (field->offset < end || !field->size_bytes || strpbrk(field->name, ".:(")) return;
        sum += field->size_bytes;
        end = (uint64_t)field->offset + field->size_bytes;
        alignment = MAX(alignment, field->alignment_bytes);
        g_array_append_val(order, id);
    }
    const uint64_t size = use->type->size_bytes, tight = round_up(sum, alignment);
    // Any further padding at its end has been asked for.
    if (round_up(end, alignment) != size || 8 * tight > 7 * size) return;
    g_array_sort_with_data(order, compare_alignments, profile);
    g_autofree char *names =
        list_fields(profile, (uint32_t *)(void *)order->data, order->len, MOST_REORDERED);
    add_sentence(finding->advice,
                 "With its fields in %s%s, `%s` would have %u bytes in place of %u.",
                 order->len <= MOST_REORDERED ? "the order " : "order of falling alignment",
                 order->len <= MOST_REORDERED ? names : "", use->type->name, (uint32_t)tight,
                 (uint32_t)size);
}

// ---- False sharing ----

// The field in which the access starts, or 0.
static uint32_t field_of(const Profile *profile, const ProfileTypedAccess *access) {
    const FieldRange range = fields_of_access(profile, access);
    return range.first < range.end ? range.first : 0;
}

static void advise_on_two_fields(const Spots *spots, uint32_t own, uint32_t rival,
                                 Finding *finding) {
    const Profile *profile = spots->profile;
    const ProfileType *type = profile_type(profile, finding->type);
    g_autofree char *where = type_with_line(profile, type);
    finding->fields[finding->field_count++] = rival;
    add_sentence(
        finding->evidence, "This thread's bytes are `%s`, and the other's `%s`, of one `%s`.",
        profile_field(profile, own)->name, profile_field(profile, rival)->name, type->name);
    add_sentence(
        finding->advice,
        "Separate `%s` from `%s` in %s: group the fields by the thread that writes them, and "
        "start each group with alignas(%u).",
        profile_field(profile, MIN(own, rival))->name,
        profile_field(profile, MAX(own, rival))->name, where, spots->model.line_bytes);
}

bool advise_on_shared_fields(const Spots *spots, const ProfileLineUse *own,
                             const ProfileLineUse *rival, Finding *finding) {
    const Profile *profile = spots->profile;
    const ProfileTypedAccess *access = typed_access_of(profile, own->instruction);
    const ProfileTypedAccess *other = rival ? typed_access_of(profile, rival->instruction) : NULL;
    if (!access) return false;
    const ProfileType *type = profile_type(profile, finding->type = access->type);
    const uint32_t field = field_of(profile, access), line_bytes = spots->model.line_bytes;
    if (field) finding->fields[finding->field_count++] = field;
    const bool is_same_type = other && other->type == access->type;
    // From the start of this thread's object to that of the other's.
    const int64_t distance = is_same_type ? ((int64_t)rival->offset - other->offset) -
                                                ((int64_t)own->offset - access->offset)
                                          : 0;
    const uint32_t other_field = is_same_type ? field_of(profile, other) : 0;
    const bool can_be_changed = field && is_users_type(profile, type);
    if (can_be_changed && !distance && other_field && other_field != field) {
        advise_on_two_fields(spots, field, other_field, finding);
        return true;
    }
    g_autofree char *name = typed_access_name(profile, access),
                    *where = type_with_line(profile, type);
    if (name) add_sentence(finding->evidence, "This thread's bytes are `%s`.", name);
    if (ABS(distance) < type->size_bytes) return false;
    add_sentence(finding->evidence, "Each thread has its own `%s`, of %u bytes.", type->name,
                 type->size_bytes);
    if (can_be_changed)
        add_sentence(
            finding->advice,
            "Declare %s with alignas(%u), and allocate it with that alignment, so that no two "
            "share a line.",
            where, line_bytes);
    else
        add_sentence(finding->advice, "Wrap each `%s` in a structure with alignas(%u).", type->name,
                     line_bytes);
    add_sentence(finding->advice, "Or work in a local variable, and store the result once.");
    return true;
}
