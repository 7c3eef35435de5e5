// The interface between the recorder and its tools.
//
// The recorder itself only runs the program and records its blocks. Whatever else happens in the
// program's process is done by a tool: a folder in recorder/tools/ that defines one Tool, and has a
// row in tools/table.c. The host turns a tool on by name, and gives it its settings. Those and the
// messages that it sends back are defined in the tool's protocol.h, and are opaque to everything in
// between. docs/internals/adding-a-tool.md shows how to add one.
//
// A tool is bound by the rules in core/recorder.h: no malloc, no thread-local storage, raw system
// calls. Its static variables belong to one address space: a fork copies them, and an exec starts
// afresh.
#pragma once

#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/program.h"
#include "recorder/linux/syscalls.h"

// The translator's, for a tool's machine-specific code.
struct Builder;
struct Instruction;

// What the tools of a run need the recorder to do differently. All zero asks for nothing.
typedef struct {
    ProcessorShown processor; // what the program is told that it runs on
    bool fixes_stack_layout;  // addresses on the stack do not depend on the environment's size
    // A tool runs code that the program would not, so the program's seccomp filters bind the
    // recorder too. That tool must call signals_install_defaults() when its choice changes.
    bool obeys_seccomp_filters;
    // A tool adds code and stubs to most instructions. So blocks are cut at
    // SHORT_BLOCK_INSTRUCTIONS (core/fragment.h), and the code cache is larger.
    bool instruments_densely;
    // Loops that wait for another thread may run as they are, unless a tool keeps the clock.
    bool leaves_wait_loops;
} ToolNeeds;

// A new thread or process.
typedef struct {
    bool shares_memory; // else it is a fork, and gets a copy
    bool same_process;
    bool is_vfork;    // its parent waits until it ends or makes an exec
    bool is_followed; // the host will read its messages
} Spawn;

enum { CLIENT_REQUEST_WORDS = 6, TOOL_CARRIED_WORDS = 4 };

// What a tool keeps across an exec. It is all zero in the run's first program.
typedef struct {
    uint64_t words[TOOL_CARRIED_WORDS];
} ToolCarried;

