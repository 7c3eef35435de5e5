// The libFuzzer target of a package's index, and of lists of ranges. tests/cli/test_debug_files.py
// builds and runs it.
#include "symbols/dwarf_package.h"
#include "symbols/range_list.h"

static void select_unit(ByteCursor input, uint64_t unit_id) {
    static const uint8_t section[4096];
    SectionBytes sections = {.is_split = true};
    for (DwarfSection id = 0; id < SECTION_COUNT; id++)
        sections.of[id] = cursor_over(section, sizeof section);
    sections.of[SECTION_CU_INDEX] = input;
    if (!dwarf_package_select(&sections, unit_id)) return;
    for (DwarfSection id = 0; id < SECTION_COUNT; id++) {
        ByteCursor part = sections.of[id];
        g_assert(!cursor_left(&part) ||
                 (part.at >= section && part.end <= section + sizeof section));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { HEADER_BYTES = 16, TRIED_SLOTS = 16 };
    ByteCursor input = cursor_over(data, size), ids = cursor_after(input, HEADER_BYTES, 1);
    for (int slot = 0; slot < TRIED_SLOTS; slot++) select_unit(input, cursor_u64(&ids));
    for (uint16_t version = 4; version <= 5; version++) {
        RangeList list = {input, input, 0, version, size % 2 ? 8 : 4};
        for (uint64_t start, end; range_list_next(&list, &start, &end);) continue;
    }
    return 0;
}
