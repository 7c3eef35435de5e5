#include "analysis/explain/finding.h"

enum { MAX_SPEEDUP = 100 };

const char *finding_kind_name(FindingKind kind) {
    static const char *const names[] = {
#define X(id, name) name,
        FINDING_KINDS(X)
#undef X
    };
    return names[kind];
}

double finding_max_speedup(const Finding *finding) {
    return 1 / MAX(1 - finding_time_share(finding), 1.0 / MAX_SPEEDUP);
}

Finding *finding_new(FindingKind kind, double share) {
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .kind = kind, .share = share, .evidence = g_string_new(NULL), .advice = g_string_new(NULL)};
    return finding;
}

void finding_free(Finding *finding) {
    g_string_free(finding->evidence, TRUE);
    g_string_free(finding->advice, TRUE);
    g_free(finding->callee);
    g_free(finding);
}

void add_sentence(GString *text, const char *format, ...) {
    if (text->len) g_string_append_c(text, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
}

double finding_number(Finding *finding, const char *name, double value) {
    FindingNumber *number = finding->numbers;
    while (number->name) number++;
    g_assert(number < finding->numbers + FINDING_MAX_NUMBERS);
    *number = (FindingNumber){name, value};
    return value;
}
