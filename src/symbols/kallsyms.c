#include "symbols/kallsyms.h"

#include "symbols/elf_file.h"

#include <string.h>

// The list gives no sizes. This bounds the last function of the kernel or of a module.
enum { MAX_FUNCTION_BYTES = 1 << 20 };

// "ffffffffc0a01000 t name\t[module]"
typedef struct {
    const char *start, *name, *module; // the module is in its brackets, and empty for the kernel
    size_t name_length, module_length;
    char type;
} KallsymsLine;

static bool next_line(const char **text, KallsymsLine *line) {
    while (**text) {
        const char *start = *text, *end = strchrnul(start, '\n');
        const char *space = memchr(start, ' ', (size_t)(end - start));
        *text = end + (*end != '\0');
        if (!space || end - space < 4) continue;
        const char *name = space + 3, *tab = memchr(name, '\t', (size_t)(end - name));
        *line = (KallsymsLine){start,
                               name,
                               tab ? tab + 1 : end,
                               (size_t)((tab ? tab : end) - name),
                               tab ? (size_t)(end - tab - 1) : 0,
                               space[1]};
        return true;
    }
    return false;
}

static bool is_text(const char *text, size_t length, const char *wanted) {
    return length == strlen(wanted) && memcmp(text, wanted, length) == 0;
}

// The types t and w are code. Of those, "__pfx_NAME" is the padding before a function, and "$x" is
// Arm's marker of code.
static bool is_function(const KallsymsLine *line) {
    return strchr("tTwW", line->type) && *line->name != '$' &&
           strncmp(line->name, "__pfx_", 6) != 0;
}

// What follows these symbols is no code, so they must not cover it.
static bool ends_section(const KallsymsLine *line) {
    return is_text(line->name, line->name_length, "_etext") ||
           is_text(line->name, line->name_length, "_einittext");
}

FunctionTable *kallsyms_functions(const char *text, const char *module, uint64_t shift) {
    g_autofree char *tag = module ? g_strdup_printf("[%s]", module) : g_strdup("");
    g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 16);
    for (KallsymsLine line; next_line(&text, &line);) {
        if (!is_text(line.module, line.module_length, tag) || !is_function(&line)) continue;
        uint64_t address = g_ascii_strtoull(line.start, NULL, 16);
        if (!address) continue;
        Symbol symbol = {
            .start = address + shift,
            .end = address + shift + (ends_section(&line) ? 1 : MAX_FUNCTION_BYTES),
            .name = g_string_chunk_insert_len(names, line.name, (gssize)line.name_length),
            .kind = SYMBOL_NAMED,
            .binding = g_ascii_islower(line.type) ? STB_LOCAL : STB_GLOBAL,
        };
        g_array_append_val(symbols, symbol);
    }
    return symbols->len ? function_table_from_labels(symbols, g_steal_pointer(&names)) : NULL;
}

uint64_t kallsyms_address(const char *text, const char *name) {
    for (KallsymsLine line; next_line(&text, &line);)
        if (!line.module_length && is_text(line.name, line.name_length, name))
            return g_ascii_strtoull(line.start, NULL, 16);
    return 0;
}

char *kallsyms_running_build_id(void) {
    g_autofree char *notes = NULL;
    gsize size;
    if (!g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL)) return NULL;
    // Each note is a header, a name and its contents. The last two are padded to four bytes.
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, contents = name + ((note.n_namesz + 3UL) & ~3UL);
        at = contents + ((note.n_descsz + 3UL) & ~3UL);
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0)
            return elf_build_id_text(notes + contents, note.n_descsz);
    }
    return NULL;
}
