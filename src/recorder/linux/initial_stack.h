// The stack that a program starts with, byte for byte as the kernel lays it out. From the top:
//     the file's name | environment | arguments | platform | random bytes | vectors | argc
// With ToolNeeds.fixes_stack_layout, the parts start at fixed addresses, whatever their sizes.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/program.h"

// Where things were put, for the auxiliary vector.
typedef struct {
    GuestAddress entry, program_headers, interpreter_base, vdso;
} LoadedImage;

// The parts of the first stack that /proc shows.
typedef struct {
    GuestAddress pointer;
    AddressRange arguments, environment, auxiliary;
} InitialStack;

// The first gives the room that the second needs below ARCH_STACK_TOP.
uint64_t initial_stack_bytes(const ProgramLaunch *launch, const Program *program);
InitialStack initial_stack_build(Thread *thread, const ProgramLaunch *launch,
                                 const Program *program, const LoadedImage *image);
