// What switch.S shares with the rest of this folder. recorder/arch.h has its other functions.
#pragma once

// The offsets of a Context's fields. context.c checks them.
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
#define RESULT_NOT_STARTED (-513) // SYSCALL_NOT_STARTED

// And of a HookSite's. hook_site.c checks them.
#define HOOK_SITE_HANDLER 8
#define HOOK_SITE_DATA 16
#define HOOK_SITE_PC 24
#define HOOK_SITE_RESUME 32

// Bits of rflags.
#define FLAG_ALWAYS_SET 0x2
#define FLAG_ZERO 0x40
#define FLAGS_OF_LAHF 0xd5 // sign, zero, adjust, parity and carry
#define FLAG_TRAP 0x100
#define FLAG_INTERRUPTS 0x200
#define FLAG_DIRECTION 0x400
#define FLAG_OVERFLOW 0x800
#define FLAG_RESUME 0x10000
#define FLAG_ALIGNMENT_CHECK 0x40000

#ifndef __ASSEMBLER__

#include <stdint.h>

// Translated code jumps to these, with the registers as it keeps them. The first two return from
// arch_run_translated().
void switch_leave_cache(void);   // r10 is the Exit, or NULL
void switch_lookup_missed(void); // r10 is the target, and rcx is spilled
void switch_call_hook(void);     // r10 is the HookSite

// Three pieces of code test Context.signal_waiting, and then do what a signal must not be kept
// waiting for. A signal in [check, end) may have come after the test, so arch_turn_back() sends the
// thread to where the test would have.
extern const uint8_t switch_enter_check[], switch_enter_end[], switch_enter_abort[];
extern const uint8_t switch_hook_check[], switch_hook_end[], switch_hook_abort[];
extern const uint8_t switch_syscall_check[]; // it ends at arch_interruptible_syscall_return

// Where a fault in arch_copy_until_fault() happens, and where the thread goes on after one there
// and in arch_try().
extern const uint8_t switch_copy_instruction[], switch_copy_failed[], switch_try_failed[];

#endif
