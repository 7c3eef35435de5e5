#include "model/config/cpu_model_file.h"

#include "base/error.h"
#include "base/suggest.h"
#include "base/text_file.h"
#include "model/config/cpu_model_host.h"
#include "model/config/cpu_model_keys.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FILE_BYTES = 64 << 10, MAX_BASES = 16 };

const BuiltInModel built_in_models[] = {
#include "cpu_models.inc"
    {NULL, NULL},
};

typedef struct {
    CpuDraft draft;
    GString *name;
    unsigned depth;
} Loader;

static bool load_named(Loader *loader, const char *name, const char *folder, GError **error);

// Keys before the first section belong to [cpu], unless they are written whole: l1d.size = 64K.
static GKeyFile *parse_ini(const char *text, GError **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *whole = g_strconcat("[cpu]\n", text, NULL);
    g_autoptr(GError) cause = NULL;
    if (g_key_file_load_from_data(file, whole, strlen(whole), G_KEY_FILE_NONE, &cause))
        return g_steal_pointer(&file);
    error_set(error, ERROR_BAD_INPUT, "%s; expected [section] or key = value", cause->message);
    return NULL;
}

char *built_in_model_property(const BuiltInModel *model, const char *key) {
    g_autoptr(GKeyFile) file = parse_ini(model->text, NULL);
    return g_key_file_get_value(file, "cpu", key, NULL);
}

typedef struct {
    char *key; // whole, and in lower case
    char *value;
} Entry;

static void entry_clear(void *entry) {
    g_free(((Entry *)entry)->key);
    g_free(((Entry *)entry)->value);
}

static GArray *parse_entries(const char *text, GError **error) {
    g_autoptr(GKeyFile) file = parse_ini(text, error);
    if (!file) return NULL;
    GArray *entries = g_array_new(TRUE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, entry_clear);
    g_auto(GStrv) sections = g_key_file_get_groups(file, NULL);
    for (char **section = sections; *section; section++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, *section, NULL, NULL);
        for (char **key = keys; *key; key++) {
            char *value = g_key_file_get_value(file, *section, *key, NULL);
            g_autofree char *whole =
                strchr(*key, '.') ? g_strdup(*key) : g_strconcat(*section, ".", *key, NULL);
            Entry entry = {g_ascii_strdown(whole, -1), g_strstrip(value)};
            g_array_append_val(entries, entry);
        }
    }
    return entries;
}

static bool check_repeats(const GArray *entries, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Entry *entry = (Entry *)entries->data; entry->key; entry++)
        if (!g_hash_table_add(seen, entry->key))
            return error_set(error, ERROR_BAD_INPUT, "%s is given twice; keep one", entry->key);
    return true;
}

static const char *find_value(const GArray *entries, const char *key) {
    for (const Entry *entry = (Entry *)entries->data; entry->key; entry++)
        if (strcmp(entry->key, key) == 0) return entry->value;
    return NULL;
}

// Applies the text's base, then its own keys. Other files that it names are relative to `folder`.
static bool load_text(Loader *loader, const char *text, const char *name, const char *folder,
                      GError **error) {
    static const char *const not_values[] = {"cpu.base", "cpu.name", "cpu.description",
                                             "cpu.matches", NULL};
    g_autoptr(GArray) entries = parse_entries(text, error);
    if (!entries || !check_repeats(entries, error)) return false;
    if (entries->len == 0)
        return error_set(error, ERROR_BAD_INPUT,
                         "it has no keys; 'misscope models generic' prints a model to start from");
    const char *base = find_value(entries, "cpu.base"), *own_name = find_value(entries, "cpu.name");
    bool is_root = !folder && strcmp(name, "generic") == 0;
    if (!is_root && !load_named(loader, base ? base : "generic", folder, error)) return false;
    loader->draft.layer++;
    for (const Entry *entry = (Entry *)entries->data; entry->key; entry++)
        if (!g_strv_contains(not_values, entry->key) &&
            !cpu_draft_set(&loader->draft, entry->key, entry->value, error))
            return false;
    g_string_assign(loader->name, own_name && *own_name ? own_name : name);
    return true;
}

static bool apply_changes(Loader *loader, const char *changes, GError **error) {
    g_auto(GStrv) list = g_strsplit(changes, ",", -1);
    for (char **change = list; *change; change++) {
        if (!*g_strstrip(*change)) continue;
        g_auto(GStrv) parts = g_strsplit(*change, "=", 2);
        if (!parts[1])
            return error_set(error, ERROR_BAD_INPUT, "'%s' is not KEY=VALUE, such as l1d.size=64K",
                             *change);
        if (!cpu_draft_set(&loader->draft, g_strstrip(parts[0]), g_strstrip(parts[1]), error))
            return false;
    }
    return true;
}

