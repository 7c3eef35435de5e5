// The interface between the recorder and the processor's architecture.
//
// core/, linux/ and the tools see the processor only through this file, which names registers by
// their roles. An architecture implements it in recorder/arch/NAME/, and a tool that reads or
// writes machine code has a folder NAME of its own. The build takes those folders by their name.
//
// RECORDER_MACHINE_HEADER is arch/NAME/machine.h. It defines the functions that are `static inline`
// below, and these types and constants:
//
//   Context               A thread's processor state. Generic code uses only these fields:
//       registers         the general registers, ARCH_REGISTER_COUNT words that it copies and scans
//       pc                where the program goes on
//       cursor            where the next record goes; if none are made, a count of instructions
//       work              instructions that were traced, if thread_counts_traced_work()
//       negated_work_limit    where code stops for core/work_limit.h
//       signal_waiting    not 0 once a signal has been caught, until it is delivered
//   RecoveryPoint         Where the program's state is at one point of a Fragment (core/recovery.h)
//   FragmentDetails       What else recovery must know about a Fragment
//   BranchTail            What arch_fall_through() must know of the newest one, or all zero
//   LookupChains          What the look-up table's functions keep in a CodeSpace
//   EmulatedInstruction   What arch_emulate() must know, in at most 3 bytes
//   TrapFacts             What the kernel puts in a signal's frame beside the registers
//   SyscallClobbers       The old values of the registers that a system call overwrites
//
//   ARCH_NAME, ARCH_ELF_MACHINE, ARCH_PLATFORM    For messages, for e_machine, and for AT_PLATFORM
//   ARCH_IMAGE_BASE, ARCH_STACK_TOP, ARCH_WINDOW_TOP    See linux/memory_layout.h
//   ARCH_HAS_LEGACY_SYSCALLS      1 if there is open beside openat, fork beside clone, and so on
//   ARCH_CLONE_TLS_ARGUMENT       Which of clone's arguments, from 0, is the thread pointer
//   ARCH_MIN_SIGNAL_STACK_BYTES   The least that sigaltstack accepts
//   ARCH_RED_ZONE_BYTES           What a function may use below its stack pointer
//   ARCH_CALL_PUSH_BYTES          What a call instruction puts on the stack
//   ARCH_LOOKUP_TABLE_BYTES       The size and alignment of CodeSpace.lookup_table
//   ARCH_CHECKPOINT_COUNT         In a run that switches modes, code faults in the page at
//                                 THREAD_CHECKPOINT_OFFSET soon after its cursor, or the work that
//                                 it traces and counts, has reached this
#pragma once

#include "recorder/core/guest_memory.h"
#include "trace/record.h"

#include RECORDER_MACHINE_HEADER

#include <signal.h>
#include <ucontext.h>

struct Thread;                        // core/thread.h
struct CodeSpace;                     // core/fragment.h
struct Exit;                          // core/fragment.h
struct Fragment;                      // core/fragment.h
struct GuestCode;                     // core/guest_code.h
struct Syscall;                       // linux/syscalls.h
typedef struct Translator Translator; // the architecture's own

// ---- The processor ----

typedef enum {
    PROCESSOR_OF_HOST,
    // The architecture's baseline processor and the host's instructions for cryptography, if the
    // host can run all of that.
    PROCESSOR_NEAR_BASELINE,
    PROCESSOR_BASELINE, // exactly that; the run fails on a host that cannot run it
} ProcessorShown;

// These two come first, in this order. Each returns NULL, or why this processor will not do.
const char *arch_init(void);
const char *arch_show_processor(ProcessorShown shown);

// For the program's auxiliary vector, which is made from the recorder's own: whether it gets the
// entry of this type, and with which value.
bool arch_passes_auxiliary(uint64_t type);
uint64_t arch_auxiliary_value(uint64_t type, uint64_t own_value);

// A page is never larger than MAX_PAGE_BYTES (trace/address.h).
static inline uint64_t arch_page_bytes(void);
static inline uint64_t arch_huge_page_bytes(void);

