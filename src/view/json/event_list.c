
#include "view/json/event_list.h"

#include "base/json.h"

void event_list_json(GString *out, const GArray *entries) {
    json_t *list = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const CatalogueEntry *entry = &g_array_index(entries, CatalogueEntry, i);
        json_array_append_new(
            list, json_pack("{s:o, s:s*, s:s, s:b, s:s*, s:o*, s:s*, s:o}", "name",
                            json_text(entry->name), "alias", entry->alias, "kind",
                            event_kind_name(entry->kind), "works", !entry->unavailable, "caveat",
                            entry->caveat, "reason",
                            entry->unavailable ? json_text(entry->unavailable) : NULL, "remedy",
                            entry->remedy, "description", json_text(entry->description)));
    }
    json_append_document(out, json_pack("{s:i, s:o}", "schema", 1, "events", list), 0);
}
