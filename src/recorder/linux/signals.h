// The program's signals. Its handlers, masks and alternate stacks are data here; the kernel knows
// one handler, the recorder's, on a stack of the recorder's.
//
// That handler only holds the signal, blocks the others so that the kernel keeps them in order, and
// hurries the thread to the dispatcher, which delivers it. The signals of faults are never really
// blocked or ignored: the recorder needs them for full chunks, evictions and crashes. A signal that
// kills by default is caught too, so that the trace is published before the process dies of it.
#pragma once

#include "recorder/arch/x86_64/signal_frame.h"
#include "recorder/linux/syscalls.h"

enum { LAST_SIGNAL = 64, FAULT_SIGNAL_COUNT = 5 };

typedef uint64_t SignalSet;

// As the kernel takes it.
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
    FrameFacts frame_facts;
    SignalActions own_actions; // of a process that shares memory with its parent
} ThreadSignals;

static inline SignalSet signal_bit(int signal) {
    return (SignalSet)1 << (signal - 1);
}

// For the standard signals that are no fault of an instruction, and that can be caught.
bool signal_kills_by_default(int signal);

// Takes over the dispositions and the mask that the process started with.
void signals_init(struct Thread *thread);

// Decides anew which of the signals that the program leaves at their default are caught.
void signals_install_defaults(const struct Thread *thread);

// Makes the context enter the handler of each signal that is due. May end the process.
void signals_deliver(struct Thread *thread);

// Raises a fault that the thread would meet again if another signal comes first.
void signals_raise_fault(struct Thread *thread, int signal, int code, GuestAddress address);

// Blocks all signals, those of faults too if asked. Fails if one is already waiting.
bool signals_block(bool faults_too);
// Undoes that.
void signals_unblock(struct Thread *thread);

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

SyscallHandler signals_pass_syscall, signals_kill;
SyscallHandler signals_sigaction, signals_sigprocmask, signals_sigreturn, signals_sigaltstack;

// Shared by this module's files.
extern const int fault_signals[FAULT_SIGNAL_COUNT];
SignalSet fault_signal_set(void);
bool signals_catches_default(int signal);
void signals_install(int signal, const SignalAction *action);
void signals_set_mask(struct Thread *thread, SignalSet mask);
void signals_catch(int signal, siginfo_t *info, void *interrupted);
bool on_alternate_stack(const ThreadSignals *signals, GuestAddress stack_pointer);

enum { HANDLER_DEFAULT = 0, HANDLER_IGNORE = 1, ACTION_HAS_RESTORER = 0x04000000 };
#define STACK_AUTODISARM INT32_MIN