// The text without its byte order mark, comments, quotes and no-break spaces.
static char *read_model_file(const char *path, GError **error) {
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, MAX_FILE_BYTES, &cause);
    char *text = bytes->str;
    const char *fault = cause ? g_strerror(cause)
                        : bytes->len > MAX_FILE_BYTES
                            ? "it is larger than 64K, so it is no CPU model"
                        : strlen(text) < bytes->len ? "it is not UTF-8 text; save it as UTF-8"
                                                    : NULL;
    if (fault) {
        error_set(error, ERROR_BAD_INPUT, "%s", fault);
        return NULL;
    }
    g_autoptr(GRegex) noise = g_regex_new("\xef\xbb\xbf|(^|[ \t]+|(?<=\xbf))[#;].*|\"|\xc2\xa0",
                                          G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(noise, g_strdelimit(text, "\r", '\n'), -1, 0, "", 0, error);
}

static bool load_file(Loader *loader, const char *path, const char *name, GError **error) {
    g_autofree char *text = read_model_file(path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    if (text && load_text(loader, text, name, folder, error)) return true;
    if (loader->depth <= MAX_BASES) g_prefix_error(error, "%s: ", path);
    return false;
}

static bool load_host(Loader *loader, GError **error) {
    g_autofree char *saved = cpu_host_saved_path();
    if (g_file_test(saved, G_FILE_TEST_EXISTS)) return load_file(loader, saved, "host", error);
    g_autofree char *text = cpu_host_model_text("/");
    return load_text(loader, text, "host", NULL, error);
}

static bool load_named(Loader *loader, const char *name, const char *folder, GError **error) {
    if (++loader->depth > MAX_BASES)
        return error_set(error, ERROR_BAD_INPUT,
                         "cpu.base leads through more than %d models at %s; is one its own base?",
                         MAX_BASES, name);
    if (g_ascii_strcasecmp(name, "host") == 0) return load_host(loader, error);
    const char *names[G_N_ELEMENTS(built_in_models) + 1] = {"host"};
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        if (g_ascii_strcasecmp(name, model->name) == 0)
            return load_text(loader, model->text, model->name, NULL, error);
        names[1 + model - built_in_models] = model->name;
    }
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(name) || !folder ? "" : folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return load_file(loader, path, name, error);
    g_autofree char *hint = suggest_names(name, names);
    return error_set(error, ERROR_BAD_INPUT, "'%s' is neither a built-in model nor a file%s", name,
                     *hint ? hint : "; 'misscope models' lists the built-in ones");
}

static bool finish(Loader *loader, const char *changes, CpuModel *model, GError **error) {
    g_autoptr(GString) all_changes = g_string_new(changes);
    loader->draft.layer++;
    if (!apply_changes(loader, all_changes->str, error) ||
        !cpu_draft_finish(&loader->draft, model, all_changes, error))
        return false;
    const char *listed = all_changes->str + strspn(all_changes->str, ",");
    snprintf(model->name, sizeof model->name, "%s%s%s", loader->name->str, *listed ? " with " : "",
             listed);
    g_strdelimit(model->name, "\r\n", ' ');
    return true;
}

bool cpu_model_load(const char *name, const char *changes, CpuModel *model, GError **error) {
    g_autoptr(GString) model_name = g_string_new("");
    Loader loader = {.name = model_name};
    if (load_named(&loader, name, NULL, error) && finish(&loader, changes, model, error))
        return true;
    g_prefix_error(error, "cannot use the CPU model: ");
    return false;
}

bool cpu_model_from_text(const char *text, CpuModel *model, GError **error) {
    g_autoptr(GString) model_name = g_string_new("");
    Loader loader = {.name = model_name};
    return load_text(&loader, text, "unnamed", NULL, error) && finish(&loader, NULL, model, error);
}

GKeyFile *cpu_model_host_keys(GError **error) {
    g_autofree char *saved = cpu_host_saved_path();
    g_autofree char *text = g_file_test(saved, G_FILE_TEST_EXISTS) ? read_model_file(saved, error)
                                                                   : cpu_host_model_text("/");
    g_autoptr(GArray) entries = text ? parse_entries(text, error) : NULL;
    if (!entries) return NULL;
    GKeyFile *file = g_key_file_new();
    for (const Entry *entry = (Entry *)entries->data; entry->key; entry++) {
        g_auto(GStrv) name = g_strsplit(entry->key, ".", 2);
        g_key_file_set_value(file, name[0], name[1], entry->value);
    }
    return file;
}

char *cpu_model_to_text(const CpuModel *model) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_value(file, "cpu", "name", model->name);
    cpu_keys_write(model, file);
    return g_key_file_to_data(file, NULL, NULL);
}
