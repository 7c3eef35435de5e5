#include "symbols/split_dwarf.h"

#include "symbols/dwarf_package.h"
#include "symbols/elf_file.h"

#include <dwarf.h>

// A .dwo file or a package.
typedef struct {
    char *path;
    Elf *elf;
    DwarfSections sections;
} SplitFile;

struct SplitFiles {
    const DebugOwner *owner;
    const char *debug_path;
    const SectionBytes *skeletons;
    GPtrArray *packages;  // SplitFile; NULL until the first unit is sought
    GPtrArray *dwo_files; // SplitFile
    GPtrArray *units;     // SplitUnit
    bool has_warned;
};

static SplitFile *split_file_open(const char *path) {
    Elf *elf = elf_file_open(path);
    if (!elf) return NULL;
    SplitFile file = {g_strdup(path), elf, dwarf_sections_read(elf, true)};
    return g_memdup2(&file, sizeof file);
}

static void split_file_free(void *data) {
    SplitFile *file = data;
    dwarf_sections_clear(&file->sections);
    elf_end(file->elf);
    g_free(file->path);
    g_free(file);
}

static void split_unit_free(void *unit) {
    dwarf_view_clear(&((SplitUnit *)unit)->view);
    g_free(unit);
}

SplitFiles *split_files_new(const DebugOwner *owner, const char *debug_path,
                            const SectionBytes *skeletons) {
    SplitFiles files = {owner, debug_path, skeletons,
                        .dwo_files = g_ptr_array_new_with_free_func(split_file_free),
                        .units = g_ptr_array_new_with_free_func(split_unit_free)};
    return g_memdup2(&files, sizeof files);
}

void split_files_free(SplitFiles *files) {
    g_ptr_array_unref(files->units);
    g_ptr_array_unref(files->dwo_files);
    g_clear_pointer(&files->packages, g_ptr_array_unref);
    g_free(files);
}

// DWARF 5 adopted these attributes from GNU, under new numbers.
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned gnu,
                               Dwarf_Attribute *attribute) {
    return dwarf_attr(die, standard, attribute) ?: dwarf_attr(die, gnu, attribute);
}

static uint64_t number_or_zero(Dwarf_Attribute *attribute) {
    Dwarf_Word number = 0;
    dwarf_formudata(attribute, &number);
    return number;
}

// 0 if it has none.
static uint64_t unit_id(Dwarf_Die *die) {
    uint64_t id = 0;
    dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static bool find_unit_die(Dwarf *dwarf, uint64_t id, Dwarf_Die *die) {
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, die, NULL) == 0;)
        if (die->cu && dwarf_tag(die) == DW_TAG_compile_unit && unit_id(die) == id) return true;
    return false;
}

// With the skeleton's addresses among its sections, the unit stands alone for libdw.
static const SplitUnit *take_unit(SplitFiles *files, const SplitFile *file, Dwarf_Die *skeleton) {
    SectionBytes bytes = file->sections.bytes;
    bool is_package = cursor_left(&bytes.of[SECTION_CU_INDEX]) > 0;
    if (file->sections.problem || (is_package && !dwarf_package_select(&bytes, unit_id(skeleton))))
        return NULL;
    Dwarf_Attribute attribute;
    bytes.of[SECTION_ADDR] = cursor_after(
        files->skeletons->of[SECTION_ADDR],
        number_or_zero(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute)), 1);
    SplitUnit unit = {.view = dwarf_view_open(&bytes, EM_NONE),
                      .entries = bytes.of[SECTION_INFO],
                      .locations = bytes.of[SECTION_LOCLISTS],
                      .lists = {bytes.of[SECTION_RNGLISTS], bytes.of[SECTION_ADDR], .base = 0}};
    if (!unit.view.dwarf || !find_unit_die(unit.view.dwarf, unit_id(skeleton), &unit.die)) {
        dwarf_view_clear(&unit.view);
        return NULL;
    }
    dwarf_lowpc(skeleton, &unit.lists.base);
    dwarf_cu_info(unit.die.cu, &unit.lists.version, NULL, NULL, NULL, NULL,
                  &unit.lists.address_bytes, &unit.offset_bytes);
    if (unit.lists.version < 5) // its lists stayed in the binary
        unit.lists.entries = cursor_after(
            files->skeletons->of[SECTION_RANGES],
            number_or_zero(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute)), 1);
    g_ptr_array_add(files->units, g_memdup2(&unit, sizeof unit));
    return files->units->pdata[files->units->len - 1];
}

