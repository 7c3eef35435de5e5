// Programs that use a value which they never set.
#include "programs.h"

#include <alloca.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>

CASE(heap_int) {
    int *number = fresh(sizeof *number);
    if (*number > 3) act(); // branch
}

CASE(stack_int) {
    int numbers[8];
    HIDE(numbers);
    if (numbers[5] == 7) act(); // branch
}

APART static int in_red_zone(void) {
    int numbers[4];
    HIDE(numbers);
    return numbers[1];
}

CASE(leaf_function) {
    act();
    if (in_red_zone()) act(); // branch
}

CASE(large_frame) {
    char buffer[9000];
    HIDE(buffer);
    if (buffer[4500]) act(); // branch
}

CASE(variable_length_array) {
    act();
    int numbers[40 + one];
    HIDE(numbers);
    if (numbers[2] < 0) act(); // branch
}

CASE(index_of_array) {
    static volatile int table[256];
    unsigned char *index = fresh(1);
    sink = table[*index]; // address
}

CASE(last_element) {
    int *numbers = fresh(10 * sizeof *numbers), sum = 0;
    for (int i = 0; i < 8 + one; i++) numbers[i] = i;
    for (int i = 0; i < 9 + one; i++) sum += numbers[i];
    if (sum > 40) act(); // branch
}

CASE(grown_block) {
    char *text = calloc(8, 1);
    HIDE(text);
    text = realloc(text, 64);
    HIDE(text);
    if (text[7]) act();
    if (text[8]) act(); // branch
}

CASE(huge_block) {
    char *block = fresh(600 << 20);
    block[300 << 20] = 1;
    HIDE(block);
    if (block[300 << 20]) act();
    if (block[400 << 20]) act(); // branch
}

typedef struct {
    long first, second, third, fourth;
} Record;

APART static Record half_filled(void) {
    Record *record = fresh(sizeof *record);
    record->first = record->third = 1;
    return *record;
}

CASE(copied_struct) {
    Record copy = half_filled();
    if (copy.third) act();
    if (copy.fourth) act(); // branch
}

CASE(through_memcpy) {
    static char copy[5000];
    char *source = fresh(sizeof copy);
    memset(source, 1, 4000);
    memcpy(copy, source, sizeof copy - (size_t)one);
    HIDE(copy);
    if (copy[3999]) act();
    if (copy[4000]) act(); // branch
}

CASE(one_bit_field) {
    struct {
        unsigned set : 3, unset : 2, more : 3;
    } *bits = fresh(sizeof *bits);
    bits->set = 5;
    bits->more = 1;
    HIDE(bits);
    if (bits->set == 5) act();
    if (bits->unset == 1) act(); // branch
}

CASE(shifted_into_view) {
    uint32_t *word = fresh(sizeof *word);
    *(uint16_t *)word = 9;
    HIDE(word);
    if ((*word >> (8 * one)) & 0xff) act();
    if ((*word >> (16 * one)) & 0xff) act(); // branch
}

APART static double halved(double number) {
    return number / 2 + 1;
}

CASE(floating_point) {
    double *number = fresh(sizeof *number);
    if (halved(*number) > 3) act(); // branch
}

CASE(long_double) {
    long double *number = fresh(sizeof *number);
    if (*number * 3 > 2) act(); // branch
}

CASE(converted) {
    float *number = fresh(sizeof *number);
    if ((long)*number == 4) act(); // branch
}

CASE(vector_loop) {
    int *in = fresh(64 * sizeof *in), *out = fresh(64 * sizeof *out);
    for (int i = 0; i < 63; i++) in[i] = i;
    HIDE(in);
    for (int i = 0; i < 64; i++) out[i] = 3 * in[i] + 1;
    HIDE(out);
    if (out[62] == 187) act();
    if (out[63] == 190) act(); // branch
}

CASE(unended_string) {
    char *text = fresh(32);
    text[0] = 'a';
    sink = (int)strlen(text); // branch
}

CASE(compared_padding) {
    struct {
        char tag;
        long value;
    } *pair = fresh(2 * sizeof *pair);
    pair[0].tag = pair[1].tag = 1;
    pair[0].value = pair[1].value = 2;
    sink = memcmp(pair, pair + 1, sizeof *pair * (size_t)one); // branch
}

CASE(printed) {
    int *number = fresh(sizeof *number);
    char text[16];
    sink = snprintf(text, sizeof text, "%d", *number); // branch address
}

CASE(written_buffer) {
    char *buffer = fresh(16);
    int ends[2];
    memset(buffer, 0, 15);
    if (pipe(ends) == 0) sink = (int)write(ends[1], buffer, 16); // buffer
}

CASE(short_read) {
    char buffer[16];
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], "abc", 3) != 3 || read(ends[0], buffer, 16) != 3) abort();
    if (buffer[2] == 'c') act();
    if (buffer[3] == 'd') act(); // branch
}

CASE(exit_status) {
    int *status = fresh(sizeof *status);
    _exit(*status & 1); // argument
}

static void *leave_unset(void *result) {
    *(int *)result = *(int *)fresh(sizeof(int));
    return NULL;
}

CASE(from_another_thread) {
    pthread_t thread;
    int result = 0;
    pthread_create(&thread, NULL, leave_unset, &result);
    pthread_join(thread, NULL);
    if (result) act(); // branch
}

CASE(after_many_good_rounds) {
    int *numbers = fresh(1000 * sizeof *numbers);
    memset(numbers, 0, 999 * sizeof *numbers);
    HIDE(numbers);
    for (int i = 0; i < 1000; i++)
        if (numbers[i]) act(); // branch
}

static void leaf_handler(int signal) {
    int numbers[4];
    HIDE(numbers);
    if (numbers[1] == signal) sink = 1; // branch
}

CASE(in_a_handler) {
    signal(SIGUSR1, leaf_handler);
    raise(SIGUSR1);
}

CASE(sought_letter) {
    if (strchr(OPAQUE(&"abc"[0]), *(char *)fresh(1))) act(); // branch
}
