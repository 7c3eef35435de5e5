#include "model/config/cpu_model_file.h"

#include "base/error.h"
#include "base/suggest.h"
#include "base/text_file.h"
#include "model/config/cpu_model_host.h"
#include "model/config/cpu_model_keys.h"

#include <fnmatch.h>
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
    unsigned depth; // how many models have been entered, to stop a circle of bases
} ModelLoader;

static bool load_named(ModelLoader *loader, const char *name, const char *folder, GError **error);

// Keys before the first section belong to [cpu], unless they are written whole: l1d.size = 64K.
static char *whole_key(const IniLine *line) {
    if (strchr(line->key, '.')) return g_strdup(line->key);
    return g_strconcat(line->section ? line->section : "cpu", ".", line->key, NULL);
}

// The keys in lower case, each once and under its own section.
static Ini *normalise_keys(const Ini *typed, GError **error) {
    g_autoptr(Ini) keys = ini_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < typed->lines->len; i++) {
        const IniLine *line = ini_line(typed, i);
        if (!line->key) continue;
        g_autofree char *whole = whole_key(line), *name = g_ascii_strdown(whole, -1);
        if (g_hash_table_contains(seen, name)) {
            error_set(error, ERROR_BAD_INPUT, "%s is given twice; keep one", name);
            return NULL;
        }
        g_auto(GStrv) parts = g_strsplit(name, ".", 2);
        ini_append(keys, parts[0], parts[1], line->value);
        g_hash_table_add(seen, g_steal_pointer(&name));
    }
    return g_steal_pointer(&keys);
}

static Ini *parse_keys(const char *bytes, size_t size_bytes, IniValues values, GError **error) {
    unsigned error_line;
    g_autoptr(Ini) typed = ini_parse(bytes, size_bytes, values, &error_line, error);
    if (error_line) g_prefix_error(error, "line %u: ", error_line);
    return typed ? normalise_keys(typed, error) : NULL;
}

static Ini *parse_own_text(const char *text, GError **error) {
    return parse_keys(text, strlen(text), INI_VERBATIM, error);
}

static Ini *read_model_file(const char *path, GError **error) {
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, MAX_FILE_BYTES, &cause);
    if (!cause && bytes->len <= MAX_FILE_BYTES)
        return parse_keys(bytes->str, bytes->len, INI_WORDS, error);
    error_set(error, ERROR_BAD_INPUT, "%s",
              cause ? g_strerror(cause) : "it is larger than 64K, so it is no CPU model");
    return NULL;
}

char *built_in_model_property(const BuiltInModel *model, const char *key) {
    g_autoptr(Ini) keys = parse_own_text(model->text, NULL);
    return g_strdup(ini_get(keys, "cpu", key));
}

// Applies the model's base, then its own keys. Other files that it names are relative to `folder`.
static bool load_keys(ModelLoader *loader, const Ini *keys, const char *name, const char *folder,
                      GError **error) {
    static const char *const not_values[] = {"cpu.base", "cpu.name", "cpu.description",
                                             "cpu.matches", NULL};
    if (keys->lines->len == 0)
        return error_set(error, ERROR_BAD_INPUT,
                         "it has no keys; 'misscope models generic' prints a model to start from");
    const char *base = ini_get(keys, "cpu", "base"), *own_name = ini_get(keys, "cpu", "name");
    bool is_root = !folder && strcmp(name, "generic") == 0;
    if (!is_root && !load_named(loader, base ? base : "generic", folder, error)) return false;
    loader->draft.layer++;
    for (guint i = 0; i < keys->lines->len; i++) {
        const IniLine *line = ini_line(keys, i);
        g_autofree char *key = g_strconcat(line->section, ".", line->key, NULL);
        if (!g_strv_contains(not_values, key) &&
            !cpu_draft_set(&loader->draft, key, line->value, error))
            return false;
    }
    g_string_assign(loader->name, own_name && *own_name ? own_name : name);
    return true;
}

// For a built-in model, or another text that misscope wrote.
static bool load_text(ModelLoader *loader, const char *text, const char *name, GError **error) {
    g_autoptr(Ini) keys = parse_own_text(text, error);
    return keys && load_keys(loader, keys, name, NULL, error);
}

