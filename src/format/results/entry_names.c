#include "format/results/entry_names.h"

#include "format/results/json_fields.h"

#include <string.h>

// The values that parameters have had. A key maps to the only one so far, or to NULL after a
// second.
typedef GHashTable ParameterValues;

static ParameterValues *values_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void values_note(ParameterValues *values, const char *key, const char *value) {
    void *earlier;
    if (!g_hash_table_lookup_extended(values, key, NULL, &earlier))
        g_hash_table_insert(values, g_strdup(key), g_strdup(value));
    else if (earlier && strcmp(earlier, value) != 0)
        g_hash_table_insert(values, g_strdup(key), NULL);
}

static bool values_vary(ParameterValues *values, const char *key) {
    return g_hash_table_lookup(values, key) == NULL;
}

static const char *own_name(const json_t *entry, const EntryLayout *layout) {
    const char *name = text_field(entry, layout->name_field);
    if (!name && layout->fallback_name_field) name = text_field(entry, layout->fallback_name_field);
    return name ? name : "";
}

static char *value_text(const json_t *value) {
    if (json_object_get(value, "value")) value = json_object_get(value, "value");
    if (json_is_string(value)) return g_strdup(json_string_value(value));
    if (json_is_number(value)) return g_strdup_printf("%.15g", json_number_value(value));
    return json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
}

typedef struct {
    const EntryLayout *layout;
    ParameterValues *in_file, *by_name; // the keys are "PARAMETER" and "NAME\nPARAMETER"
} EntryParameters;

static void note_parameters(EntryParameters *parameters, json_t *entry) {
    const char *parameter;
    json_t *value;
    json_object_foreach(json_object_get(entry, parameters->layout->parameters_field), parameter,
                        value) {
        g_autofree char *text = value_text(value);
        g_autofree char *key =
            g_strconcat(own_name(entry, parameters->layout), "\n", parameter, NULL);
        values_note(parameters->in_file, parameter, text);
        values_note(parameters->by_name, key, text);
    }
}

// A parameter with one value in the whole file may have another in the next file. So the name
// must show it too.
static char *name_with_parameters(const EntryParameters *parameters, json_t *entry) {
    const EntryLayout *layout = parameters->layout;
    const char *name = own_name(entry, layout), *parameter;
    g_autoptr(GString) list = g_string_new(NULL);
    json_t *value;
    json_object_foreach(json_object_get(entry, layout->parameters_field), parameter, value) {
        g_autofree char *text = value_text(value), *key = g_strconcat(name, "\n", parameter, NULL);
        bool is_hidden = layout->name_may_omit_parameters &&
                         !values_vary(parameters->in_file, parameter) && !strstr(name, text);
        if (is_hidden || values_vary(parameters->by_name, key))
            g_string_append_printf(list, "%s%s=%s", list->len ? ", " : "", parameter, text);
    }
    return *name && list->len ? g_strdup_printf("%s (%s)", name, list->str) : g_strdup(name);
}

GPtrArray *entry_names(json_t *entries, const EntryLayout *layout) {
    g_autoptr(GHashTable) in_file = values_new(), by_name = values_new();
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EntryParameters parameters = {layout, in_file, by_name};
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry) note_parameters(&parameters, entry);
    json_array_foreach(entries, index, entry) {
        char *name = name_with_parameters(&parameters, entry);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1;
        g_ptr_array_add(names, entry_numbered_name(name, number));
        g_hash_table_insert(counts, name, GUINT_TO_POINTER(number));
    }
    return names;
}

char *entry_numbered_name(const char *name, guint number) {
    return number > 1 && *name ? g_strdup_printf("%s #%u", name, number) : g_strdup(name);
}