// One round of a loop that waits for another thread.
static inline void arch_pause(void);

// ---- A thread's context ----

// The room that a Context needs beside itself, for the vector registers.
size_t arch_vector_area_bytes(void);
// Sets up the state that a new program starts with. The area is zeroed, and starts a page.
void arch_init_context(Context *context, uint8_t *vector_area);
// Gives a new thread its parent's state. The caller holds the recorder's lock.
void arch_copy_context(Context *to, const Context *from);
// Makes this the calling thread's context.
void arch_install_context(Context *context);
static inline Context *arch_current_context(void);

// The recorder runs with the program's thread pointer. Between these two it has its own, so that it
// may call the parts of its libraries that use thread-local storage. They do not nest.
void arch_enter_library(void);
void arch_leave_library(void);

// ---- The program's registers, while its thread is outside the code cache or in a hook ----

static inline GuestAddress arch_sp(const Context *context);
static inline void arch_set_sp(Context *context, GuestAddress sp);
GuestAddress arch_thread_pointer(const Context *context);
// Notes what the kernel has set, as for CLONE_SETTLS.
void arch_note_thread_pointer(Context *context, GuestAddress pointer);

// Where the registers beyond Context.registers are kept, for a search for pointers.
AddressRange arch_pointer_registers(const Context *context); // such as the thread pointer
AddressRange arch_vector_registers(const Context *context);

// The address of the words of the client request (valgrind.h) that the thread has just made.
GuestAddress arch_client_request(const Context *context);

// ---- The calling convention ----

// At a function's entry: the register of an integer argument, counting from 1.
static inline uint64_t *arch_argument(Context *context, unsigned number);
// At a function's entry. Returns false if the address is in memory that cannot be read.
bool arch_return_address(const Context *context, GuestAddress *address);
// At a function's entry: zeroes the registers that hold nothing for a function of one argument.
void arch_clear_dead_registers(Context *context);
// At a return address: the integer that was returned.
static inline uint64_t arch_result(const Context *context);

// Returns false if a call that began with this stack pointer is known to be over, because its
// return address has been overwritten.
bool arch_call_may_be_pending(GuestAddress entry_sp, GuestAddress returns_to);

// Makes the thread call a function with no arguments, on the stack below `free_top`. Returns false,
// with nothing changed, if that stack cannot be written.
bool arch_call_function(Context *context, GuestAddress function, GuestAddress free_top,
                        GuestAddress returns_to);

// ---- For the handlers of hooks (core/hooks.h) ----

// Goes to the dispatcher, which comes back to the same address and so runs the handler again.
void arch_hook_leave_cache(Context *context);
// At a function's entry: returns to the caller without running the function.
void arch_hook_return(Context *context, uint64_t result);
// Goes on at another address, as after a jump.
void arch_hook_jump(Context *context, GuestAddress target);
// At a function's entry: lets the function run, and has the handler called again when it returns.
// Then this gives true, and the handler must end with arch_hook_return(). The function must have no
// arguments on the stack.
bool arch_hook_await_result(Context *context, uint64_t *result);
// A handler whose `data` is another Hook, which it runs without losing the vector registers.
void arch_hook_keeping_vectors(struct Thread *thread, const void *data);

// ---- The program's system calls ----

enum { SYSCALL_ARGUMENT_COUNT = 6 };

// What stands in place of a result when a signal must be handled first. The kernel never returns
// these numbers, since it uses them for the same purpose within itself.
enum {
    SYSCALL_RESTART = -512,     // the call was interrupted, and is to be made again
    SYSCALL_NOT_STARTED = -513, // the kernel has not seen the call
};

// In all of these, Context.pc is just past the instruction of the call.
long arch_syscall_number(const Context *context);
void arch_syscall_arguments(const Context *context, uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);
// Overwrites the registers that the instruction itself overwrites. The second takes that back.
SyscallClobbers arch_begin_syscall(Context *context);
void arch_cancel_syscall(Context *context, SyscallClobbers clobbers);
// A call ends with one of these two. The second makes the thread run the instruction again.
void arch_set_syscall_result(Context *context, long result);
void arch_repeat_syscall(Context *context);