static bool apply_changes(ModelLoader *loader, const char *changes, GError **error) {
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

static bool load_file(ModelLoader *loader, const char *path, const char *name, GError **error) {
    g_autoptr(Ini) keys = read_model_file(path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    if (keys && load_keys(loader, keys, name, folder, error)) return true;
    if (loader->depth <= MAX_BASES) g_prefix_error(error, "%s: ", path);
    return false;
}

static const char *matching_built_in(const char *root) {
    g_autofree char *identity = cpu_host_identity(root);
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        g_autofree char *matches = built_in_model_property(model, "matches");
        g_auto(GStrv) patterns = g_strsplit(matches ? matches : "", " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, identity, 0) == 0) return model->name;
    }
    return NULL;
}

static uint64_t cache_key(const CpuModel *model, const HostCache *cache, const char *name) {
    g_autofree char *key = g_strconcat(cache->section, ".", name, NULL);
    return cpu_key_value(model, key);
}

// Adds the cache to the text of a model that has another. Virtual machines can report impossible
// caches, and those are left out.
static void follow_cache(GString *text, const CpuModel *base, const HostCache *cache) {
    if (cache_key(base, cache, "size") == cache->bytes &&
        cache_key(base, cache, "ways") == cache->ways)
        return;
    gsize length = text->len;
    g_autofree char *size = cpu_value_format(VALUE_BYTES, cache->bytes);
    g_string_append_printf(text, "[%s]\nsize = %s\nways = %u\n", cache->section, size, cache->ways);
    // A new size would drop the share, but the neighbours who take the rest are still there.
    uint32_t share_bytes = base->llc_share * base->line_bytes;
    if (g_str_equal(cache->section, "llc") && share_bytes && share_bytes < cache->bytes)
        g_string_append_printf(text, "share = %uK\n", share_bytes >> 10);
    CpuModel trial;
    if (!cpu_model_from_text(text->str, &trial, NULL)) g_string_truncate(text, length);
}

char *cpu_host_model_text(const char *root) {
    const char *built_in = matching_built_in(root), *base_name = built_in ? built_in : "generic";
    HostCache caches[HOST_MAX_CACHES];
    size_t count = cpu_host_caches(root, caches);
    if (built_in && cpu_host_caches_are_made_up(caches, count)) count = 0;
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "base = %s\n", base_name);
    gsize plain_length = text->len;
    CpuModel base;
    if (cpu_model_from_text(text->str, &base, NULL))
        for (size_t i = 0; i < count; i++) follow_cache(text, &base, &caches[i]);
    bool is_plain = built_in && text->len == plain_length;
    return g_strdup_printf("name = %s%s\n%s", base_name,
                           is_plain ? "" : " with this machine's caches", text->str);
}

static bool load_host(ModelLoader *loader, GError **error) {
    g_autofree char *saved = cpu_host_saved_path();
    if (g_file_test(saved, G_FILE_TEST_EXISTS)) return load_file(loader, saved, "host", error);
    g_autofree char *text = cpu_host_model_text("/");
    return load_text(loader, text, "host", error);
}

// The setting can change at any time, so it is read afresh. If the saved host model has the key
// itself, the draft refuses it a second time, and the saved value stands.
static bool follow_transparent_pages(ModelLoader *loader) {
    cpu_draft_set(&loader->draft, "page.transparent", cpu_host_transparent_pages("/"), NULL);
    return true;
}

static bool load_named(ModelLoader *loader, const char *name, const char *folder, GError **error) {
    if (++loader->depth > MAX_BASES)
        return error_set(error, ERROR_BAD_INPUT,
                         "cpu.base leads through more than %d models at %s; is one its own base?",
                         MAX_BASES, name);
    if (g_ascii_strcasecmp(name, "host") == 0)
        return load_host(loader, error) && follow_transparent_pages(loader);
    const char *names[G_N_ELEMENTS(built_in_models) + 1] = {"host"};
    for (const BuiltInModel *model = built_in_models; model->name; model++) {
        if (g_ascii_strcasecmp(name, model->name) == 0)
            return load_text(loader, model->text, model->name, error);
        names[1 + model - built_in_models] = model->name;
    }
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(name) || !folder ? "" : folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return load_file(loader, path, name, error);
    g_autofree char *hint = suggest_names(name, names);
    return error_set(error, ERROR_BAD_INPUT, "'%s' is neither a built-in model nor a file%s", name,
                     *hint ? hint : "; 'misscope models' lists the built-in ones");
}

static bool finish(ModelLoader *loader, const char *changes, CpuModel *model, GError **error) {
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
    ModelLoader loader = {.name = model_name};
    if (load_named(&loader, name, NULL, error) && finish(&loader, changes, model, error))
        return true;
    g_prefix_error(error, "cannot use the CPU model: ");
    return false;
}

bool cpu_model_from_text(const char *text, CpuModel *model, GError **error) {
    g_autoptr(GString) model_name = g_string_new("");
    ModelLoader loader = {.name = model_name};
    return load_text(&loader, text, "unnamed", error) && finish(&loader, NULL, model, error);
}

static Ini *every_key(const CpuModel *model) {
    Ini *keys = ini_new();
    ini_append(keys, "cpu", "name", model->name);
    cpu_keys_write(model, keys);
    return keys;
}

char *cpu_model_to_text(const CpuModel *model) {
    g_autoptr(Ini) keys = every_key(model);
    return ini_to_text(keys);
}

// The keys that `host` sets itself. Until it is first saved it may bear the name of a built-in
// model, which it must lose once it differs from that.
static Ini *own_keys_of_host(GError **error) {
    g_autofree char *saved = cpu_host_saved_path();
    if (g_file_test(saved, G_FILE_TEST_EXISTS)) return read_model_file(saved, error);
    g_autofree char *text = cpu_host_model_text("/");
    Ini *keys = parse_own_text(text, error);
    for (guint i = keys ? keys->lines->len : 0; i-- > 0;)
        if (g_str_equal(ini_line(keys, i)->key, "name")) g_array_remove_index(keys->lines, i);
    return keys;
}

// `change` is "section.key=value". A new size may need other ways than the file has or inherits.
static void copy_changed_key(Ini *to, const Ini *from, const char *change) {
    g_auto(GStrv) words = g_strsplit_set(change, ".=", 3);
    const char *const names[] = {words[1], "ways"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = ini_get(from, words[0], names[i]);
        if (value) ini_set(to, words[0], names[i], value);
    }
}

char *cpu_model_changed_host_text(const char *changes, GError **error) {
    CpuModel model;
    if (!cpu_model_load("host", changes, &model, error)) return NULL;
    g_autoptr(Ini) own = own_keys_of_host(error);
    if (!own) return NULL;
    g_autoptr(Ini) changed = every_key(&model);
    g_auto(GStrv) list = g_strsplit(changes, ",", -1);
    for (char **change = list; *change; change++) copy_changed_key(own, changed, *change);
    return ini_to_text(own);
}
