#include "recorder/tools/common/wildcards.h"

#include <string.h>

// The pattern ends at `end`.
static bool matches(const char *pattern, const char *end, const char *text) {
    const char *after_star = NULL, *taken = NULL;
    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            taken = text;
        } else if (pattern < end && (*pattern == '?' || *pattern == *text)) {
            pattern++, text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++taken;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*') pattern++;
    return pattern == end;
}

bool wildcards_match(const char *patterns, const char *text) {
    for (const char *pattern = patterns; *pattern;) {
        const char *end = strchrnul(pattern, ',');
        if (matches(pattern, end, text)) return true;
        pattern = end + (*end == ',');
    }
    return false;
}
