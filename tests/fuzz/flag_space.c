// The libFuzzer target of tune's search space. tests/cli/test_tune_input.py builds and runs it.
#include "base/text_file.h"
#include "tune/flag_space_read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = text_file_decode((const char *)data, size, NULL);
    if (!text) return 0;
    g_autoptr(FlagSpace) space = flag_space_new();
    g_autoptr(GError) error = NULL;
    bool is_read = flag_space_add_lines(space, text, &error);
    g_assert(is_read == !error);
    g_autoptr(GArray) choices = flag_space_choices(space);
    const Setting *all = setting_with(setting_base(space), (Choice *)choices->data, choices->len);
    g_auto(GStrv) flags = setting_flags(all);
    g_assert(all->count == space->knobs->len && g_strv_length(flags) >= all->count);
    return 0;
}
