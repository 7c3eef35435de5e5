// What the names that runtimes give their compiled code say. Each result is the caller's to free.
//
//     V8       JS:*parse /app/main.js:12:15    the mark before the name is the compiler's tier
//     Python   py::Reader.parse:/app/main.py
//     JVM      app.Reader.parse(int)           its own map puts the result's type first
//     .NET     void [app] Reader::Parse(int32)[OptimizedTier1]
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The name without the tier, which is the same for every compiled version of one function.
char *jit_name_of_function(const char *given);

// Only what the source calls it: parse, Reader.parse or app.Reader.parse. NULL for a name in none
// of the first three forms.
char *jit_name_in_source(const char *name);

// The file in which the function is defined, with its line; or NULL if the name does not say.
char *jit_name_definition(const char *name, uint32_t *line);
// The same as the runtime spells it, which may be as a URL.
char *jit_name_script(const char *name, uint32_t *line);

// Whether a dump's lines for this code are wrong. For its interpreter and its baseline compiler, V8
// gives offsets in the bytecode as if they were in the machine code.
bool jit_name_has_false_lines(const char *given);

bool jit_name_is_python(const char *name);

// Whether it is code of the JVM's that only passes a call on, and so is nobody's caller.
bool jit_name_is_stub(const char *name);
