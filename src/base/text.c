#include "base/text.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static gboolean steers_terminal(gunichar character) {
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *untrusted) {
    GString *text = g_string_sized_new(strlen(untrusted));
    for (const char *at = untrusted; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (!g_unichar_validate(character) || g_ascii_iscntrl(*at)) {
            g_string_append_printf(text, "\\x%02x", (unsigned char)*at++);
            continue;
        }
        if (steers_terminal(character))
            g_string_append_printf(text, "\\u%04x", character);
        else
            g_string_append_unichar(text, character);
        at = g_utf8_next_char(at);
    }
    return g_string_free(text, FALSE);
}

char *text_command_line(char *const *words) {
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    g_autoptr(GString) line = g_string_new("");
    for (char *const *word = words; *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        if (word != words) g_string_append_c(line, ' ');
        g_string_append(line, **word && !(*word)[strspn(*word, plain)] ? *word : quoted);
    }
    return text_printable(line->str);
}

NumberText text_thousands(uint64_t number) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    NumberText result = {0};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

// Here and in text_duration(), each limit is the value from which three digits would round up.
NumberText text_size(double bytes) {
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++) bytes /= 1024;
    NumberText result;
    snprintf(result.text, sizeof result.text, "%.3g%s", bytes, units[unit]);
    return result;
}

NumberText text_duration(double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    double value = seconds;
    for (; value > 0 && value < 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++) value *= 1000;
    int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
    NumberText result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}
