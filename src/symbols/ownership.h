// Whether code is the user's to change, as far as its path tells.
#pragma once

#include <stdbool.h>

// Whether it is a system header, part of a language's standard library, or in a package manager's
// own folders.
bool source_is_system(const char *path);

// Whether it is an executable or a library of the system's.
bool binary_is_system(const char *path);