// For the log. It is empty for a number that this build does not know.
const char *arch_syscall_name(long number);

// Makes a call that only this architecture has, or that it must answer itself, and returns true.
bool arch_handle_syscall(struct Syscall *call, long *result);

// ---- System calls that the recorder makes. A failure is a negated errno ----

// The program's filters let the first through (linux/seccomp.h), and judge the second.
long arch_own_syscall(long number, long a, long b, long c, long d, long e, long f);
static inline long arch_program_syscall(long number, long a, long b, long c, long d, long e,
                                        long f);

// Makes the call unless a signal is waiting, or arrives before the kernel is entered.
long arch_interruptible_syscall(long number, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);

// Calls clone or clone3. The child calls start(argument), on the stack that the arguments give.
long arch_clone(long number, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT],
                void (*start)(void *), void *argument);
_Noreturn void arch_call_on_stack(void (*start)(void *), void *argument, void *stack_top);
// Ends the calling thread. It uses no stack, so that may lie in the memory.
_Noreturn void arch_unmap_and_exit(void *memory, size_t size_bytes, long status);

// The addresses that the kernel sees for the calls of these functions, by which a filter knows
// them.
extern const uint8_t arch_own_syscall_return[], arch_interruptible_syscall_return[];
extern const uint8_t arch_unmap_and_exit_return[], arch_signal_restorer_return[];

// ---- The program's memory ----

// Returns how many bytes were not copied because of a fault.
size_t arch_copy_until_fault(void *to, const void *from, size_t size_bytes);

// Calls a function that reads the program's memory, and returns false if a fault cut that short.
// The function takes no lock, and does not call this.
bool arch_try(void (*function)(void *), void *argument);

// Protection keys do not apply to the fetching of instructions, so they are lifted while guest code
// is read. The first returns what the second needs.
uint64_t arch_lift_protection_keys(void);
void arch_restore_protection_keys(uint64_t rights);

// ---- Translating, for the calling thread's mode. The caller holds the recorder's lock ----

// Returns the room for the work on one block. The first of the next two fills it for the second.
Translator *arch_new_translator(void);

typedef enum {
    BLOCK_DECODED,
    BLOCK_TRUNCATED, // its first instruction runs past the end of the guest code
    BLOCK_INVALID,   // no processor can run its first instruction
} BlockDecoding;

// Finds the block at the start of the guest code, which must stay as it is until the block has been
// translated. Ends the run if a processor could run the first instruction, and the recorder cannot.
BlockDecoding arch_decode_block(Translator *translator, const struct GuestCode *guest);

// Returns the entry of the translation of the block at `pc`, or NULL if it has none now.
typedef uint8_t *BlockFinder(GuestAddress pc);

// Appends the translation of that block to the space, and sends its definition to the host. Its
// branches lead straight to the blocks that `find` knows, and else to exit stubs. Under
// DEBUG_TRANSLATED_CODE, it also sends the code to the log.
void arch_translate_block(Translator *translator, struct CodeSpace *space, BlockFinder *find,
                          struct Fragment *fragment);

// The size of the call instruction that ends at `end`, or 0 if there seems to be none. The bytes
// from `start` on may be read.
unsigned arch_call_bytes(const uint8_t *start, const uint8_t *end);

// Whether the loop around a call that yields, and returns to this address, does more than wait.
bool arch_yield_is_amid_work(GuestAddress return_address);

// ---- Linking, as core/code_cache.h describes it. The caller holds the recorder's lock ----

// Makes the direct branch at an Exit's site lead to `entry`. Other threads may be running it.
void arch_link(const struct CodeSpace *space, uint8_t *site, const uint8_t *entry);
// If `site` is a branch that ends the newest fragment, rearranges that end so that the branch runs
// on into the next fragment, and returns true. No other thread may exist.
bool arch_fall_through(struct CodeSpace *space, const uint8_t *site);

