// Asks for a string's length at each of its characters. The fix asks once.
#include "example.h"

enum { LENGTH = 4000, PASSES = 5 };

static char text[LENGTH + 1];

KERNEL void shift_letters(char *letters) {
    for (size_t i = 0; i < strlen(letters); i++) // slow
        letters[i] = (char)('a' + (letters[i] + 1) % 16);
}

KERNEL void shift_letters_fixed(char *letters) {
    const size_t length = strlen(letters);
    for (size_t i = 0; i < length; i++) letters[i] = (char)('a' + (letters[i] + 1) % 16);
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 200);
    for (int i = 0; i < LENGTH; i++) text[i] = (char)('a' + next_random() % 16);
    for (int i = 0; i < PASSES * choice.rounds; i++)
        (choice.is_fixed ? shift_letters_fixed : shift_letters)(text);
    printf("%.20s\n", text);
    return 0;
}
