// The libFuzzer target of the callgrind reader. tests/cli/test_callgrind_files.py builds and runs
// it.

#include "format/callgrind/read.h"

#include "../unit/support/every_view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = callgrind_parse((const char *)data, size, "input", &error);
    g_assert(!profile != !error);
    if (profile) run_every_view(profile);
    return 0;
}
