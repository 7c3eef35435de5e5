#include "analysis/source_text.h"

#include "profile/builder.h"

#include <string.h>

static void source_text_free(void *pointer) {
    SourceText *text = pointer;
    g_ptr_array_unref(text->lines);
    g_free(text->text);
    g_free(text);
}

void source_texts_init(SourceTexts *texts, Profile *profile) {
    *texts = (SourceTexts){profile, g_hash_table_new_full(NULL, NULL, NULL, source_text_free)};
}

void source_texts_clear(SourceTexts *texts) {
    g_clear_pointer(&texts->texts, g_hash_table_unref);
}

// As for compilers, a line ends with LF, CRLF or CR, and a byte order mark is no text.
static void split_lines(SourceText *text, GBytes *bytes) {
    size_t size = g_bytes_get_size(bytes);
    if (!size) return;
    char *at = text->text = memcpy(g_malloc0(size + 1), g_bytes_get_data(bytes, NULL), size);
    const char *end = at + size;
    if (g_str_has_prefix(at, "\xef\xbb\xbf")) at += 3;
    while (at < end) {
        g_ptr_array_add(text->lines, at);
        while (at < end && *at != '\n' && *at != '\r') at++;
        bool is_crlf = at[0] == '\r' && at[1] == '\n';
        *at = '\0';
        at += at < end ? 1 + is_crlf : 0;
    }
}

const SourceText *source_texts_get(SourceTexts *texts, uint32_t file) {
    SourceText *text = g_hash_table_lookup(texts->texts, GUINT_TO_POINTER(file));
    if (text) return text;
    text = g_new0(SourceText, 1);
    text->lines = g_ptr_array_new();
    g_hash_table_insert(texts->texts, GUINT_TO_POINTER(file), text);
    if (texts->profile->omits_sources && texts->profile->is_for_sharing) {
        text->state = SOURCE_OMITTED;
        return text;
    }
    GBytes *recorded = profile_file_text(texts->profile, file, NULL);
    g_autoptr(GBytes) here = profile_read_source_file(profile_file(texts->profile, file)->path);
    if (recorded)
        text->state = here && !g_bytes_equal(here, recorded) ? SOURCE_CHANGED : SOURCE_RECORDED;
    else if (here)
        text->state = SOURCE_UNCHECKED;
    if (recorded || here) split_lines(text, recorded ? recorded : here);
    return text;
}

const char *source_text_line(const SourceText *text, uint32_t line) {
    return line && line <= text->lines->len ? text->lines->pdata[line - 1] : NULL;
}
