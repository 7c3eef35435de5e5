#include "symbols/dwarf_info.h"

#include "base/numbers.h"
#include "symbols/dwarf_file.h"
#include "symbols/qualified_name.h"
#include "symbols/source_rows.h"
#include "symbols/split_dwarf.h"
#include "symbols/symbol.h"

#include <dwarf.h>

// Addresses that belong to a unit or to a scope. Ranges nest. They are kept sorted by their starts,
// so the innermost one at an address is the last that starts at or before it, or one that encloses
// that.
typedef struct {
    uint64_t start, end;
    void *owner;
    int32_t enclosing; // the index of the range that was open where this one starts, or -1
} OwnedRange;

typedef struct {
    Dwarf_Die die;
    Dwarf_Die contents;     // the same, unless the unit's entries were split off
    const SplitUnit *split; // or NULL
    GArray *rows;           // SourceRow; NULL until a line is asked for
    Dwarf_Files *files;     // of the line table, once `rows` is read; or NULL
    GArray *ranges;         // OwnedRange, whose owners are FunctionScopes; NULL until one is
} CompilationUnit;

// Names are looked up only for the scopes that are asked for.
typedef struct {
    SourceScope source; // first, so that a `caller` can be cast back
    Dwarf_Die die;
    bool described;
} FunctionScope;

typedef struct {
    DebugInfo base;
    const DebugOwner *owner;
    DwarfFile *file;
    SplitFiles *split_files;
    GPtrArray *units, *scopes;
    GArray *unit_ranges;
    GHashTable *split_units;     // CompilationUnit, by the Dwarf_CU of its contents
    GHashTable *paths;           // libdw's file name -> the full path
    GHashTable *qualified_names; // by the address of an entry; NULL for one that has none
    bool is_damaged;
} DwarfInfo;

static void warn_of_damage(DwarfInfo *info, const char *what) {
    if (!info->is_damaged)
        warnings_add(info->owner->warnings,
                     "%s lacks source lines: part of its debug information cannot be read (%s)",
                     info->owner->path, what);
    info->is_damaged = true;
}

// The linker leaves the ranges of code that it dropped at address 0 or 1.
static void add_range(GArray *ranges, uint64_t start, uint64_t end, void *owner) {
    if (start > 1 && start < end)
        g_array_append_vals(ranges, &(OwnedRange){start, end, owner, -1}, 1);
}

static void add_ranges(GArray *ranges, const SplitUnit *split, Dwarf_Die *die, void *owner) {
    Dwarf_Addr base, start, end;
    RangeList list;
    if (split && split_unit_ranges(split, die, &list)) {
        while (range_list_next(&list, &start, &end)) add_range(ranges, start, end, owner);
        return;
    }
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        add_range(ranges, start, end, owner);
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

// Clang writes no .debug_aranges, so each unit is asked for its own ranges. libdw takes a skeleton
// of DWARF 4 that has entries of its own for a split unit.
static void list_units(DwarfInfo *info) {
    Dwarf_Die die;
    uint8_t type;
    int status;
    for (Dwarf_CU *cu = NULL; (status = dwarf_get_units(info->file->view.dwarf, cu, &cu, NULL,
                                                        &type, &die, NULL)) == 0;) {
        if (!type) warn_of_damage(info, "a unit has an unknown version");
        if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_split_compile)
            continue;
        CompilationUnit *unit = g_new0(CompilationUnit, 1);
        unit->die = unit->contents = die;
        g_ptr_array_add(info->units, unit);
        add_ranges(info->unit_ranges, NULL, &die, unit);
    }
    if (status < 0) warn_of_damage(info, dwarf_errmsg(-1));
    index_ranges(info->unit_ranges);
}

