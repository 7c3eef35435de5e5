// The libFuzzer target of the parser of suppression files, and of matching what it accepts.
// tests/cli/test_heap_suppressions.py builds and runs it.

#include "format/suppression_match.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const CodePoint points[] = {{NULL, 0x1000}, {NULL, 0x2000}, {NULL, 0x3000}};
    g_autoptr(GPtrArray) list = suppressions_new();
    g_autoptr(GError) error = NULL;
    bool parsed = suppressions_parse(list, "input", (const char *)data, size, &error);
    g_assert(parsed == !error);
    g_assert(parsed ||
             g_regex_match_simple("^input:[1-9][0-9]*: ", error->message, G_REGEX_RAW, 0));
    CallStack *stack = call_stack_new("malloc", points, G_N_ELEMENTS(points));
    for (guint i = 0; i < list->len; i++) suppression_fits_stack(list->pdata[i], stack);
    call_stack_free(stack);
    return 0;
}
