#include "analysis/explain/compiler.h"

#include <stdlib.h>
#include <string.h>

static bool is_one_of(const char *word, const char *a, const char *b) {
    return g_str_equal(word, a) || g_str_equal(word, b);
}

// "GNU C17 12.2.0 -mtune=generic -march=x86-64 -g -O2". Of two options, the later one holds.
static Compiler read_gcc(const char *producer) {
    Compiler gcc = {COMPILER_GCC, .level = "-O0"};
    bool asks_for_vectors = false;
    g_auto(GStrv) words = g_strsplit(producer, " ", 0);
    for (char **at = words; *at; at++) {
        const char *word = *at;
        if (!gcc.version && g_ascii_isdigit(*word)) gcc.version = (unsigned)strtoul(word, NULL, 10);
        gcc.has_options |= *word == '-';
        if (g_str_has_prefix(word, "-O")) g_strlcpy(gcc.level, word, sizeof gcc.level);
        if (is_one_of(word, "-ftree-vectorize", "-ftree-loop-vectorize")) {
            asks_for_vectors = true;
            gcc.forbids_vectors = false;
        }
        gcc.forbids_vectors |= is_one_of(word, "-fno-tree-vectorize", "-fno-tree-loop-vectorize");
        gcc.reorders_floats |= is_one_of(word, "-ffast-math", "-Ofast") ||
                               is_one_of(word, "-fassociative-math", "-funsafe-math-optimizations");
        gcc.has_wide_vectors |= g_str_has_prefix(word, "-mavx") ||
                                (g_str_has_prefix(word, "-march=") &&
                                 !is_one_of(word, "-march=x86-64", "-march=x86-64-v2"));
    }
    if (!gcc.has_options) return (Compiler){.family = COMPILER_GCC};
    gcc.is_unoptimised = g_str_equal(gcc.level, "-O0");
    const bool is_for_speed = is_one_of(gcc.level, "-O", "-O1") || g_str_equal(gcc.level, "-O2");
    gcc.vectorises = !gcc.forbids_vectors &&
                     (is_one_of(gcc.level, "-O3", "-Ofast") || (asks_for_vectors && is_for_speed));
    return gcc;
}

Compiler compiler_from_producer(const char *producer) {
    if (!*producer) return (Compiler){.family = COMPILER_UNKNOWN};
    if (strstr(producer, "rustc"))
        return (Compiler){.family = COMPILER_RUST}; // it also says "clang LLVM"
    if (strstr(producer, "clang")) return (Compiler){.family = COMPILER_CLANG};
    const bool is_gcc = g_str_has_prefix(producer, "GNU ") && !g_str_has_prefix(producer, "GNU AS");
    return is_gcc ? read_gcc(producer) : (Compiler){.family = COMPILER_OTHER};
}

Compiler compiler_of_spot(const Spots *spots, const Spot *spot) {
    const Profile *profile = spots->profile;
    const uint32_t function = spot_instruction(spots, spot)->function;
    for (uint32_t id = 1; id < profile->compilers.count; id++)
        if (profile_compiler(profile, id)->function == function)
            return compiler_from_producer(profile_compiler(profile, id)->producer);
    return (Compiler){.family = COMPILER_UNKNOWN};
}
