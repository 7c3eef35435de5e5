// Runtimes name the code that they compile only when they are asked to. This knows how to ask.
#pragma once

#include "profile/profile.h"

// Asks node, Python and the JVM, through this process's environment, so that it also reaches those
// that a script starts. Samples find Java's callers only `with_frame_pointers`. After the run, and
// once the names are read, call jit_leftovers_remove().
bool runtimes_ask_for_names(bool with_frame_pointers, GError **error);

// Whether samples of this program will find callers only from a copy of the stack.
bool runtime_lacks_frame_pointers(const char *program);

// Where much of a profile's first event lacks names that a runtime could give, a warning says how
// to get them. A note says how to read the names of an interpreter.
void runtimes_advise(Profile *profile, bool were_asked);
