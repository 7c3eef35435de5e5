// A function's name and extent.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SYMBOL_NAMED,
    SYMBOL_STUB,    // only passes a call on: a PLT entry, the lazy binder, or a runtime's like
    SYMBOL_UNNAMED, // a function that only the unwind tables know
    SYMBOL_GAP,     // all the code from `start` to the next known function; its `end` is not set
} SymbolKind;

typedef struct {
    uint64_t start, end; // as objdump shows them
    const char *name;    // as the linker knows it; NULL for unnamed functions and gaps
    uint8_t kind;        // SymbolKind
    uint8_t binding;     // STB_*, to choose among names for one address
} Symbol;

// For a tree of symbols. Those that overlap compare as equal, so a look-up finds any symbol that is
// in the way.
static inline int symbol_compare_extents(const void *left, const void *right) {
    const Symbol *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

// The name that people know: demangled if it is C++ or Rust, with the parameters, and without a
// symbol version. The caller frees it with g_free().
char *symbol_demangle(const char *name);

// The same without parameters, return type or "@plt".
char *symbol_short_name(const char *name);

// A demangled name without the arguments of any template or generic in it: demo::Stack::push for
// Rust's <demo::Stack<u8> as demo::Push>::push::<u32>, and main.Sum for Go's main.Sum[...].
char *symbol_without_arguments(const char *demangled);

// Whether someone who types this means the function with this linker's name. They may give it
// mangled, or demangled with or without its parameters and its template arguments. It also stands
// for the parts and copies that the compiler made (.cold, .part.0) and for its PLT stubs.
bool symbol_matches(const char *name, const char *typed);
