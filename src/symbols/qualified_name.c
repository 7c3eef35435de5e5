#include "symbols/qualified_name.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

// Far more than programs have. A damaged file can have a circle.
enum { MAX_LINKS = 16, MAX_PARTS = 64 };

// The entry that stands where the source declares it.
static Dwarf_Die declaration_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (int links = 0; links < MAX_LINKS; links++)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    return die;
}

// Entries have no link upwards. But each lies before its children, so the way down to one leads
// through the last child that does not lie after it. False at the top of the unit.
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent) {
    Dwarf_Off wanted = dwarf_dieoffset(die);
    Dwarf_Die child, next;
    if (!dwarf_diecu(die, parent, NULL, NULL)) return false;
    for (bool is_unit = true; dwarf_child(parent, &child) == 0; is_unit = false) {
        while (dwarf_siblingof(&child, &next) == 0 && dwarf_dieoffset(&next) <= wanted)
            child = next;
        if (dwarf_dieoffset(&child) >= wanted) return !is_unit;
        *parent = child;
    }
    return false;
}

static bool is_cxx(Dwarf_Die *die) {
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

char *qualified_name(Dwarf_Die *function) {
    Dwarf_Die die = declaration_of(*function), parent;
    if (!dwarf_diename(&die) || !is_cxx(&die)) return NULL;
    GString *name = g_string_new(dwarf_diename(&die));
    for (int parts = 1; parts < MAX_PARTS && find_parent(&die, &parent); parts++) {
        bool is_call = g_str_has_prefix(name->str, "operator()");
        int tag = dwarf_tag(&parent), line = 0, column = 0;
        die = declaration_of(parent);
        // Blocks and anonymous namespaces are left out.
        if (dwarf_diename(&die)) {
            g_string_prepend(g_string_prepend(name, "::"), dwarf_diename(&die));
        } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
            dwarf_decl_line(&die, &line);
            dwarf_decl_column(&die, &column);
            g_autofree char *type =
                g_strdup_printf("{%s:%d:%d}::", is_call ? "lambda" : "unnamed", line, column);
            g_string_prepend(name, type);
        }
    }
    return g_string_free(name, false);
}
