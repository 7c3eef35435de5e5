// Where a function's name can be cut when it does not fit. The part that tells it from the others
// comes last, after its namespaces, package and class.
#pragma once

#include <stddef.h>

// The length of the first scope with its separator: of "a::" in a::B<c::D>::f, of "go/" in
// go/token.(*File).Line, and of "java." in java.util.List.add(int). 0 if the name has no scope.
size_t name_scope_length(const char *name);
