#include "base/json.h"

#include <math.h>

json_t *json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(const GPtrArray *texts) {
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++) json_array_append_new(array, json_text(texts->pdata[i]));
    return array;
}

json_t *json_words(char *const *words) {
    json_t *array = json_array();
    for (; words && *words; words++) json_array_append_new(array, json_text(*words));
    return array;
}

json_t *json_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static int append_piece(const char *piece, size_t size_bytes, void *out) {
    g_string_append_len(out, piece, (gssize)size_bytes);
    return 0;
}

json_t *json_count_pair(uint64_t first, uint64_t second) {
    return json_pack("[oo]", json_count(first), json_count(second));
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

void json_add_warnings(json_t *object, const Warnings *warnings) {
    json_object_set_new(object, "complete", json_boolean(!warnings->incomplete));
    json_object_set_new(object, "warnings",
                        warnings->sentences ? json_texts(warnings->sentences) : json_array());
}

void json_append(GString *out, json_t *value, size_t flags) {
    json_dump_callback(value, append_piece, out, flags | JSON_ENCODE_ANY);
    json_decref(value);
}

void json_append_document(GString *out, json_t *document, size_t flags) {
    json_append(out, document, JSON_INDENT(2) | flags);
    g_string_append_c(out, '\n');
}
