// A stub jumps through a slot of the GOT, and that slot's relocation names the function.
#include "symbols/plt.h"

#include "isa/plt_stub.h"
#include "symbols/elf_file.h"
#include "symbols/symbol.h"

#include <string.h>

typedef struct {
    Elf *elf;
    PltStubDecoder *decode;
    GHashTable *slot_names;
    GArray *symbols;
    GStringChunk *names;
} StubReader;

// An IFUNC's slot has no symbol, only the address of its resolver, which has the function's name.
static const char *resolver_name(const GArray *symbols, uint64_t address) {
    const char *best = NULL;
    for (guint i = 0; i < symbols->len; i++) {
        const Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (symbol->start == address && (!best || strlen(symbol->name) < strlen(best)))
            best = symbol->name;
    }
    return best;
}

static void read_relocations(StubReader *reader, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Scn *table = elf_getscn(reader->elf, header->sh_link);
    Elf_Data *entries = elf_getdata(table, NULL);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        const char *name = NULL;
        GElf_Sym symbol;
        if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
            name = resolver_name(reader->symbols, (uint64_t)relocation.r_addend);
        else if (index && gelf_getsym(entries, (int)index, &symbol))
            name = elf_strptr(reader->elf, table_header.sh_link, symbol.st_name);
        if (name)
            g_hash_table_insert(reader->slot_names, GSIZE_TO_POINTER(relocation.r_offset),
                                (char *)name);
    }
}

static void add_stub(StubReader *reader, uint64_t start, uint64_t end, char *name) {
    Symbol stub = {start, end, g_string_chunk_insert(reader->names, name), SYMBOL_STUB, STB_LOCAL};
    g_array_append_val(reader->symbols, stub);
    g_free(name);
}

static void read_stubs(StubReader *reader, const char *section_name) {
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(reader->elf, section_name, &header), NULL);
    if (!data) return;
    uint64_t end = header.sh_addr + data->d_size;
    gboolean first_is_named = FALSE;
    for (size_t at = 0; at < data->d_size; at += 8) {
        uint8_t code[PLT_STUB_BYTES] = {0};
        memcpy(code, (const uint8_t *)data->d_buf + at, MIN(sizeof code, data->d_size - at));
        uint64_t slot = reader->decode(code, header.sh_addr + at);
        const char *name = g_hash_table_lookup(reader->slot_names, GSIZE_TO_POINTER(slot));
        if (!slot || !name) continue;
        add_stub(reader, header.sh_addr + at, MIN(end, header.sh_addr + at + PLT_STUB_BYTES),
                 g_strdup_printf("%.*s@plt", (int)strcspn(name, "@"), name));
        first_is_named |= at == 0;
    }
    if (!first_is_named)
        add_stub(reader, header.sh_addr, end, g_strdup_printf("[%s]", section_name));
}

void plt_add_stubs(Elf *elf, GArray *symbols, GStringChunk *names) {
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file)) return;
    PltStubDecoder *decode = plt_stub_decoder_for(file.e_machine);
    if (!decode) return;
    g_autoptr(GHashTable) slot_names = g_hash_table_new(NULL, NULL);
    StubReader reader = {elf, decode, slot_names, symbols, names};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            read_relocations(&reader, section, &header);
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) read_stubs(&reader, sections[i]);
}
