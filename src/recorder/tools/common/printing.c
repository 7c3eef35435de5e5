#include "recorder/tools/common/printing.h"

#include "recorder/linux/sys.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_WIDTH = 1 << 16, MAX_DECIMALS = 18, NUMBER_BYTES = 64 };

typedef struct {
    char *text;
    size_t size_bytes, length;
    const char *format; // what is left of it
    va_list *arguments;
} Printer;

typedef struct {
    bool is_left, pads_with_zeros, groups, has_prefix, has_plus, is_long, has_precision;
    size_t width, precision;
} Conversion;

static void put(Printer *printer, char character, size_t count) {
    for (; count; count--, printer->length++)
        if (printer->length + 1 < printer->size_bytes) printer->text[printer->length] = character;
}

static void put_field(Printer *printer, const Conversion *how, const char *prefix, const char *text,
                      size_t length) {
    size_t padding = how->width - min_u64(how->width, strlen(prefix) + length);
    if (!how->is_left && !how->pads_with_zeros) put(printer, ' ', padding);
    for (; *prefix; prefix++) put(printer, *prefix, 1);
    if (!how->is_left && how->pads_with_zeros) put(printer, '0', padding);
    for (size_t i = 0; i < length; i++) put(printer, text[i], 1);
    if (how->is_left) put(printer, ' ', padding);
}

// Writes at least `least` digits before `end`, and returns the first.
static char *digits_before(char *end, uint64_t number, const char *digits, size_t least,
                           bool groups) {
    const size_t base = strlen(digits);
    for (size_t count = 0; number || count < least; count++, number /= base) {
        if (groups && count && count % 3 == 0) *--end = ',';
        *--end = digits[number % base];
    }
    return end;
}

static const char decimal[] = "0123456789";

static void put_integer(Printer *printer, const Conversion *how, char letter) {
    bool is_signed = letter == 'd' || letter == 'i';
    uint64_t number = how->is_long || letter == 'p' ? va_arg(*printer->arguments, uint64_t)
                      : is_signed                   ? (uint64_t)va_arg(*printer->arguments, int)
                                                    : va_arg(*printer->arguments, unsigned);
    bool is_negative = is_signed && number > INT64_MAX;
    const char *digits = letter == 'o'                    ? "01234567"
                         : letter == 'x'                  ? "0123456789abcdef"
                         : letter == 'X' || letter == 'p' ? "0123456789ABCDEF"
                                                          : decimal;
    bool has_prefix = letter == 'p' || (how->has_prefix && (letter == 'x' || letter == 'X'));
    char text[NUMBER_BYTES], *end = text + sizeof text;
    char *start = digits_before(end, is_negative ? -number : number, digits,
                                max_u64(min_u64(how->precision, NUMBER_BYTES / 2), 1), how->groups);
    put_field(printer, how,
              is_negative     ? "-"
              : has_prefix    ? "0x"
              : how->has_plus ? "+"
                              : "",
              start, (size_t)(end - start));
}

static void put_fraction(Printer *printer, const Conversion *how) {
    enum { USUAL_DECIMALS = 6 };
    double number = va_arg(*printer->arguments, double), size = __builtin_fabs(number);
    const char *sign = number < 0 ? "-" : "";
    if (!(size < 0x1p63)) return put_field(printer, how, sign, size > 0 ? "inf" : "nan", 3);
    size_t decimals = how->has_precision ? min_u64(how->precision, MAX_DECIMALS) : USUAL_DECIMALS;
    uint64_t scale = 1, whole = (uint64_t)size;
    for (size_t i = 0; i < decimals; i++) scale *= 10;
    uint64_t part = (uint64_t)(2 * (size - (double)whole) * (double)scale + 1) / 2;
    char text[NUMBER_BYTES], *end = text + sizeof text;
    char *start = digits_before(end, part % scale, decimal, decimals, false);
    if (decimals) *--start = '.';
    start = digits_before(start, whole + part / scale, decimal, 1, how->groups);
    put_field(printer, how, sign, start, (size_t)(end - start));
}

static size_t read_count(Printer *printer) {
    size_t count = 0;
    if (*printer->format == '*') {
        printer->format++;
        return min_u64(va_arg(*printer->arguments, unsigned), MAX_WIDTH);
    }
    for (; *printer->format >= '0' && *printer->format <= '9'; printer->format++)
        count = min_u64(count * 10 + (size_t)(*printer->format - '0'), MAX_WIDTH);
    return count;
}

static Conversion read_conversion(Printer *printer) {
    Conversion how = {0};
    for (char flag; (flag = *printer->format) && strchr("-0',#+", flag); printer->format++) {
        how.is_left |= flag == '-';
        how.pads_with_zeros |= flag == '0';
        how.groups |= flag == '\'' || flag == ',';
        how.has_prefix |= flag == '#';
        how.has_plus |= flag == '+';
    }
    how.width = read_count(printer);
    how.has_precision = *printer->format == '.';
    printer->format += how.has_precision;
    if (how.has_precision) how.precision = read_count(printer);
    for (; *printer->format && strchr("hlzjt", *printer->format); printer->format++)
        how.is_long |= *printer->format != 'h';
    return how;
}

static void convert(Printer *printer) {
    const char *start = printer->format++;
    Conversion how = read_conversion(printer);
    char letter = *printer->format;
    printer->format += letter != 0;
    if (letter == 's') {
        const char *text = va_arg(*printer->arguments, const char *) ?: "(null)";
        put_field(printer, &how, "", text,
                  how.has_precision ? strnlen(text, how.precision) : strlen(text));
    } else if (letter == 'c') {
        put_field(printer, &how, "", &(char){(char)va_arg(*printer->arguments, int)}, 1);
    } else if (letter == 'f') {
        put_fraction(printer, &how);
    } else if (letter && strchr("diuoxXp", letter)) {
        put_integer(printer, &how, letter);
    } else {
        put_field(printer, &(Conversion){0}, "", start,
                  letter == '%' ? 1 : (size_t)(printer->format - start));
    }
}

static void print_all(void *argument) {
    for (Printer *printer = argument; *printer->format;) {
        if (*printer->format == '%')
            convert(printer);
        else
            put(printer, *printer->format++, 1);
    }
}

void print_more(char *text, size_t size_bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Printer printer = {text, size_bytes, strlen(text), format, &arguments};
    print_all(&printer);
    va_end(arguments);
    text[min_u64(printer.length, size_bytes - 1)] = 0;
}

uint64_t print_for_program(char *text, size_t size_bytes, GuestAddress format,
                           GuestAddress arguments) {
    Printer printer = {text, size_bytes, 0, (const char *)format, (va_list *)arguments};
    arch_try(print_all, &printer);
    text[min_u64(printer.length, size_bytes - 1)] = 0;
    return printer.length;
}
