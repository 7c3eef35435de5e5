// gmp DIGITS: prints that many digits of the square root of 2, and then a large factorial.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <gmp.h>

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "usage: gmp DIGITS");
    unsigned long digits = strtoul(argv[1], NULL, 10);
    mpz_t root, factorial;
    mpz_inits(root, factorial, NULL);
    mpz_ui_pow_ui(root, 100, digits);
    mpz_mul_ui(root, root, 2);
    mpz_sqrt(root, root);
    mpz_fac_ui(factorial, digits / 4);
    gmp_printf("%Zd\n%Zd\n", root, factorial);
    mpz_clears(root, factorial, NULL);
    return 0;
}
