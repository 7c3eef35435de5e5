// A comment names the kind of each error's origin on the line that made it.
#include "programs.h"

#include <valgrind/memcheck.h>

APART static void saves_registers(void) {
    __asm__ volatile("" : : : "rbx", "rbp", "r12", "r13", "r14", "r15");
}

CASE(kept_across_a_call) {
    register long number __asm__("r15") = *(long *)fresh(8); // heap
    __asm__ volatile("" : "+r"(number));
    saves_registers();
    __asm__ volatile("" : "+r"(number));
    if (number) act();
}

CASE(local) { // stack
    int numbers[40];
    HIDE(numbers);
    if (numbers[20]) act();
}

CASE(requested) {
    int number = 1;
    VALGRIND_MAKE_MEM_UNDEFINED(&number, sizeof number); // request
    if (number) act();
}