// Overwrites a block's first instruction with a jump. Other threads may be running it.
void arch_divert_entry(const struct CodeSpace *space, uint8_t *entry, const uint8_t *target);
// Appends a stub that leaves the cache with EXIT_FORWARD, for a dead block to be diverted to.
uint8_t *arch_emit_forwarding_stub(struct CodeSpace *space, GuestAddress pc);

// Makes every indirect branch miss the table. It appends the fragment in which all chains end.
void arch_reset_lookup_table(struct CodeSpace *space, struct Fragment *chains_end);
// Appends the look-up entry for `pc`, which leads to `entry`, or else into the next fragment.
void arch_emit_lookup_entry(struct CodeSpace *space, GuestAddress pc, const uint8_t *entry,
                            struct Fragment *fragment);
// Lets indirect branches reach it, once whatever it leads to is complete.
void arch_add_to_lookup_table(struct CodeSpace *space, const struct Fragment *lookup_entry);

// ---- Running translated code ----

// Runs from `entry` until the thread leaves the cache, and returns why it did. Returns NULL if a
// signal has taken the thread out, or was waiting already; Context.pc then says where to go on.
const struct Exit *arch_run_translated(const uint8_t *entry);

// Does what the last instruction of a block with an EXIT_EMULATE would have done.
void arch_emulate(struct Thread *thread, EmulatedInstruction instruction);

// ---- In the recorder's signal handler, as core/recovery.h describes it ----

// The handler and the restorer that the kernel is given. The first calls signal_handler_catch().
void arch_signal_entry(void);
void arch_signal_restorer(void);

const uint8_t *arch_interrupted_pc(const ucontext_t *interrupted);
// What the interrupted code would take for the result, if it has just made a system call.
long arch_interrupted_syscall_result(const ucontext_t *interrupted);
bool arch_fault_was_fetch(const ucontext_t *interrupted);

// For a thread in translated code. Edits the interrupted context so that the thread leaves the
// cache with the program's exact state before some instruction, and with its trace ending there.
void arch_leave_cache(struct Thread *thread, ucontext_t *interrupted);
// For a thread in the recorder's own code. If it has just found that no signal is waiting, and is
// about to run translated code or a system call, makes it turn back.
void arch_turn_back(ucontext_t *interrupted);

// Ends the run if translation has made this fault differ from the one that the program asked for.
void arch_refuse_trap(const siginfo_t *info);
// If the fault was in arch_copy_until_fault() or arch_try(), makes that return, and returns true.
bool arch_recover_guest_access(const Context *context, ucontext_t *interrupted);
// If the fault in translated code was caused by an instruction that the translator added, such as a
// store that has filled a chunk of the ring, makes the context fit to go on, and returns true.
bool arch_recover_added_instruction(struct Thread *thread, const siginfo_t *info,
                                    ucontext_t *interrupted);

// ---- The program's signals ----

void arch_take_trap_facts(TrapFacts *facts, const ucontext_t *interrupted);
// Makes up the facts of a fault that the recorder raises for an instruction that cannot be run.
void arch_invent_trap_facts(TrapFacts *facts, const siginfo_t *info);

// The parts of a signal's frame that are not processor state.
typedef struct {
    uint64_t mask;
    stack_t alternate_stack;
} FrameSignalState;

typedef struct {
    GuestAddress top;    // the frame goes below this
    GuestAddress bottom; // and, if this is not 0, above this
    GuestAddress handler, restorer;
    bool has_restorer;
    const siginfo_t *info;
    FrameSignalState state;
} FrameRequest;

// Saves the context in a frame as the kernel would, and makes it enter the handler. Returns false,
// with the context unchanged, where the kernel would fail to.
bool arch_push_signal_frame(Context *context, const TrapFacts *facts, const FrameRequest *request);
// Loads the context from the frame that a handler has returned from. False if that is not one.
bool arch_pop_signal_frame(Context *context, const TrapFacts *facts, FrameSignalState *state);

// Runs an instruction that faults: with this signal, if there is one that does.
_Noreturn void arch_cause_fault(int signal);
