// Loads a program as the kernel would, and leaves the thread at its first instruction.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/program.h"

typedef struct {
    int fd;           // the file, or -1 to open it by name
    const char *file; // as it was given to exec
    char **arguments;
    unsigned argument_count;
    char **environment;
    const Elf64_auxv_t *auxiliary; // the recorder's own
} ProgramLaunch;

// Ends the run with a message if the program cannot be loaded.
void load_program(Thread *thread, const ProgramLaunch *launch);

// Where things were put, for the auxiliary vector.
typedef struct {
    GuestAddress entry, program_headers, interpreter_base, vdso;
} LoadedImage;

// The parts of the first stack that /proc shows.
typedef struct {
    GuestAddress pointer;
    AddressRange arguments, environment, auxiliary;
} InitialStack;

// In initial_stack.c. The first gives the room that the second needs below STACK_TOP.
uint64_t initial_stack_bytes(const ProgramLaunch *launch, const Program *program);
InitialStack initial_stack_build(Thread *thread, const ProgramLaunch *launch,
                                 const Program *program, const LoadedImage *image);
