#include "symbols/global_types.h"

#include "base/numbers.h"
#include "symbols/address_search.h"

#include <dwarf.h>

enum { MAX_NESTING = 64, MOST_BYTES_READ = 16 << 20 };

typedef struct {
    uint64_t address;
    Dwarf_Die die;
} Global;

struct GlobalTypes {
    Dwarf_Die unit;
    GArray *globals; // Global, by address
    enum { READ_NONE, READ_OWN_UNIT, READ_ALL } progress;
};

GlobalTypes *global_types_new(Dwarf_Die *near) {
    GlobalTypes *globals = g_new0(GlobalTypes, 1);
    dwarf_diecu(near, &globals->unit, NULL, NULL);
    globals->globals = g_array_new(FALSE, FALSE, sizeof(Global));
    return globals;
}

void global_types_free(GlobalTypes *globals) {
    g_array_unref(globals->globals);
    g_free(globals);
}

// 0 unless the variable has one fixed address.
static uint64_t address_of(Dwarf_Die *variable) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Addr address;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &ops, &count) != 0 ||
        count != 1)
        return 0;
    if (ops->atom == DW_OP_addr) return ops->number;
    const bool is_indexed = ops->atom == DW_OP_addrx || ops->atom == DW_OP_GNU_addr_index;
    return is_indexed && dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
                   dwarf_formaddr(&indexed, &address) == 0
               ? address
               : 0;
}

static void add_globals(GArray *globals, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0) return;
    do {
        const int tag = dwarf_tag(&die);
        const Global global = {tag == DW_TAG_variable ? address_of(&die) : 0, die};
        if (global.address) g_array_append_val(globals, global);
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            add_globals(globals, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static int compare_addresses(const void *left, const void *right) {
    return COMPARE(((const Global *)left)->address, ((const Global *)right)->address);
}

static void read_more(GlobalTypes *globals) {
    Dwarf_Die die;
    if (globals->progress++ == READ_NONE)
        add_globals(globals->globals, &globals->unit, 0);
    else
        for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf_cu_getdwarf(globals->unit.cu), unit,
                                                    &unit, NULL, NULL, &die, NULL) == 0 &&
                                    dwarf_dieoffset(&die) < MOST_BYTES_READ;)
            if (unit != globals->unit.cu) add_globals(globals->globals, &die, 0);
    g_array_sort(globals->globals, compare_addresses);
}

bool global_types_find(GlobalTypes *globals, uint64_t address, DataPlace *place) {
    for (;; read_more(globals)) {
        const Global *found = address_floor(globals->globals, sizeof *found, address);
        Dwarf_Die die = found ? found->die : (Dwarf_Die){0};
        if (found && data_type_of(&die, &place->type) &&
            address - found->address < place->type.size_bytes) {
            place->offset = address - found->address;
            place->array = dwarf_diename(&die);
            return true;
        }
        if (globals->progress == READ_ALL) return false;
    }
}
