// Runs a driver's rounds. This is the file that gate_edits.py edits: it relies on the names here,
// and on an empty line between two functions and none within one.
#include "plants.h"
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char greeting[] = "checksum";
static const char title[] = "a benchmark";
static unsigned long random_state = 1;
char *kept_title;

unsigned random_below(unsigned limit) {
    random_state = random_state * 6364136223846793005UL + 1442695040888963407UL;
    return (unsigned)((random_state >> 32) * limit >> 32);
}

char *put_word(char *to) {
    // Some words are far more common than others, as in a language.
    unsigned word = 1 + random_below(1 + random_below(1 + random_below(20000)));
    for (; word; word /= 16) {
        *to++ = "tnshrdlcmwfgypbv"[word % 16];
        *to++ = "aeiou"[word % 5];
    }
    return to;
}

char *put_number(char *to) {
    for (unsigned digits = 1 + random_below(5); digits; digits--)
        *to++ = (char)('0' + random_below(10));
    return to;
}

char *put_sentence(char *to) {
    for (unsigned words = 3 + random_below(10); words; words--) {
        to = random_below(8) ? put_word(to) : put_number(to);
        *to++ = words > 1 ? ' ' : '.';
    }
    return to;
}

char *new_text(size_t size_bytes) {
    char *text = malloc(size_bytes + 256);
    require(text != NULL, "malloc");
    for (char *end = text; end < text + size_bytes; *end++ = '\n') end = put_sentence(end);
    text[size_bytes] = 0;
    return text;
}

void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

unsigned long run_round(unsigned round) {
    unsigned long result = driver_round(round);
    plant_run();
    return result;
}

int main(void) {
    kept_title = strdup(title);
    plant_start();
    driver_start();
    unsigned long checksum = 0;
    for (unsigned round = 0; round < ROUNDS; round++) checksum = 31 * checksum + run_round(round);
    printf("%s %lu\n", greeting, checksum);
    return 0;
}
