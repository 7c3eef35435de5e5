#include "format/callgrind/scanner.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

bool callgrind_fail(const CallgrindScanner *scanner, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(scanner->error, ERROR_BAD_INPUT, "%s, line %" PRIu64 ": %s", scanner->name,
                     scanner->line_number, problem);
}

const char *callgrind_skip_spaces(const char *at) {
    while (*at == ' ' || *at == '\t') at++;
    return at;
}

bool callgrind_number(const CallgrindScanner *scanner, const char **at, uint64_t *number) {
    bool is_hexadecimal = (*at)[0] == '0' && ((*at)[1] == 'x' || (*at)[1] == 'X');
    const char *first = *at + (is_hexadecimal ? 2 : 0), *next = first;
    *number = 0;
    for (; is_hexadecimal ? g_ascii_isxdigit(*next) : g_ascii_isdigit(*next); next++)
        if (__builtin_mul_overflow(*number, is_hexadecimal ? 16 : 10, number) ||
            __builtin_add_overflow(*number, g_ascii_xdigit_value(*next), number))
            return callgrind_fail(scanner, "'%.40s' does not fit in 64 bits", *at);
    if (next == first || !strchr(" \t/)", *next))
        return callgrind_fail(scanner, "expected a whole number, and found '%.40s'", *at);
    *at = callgrind_skip_spaces(next);
    return true;
}

bool callgrind_costs(const CallgrindScanner *scanner, const char *at, uint64_t *costs) {
    if (!scanner->event_count)
        return callgrind_fail(scanner, "costs come before the 'events:' line");
    memset(costs, 0, scanner->event_count * sizeof *costs);
    for (uint32_t i = 0; *at; i++) {
        if (i == scanner->event_count)
            return callgrind_fail(scanner, "more costs than the %u that 'events:' names", i);
        if (*at == '-')
            return callgrind_fail(scanner, "a negative cost, as in a file of differences; give "
                                           "the two profiles to 'misscope diff' instead");
        if (*at == '.' && strchr(" \t", at[1])) // old Cachegrind's zero
            at = callgrind_skip_spaces(at + 1);
        else if (!callgrind_number(scanner, &at, &costs[i]))
            return false;
    }
    return true;
}