// Any hook may be NULL. Hooks are called in the order of tools/table.c. Those marked "locked" are
// called with the recorder's lock held, and the others without it.
typedef struct {
    const char *name;
    size_t thread_state_bytes; // see tool_thread_state()

    // The life of a program. These four run while its first thread is the only one.

    // Comes first, when there is no Thread yet. `settings` are the host's, and stay valid.
    void (*configure)(const void *settings, ToolNeeds *needs);
    void (*before_load)(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried);
    void (*stack_mapped)(AddressRange room); // all that the first thread's stack may grow into
    void (*after_load)(Thread *thread, const ProgramLaunch *launch);
    // Whether the program that an exec starts must run without the recorder. `arguments` is argv.
    bool (*runs_natively)(const char *path, GuestAddress arguments);
    void (*before_exec)(Thread *thread, ToolCarried *carried); // the exec may still fail
    // The thread is about to end its process with this signal.
    void (*before_death)(Thread *thread, const siginfo_t *info);

    // Threads and processes. before_spawn is followed by `inherit` if memory is shared, and else by
    // `after_fork`.

    void (*before_spawn)(Thread *parent, const Spawn *spawn); // locked
    // Locked, and called in the parent: the child does not run yet, and cannot send.
    void (*inherit)(Thread *child, const Thread *parent, const Spawn *spawn);
    // Locked. It comes in the parent, also if the fork has failed, and in the child.
    void (*after_fork)(Thread *thread, bool is_child);
    void (*child_begins)(Thread *child); // in any new thread or process, before its first block
    // The thread's last chance to send. SlotControl.ends_process says whether it ends alone.
    void (*thread_ends)(Thread *thread);

    // System calls and signals.

    // Makes the call, with tool_continue_syscall(), or gives the result in its place. If that is
    // SYSCALL_NOT_STARTED or SYSCALL_RESTART, the same call comes again after a signal's handler.
    // An exit, and an exec that succeeds, do not return.
    SyscallHandler *wrap_syscall;
    // These enclose each stay in the kernel that may be long: a call that is passed on, an exec,
    // and a clone that shares memory. In between, the thread sends nothing and holds no lock.
    void (*enters_kernel)(Thread *thread, long number);
    void (*leaves_kernel)(Thread *thread, long result);
    // Called in a signal handler, for a signal that is no fault. Returns true if the tool has sent
    // it itself, only to take the thread out of the code cache.
    bool (*absorb_signal)(Thread *thread, const siginfo_t *info);
    // Takes over the choice of the deadly signals that are caught, for before_death, while the
    // program has no handler for them.
    bool (*catches_signal)(int signal);
    // Called in a signal handler, for a fault in translated code. Returns true if the tool's own
    // instrumentation caused it, and the context has been made fit to go on.
    bool (*absorb_fault)(Thread *thread, const siginfo_t *info, ucontext_t *interrupted);

    // The address space. All are locked, or come from the loader. To be called at a function's
    // entry, a tool finds the function in code_mapped, and gives its address to core/hooks.h.

    void (*code_mapped)(const Mapping *mapping, int fd, uint64_t file_offset); // from a file
    // These two come before the address map changes. The flags are MappingFlags.
    void (*unmapping)(AddressRange range);
    void (*protecting)(AddressRange range, unsigned old_flags, unsigned new_protection);

    // Translated code.

    // Locked. The thread is about to enter the code cache, and the hook may change its registers.
    void (*before_entry)(Thread *thread);
    // Locked. Emits code before an instruction of a block, whose instructions end before `end`.
    void (*instrument)(struct Builder *builder, const struct Instruction *instruction,
                       const struct Instruction *end);
    // Its code has left the cache with an EXIT_TOOL (core/fragment.h), and goes on at Context.pc.
    void (*takes_exit)(Thread *thread, uint8_t reason);
    // Locked. A hook (core/hooks.h) for every instruction of some kind, wherever it is. Its handler
    // is NULL for the others. Such an instruction gets a block of its own.
    Hook (*hook_for)(const struct Instruction *instruction);
    // Called in a signal handler, when translated code has filled a chunk of the thread's ring.
    // Between the two, the thread may wait for the host. Only the second may send.
    void (*chunk_filled)(Thread *thread);
    void (*chunk_begun)(Thread *thread);
    // The thread has gone round a loop that only waits for another thread (core/spin.h). It is
    // outside the code cache, and the hook may block, send and publish. If that returns true, the
    // recorder does not yield or sleep for this round.
    bool (*busy_waits)(Thread *thread);
    // The thread has stopped at its limit of work (core/work_limit.h), and needs a new one. It is
    // outside the code cache, and the hook may block, send and publish.
    void (*reaches_work_limit)(Thread *thread);

    // The thread has only counted for a while (core/modes.h), and is about to trace again. It is
    // outside the code cache.
    void (*resumes_tracing)(Thread *thread);

    // What changes for the program other than by its instructions and its system calls. These may
    // come with any lock held, and in a hook's handler.

    void (*memory_written)(GuestAddress start, size_t size_bytes); // by guest_write()
    void (*result_given)(Thread *thread);                          // by hook_return()
    void (*enters_handler)(Thread *thread); // of a signal, with a new set of registers

    // What the program asks of its profiler.

    void (*region_request)(Thread *thread, bool begins, GuestAddress name); // from misscope.h
    // From valgrind.h. `result` holds the program's default, and stays so unless a tool sets it.
    void (*client_request)(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result);

    // What the program sees of the machine.

    // Takes over the clocks that need no system call: the vDSO is hidden, the processor's counter
    // follows this clock, and thread_work() counts instructions.
    uint64_t (*read_clock_ns)(Thread *thread);
    // Overwrites the random bytes that the kernel gives to a new program.
    void (*fill_random)(Thread *thread, GuestAddress start, uint64_t size_bytes);
    // The text that the program reads in place of this file, or NULL.
    const char *(*file_contents)(const char *path);

    // The recorder sets these before `configure`.
    uint8_t number;
    size_t thread_state_offset;
} Tool;

// In tools/table.c. It ends with NULL.
extern Tool *const all_tools[];

// The tool's own part of a Thread, aligned to 8 bytes. It is zero in a new thread and after an
// exec. The child of a fork has a copy of its parent's.
static inline void *tool_thread_state(const Tool *tool, const Thread *thread) {
    return (void *)(thread->tool_state + tool->thread_state_offset);
}

// Appends a message for the tool's observer to the calling thread's trace. The host gets it padded
// to a multiple of 8 bytes, in order with the thread's blocks and its other messages. It is read
// within a few megabytes of trace, or when the thread ends; ring_publish_now() hurries that.
static inline void tool_send(const Tool *tool, Thread *thread, const void *message,
                             size_t size_bytes) {
    thread_send_tool_message(thread, tool->number, message, size_bytes);
}

// A number from 1 that this tool has not been given before, in any process of the run.
static inline uint32_t tool_next_serial(const Tool *tool) {
    return atomic_fetch_add(&recorder.arena->tool_serials[tool->number], 1) + 1;
}

// For a wrap_syscall: passes the call to the next tool that wraps calls, or else makes it.
SyscallHandler tool_continue_syscall;

// Shorthands for a hook's handler (core/hooks.h) at a function's entry. arch.h has the rest of the
// calling convention.

static inline uint64_t *hook_argument(Thread *thread, unsigned number) {
    recorder_assert(number >= 1); // tables of functions have 0 for an argument that is absent
    return arch_argument(&thread->context, number);
}

void tools_note_result(Thread *thread); // only for hook_return()

static inline void hook_return(Thread *thread, uint64_t result) {
    arch_hook_return(&thread->context, result);
    tools_note_result(thread);
}
