// What main.c and the driver of each library share.
#pragma once

#include <stddef.h>

enum { ROUNDS = 40 };

// A driver defines these. A round returns a number that depends on its work.
void driver_start(void);
unsigned long driver_round(unsigned round);

// The inputs are made up from a fixed seed.
unsigned random_below(unsigned limit);
// These write at `to`, and return the end of what they wrote.
char *put_word(char *to);
char *put_number(char *to);
char *put_sentence(char *to);
// Sentences on the heap, cut to this size.
char *new_text(size_t size_bytes);
void require(int condition, const char *what);
