// Shortens the demangled name of a C++ or Rust function, for people to read:
//
//     void std::vector<int, std::allocator<int> >::assign<int*>(int*, int*)   std::vector::assign
//     f(int)::{lambda(char)#1}::operator()(char) const                        f::{lambda#1}
//     <alloc::string::String as core::fmt::Write>::write_str      alloc::string::String::write_str
//
// Any other name stays as it is: those of C, Go and JIT compilers, and whatever does not parse.
// To show several names together, use distinct_names.h, which chooses the details.
#pragma once

#include <stdbool.h>

// What a short name may keep, in the order in which they are tried to tell two names apart. Types
// within them have no namespaces. Details only insert text into the shortest name.
typedef enum {
    NAME_TRAIT = 1 << 0,            // <a::B as Debug>::fmt
    NAME_FIRST_ARGUMENT = 1 << 1,   // std::map<string, ...>::at
    NAME_PARAMETERS = 1 << 2,       // f(int, char)
    NAME_QUALIFIERS = 1 << 3,       // f() const
    NAME_ALL_ARGUMENTS = 1 << 4,    // std::map<string, vector>::at
    NAME_NESTED_ARGUMENTS = 1 << 5, // std::map<string, vector<int>>::at
    NAME_DIGEST = 1 << 6,           // f#3fa2, from a hash of the full name
    NAME_LAST_DETAIL = NAME_DIGEST,
} NameDetail;

// `details` is a set of NameDetail. The caller frees the result with g_free().
char *short_name(const char *full, unsigned details);

// Whether `typed` is a short name of `full`, with any set of details.
bool short_name_matches(const char *full, const char *typed);
