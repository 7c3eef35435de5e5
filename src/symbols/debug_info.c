#include "symbols/debug_info.h"

#include "base/numbers.h"
#include "symbols/address_search.h"

#include <dwarf.h>

enum { MAX_NESTING = 1024 }; // of scopes; it keeps a damaged file from overflowing the stack

// Addresses that belong to a unit or to a scope. Ranges nest. They are kept sorted by their starts,
// so the innermost one at an address is the last that starts at or before it, or one that encloses
// that.
typedef struct {
    uint64_t start, end;
    void *owner;
    int32_t enclosing; // the index of the range that was open where this one starts, or -1
} OwnedRange;

typedef struct {
    uint64_t address;
    SourceLine line;
} LineRow;

typedef struct {
    Dwarf_Die die;
    Dwarf_Die contents; // the same, unless the unit's entries are in a .dwo file
    GArray *rows;       // LineRow; NULL until the unit is read
    GArray *ranges;     // OwnedRange, whose owners are FunctionScopes
} CompilationUnit;

// Names are looked up only for the scopes that are asked for.
typedef struct {
    SourceScope source; // first, so that a `caller` can be cast back
    Dwarf_Die die;
    bool described;
} FunctionScope;

struct DebugInfo {
    Dwarf *dwarf;
    GPtrArray *units, *scopes;
    GArray *unit_ranges;
    GHashTable *paths; // libdw's file name -> the full path
};

static void add_ranges(GArray *ranges, Dwarf_Die *die, void *owner) {
    Dwarf_Addr base, start, end;
    // The linker leaves the ranges of code that it dropped at address 0 or 1.
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            g_array_append_vals(ranges, &(OwnedRange){start, end, owner, -1}, 1);
}

static int compare_starts(const void *left, const void *right) {
    const OwnedRange *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

// The sort is stable, so at one address an outer scope stays before those within it.
static void index_ranges(GArray *array) {
    g_array_sort(array, compare_starts);
    OwnedRange *ranges = (OwnedRange *)(void *)array->data;
    for (int32_t i = 1; i < (int32_t)array->len; i++) {
        int32_t open = i - 1;
        while (open >= 0 && ranges[open].end <= ranges[i].start) open = ranges[open].enclosing;
        ranges[i].enclosing = open;
    }
}

static void *innermost_owner(const GArray *ranges, uint64_t address) {
    const OwnedRange *range = address_floor(ranges, sizeof(OwnedRange), address);
    while (range && address >= range->end)
        range = range->enclosing < 0 ? NULL : &g_array_index(ranges, OwnedRange, range->enclosing);
    return range ? range->owner : NULL;
}

static void unit_free(void *data) {
    CompilationUnit *unit = data;
    if (unit->rows) g_array_unref(unit->rows);
    if (unit->ranges) g_array_unref(unit->ranges);
    g_free(unit);
}

DebugInfo *debug_info_new(Elf *elf) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf) return NULL;
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){dwarf, g_ptr_array_new_with_free_func(unit_free),
                        g_ptr_array_new_with_free_func(g_free),
                        g_array_new(FALSE, FALSE, sizeof(OwnedRange)),
                        g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    // Clang writes no .debug_aranges, so each unit is asked for its own ranges.
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        CompilationUnit *unit = g_new0(CompilationUnit, 1);
        unit->die = unit->contents = die;
        g_ptr_array_add(info->units, unit);
        add_ranges(info->unit_ranges, &die, unit);
    }
    index_ranges(info->unit_ranges);
    return info;
}

void debug_info_free(DebugInfo *info) {
    g_ptr_array_unref(info->units);
    g_ptr_array_unref(info->scopes);
    g_array_unref(info->unit_ranges);
    g_hash_table_unref(info->paths);
    dwarf_end(info->dwarf);
    g_free(info);
}

static const char *full_path(DebugInfo *info, CompilationUnit *unit, const char *name) {
    if (!name) return NULL;
    char *path = g_hash_table_lookup(info->paths, name);
    if (path) return path;
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (g_path_is_absolute(name) || (directory && g_path_is_absolute(directory)))
        path = g_canonicalize_filename(name, g_path_is_absolute(name) ? "/" : directory);
    else
        path = g_strdup(name);
    g_hash_table_insert(info->paths, (char *)name, path);
    return path;
}

