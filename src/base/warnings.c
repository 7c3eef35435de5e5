#include "base/warnings.h"

G_GNUC_PRINTF(2, 0) static void add(Warnings *warnings, const char *format, va_list arguments) {
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    if (!warnings->sentences) warnings->sentences = g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find_with_equal_func(warnings->sentences, sentence, g_str_equal, NULL))
        g_ptr_array_add(warnings->sentences, g_steal_pointer(&sentence));
}

void warnings_add(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(warnings, format, arguments);
    va_end(arguments);
}

void warnings_add_incomplete(Warnings *warnings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(warnings, format, arguments);
    va_end(arguments);
    warnings->incomplete = true;
}

void warnings_add_all(Warnings *warnings, const Warnings *others) {
    for (guint i = 0; i < warnings_count(others); i++)
        warnings_add(warnings, "%s", warnings_at(others, i));
    warnings->incomplete |= others->incomplete;
}

char *warnings_joined(const Warnings *warnings) {
    GString *text = g_string_new("");
    for (guint i = 0; i < warnings_count(warnings); i++)
        g_string_append_printf(text, "%s%s", i ? "; " : "", warnings_at(warnings, i));
    return g_string_free(text, false);
}

void warnings_clear(Warnings *warnings) {
    g_clear_pointer(&warnings->sentences, g_ptr_array_unref);
    warnings->incomplete = false;
}
