#include "base/text_file.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BYTE_ORDER_MARK = 0xfeff };

static void unify_line_ends(char *text) {
    char *out = text;
    for (const char *in = text; *in; in++)
        if (in[0] != '\r' || in[1] != '\n') *out++ = *in == '\r' ? '\n' : *in;
    *out = '\0';
}

static bool refuse_encoding(const char *text, const char *fault, GError **error) {
    if (g_str_has_prefix(text, "PK\3\4") || g_str_has_prefix(text, "\x1f\x8b"))
        return error_set(error, ERROR_BAD_INPUT,
                         "it is a workbook or an archive; save it as CSV, or unpack it");
    unsigned line = 1;
    for (; text < fault; text++) line += *text == '\n';
    return error_set(error, ERROR_BAD_INPUT, "line %u has %s; save the file as UTF-8 text", line,
                     *fault ? "a byte that is not UTF-8" : "a NUL byte");
}

// iconv would load a module for this, which a system need not have. The text ends after its first
// NUL, if it has one. `size` changes to the size of the result.
static char *from_utf16(const char *bytes, size_t *size, GError **error) {
    const glong count = (glong)(*size / sizeof(gunichar2));
    g_autofree gunichar2 *units = g_memdup2(bytes, *size);
    const bool is_swapped = units[0] != BYTE_ORDER_MARK;
    for (glong i = 0; is_swapped && i < count; i++) units[i] = GUINT16_SWAP_LE_BE(units[i]);
    glong units_read, bytes_written;
    g_autofree char *text = g_utf16_to_utf8(units, count, &units_read, &bytes_written, NULL);
    const bool has_nul = text && units_read < count && units[units_read] == 0;
    if (!text || (!has_nul && (size_t)units_read * sizeof *units != *size)) {
        error_set(error, ERROR_BAD_INPUT, "it is damaged UTF-16; save the file as UTF-8 text");
        return NULL;
    }
    *size = (size_t)bytes_written + has_nul;
    return g_steal_pointer(&text);
}

// Spreadsheets and PowerShell write UTF-16, with a byte-order mark.
char *text_file_decode(const char *bytes, size_t size, GError **error) {
    bool is_wide =
        size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    g_autofree char *text = is_wide ? from_utf16(bytes, &size, error)
                                    : g_string_free(g_string_new_len(bytes, (gssize)size), false);
    const char *fault;
    if (!text || (!g_utf8_validate_len(text, size, &fault) && !refuse_encoding(text, fault, error)))
        return NULL;
    if (g_str_has_prefix(text, "\xef\xbb\xbf")) memmove(text, text + 3, size - 2);
    unify_line_ends(text);
    return g_steal_pointer(&text);
}

GString *text_file_bytes(const char *path, size_t most_bytes, int *cause) {
    GString *bytes = g_string_new(NULL);
    FILE *stream = fopen(path, "re");
    char piece[65536];
    for (size_t size;
         stream && bytes->len <= most_bytes && (size = fread(piece, 1, sizeof piece, stream));)
        g_string_append_len(bytes, piece, (gssize)size);
    *cause = !stream || ferror(stream) ? errno : 0;
    if (stream) fclose(stream);
    return bytes;
}

char *text_file_read(const char *path, size_t most_bytes, GError **error) {
    int cause;
    g_autoptr(GString) bytes = text_file_bytes(path, most_bytes, &cause);
    if (cause)
        error_set(error, ERROR_BAD_INPUT, "cannot read it: %s", g_strerror(cause));
    else if (bytes->len > most_bytes)
        error_set(error, ERROR_BAD_INPUT, "it is larger than the limit of %s",
                  text_size((double)most_bytes).text);
    else
        return text_file_decode(bytes->str, bytes->len, error);
    return NULL;
}

char *text_file_last_lines(const char *path, unsigned line_count) {
    enum { TAIL_BYTES = 4096 };
    char tail[TAIL_BYTES + 1] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return g_strdup("");
    off_t size = lseek(file, 0, SEEK_END);
    ssize_t got = pread(file, tail, TAIL_BYTES, MAX(size - TAIL_BYTES, 0));
    close(file);
    tail[MAX(got, 0)] = '\0';
    const char *start = tail + strlen(g_strchomp(tail));
    while (start > tail && (start[-1] != '\n' || --line_count)) start--;
    return g_strdup(start);
}
