// Walks a copy of a thread's stack from its registers, by the unwind tables. libdw reads those;
// its own walker is not used, as it needs a Dwfl for every state of every address space.
//
//     for (bool more = unwinder_start(...); more; more = unwinder_step(&unwinder, rules))
//         rules = those of code_file_frame(the file at unwinder.pc, its address - is_return);
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum { UNWIND_REGISTERS = 32 };

typedef struct UnwindMachine UnwindMachine;

// By uname's name for it; NULL if its stacks cannot be unwound.
const UnwindMachine *unwind_machine(const char *architecture);

// The registers to ask perf_event_open for.
uint64_t unwind_register_mask(const UnwindMachine *machine);

// How to find the caller at one address. It takes over `frame`, and is NULL if that is.
typedef struct UnwindRules UnwindRules;
UnwindRules *unwind_rules_new(const UnwindMachine *machine, Dwarf_Frame *frame);
// For code that has saved no register, and has this much below its return address.
UnwindRules *unwind_rules_of_x86_64_frame(uint64_t local_bytes);
void unwind_rules_free(UnwindRules *rules);

typedef struct {
    uint64_t pc;
    bool is_return; // `pc` follows a call, rather than being where the thread was interrupted

    const UnwindMachine *machine;
    uint64_t registers[UNWIND_REGISTERS]; // by DWARF's numbers
    const uint8_t *stack;
    uint64_t stack_address, stack_bytes;
} Unwinder;

// `values` has 8 bytes for each bit of `mask`, as in a sample. The stack was copied from the stack
// pointer upwards. False if a register that is needed is absent.
bool unwinder_start(Unwinder *unwinder, const UnwindMachine *machine, uint64_t mask,
                    const uint8_t *values, const uint8_t *stack, uint64_t stack_bytes);

// Goes to the caller; by the frame pointer, if `rules` is NULL. False at the outermost function,
// and where the copy ends.
bool unwinder_step(Unwinder *unwinder, const UnwindRules *rules);