static const char *full_path(DwarfInfo *info, CompilationUnit *unit, const char *name) {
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

// dwarf_getsrclines() would fail for a skeleton that libdw has taken for a split unit.
static void read_lines(DwarfInfo *info, CompilationUnit *unit) {
    if (unit->rows) return;
    unit->rows = g_array_new(FALSE, FALSE, sizeof(SourceRow));
    Dwarf_Attribute attribute;
    Dwarf_Off offset, next;
    if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) != 0) return;
    Dwarf_CU *cu = unit->die.cu;
    Dwarf_Lines *lines;
    size_t file_count, count;
    if (dwarf_next_lines(info->file->view.dwarf, offset, &next, &cu, &unit->files, &file_count,
                         &lines, &count) != 0) {
        warn_of_damage(info, dwarf_errmsg(-1));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        SourceRow row = {0};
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

static void read_scopes(DwarfInfo *info, CompilationUnit *unit, Dwarf_Die *parent,
                        FunctionScope *outer, int depth) {
    Dwarf_Die die;
    if (depth > MAX_SCOPE_NESTING || dwarf_child(parent, &die) != 0) return;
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
            add_ranges(unit->ranges, unit->split, &die, scope);
        }
        read_scopes(info, unit, &die, scope, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static CompilationUnit *read_unit(DwarfInfo *info, CompilationUnit *unit) {
    if (!unit || unit->ranges) return unit;
    unit->ranges = g_array_new(FALSE, FALSE, sizeof(OwnedRange));
    unit->split = split_files_find(info->split_files, &unit->die);
    if (unit->split) {
        unit->contents = unit->split->die;
        g_hash_table_insert(info->split_units, unit->contents.cu, unit);
    }
    read_scopes(info, unit, &unit->contents, NULL, 0);
    index_ranges(unit->ranges);
    return unit;
}

static SourceLine find_line(DebugInfo *base, uint64_t address, uint64_t *next) {
    DwarfInfo *info = (DwarfInfo *)base;
    CompilationUnit *unit = innermost_owner(info->unit_ranges, address);
    if (unit) read_lines(info, unit);
    return source_rows_line(unit ? unit->rows : NULL, address, next);
}

// libdw 0.188 looks for the target of DW_FORM_ref_sup4 in the wrong file.
static Dwarf_Die *follow(const DwarfInfo *info, Dwarf_Attribute *reference, Dwarf_Die *target) {
    if (reference->form != DW_FORM_ref_sup4) return dwarf_formref_die(reference, target);
    ByteCursor entries = info->file->sections.bytes.of[SECTION_INFO];
    ByteCursor value = cursor_after(entries, (uint64_t)(reference->valp - entries.at), 1);
    const DwarfFile *supplement = info->file->supplement;
    return supplement ? dwarf_offdie(supplement->view.dwarf, cursor_u32(&value), target) : NULL;
}

// As dwarf_attr_integrate(): the entry's own attribute, or that of what it is a copy or a
// definition of.
static Dwarf_Attribute *inherited(const DwarfInfo *info, Dwarf_Die die, unsigned name,
                                  Dwarf_Attribute *attribute) {
    enum { MAX_LINKS = 16 }; // compilers make three at most, but a damaged file can have a circle
    for (int links = 0; links < MAX_LINKS; links++) {
        if (dwarf_attr(&die, name, attribute)) return attribute;
        bool is_linked = dwarf_attr(&die, DW_AT_abstract_origin, attribute) ||
                         dwarf_attr(&die, DW_AT_specification, attribute);
        if (!is_linked || !follow(info, attribute, &die)) break;
    }
    return NULL;
}

// A file's number is an index in the table of the unit that holds the attribute. After link-time
// optimisation or dwz, that may be another unit than the one whose code this is.
static SourceLine line_attribute(DwarfInfo *info, CompilationUnit *unit, Dwarf_Die *die,
                                 unsigned file_name, unsigned line_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    dwarf_formudata(inherited(info, *die, line_name, &attribute), &line);
    if (dwarf_formudata(inherited(info, *die, file_name, &attribute), &file) != 0)
        return (SourceLine){0};
    read_lines(info, unit);
    Dwarf_Files *files = unit->files;
    Dwarf_Die holder;
    if (attribute.cu != unit->contents.cu &&
        (!dwarf_cu_die(attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL) ||
         dwarf_getsrcfiles(&holder, &files, NULL) != 0))
        return (SourceLine){0};
    return (SourceLine){full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL)),
                        (uint32_t)line};
}

