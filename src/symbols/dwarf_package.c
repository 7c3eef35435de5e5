#include "symbols/dwarf_package.h"

// After its header, an index has:
//
//     ids      a hash table of the units' ids, with 8 bytes to a slot
//     rows     for each slot, the unit's row in the tables below, from 1; or 0 if it is empty
//     kinds    for each column of those tables, the section that it is about
//     offsets  a table with a row for each unit: where its part of each section starts
//     sizes    and one with how long that is
typedef struct {
    uint32_t version, column_count, unit_count, slot_count;
    ByteCursor ids, rows, kinds, offsets, sizes;
} PackageIndex;

static bool read_index(ByteCursor bytes, PackageIndex *index) {
    index->version = cursor_u32(&bytes);
    index->column_count = cursor_u32(&bytes);
    index->unit_count = cursor_u32(&bytes);
    index->slot_count = cursor_u32(&bytes);
    uint64_t cell_count = (uint64_t)index->column_count * index->unit_count;
    index->ids = cursor_part(&bytes, index->slot_count, sizeof(uint64_t));
    index->rows = cursor_part(&bytes, index->slot_count, sizeof(uint32_t));
    index->kinds = cursor_part(&bytes, index->column_count, sizeof(uint32_t));
    index->offsets = cursor_part(&bytes, cell_count, sizeof(uint32_t));
    index->sizes = cursor_part(&bytes, cell_count, sizeof(uint32_t));
    return !bytes.overran && (index->version == 2 || index->version == 5);
}

static uint64_t cell(ByteCursor table, uint64_t position, size_t cell_bytes) {
    table = cursor_after(table, position, cell_bytes);
    return cursor_number(&table, cell_bytes);
}

// 0 if the unit is absent. The id's low half gives the first slot, and its high half the step.
static uint64_t find_row(const PackageIndex *index, uint64_t unit_id) {
    uint64_t mask = index->slot_count - 1, step = (unit_id >> 32 & mask) | 1;
    for (uint64_t tried = 0, slot = unit_id & mask; tried < index->slot_count;
         tried++, slot = (slot + step) & mask) {
        uint64_t row = cell(index->rows, slot, sizeof(uint32_t));
        if (!row || cell(index->ids, slot, sizeof(uint64_t)) == unit_id) return row;
    }
    return 0;
}

// SECTION_COUNT for those that are not read, such as the macros.
static DwarfSection section_of_kind(uint64_t kind, uint32_t version) {
    enum { INFO = 1, ABBREV = 3, LINE, LOCATIONS, STR_OFFSETS, RNGLISTS = 8 }; // DW_SECT_*
    switch (kind) {
    case INFO:
        return SECTION_INFO;
    case ABBREV:
        return SECTION_ABBREV;
    case LINE:
        return SECTION_LINE;
    case LOCATIONS:
        return version == 5 ? SECTION_LOCLISTS : SECTION_LOC;
    case STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case RNGLISTS:
        return version == 5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
        return SECTION_COUNT;
    }
}

bool dwarf_package_select(SectionBytes *sections, uint64_t unit_id) {
    PackageIndex index;
    uint64_t row =
        read_index(sections->of[SECTION_CU_INDEX], &index) ? find_row(&index, unit_id) : 0;
    if (!row || row > index.unit_count) return false;
    SectionBytes parts = *sections;
    for (DwarfSection id = 0; id < SECTION_COUNT; id++)
        if (id != SECTION_STR) parts.of[id] = cursor_empty(); // all units share the strings
    for (uint64_t column = 0; column < index.column_count; column++) {
        DwarfSection id =
            section_of_kind(cell(index.kinds, column, sizeof(uint32_t)), index.version);
        if (id == SECTION_COUNT) continue;
        uint64_t position = (row - 1) * index.column_count + column;
        ByteCursor rest =
            cursor_after(sections->of[id], cell(index.offsets, position, sizeof(uint32_t)), 1);
        parts.of[id] = cursor_part(&rest, cell(index.sizes, position, sizeof(uint32_t)), 1);
        if (rest.overran) return false;
    }
    *sections = parts;
    return true;
}
