// Names the C++ functions that have no linkage name. GCC gives none to an inlined function that
// other units cannot call, so all that its entry says of a lambda is "operator()".
#pragma once

#include <elfutils/libdw.h>

// The function's name after those of the namespaces, classes and functions around it, such as
// "main::{lambda:12:5}::operator()" for a lambda at that line and column. NULL if it is not C++, or
// has no name. The caller frees it with g_free().
char *qualified_name(Dwarf_Die *function);
