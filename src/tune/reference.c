#include "tune/reference.h"

#include "tune/digests.h"

struct Reference {
    const GRegex *ignored;
    // Each is NULL until the base has shown it.
    char *output_digests[INPUT_COUNT];
    WrittenFiles *files[INPUT_COUNT];
};

Reference *reference_new(const GRegex *ignored) {
    return g_memdup2(&(Reference){.ignored = ignored}, sizeof(Reference));
}

void reference_free(Reference *reference) {
    for (TuneInput input = 0; input < INPUT_COUNT; input++) {
        g_free(reference->output_digests[input]);
        g_clear_pointer(&reference->files[input], written_files_free);
    }
    g_free(reference);
}

bool reference_compare_output(Reference *reference, TuneInput input, const char *output_path,
                              const char *folder, bool *is_alike, GError **error) {
    g_autofree char *digest = digest_output(output_path, folder, reference->ignored, error);
    if (!digest) return false;
    char **expected = &reference->output_digests[input];
    if (!*expected) *expected = g_strdup(digest);
    *is_alike = g_str_equal(digest, *expected);
    return true;
}

void reference_expect_files(Reference *reference, TuneInput input, WrittenFiles *files) {
    g_assert(!reference->files[input]);
    reference->files[input] = files;
}

bool reference_has_shared_files(const Reference *reference) {
    for (TuneInput input = 0; input < INPUT_COUNT; input++)
        if (reference->files[input] && written_files_are_shared(reference->files[input]))
            return true;
    return false;
}

const char *reference_find_wrong_file(const Reference *reference, TuneInput input,
                                      const char *folder, unsigned runs) {
    const WrittenFiles *files = reference->files[input];
    return files ? written_files_find_difference(files, folder, runs) : NULL;
}

// Both inputs may write the same file.
void reference_prepare_for_next_run(Reference *reference, const char *folder) {
    for (TuneInput input = 0; input < INPUT_COUNT; input++)
        if (reference->files[input])
            written_files_prepare_for_next_run(reference->files[input], folder);
}

char *reference_digest(const Reference *reference) {
    g_autofree char *files = written_files_digest(reference->files[INPUT_MAIN]);
    return g_strconcat(reference->output_digests[INPUT_MAIN], "-", files, NULL);
}
