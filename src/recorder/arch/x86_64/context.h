// A thread's processor state, at the start of its Thread and so at the GS base.
//
// Translated code leaves the program's registers where they are, but for three: r11 holds the
// cursor, r10 is scratch, and GS points here. The program's r10, r11 and GS base live in this
// structure at all times; the rest only while the thread is outside the code cache.
#pragma once

// For switch.S; context.c checks them.
#define CONTEXT_SELF 0
#define CONTEXT_REGISTERS 8
#define CONTEXT_FLAGS 136
#define CONTEXT_PC 144
#define CONTEXT_CURSOR 152
#define CONTEXT_SPILL 160
#define CONTEXT_EXIT 168
#define CONTEXT_ENTRY 176
#define CONTEXT_RECORDER_SP 184
#define CONTEXT_VECTOR_STATE 192
#define CONTEXT_SIGNAL_WAITING 200
#define CONTEXT_TRY_SP 208
#define HOOK_SITE_HANDLER 8
#define HOOK_SITE_DATA 16
#define HOOK_SITE_PC 24
#define HOOK_SITE_RESUME 32

// What interruptible_syscall returns in place of a result. The kernel keeps this range for itself.
#define SYSCALL_NOT_STARTED (-513)
#define SYSCALL_RESTART (-512)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An address in the program, as against a pointer into the recorder's memory or the code cache.
typedef uint64_t GuestAddress;

// clang-format off
typedef enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    REGISTER_COUNT,
    NO_REGISTER = REGISTER_COUNT,
} Register;
// clang-format on

typedef struct {
    void *self;
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags;
    GuestAddress pc;
    // Where the next record goes, or, when blocks are not recorded, the instructions run so far.
    uint64_t cursor;
    uint64_t spill;          // a register that translated code has borrowed
    const struct Exit *exit; // why the thread left the cache; NULL if `pc` says where to go on
    const uint8_t *entry;
    uint64_t recorder_sp;
    uint8_t *vector_state; // in the standard layout of xsave
    volatile uint64_t signal_waiting;
    uint64_t try_sp; // within guest_try, else 0
    uint64_t fs_base, gs_base;
    uint64_t work; // instructions run, kept only for the pinned clock
    void (*leave_cache)(void);
    uint32_t pinned_components; // pinned_state_components(), where translated code can reach it
} Context;

static inline Context *context_current(void) {
    Context *context;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(context));
    return context;
}

// Learns what the processor can save. Returns false if it is too old to translate on.
bool context_probe(void);
size_t context_vector_state_bytes(void);
bool context_has_base_instructions(void);
// The state components that every exit from the cache saves: those that C code may change.
extern uint64_t context_vector_mask;

// Sets up a new program's state. `vector_state` is zeroed and aligned to 64 bytes.
void context_init(Context *context, uint8_t *vector_state);
void context_copy(Context *to, const Context *from);
void context_reset_vectors(Context *context);
// Makes this the calling thread's context.
void context_install(Context *context);

// Between these two, the recorder's own libc and Zydis may be called, and GS may not change.
void library_enter(void);
void library_leave(void);

// Protection keys do not apply to fetches, so they are lifted while code is read. The first returns
// what the second needs.
uint32_t protection_keys_lift(void);
void protection_keys_restore(uint32_t rights);

// In switch.S.

// Runs translated code until it exits, or returns at once if a signal is waiting.
void cache_enter(const uint8_t *entry);
// Jump targets, with the registers as in translated code. They return from cache_enter.
void cache_leave(void);         // r10 is the Exit, or NULL
void cache_lookup_missed(void); // r10 is the target, and rcx is spilled
// A signal in [cache_enter_check, cache_enter_end) may have missed the check; go to the abort.
extern const uint8_t cache_enter_check[], cache_enter_end[], cache_enter_abort[];

// A jump target too, with r10 at a hook's site. It has a window like cache_enter's.
void hook_call(void);
extern const uint8_t hook_check[], hook_end[], hook_abort[];

// Calls a function that reads the program's memory, and returns false if a fault cut that short.
// The function takes no lock, and does not call this.
bool guest_try(void (*function)(void *), void *argument);
extern const uint8_t guest_try_failed[];

// Makes the system call unless a signal is waiting, or arrives before the kernel is entered.
long interruptible_syscall(long number, const uint64_t arguments[6]);
extern const uint8_t syscall_check[], syscall_instruction[], syscall_return[];

// Returns how many bytes were not copied because of a fault.
size_t faulting_copy(void *to, const void *from, size_t size_bytes);
extern const uint8_t faulting_copy_instruction[], faulting_copy_return[];

// Calls clone or clone3. The child, on the stack that the arguments give, calls start(argument).
long clone_and_start(long number, const uint64_t arguments[6], void (*start)(void *),
                     void *argument);
_Noreturn void call_on_stack(void (*start)(void *), void *argument, void *stack_top);
_Noreturn void unmap_and_exit(void *memory, size_t size_bytes, long status);
void signal_restorer(void);
// Where the recorder's own system calls return to, by which a filter can know them.
extern const uint8_t own_syscall_return[], unmap_and_exit_return[], signal_restorer_return[];
// signals_catch, without the alignment checking that the program may have turned on.
void signal_entry(void);

#endif
