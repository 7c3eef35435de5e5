#include "symbols/function_table.h"

#include "symbols/address_search.h"
#include "symbols/binding_flags.h"
#include "symbols/eh_frame.h"
#include "symbols/plt.h"

#include <stdbool.h>
#include <string.h>

// The lazy binder, and the parts of V8 that find a JavaScript function's code and jump to it.
static bool is_stub(const char *name) {
    return g_str_has_prefix(name, "_dl_runtime_resolve") ||
           g_str_has_prefix(name, "Builtins_Call_Receiver") ||
           g_str_has_prefix(name, "Builtins_CallFunction_Receiver");
}

static bool is_code(Elf *elf, const GElf_Sym *entry, GElf_Shdr *section) {
    int type = GELF_ST_TYPE(entry->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
           entry->st_shndx != SHN_UNDEF && entry->st_shndx < SHN_LORESERVE &&
           gelf_getshdr(elf_getscn(elf, entry->st_shndx), section) &&
           (section->sh_flags & SHF_EXECINSTR);
}

static bool is_variable(G_GNUC_UNUSED Elf *elf, const GElf_Sym *entry,
                        G_GNUC_UNUSED GElf_Shdr *section) {
    return GELF_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_size &&
           entry->st_shndx != SHN_UNDEF && entry->st_shndx < SHN_LORESERVE;
}

typedef bool SymbolFilter(Elf *elf, const GElf_Sym *entry, GElf_Shdr *section);

static void add_table(Elf *elf, Elf_Scn *table, size_t strings, SymbolFilter *is_wanted,
                      GArray *symbols, GStringChunk *names) {
    Elf_Data *entries = elf_getdata(table, NULL);
    GElf_Sym entry;
    GElf_Shdr section;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        if (!is_wanted(elf, &entry, &section)) continue;
        const char *name = elf_strptr(elf, strings, entry.st_name);
        if (!name || !*name || *name == '$') continue; // Arm marks code and data with $x and $d
        Symbol symbol = {
            .start = entry.st_value,
            .end =
                entry.st_size ? entry.st_value + entry.st_size : section.sh_addr + section.sh_size,
            .name = g_string_chunk_insert_len(names, name, (gssize)strcspn(name, "@")),
            .kind = is_stub(name) ? SYMBOL_STUB : SYMBOL_NAMED,
            .binding = GELF_ST_BIND(entry.st_info) | (entry.st_size ? 0 : BINDING_UNSIZED) |
                       (strchr(name, '@') ? BINDING_VERSIONED : 0),
        };
        if (symbol.end > symbol.start) g_array_append_val(symbols, symbol);
    }
}

static bool add_symbols(Elf *elf, GElf_Word type, SymbolFilter *is_wanted, GArray *symbols,
                        GStringChunk *names) {
    guint before = symbols->len;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            add_table(elf, section, header.sh_link, is_wanted, symbols, names);
    return symbols->len > before;
}

// By address, and at one address the name that people would write first: malloc, not __libc_malloc.
static int compare_symbols(const void *left, const void *right) {
    const Symbol *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    if (!a->name || !b->name) return !a->name - !b->name;
    int order = (a->binding & BINDING_UNSIZED) - (b->binding & BINDING_UNSIZED);
    if (!order) order = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
    if (!order) order = (a->binding == STB_LOCAL) - (b->binding == STB_LOCAL);
    if (!order) order = (int)strlen(a->name) - (int)strlen(b->name);
    return order ? order : strcmp(a->name, b->name);
}

// Takes the next symbol in address order into the table, so that no two functions overlap.
static void add_next(FunctionTable *table, const Symbol *symbol) {
    GArray *functions = table->functions;
    Symbol *last = functions->len ? &g_array_index(functions, Symbol, functions->len - 1) : NULL;
    if (last && last->start == symbol->start) {
        last->binding |= symbol->binding & BINDING_VERSIONED;
        if (symbol->name)
            g_array_append_vals(table->aliases, symbol, 1);
        else if (last->binding & BINDING_UNSIZED)
            last->end = symbol->end; // an unwind entry gives a label its size
        return;
    }
    if (last && symbol->start < last->end) {
        // A label or an unwind entry within a sized function is just part of that. In any other
        // overlap, the earlier symbol ends where the later one starts.
        bool is_function = symbol->name && !(symbol->binding & BINDING_UNSIZED);
        if (!is_function && last->name && !(last->binding & BINDING_UNSIZED)) return;
        last->end = symbol->start;
    }
    g_array_append_vals(functions, symbol, 1);
}

