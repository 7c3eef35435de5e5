#include "symbols/go_module.h"

#include "symbols/elf_file.h"

enum { WORD_BYTES = 8 };

// The words of `moduledata` that are needed. It starts with pointers to the header of the tables,
// and to the names, which follow that closely.
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_FUNCTIONS = 13,
    MODULE_FUNCTIONS_BYTES = 14,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_LAST_SEARCHED = 56,
    MAX_PADDING_BYTES = 256, // that the linker leaves between two tables, with the header
};

bool go_module_is_in(Elf *elf) {
    GElf_Shdr header;
    return elf_file_section(elf, ".go.buildinfo", &header) ||
           elf_file_section(elf, ".note.go.buildid", &header) ||
           elf_file_section(elf, ".gopclntab", &header);
}

static uint64_t word(ByteCursor words, uint64_t index) {
    words = cursor_after(words, index, WORD_BYTES);
    return cursor_u64(&words);
}

static bool read_version(uint32_t magic, GoTableVersion *version) {
    static const uint32_t magics[] = {
        [GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1};
    for (*version = 0; *version < G_N_ELEMENTS(magics); ++*version)
        if (magic == magics[*version]) return true;
    return false;
}

// From Go 1.26 the field moves from release to release, and the magic number does not. But there
// the data comes straight after the functions, so the pointer is known by its value.
static uint64_t moving_function_data(ByteCursor fields) {
    uint64_t functions_end = word(fields, MODULE_FUNCTIONS) + word(fields, MODULE_FUNCTIONS_BYTES);
    for (uint64_t index = MODULE_FUNCTION_DATA_1_20; index <= MODULE_LAST_SEARCHED; index++)
        if (word(fields, index) - functions_end < MAX_PADDING_BYTES) return word(fields, index);
    return 0;
}

static bool read_module(const GArray *image, ByteCursor fields, GoModule *module) {
    const ByteCursor tables = loaded_image_at(image, word(fields, MODULE_HEADER));
    ByteCursor header = tables;
    if (!read_version(cursor_u32(&header), &module->version) || cursor_u16(&header)) return false;
    module->instruction_bytes = cursor_u8(&header);
    if (cursor_u8(&header) != WORD_BYTES || !module->instruction_bytes) return false;
    module->function_count = cursor_u64(&header);
    cursor_u64(&header); // the number of files
    // Go 1.26 stopped filling in the start of the code here.
    bool is_since_1_26 = module->version != GO_1_16 && !cursor_u64(&header);
    ByteCursor *parts[] = {&module->names, &module->unit_files, &module->file_names,
                           &module->value_tables, &module->functions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if ((*parts[i] = cursor_after(tables, cursor_u64(&header), 1)).overran) return false;
    module->text = word(fields, MODULE_TEXT);
    module->function_data = module->version == GO_1_16   ? 0
                            : is_since_1_26              ? moving_function_data(fields)
                            : module->version == GO_1_18 ? word(fields, MODULE_FUNCTION_DATA_1_18)
                                                         : word(fields, MODULE_FUNCTION_DATA_1_20);
    return !header.overran &&
           loaded_image_at(image, word(fields, MODULE_NAMES)).at == module->names.at &&
           loaded_image_at(image, word(fields, MODULE_FUNCTIONS)).at == module->functions.at;
}

bool go_module_find(const GArray *image, GoModule *module) {
    for (guint i = 0; i < image->len; i++) {
        const LoadedSegment *segment = &g_array_index(image, LoadedSegment, i);
        if (!segment->is_writable) continue;
        ByteCursor fields = cursor_after(loaded_image_at(image, segment->address),
                                         -segment->address % WORD_BYTES, 1);
        for (; cursor_left(&fields); cursor_u64(&fields)) {
            uint64_t distance = word(fields, MODULE_NAMES) - word(fields, MODULE_HEADER);
            if (distance && distance < MAX_PADDING_BYTES && read_module(image, fields, module))
                return true;
        }
    }
    return false;
}
