
#include "view/html/page.h"

#include "base/json.h"
#include "base/name_scopes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <zlib.h>

enum { MAX_TEXT_CHARACTERS = 2000, MAX_NAME_SCOPES = 32, SHA256_BYTES = 32 };

// In the order of their names.
static const struct {
    const char *name, *text;
} files[] = {
#include "html_files.inc"
};

void page_add_data(GString *data, const char *name, json_t *value) {
    g_autoptr(GString) json = g_string_new(NULL);
    json_append(json, value, JSON_COMPACT);
    uLongf size_bytes = compressBound(json->len);
    g_autofree Bytef *deflated = g_malloc(size_bytes);
    if (compress(deflated, &size_bytes, (const Bytef *)json->str, json->len) != Z_OK)
        g_error("out of memory");
    g_autofree char *encoded = g_base64_encode(deflated, size_bytes);
    g_string_append_printf(data, "<script type=\"text/plain\" id=\"data-%s\">%s</script>\n", name,
                           encoded);
}

void page_add_numbered_data(GString *data, const char *name, size_t number, json_t *value) {
    g_autofree char *whole_name = g_strdup_printf("%s-%zu", name, number);
    page_add_data(data, whole_name, value);
}

static void append_files(GString *text, const char *prefix, const char *suffix) {
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (g_str_has_prefix(files[i].name, prefix) && g_str_has_suffix(files[i].name, suffix))
            g_string_append(text, files[i].text);
}

// The files of one kind: the shell's, if that is not NULL, then the page's own.
static char *joined_files(const char *shell, const char *name, const char *suffix) {
    GString *text = g_string_new(NULL);
    if (shell) append_files(text, shell, suffix);
    append_files(text, name, suffix);
    return g_string_free(text, false);
}

// How a policy names the one script or style sheet that it allows.
static char *policy_hash(const char *text) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_BYTES];
    gsize size_bytes = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size_bytes);
    return g_base64_encode(digest, size_bytes);
}

static gboolean fill_slot(const GMatchInfo *match, GString *out, void *slots) {
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_string_append(out, g_hash_table_lookup(slots, name));
    return false;
}

GString *page_new(const char *name, const char *title, const GString *data) {
    g_autofree char *printable_title = text_printable(title);
    char *style = joined_files("page", name, ".css"), *script = joined_files("page", name, ".js");
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(slots, "title", g_markup_escape_text(printable_title, -1));
    g_hash_table_insert(slots, "body", joined_files(NULL, name, ".html"));
    g_hash_table_insert(slots, "data", g_strdup(data->str));
    g_hash_table_insert(slots, "style", style);
    g_hash_table_insert(slots, "style_hash", policy_hash(style));
    g_hash_table_insert(slots, "script", script);
    g_hash_table_insert(slots, "script_hash", policy_hash(script));

    // In one pass, so that what fills a slot is never taken for another.
    g_autofree char *shell = joined_files(NULL, "page", ".html");
    g_autoptr(GRegex) slot = g_regex_new("\\{\\{(\\w+)}}", 0, 0, NULL);
    g_autofree char *page = g_regex_replace_eval(slot, shell, -1, 0, 0, fill_slot, slots, NULL);
    return g_string_new(page);
}

json_t *page_text(const char *untrusted) {
    g_autofree char *text = text_printable(untrusted);
    if (g_utf8_strlen(text, -1) <= MAX_TEXT_CHARACTERS) return json_string(text);
    *g_utf8_offset_to_pointer(text, MAX_TEXT_CHARACTERS) = '\0';
    return json_sprintf("%s…", text);
}

json_t *page_function_name(const char *untrusted) {
    json_t *parts = json_array();
    while (json_array_size(parts) < MAX_NAME_SCOPES) {
        g_autofree char *scope = g_strndup(untrusted, name_scope_length(untrusted));
        if (!*scope) break;
        json_array_append_new(parts, page_text(scope));
        untrusted += strlen(scope);
    }
    json_array_append_new(parts, page_text(untrusted));
    return parts;
}

json_t *page_owned_text(char *untrusted) {
    g_autofree char *owned = untrusted;
    return page_text(owned);
}

json_t *page_count(uint64_t count) {
    return count >> 53 ? json_sprintf("%" PRIu64, count) : json_count(count);
}

json_t *page_texts(char *const *texts, guint count) {
    json_t *array = json_array();
    for (guint i = 0; i < count; i++) json_array_append_new(array, page_text(texts[i]));
    return array;
}

void page_set_numbered(json_t *object, uint32_t number, json_t *value) {
    char key[sizeof "4294967295"];
    g_snprintf(key, sizeof key, "%u", number);
    json_object_set_new(object, key, value);
}

json_t *page_profile_notes(const Profile *profile) {
    json_t *notes = json_array();
    if (profile->warnings.incomplete)
        json_array_append_new(notes, json_string("Incomplete: " WARNINGS_INCOMPLETE "."));
    for (guint i = 0; i < warnings_count(&profile->warnings); i++)
        json_array_append_new(notes, page_text(warnings_at(&profile->warnings, i)));
    for (guint i = 0; i < profile->notes->len; i++)
        json_array_append_new(notes, page_text(profile->notes->pdata[i]));
    return notes;
}