// NULL if it has none.
static const char *source_name(const DwarfInfo *info, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited(info, *die, DW_AT_name, &attribute));
}

static const char *function_name(const DwarfInfo *info, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(inherited(info, *die, DW_AT_linkage_name, &attribute))
               ?: dwarf_formstring(inherited(info, *die, DW_AT_MIPS_linkage_name, &attribute))
               ?: source_name(info, die) ?: "[unnamed]";
}

// Only a function without a linkage name has its name from the source. All its inlined copies have
// one origin.
static const char *inlined_name(DwarfInfo *info, Dwarf_Die *die) {
    const char *name = function_name(info, die);
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (name != source_name(info, die) || !dwarf_attr(die, DW_AT_abstract_origin, &link) ||
        !follow(info, &link, &origin))
        return name;
    if (!g_hash_table_contains(info->qualified_names, origin.addr))
        g_hash_table_insert(info->qualified_names, origin.addr, qualified_name(&origin));
    return g_hash_table_lookup(info->qualified_names, origin.addr) ?: name;
}

static const SourceScope *find_scope(DebugInfo *base, uint64_t address) {
    DwarfInfo *info = (DwarfInfo *)base;
    CompilationUnit *unit = read_unit(info, innermost_owner(info->unit_ranges, address));
    FunctionScope *innermost = unit ? innermost_owner(unit->ranges, address) : NULL;
    for (FunctionScope *scope = innermost; scope && !scope->described;
         scope = (FunctionScope *)scope->source.caller) {
        Dwarf_Die *die = &scope->die;
        scope->source.name =
            scope->source.caller ? inlined_name(info, die) : function_name(info, die);
        scope->source.source_name = source_name(info, die);
        scope->source.call = line_attribute(info, unit, die, DW_AT_call_file, DW_AT_call_line);
        scope->source.definition =
            line_attribute(info, unit, die, DW_AT_decl_file, DW_AT_decl_line);
        scope->described = true;
    }
    return innermost ? &innermost->source : NULL;
}

static void add_inlined_names(DebugInfo *base, GHashTable *names) {
    DwarfInfo *info = (DwarfInfo *)base;
    for (guint i = 0; i < info->units->len; i++) read_unit(info, info->units->pdata[i]);
    for (guint i = 0; i < info->scopes->len; i++) {
        FunctionScope *scope = info->scopes->pdata[i];
        if (scope->source.caller) g_hash_table_add(names, (char *)function_name(info, &scope->die));
    }
}

static void add_functions(DebugInfo *base, GArray *symbols, GStringChunk *names) {
    DwarfInfo *info = (DwarfInfo *)base;
    for (guint i = 0; i < info->units->len; i++) {
        const GArray *ranges = read_unit(info, info->units->pdata[i])->ranges;
        for (guint j = 0; j < ranges->len; j++) {
            const OwnedRange *range = &g_array_index(ranges, OwnedRange, j);
            Dwarf_Die *die = &((FunctionScope *)range->owner)->die;
            if (dwarf_tag(die) != DW_TAG_subprogram || !source_name(info, die)) continue;
            Symbol symbol = {range->start, range->end,
                             g_string_chunk_insert(names, function_name(info, die)), SYMBOL_NAMED,
                             STB_LOCAL};
            g_array_append_val(symbols, symbol);
        }
    }
}

