// The part of the tool that knows the architecture: the registers' shadow, and the code that keeps
// all shadow up to date.
//
// Nearly all values are defined, so an instruction is at first *assumed* to see no others. Its code
// then only confirms that, and marks what it stores as defined:
//
//     at a block's entry    is any register that the block uses *tainted*, with an undefined bit?
//     before a load         is the shadow of its bytes not zero?
//
// If so, the thread leaves the code cache, that is noted as a suspicion (suspicions.h), and the
// block is translated again. Each instruction that a suspected value may reach is now *tracked*. It
// has tests of its own, and if those find a taint, a handler applies the instruction's rule to the
// shadow. The commonest rules need no handler. The program's instruction always runs afterwards,
// unchanged.
#pragma once

#include "recorder/tools/definedness/state.h"

enum { INSTRUMENTATION_THREAD_BYTES = 3072 }; // enough for the shadow of any processor's registers

// These three are hooks of the Tool.
void instrumentation_emit(struct Builder *builder, const struct Instruction *instruction,
                          const struct Instruction *end);
void instrumentation_take_exit(Thread *thread, uint8_t reason);
void instrumentation_before_entry(Thread *thread);

// A signal's handler is entered by no call, which would have made its red zone undefined.
void stack_begin_handler(const Thread *thread);

void registers_define_all(Thread *thread);
void registers_define_result(Thread *thread); // of a function

typedef struct {
    uint64_t undefined; // its bits that are
    Origin origin;
} RegisterShadow;

// Of an argument of a function, counting from 1; and of one of a system call, counting from 0.
RegisterShadow registers_argument(const Thread *thread, unsigned number);
RegisterShadow registers_syscall_argument(const Thread *thread, unsigned index);