static void read_lines(DebugInfo *info, CompilationUnit *unit) {
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0) return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        LineRow row = {0};
        int number = 0;
        bool ends = false;
        dwarf_lineaddr(line, &row.address);
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &ends);
        if (!ends)
            row.line = (SourceLine){full_path(info, unit, dwarf_linesrc(line, NULL, NULL)),
                                    (uint32_t)number};
        g_array_append_val(unit->rows, row);
    }
}

static bool may_hold_code(int tag) {
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void read_scopes(DebugInfo *info, CompilationUnit *unit, Dwarf_Die *parent,
                        FunctionScope *outer, int depth) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0) return;
    do {
        int tag = dwarf_tag(&die);
        if (!may_hold_code(tag)) continue;
        FunctionScope *scope = outer;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) {
            scope = g_new0(FunctionScope, 1);
            scope->die = die;
            if (tag == DW_TAG_inlined_subroutine && outer) scope->source.caller = &outer->source;
            g_ptr_array_add(info->scopes, scope);
            add_ranges(unit->ranges, &die, scope);
        }
        read_scopes(info, unit, &die, scope, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static CompilationUnit *read_unit(DebugInfo *info, CompilationUnit *unit) {
    if (!unit || unit->rows) return unit;
    unit->rows = g_array_new(FALSE, FALSE, sizeof(LineRow));
    unit->ranges = g_array_new(FALSE, FALSE, sizeof(OwnedRange));
    Dwarf_Die split;
    if (dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.cu)
        unit->contents = split;
    read_lines(info, unit);
    read_scopes(info, unit, &unit->contents, NULL, 0);
    index_ranges(unit->ranges);
    return unit;
}

SourceLine debug_info_line(DebugInfo *info, uint64_t address, uint64_t *next) {
    *next = UINT64_MAX;
    CompilationUnit *unit = read_unit(info, innermost_owner(info->unit_ranges, address));
    const LineRow *row = unit ? address_floor(unit->rows, sizeof(LineRow), address) : NULL;
    if (!row) return (SourceLine){0};
    if (row != &g_array_index(unit->rows, LineRow, unit->rows->len - 1)) *next = row[1].address;
    return row->line;
}

// A file's number is an index in the table of the unit that holds the attribute. After link-time
// optimisation or dwz, that may be another unit than the one whose code this is.
static SourceLine line_attribute(DebugInfo *info, CompilationUnit *unit, Dwarf_Die *die,
                                 unsigned file_name, unsigned line_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Die holder;
    Dwarf_Files *files;
    dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &line);
    if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file) != 0 ||
        !dwarf_cu_die(attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(attribute.cu == unit->contents.cu ? &unit->die : &holder, &files, NULL))
        return (SourceLine){0};
    return (SourceLine){full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL)),
                        (uint32_t)line};
}

static const char *function_name(Dwarf_Die *die) {
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
        if (name) return name;
    }
    return "[unnamed]";
}

const SourceScope *debug_info_scope(DebugInfo *info, uint64_t address) {
    CompilationUnit *unit = read_unit(info, innermost_owner(info->unit_ranges, address));
    FunctionScope *innermost = unit ? innermost_owner(unit->ranges, address) : NULL;
    for (FunctionScope *scope = innermost; scope && !scope->described;
         scope = (FunctionScope *)scope->source.caller) {
        Dwarf_Die *die = &scope->die;
        scope->source.name = function_name(die);
        scope->source.source_name = dwarf_diename(die);
        scope->source.call = line_attribute(info, unit, die, DW_AT_call_file, DW_AT_call_line);
        scope->source.definition =
            line_attribute(info, unit, die, DW_AT_decl_file, DW_AT_decl_line);
        scope->described = true;
    }
    return innermost ? &innermost->source : NULL;
}

void debug_info_add_inlined_names(DebugInfo *info, GHashTable *names) {
    for (guint i = 0; i < info->units->len; i++) read_unit(info, info->units->pdata[i]);
    for (guint i = 0; i < info->scopes->len; i++) {
        FunctionScope *scope = info->scopes->pdata[i];
        if (scope->source.caller) g_hash_table_add(names, (char *)function_name(&scope->die));
    }
}

Dwarf_CFI *debug_info_frames(DebugInfo *info) {
    return dwarf_getcfi(info->dwarf);
}
