#include "format/reader.h"

#include "base/error.h"
#include "format/callgrind/read.h"
#include "format/perf/file.h"
#include "profile/file_read.h"
#include "profile/file_write.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define GZIP_MAGIC "\x1f\x8b"

enum { HEAD_BYTES = 4096 }; // of a file, by which its format is known

typedef struct {
    const char *name;
    bool (*matches)(const char *head, size_t size_bytes); // sees up to HEAD_BYTES
    Profile *(*read)(const char *path, GError **error);   // always gets a regular file
} ProfileFormat;

static const ProfileFormat formats[] = {
    {"misscope", profile_file_matches, profile_open},
    {"perf.data", perf_file_matches, perf_file_read},
    {"callgrind or cachegrind", callgrind_matches, callgrind_read},
};

static const ProfileFormat *find_format(const char *path, const char *head, size_t size,
                                        GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i].matches(head, size)) return &formats[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (!size)
        error_set(error, ERROR_BAD_INPUT, "%s is empty, perhaps truncated. Copy or record it again",
                  path);
    else if (size > 1 && memcmp(head, GZIP_MAGIC, 2) == 0)
        error_set(error, ERROR_BAD_INPUT, "%s is compressed: unpack it with gunzip", path);
    else
        error_set(error, ERROR_BAD_INPUT,
                  "%s is not a profile in a format that misscope reads (%s)", path, names->str);
    return NULL;
}

// Writes the `size` bytes in `buffer` and then the rest of `from`, and closes `to`.
static bool copy_rest(FILE *from, char *buffer, size_t size, FILE *to) {
    while (size && fwrite(buffer, 1, size, to) == size) size = fread(buffer, 1, HEAD_BYTES, from);
    bool copied = !size && !ferror(from);
    return fclose(to) == 0 && copied;
}

// Readers may seek, so a pipe is read through a temporary file.
static Profile *read_pipe(const ProfileFormat *format, const char *name, FILE *stream, char *head,
                          size_t size, GError **error) {
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("misscope-XXXXXX", &path, error);
    if (descriptor < 0) return NULL;
    Profile *profile = NULL;
    if (copy_rest(stream, head, size, fdopen(descriptor, "w")))
        profile = format->read(path, error);
    else
        error_set(error, ERROR_FAILED, "cannot copy it to %s: %s", g_get_tmp_dir(),
                  error_write_reason(errno));
    unlink(path);
    if (!profile) g_prefix_error(error, "reading a copy of %s: ", name);
    return profile;
}

static Profile *read_stream(const char *path, FILE *stream, GError **error) {
    char head[HEAD_BYTES];
    size_t size = fread(head, 1, sizeof head, stream);
    if (ferror(stream)) {
        error_set(error, ERROR_BAD_INPUT, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    const ProfileFormat *format = find_format(path, head, size, error);
    if (!format) return NULL;
    if (stream != stdin && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return format->read(path, error);
    return read_pipe(format, path, stream, head, size, error);
}

static const char *advice_without_profile(void) {
    return g_file_test("perf.data", G_FILE_TEST_EXISTS)
               ? ". To read perf's recording, add -i perf.data"
               : ". Run 'misscope record -- PROGRAM' first, or name a file with -i";
}

Profile *profile_read(const char *path, GError **error) {
    if (g_strcmp0(path, "-") == 0) return read_stream("standard input", stdin, error);
    const char *name = path ? path : PROFILE_DEFAULT_PATH;
    // `perf record --threads` writes a folder. Reading the file in it gives an error that says so.
    g_autofree char *inner = g_build_filename(name, "data", NULL);
    if (g_file_test(inner, G_FILE_TEST_IS_REGULAR)) name = inner;
    FILE *stream = fopen(name, "re");
    if (!stream) {
        error_set(error, ERROR_BAD_INPUT, "cannot read %s: %s%s", name, g_strerror(errno),
                  path ? "" : advice_without_profile());
        return NULL;
    }
    Profile *profile = read_stream(name, stream, error);
    fclose(stream);
    return profile;
}
