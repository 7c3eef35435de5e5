// The program's signal state: its handlers, masks and alternate stacks.
//
// The program's handlers must run translated, and must see the program's registers and not those of
// translated code. So all of this state is only data here. The kernel knows one handler, the
// recorder's, on a stack of the recorder's, and a signal takes three steps:
//
//     kernel --> signal_handler.c --------> dispatcher --> signal_delivery.c --> program's handler
//                holds the signal, blocks                  builds the frame that the
//                the others, and hurries the               kernel would have built,
//                thread (core/recovery.h)                  and unblocks the others
//
// Only one signal is held at a time, so that the kernel keeps the others, in their order.
//
// The kernel's state follows the program's, with two exceptions:
// - The *fault signals*, which an instruction can cause, are never really blocked or ignored. The
//   recorder needs them for full chunks, evictions and crashes. If one is sent while the program
//   blocks it, then it is kept here.
// - A signal that kills by default is caught too, so that the trace is published before the process
//   dies of it.
#pragma once

#include "recorder/arch.h"

enum { LAST_SIGNAL = 64, FAULT_SIGNAL_COUNT = 5 };

typedef uint64_t SignalSet;

// libc has these only as pointers, or not at all.
enum { HANDLER_DEFAULT = 0, HANDLER_IGNORE = 1, ACTION_HAS_RESTORER = 0x04000000 };
#define STACK_AUTODISARM INT32_MIN

// As the kernel takes it, which differs from libc's struct sigaction.
typedef struct {
    GuestAddress handler;
    uint64_t flags;
    GuestAddress restorer;
    SignalSet mask;
} SignalAction;

typedef struct {
    SignalAction of[LAST_SIGNAL + 1];
} SignalActions;

typedef struct {
    SignalActions *actions;
    SignalSet mask;
    // The mask of a call such as sigsuspend that the held signal interrupted.
    SignalSet wait_mask;
    bool has_wait_mask;
    stack_t alternate_stack;
    siginfo_t held; // none if si_signo is 0
    bool held_is_fault;
    // Fault signals that were sent, not caused, and that the kernel would have kept pending.
    siginfo_t sent[FAULT_SIGNAL_COUNT];
    TrapFacts trap_facts;
    // For the log: where the last signal found the thread.
    struct {
        const uint8_t *code; // NULL once it has been logged
        GuestAddress block;  // whose translation that is, or 0 for the recorder's own code
    } caught_at;
    SignalActions own_actions; // of a process that shares memory with its parent
} ThreadSignals;

static inline SignalSet signal_bit(int signal) {
    return (SignalSet)1 << (signal - 1);
}

extern const int fault_signals[FAULT_SIGNAL_COUNT];
// The signal's index there and in ThreadSignals.sent, or -1.
int fault_signal_index(int signal);
SignalSet fault_signal_set(void);

// Leaves out the two signals that nothing can block.
static inline SignalSet signals_blockable(SignalSet set) {
    return set & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
}

// Whether this is a standard signal that ends a process unless it is caught, and no fault signal.
bool signal_kills_by_default(int signal);
// Whether the recorder catches the signal while the program leaves it at its default.
bool signals_catches_default(int signal);

// Takes over the dispositions and the mask that the process started with.
void signals_init(struct Thread *thread);

// Decides anew which of the signals that the program leaves at their default are caught.
void signals_install_defaults(const struct Thread *thread);

// Gives the kernel the disposition that stands for this one of the program's.
void signals_install(int signal, const SignalAction *action);

// Holds a fault as if the kernel had raised it. If another signal is waiting, this does nothing,
// and the thread meets the fault again after that signal's handler.
void signals_raise_fault(struct Thread *thread, int signal, int code, GuestAddress address);

// Blocks all signals, those of faults too if asked. Fails if one is already waiting.
bool signals_block(bool faults_too);
// Puts the program's mask back in force.
void signals_unblock(struct Thread *thread);
// Changes the program's mask. If a signal is waiting, the first takes effect once that has been
// delivered, and the second returns false and changes nothing.
void signals_set_mask(struct Thread *thread, SignalSet mask);
bool signals_try_to_set_mask(struct Thread *thread, SignalSet mask);

// Whether a fault signal has been sent to the thread, and is kept here because the program blocks
// it.
bool signals_keep_blocked_fault(const ThreadSignals *signals);

bool on_alternate_stack(const ThreadSignals *signals, GuestAddress stack_pointer);

// Gives a new thread or process the signal state that clone's flags call for.
void signals_inherit(struct Thread *child, const struct Thread *parent, uint64_t clone_flags);
// Called by the child itself, for CLONE_CLEAR_SIGHAND.
void signals_reset_handlers(struct Thread *thread);

// The fault signals that the program ignores, which the kernel does not know.
SignalSet signals_ignored_faults(const struct Thread *thread);
// Makes the kernel's disposition of each of these SIG_IGN, or the recorder's again.
void signals_ignore_faults(const struct Thread *thread, SignalSet faults, bool ignore);
// Makes a system call with exactly the program's mask in force.
long signals_syscall_with_true_mask(struct Thread *thread, long number, const uint64_t *arguments);
