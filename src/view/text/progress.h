// The progress of a long run, on the terminal that the program shares with us.
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool progress_wanted(void);
void progress_show(uint64_t instructions, double elapsed_s);
// The same, but after a while it also mentions --sample.
void progress_show_with_hint(uint64_t instructions, double elapsed_s);
void progress_clear(void);

// For commands whose programs do not share the terminal: replaces a line of its own, cut to fit.
// NULL removes it.
void progress_status(const char *text);
