#include "base/ini.h"

#include <string.h>

// Each line as "NUMBER section|key|value;", or the number of the line at fault.
static void assert_lines(IniValues values, const char *text, const char *expected) {
    unsigned error_line;
    g_autoptr(Ini) ini = ini_parse(text, strlen(text), values, &error_line, NULL);
    g_autoptr(GString) found = g_string_new("");
    if (!ini) g_string_printf(found, "error at %u", error_line);
    for (guint i = 0; ini && i < ini->lines->len; i++) {
        const IniLine *line = ini_line(ini, i);
        g_string_append_printf(found, "%u %s", line->number, line->section ? line->section : "-");
        if (line->key) g_string_append_printf(found, "|%s|%s", line->key, line->value);
        g_string_append_c(found, ';');
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_syntax_of_every_kind(void) {
    for (IniValues values = INI_WORDS; values <= INI_VERBATIM; values++) {
        assert_lines(values, "a=1\r\n; x\r\r\n [ s[0] ] # y\r b : c = d\n#\xe9\n[t]",
                     "1 -|a|1;3 s[0];4 s[0]|b|c = d;6 t;");
        assert_lines(values, "\n\nA title\n", "error at 3");
        assert_lines(values, "[open] x\n", "error at 1");
    }
}

static void test_what_each_kind_keeps(void) {
    const char *text = "a = \"1\u00a0K\" # b\nc = d \\\n e = f\n";
    assert_lines(INI_WORDS, text, "1 -|a|1K;2 -|c|d \\;3 -|e|f;");
    assert_lines(INI_COMMANDS, text, "1 -|a|\"1 K\" # b;2 -|c|d  e = f;");
    assert_lines(INI_VERBATIM, text, "1 -|a|\"1\u00a0K\" # b;2 -|c|d \\;3 -|e|f;");
}

// Histories hold digests of texts that GKeyFile wrote.
static void test_text_is_laid_out_as_by_glib(void) {
    static const char *const keys[][3] = {
        {"a", "x", "1"}, {"b", "y", "2 #"}, {"a", "z", "3"}, {"a", "x", "4"}};
    g_autoptr(Ini) ini = ini_new();
    g_autoptr(GKeyFile) reference = g_key_file_new();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        ini_set(ini, keys[i][0], keys[i][1], keys[i][2]);
        g_key_file_set_value(reference, keys[i][0], keys[i][1], keys[i][2]);
    }
    g_autofree char *text = ini_to_text(ini), *expected = g_key_file_to_data(reference, NULL, NULL);
    g_assert_cmpstr(text, ==, expected);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ini/syntax-of-every-kind", test_syntax_of_every_kind);
    g_test_add_func("/ini/what-each-kind-keeps", test_what_each_kind_keeps);
    g_test_add_func("/ini/text-is-laid-out-as-by-glib", test_text_is_laid_out_as_by_glib);
    return g_test_run();
}
