// The sections of DWARF as plain bytes, and libdw on top of any such bytes.
//
// Before version 0.189 libdw cannot unpack zstd, and before 0.191 it cannot read a unit of a .dwp
// package. So it is never given a file. It gets a *view*: a small ELF image that has only headers,
// and whose sections' data point to bytes that were unpacked, or cut out, here.
#pragma once

#include "base/cursor.h"

#include <elfutils/libdw.h>
#include <glib.h>

// libdw is shown those before CU_INDEX.
// clang-format off
#define DWARF_SECTIONS(X) \
    X(INFO, "info") X(TYPES, "types") X(ABBREV, "abbrev") X(ADDR, "addr") X(ARANGES, "aranges") \
    X(LINE, "line") X(LINE_STR, "line_str") X(FRAME, "frame") X(LOC, "loc") \
    X(LOCLISTS, "loclists") X(STR, "str") X(STR_OFFSETS, "str_offsets") X(RANGES, "ranges") \
    X(RNGLISTS, "rnglists") X(CU_INDEX, "cu_index") X(SUP, "sup")
// clang-format on

typedef enum {
#define X(id, name) SECTION_##id,
    DWARF_SECTIONS(X)
#undef X
        SECTION_COUNT
} DwarfSection;

typedef struct {
    ByteCursor of[SECTION_COUNT]; // empty where there is no such section
    bool is_split;                // their names end in ".dwo"
} SectionBytes;

typedef struct {
    SectionBytes bytes;
    char *problem; // why a section that is there was left empty; or NULL
    GPtrArray *unpacked;
} DwarfSections;

// Reads the split sections, or else the ordinary ones. The file must outlive the result.
DwarfSections dwarf_sections_read(Elf *elf, bool split);
void dwarf_sections_clear(DwarfSections *sections);

// All zero if there is none.
typedef struct {
    Dwarf *dwarf;
    Elf *elf;
    void *image;
} DwarfView;

// What the bytes point to must outlive the view. `machine` is an EM_*, for unwind tables.
DwarfView dwarf_view_open(const SectionBytes *bytes, uint16_t machine);
void dwarf_view_clear(DwarfView *view);