static void free_info(DebugInfo *base) {
    DwarfInfo *info = (DwarfInfo *)base;
    g_ptr_array_unref(info->units);
    g_ptr_array_unref(info->scopes);
    g_array_unref(info->unit_ranges);
    g_hash_table_unref(info->split_units);
    g_hash_table_unref(info->paths);
    g_hash_table_unref(info->qualified_names);
    split_files_free(info->split_files);
    dwarf_file_free(info->file);
    g_free(info);
}

static const DebugInfoReader reader = {find_line, find_scope, add_inlined_names, add_functions,
                                       free_info};

DebugInfo *dwarf_info_new(const DebugOwner *owner, Elf *elf, const char *path) {
    DwarfFile *file = dwarf_file_open(owner, elf, path);
    if (!file) return NULL;
    DwarfInfo *info = g_new(DwarfInfo, 1);
    *info = (DwarfInfo){
        .base = {&reader},
        .owner = owner,
        .file = file,
        .split_files = split_files_new(owner, path, &file->sections.bytes),
        .units = g_ptr_array_new_with_free_func(unit_free),
        .scopes = g_ptr_array_new_with_free_func(g_free),
        .unit_ranges = g_array_new(FALSE, FALSE, sizeof(OwnedRange)),
        .split_units = g_hash_table_new(NULL, NULL),
        .qualified_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    list_units(info);
    return &info->base;
}

Dwarf *dwarf_info_dwarf(DebugInfo *info) {
    return info && info->reader == &reader ? ((DwarfInfo *)info)->file->view.dwarf : NULL;
}

bool dwarf_info_unit(DebugInfo *base, uint64_t address, Dwarf_Die *die) {
    if (!dwarf_info_dwarf(base)) return false;
    DwarfInfo *info = (DwarfInfo *)base;
    const CompilationUnit *unit = read_unit(info, innermost_owner(info->unit_ranges, address));
    if (unit) *die = unit->contents;
    return unit != NULL;
}

bool dwarf_info_function(DebugInfo *base, uint64_t address, Dwarf_Die *function) {
    if (!dwarf_info_dwarf(base)) return false;
    DwarfInfo *info = (DwarfInfo *)base;
    const CompilationUnit *unit = read_unit(info, innermost_owner(info->unit_ranges, address));
    if (!unit) return false;
    const SourceScope *scope = innermost_owner(unit->ranges, address);
    while (scope && scope->caller) scope = scope->caller;
    if (scope) *function = ((const FunctionScope *)scope)->die;
    return scope != NULL;
}

// NULL unless it was split off.
static CompilationUnit *split_unit_of(DebugInfo *base, Dwarf_CU *cu) {
    return g_hash_table_lookup(((DwarfInfo *)base)->split_units, cu);
}

GArray *dwarf_info_ranges(DebugInfo *info, Dwarf_Die *die) {
    const CompilationUnit *unit = split_unit_of(info, die->cu);
    g_autoptr(GArray) owned = g_array_new(FALSE, FALSE, sizeof(OwnedRange));
    add_ranges(owned, unit ? unit->split : NULL, die, NULL);
    GArray *ranges = g_array_sized_new(FALSE, FALSE, sizeof(CodeRange), owned->len);
    for (guint i = 0; i < owned->len; i++) {
        const OwnedRange *range = &g_array_index(owned, OwnedRange, i);
        g_array_append_vals(ranges, &(CodeRange){range->start, range->end}, 1);
    }
    return ranges;
}

ptrdiff_t dwarf_info_first_location(DebugInfo *info, const Dwarf_Attribute *location,
                                    Dwarf_Addr *base) {
    const CompilationUnit *unit = split_unit_of(info, location->cu);
    return unit ? split_unit_locations(unit->split, location, base) : 0;
}

const char *dwarf_info_declaring_file(DebugInfo *info, Dwarf_Die *die) {
    CompilationUnit *unit = split_unit_of(info, die->cu);
    return unit
               ? line_attribute((DwarfInfo *)info, unit, die, DW_AT_decl_file, DW_AT_decl_line).file
               : dwarf_decl_file(die);
}
