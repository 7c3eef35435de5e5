// What is added to the STB_* value in a Symbol's `binding`.
#pragma once

enum {
    BINDING_UNSIZED = 0x80,   // the symbol has no size, as in hand-written assembly
    BINDING_VERSIONED = 0x40, // one of the function's names had a version, as in dlopen@@GLIBC_2.34
    BINDING_FLAGS = BINDING_UNSIZED | BINDING_VERSIONED,
};
