// The description of a program that has started, which several tools send to the host.
//
// It is a series of words, each ending in a zero byte: the working directory, NAME=VALUE for each
// of the wanted variables that the program has, an empty word, the program's file, and its
// arguments. What does not fit into PROGRAM_DESCRIPTION_BYTES is left out.
#pragma once

enum { PROGRAM_DESCRIPTION_BYTES = 128 * 1024 };

// The environment variables that the host wants to know.
typedef struct {
    char names[2048]; // a text with {NAME} for each
} WantedVariables;
