// Compiles regular expressions, and finds all their matches in text.
#define PCRE2_CODE_UNIT_WIDTH 8
#include "program.h"

#include <pcre2.h>
#include <stdlib.h>

enum { TEXT_BYTES = 1500 };
static const char *const patterns[] = {"\\b(\\w+)\\s+\\1\\b", "[0-9]{2,4}\\s[a-z]+",
                                       "(ta|ne|si)+\\w*\\.$", "(?<=\\s)([^aeiou\\s][aeiou]){3}"};

void driver_start(void) {}

unsigned long driver_round(unsigned round) {
    char *text = new_text(TEXT_BYTES);
    unsigned long sum = round;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        int error;
        PCRE2_SIZE at;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)patterns[i], PCRE2_ZERO_TERMINATED,
                                         PCRE2_MULTILINE, &error, &at, NULL);
        require(code != NULL, "compiling");
        pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
        for (at = 0; pcre2_match(code, (PCRE2_SPTR)text, TEXT_BYTES, at, 0, match, NULL) > 0;)
            sum += at = pcre2_get_ovector_pointer(match)[1];
        pcre2_match_data_free(match);
        pcre2_code_free(code);
    }
    free(text);
    return sum;
}