static void open_packages(SplitFiles *files) {
    files->packages = g_ptr_array_new_with_free_func(split_file_free);
    g_autoptr(GPtrArray) paths = debug_search_package_paths(files->owner, files->debug_path);
    for (guint i = 0; i < paths->len; i++) {
        SplitFile *package = split_file_open(paths->pdata[i]);
        if (package) g_ptr_array_add(files->packages, package);
    }
}

static void note_failure(char **failure, const SplitFile *file) {
    if (*failure) return;
    *failure = file->sections.problem
                   ? g_strdup_printf("in %s, %s", file->path, file->sections.problem)
                   : g_strdup_printf("%s is damaged or of another build", file->path);
}

const SplitUnit *split_files_find(SplitFiles *files, Dwarf_Die *skeleton) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (!name) return NULL;
    if (!files->packages) open_packages(files);
    g_autofree char *failure = NULL;
    for (guint i = 0; i < files->packages->len; i++) {
        const SplitUnit *unit = take_unit(files, files->packages->pdata[i], skeleton);
        if (unit) return unit;
        note_failure(&failure, files->packages->pdata[i]);
    }
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autoptr(GPtrArray) paths = debug_search_split_paths(files->owner, folder, name);
    for (guint i = 0; i < paths->len; i++) {
        SplitFile *file = split_file_open(paths->pdata[i]);
        if (!file) continue;
        const SplitUnit *unit = take_unit(files, file, skeleton);
        if (unit) {
            g_ptr_array_add(files->dwo_files, file);
            return unit;
        }
        note_failure(&failure, file);
        split_file_free(file);
    }
    if (!failure)
        failure = g_strdup_printf("neither %s nor %s.dwp is there", (char *)paths->pdata[0],
                                  files->owner->path);
    if (!files->has_warned)
        warnings_add(files->owner->warnings,
                     "%s lacks inlined functions: its debug information was split off, and %s",
                     files->owner->path, failure);
    files->has_warned = true;
    return NULL;
}

// In DWARF 5 a list's attribute is an index into a table of offsets, which follows the section's
// header. The offsets count from the table's start.
static size_t list_header_bytes(const SplitUnit *unit) {
    enum { SHORT_HEADER_BYTES = 12, LONG_HEADER_BYTES = 20 };
    return unit->offset_bytes == 4 ? SHORT_HEADER_BYTES : LONG_HEADER_BYTES;
}

static ByteCursor value_of(const SplitUnit *unit, const Dwarf_Attribute *attribute) {
    return cursor_after(unit->entries, (uint64_t)(attribute->valp - unit->entries.at), 1);
}

bool split_unit_ranges(const SplitUnit *unit, Dwarf_Die *die, RangeList *list) {
    Dwarf_Attribute attribute;
    if (!dwarf_attr(die, DW_AT_ranges, &attribute)) return false;
    ByteCursor value = value_of(unit, &attribute);
    *list = unit->lists;
    if (attribute.form == DW_FORM_rnglistx) {
        list->entries = cursor_after(list->entries, list_header_bytes(unit), 1);
        value = cursor_after(list->entries, cursor_varint(&value), unit->offset_bytes);
    }
    list->entries = cursor_after(list->entries, cursor_number(&value, unit->offset_bytes), 1);
    if (value.overran) cursor_overrun(&list->entries);
    return true;
}

ptrdiff_t split_unit_locations(const SplitUnit *unit, const Dwarf_Attribute *attribute,
                               Dwarf_Addr *base) {
    if (attribute->form != DW_FORM_loclistx) return 0;
    ByteCursor index = value_of(unit, attribute);
    ByteCursor table = cursor_after(unit->locations, list_header_bytes(unit), 1);
    ByteCursor entry = cursor_after(table, cursor_varint(&index), unit->offset_bytes);
    const uint64_t offset = cursor_number(&entry, unit->offset_bytes);
    if (entry.overran || offset >= cursor_left(&table)) return 0;
    *base = unit->lists.base;
    return (ptrdiff_t)(list_header_bytes(unit) + offset);
}