static FunctionTable *table_of(GArray *symbols, GStringChunk *names) {
    FunctionTable *table = g_new(FunctionTable, 1);
    *table = (FunctionTable){g_array_new(FALSE, FALSE, sizeof(Symbol)),
                             g_array_new(FALSE, FALSE, sizeof(Symbol)), names};
    g_array_sort(symbols, compare_symbols);
    for (guint i = 0; i < symbols->len; i++) add_next(table, &g_array_index(symbols, Symbol, i));
    return table;
}

static GArray *read_symbols(Elf *elf, Elf *debug, SymbolFilter *is_wanted, GStringChunk *names) {
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    if (!add_symbols(debug, SHT_SYMTAB, is_wanted, symbols, names)) {
        // A file can be stripped of some symbols and keep them as dynamic ones.
        add_symbols(elf, SHT_SYMTAB, is_wanted, symbols, names);
        add_symbols(elf, SHT_DYNSYM, is_wanted, symbols, names);
    }
    return symbols;
}

FunctionTable *function_table_of_variables(Elf *elf, Elf *debug) {
    GStringChunk *names = g_string_chunk_new(16384);
    g_autoptr(GArray) symbols = read_symbols(elf, debug, is_variable, names);
    return table_of(symbols, names);
}

// The C runtime's start-up functions have no sizes, so they seem to reach to the next symbol. Where
// code follows that has no symbol, such as stripped assembly, they would lend it their names. BOLT
// even writes that mistake into the file, as a `frame_dummy.cold` of 60 KB.
static void drop_overgrown_names(FunctionTable *table) {
    static const char *const small[] = {"frame_dummy", "register_tm_clones", "deregister_tm_clones",
                                        "__do_global_dtors_aux", "call_weak_fn"};
    enum { MAX_SMALL_BYTES = 256 }; // the largest has about 100
    for (guint i = 0; i < table->functions->len; i++) {
        Symbol *symbol = &g_array_index(table->functions, Symbol, i);
        if (symbol->end - symbol->start <= MAX_SMALL_BYTES) continue;
        for (size_t j = 0; symbol->name && j < G_N_ELEMENTS(small); j++)
            if (g_str_has_prefix(symbol->name, small[j]) &&
                strcspn(symbol->name, ".") == strlen(small[j]))
                *symbol = (Symbol){symbol->start, symbol->end, .kind = SYMBOL_UNNAMED};
    }
}

FunctionTable *function_table_new(const SymbolSources *sources) {
    GStringChunk *names = g_string_chunk_new(16384);
    g_autoptr(GArray) symbols = read_symbols(sources->elf, sources->debug, is_code, names);
    add_symbols(sources->mini, SHT_SYMTAB, is_code, symbols, names);
    if (sources->info) debug_info_add_functions(sources->info, symbols, names);
    plt_add_stubs(sources->elf, symbols, names);
    eh_frame_add_functions(sources->elf, symbols);
    FunctionTable *table = table_of(symbols, names);
    drop_overgrown_names(table);
    return table;
}

bool function_table_has_local_names(const FunctionTable *table) {
    for (guint i = 0; i < table->functions->len; i++) {
        const Symbol *symbol = &g_array_index(table->functions, Symbol, i);
        if (symbol->kind == SYMBOL_NAMED && (symbol->binding & ~BINDING_FLAGS) == STB_LOCAL)
            return true;
    }
    return false;
}

FunctionTable *function_table_from_labels(GArray *symbols, GStringChunk *names) {
    for (guint i = 0; i < symbols->len; i++)
        g_array_index(symbols, Symbol, i).binding |= BINDING_UNSIZED;
    return table_of(symbols, names);
}

void function_table_free(FunctionTable *table) {
    g_array_unref(table->functions);
    g_array_unref(table->aliases);
    g_string_chunk_free(table->names);
    g_free(table);
}

const Symbol *function_table_floor(const FunctionTable *table, uint64_t address) {
    return address_floor(table->functions, sizeof(Symbol), address);
}
