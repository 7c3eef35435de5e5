#include "recorder/linux/clone.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/definitions.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/core/ring_budget.h"
#include "recorder/core/sync_points.h"
#include "recorder/linux/confinement.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/memory_limits.h"
#include "recorder/linux/namespace_init.h"
#include "recorder/linux/sys.h"

#include <linux/sched.h>
#include <string.h>

static void (*run_thread)(Thread *child);

void clone_init(void (*run)(Thread *child)) {
    run_thread = run;
}

// Any of the calls as a clone or a clone3, with the child's stack taken out so that the recorder
// can put in another.
typedef struct {
    long number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    union {
        struct clone_args fields;
        char bytes[256]; // room for fields that are newer than this build, which the kernel checks
    } clone3;
    uint64_t flags, tls;
    GuestAddress stack_pointer; // or 0 to keep the parent's
} CloneRequest;

static long read_clone3(CloneRequest *request, GuestAddress address, uint64_t size_bytes) {
    if (size_bytes > sizeof request->clone3) return -E2BIG;
    if (size_bytes < CLONE_ARGS_SIZE_VER0) return -EINVAL;
    if (!guest_read(&request->clone3, address, size_bytes)) return -EFAULT;
    struct clone_args *fields = &request->clone3.fields;
    if (!fields->stack != !fields->stack_size) return -EINVAL;
    request->flags = fields->flags;
    request->tls = fields->tls;
    request->stack_pointer = fields->stack + fields->stack_size;
    fields->stack = fields->stack_size = 0;
    request->arguments[0] = (uint64_t)fields;
    request->arguments[1] = size_bytes;
    return 0;
}

static long read_request(CloneRequest *request, const Syscall *call) {
    *request = (CloneRequest){.number = call->number == SYS_clone3 ? SYS_clone3 : SYS_clone};
    uint64_t *arguments = request->arguments;
    if (call->number == SYS_clone3)
        return read_clone3(request, call->arguments[0], call->arguments[1]);
    if (call->number == SYS_clone) memcpy(arguments, call->arguments, sizeof request->arguments);
#if ARCH_HAS_LEGACY_SYSCALLS
    if (call->number == SYS_fork) arguments[0] = SIGCHLD;
    if (call->number == SYS_vfork) arguments[0] = SIGCHLD | CLONE_VM | CLONE_VFORK;
#endif
    request->flags = (uint32_t)arguments[0];
    request->stack_pointer = arguments[1];
    request->tls = arguments[ARCH_CLONE_TLS_ARGUMENT];
    arguments[1] = 0;
    return 0;
}

static void give_stack(CloneRequest *request, const Thread *child) {
    uint64_t bottom = (uint64_t)thread_stack_bottom(child);
    if (request->number == SYS_clone) {
        request->arguments[1] = bottom + THREAD_STACK_BYTES;
    } else {
        request->clone3.fields.stack = bottom;
        request->clone3.fields.stack_size = THREAD_STACK_BYTES;
    }
}

// Leaves the registers as the kernel does in the child.
static void become_child(Thread *child, const CloneRequest *request) {
    Context *context = &child->context;
    arch_set_syscall_result(context, 0);
    if (request->stack_pointer) arch_set_sp(context, request->stack_pointer);
    if (request->flags & CLONE_SETTLS) arch_note_thread_pointer(context, request->tls);
    child->clears_handlers = request->flags & CLONE_CLEAR_SIGHAND;
    if (request->flags & CLONE_THREAD) return;
    child->foreign_pid |= child->foreign_children || (request->flags & CLONE_NEWPID);
    child->host_pid = 0;
}

static void begin_child(Thread *child) {
    int parent_pid = child->pid;
    thread_begin(child);
    modes_begin_child(child);
    // The init of a PID namespace catches other signals than the rest.
    if ((parent_pid == 1) != (child->pid == 1)) signals_install_defaults(child);
    TOOLS_CALL(child_begins, child);
    if (child->clears_handlers) signals_reset_handlers(child);
    signals_unblock(child);
}

static void run_child(void *child) {
    begin_child(child);
    run_thread(child);
}

// Claims the child's slots and tells the host, if the child is to be counted.
static SpawnEvent announce(Thread *parent, uint64_t flags) {
    SpawnEvent event = {NO_SLOT, NO_SLOT, .same_process = !!(flags & CLONE_THREAD)};
    kernel_report_call((KernelCall){.kind = flags & CLONE_VM ? CALL_THREAD : CALL_FORK});
    if (!(flags & CLONE_VM)) kernel_report_change((MemoryChange){.action = MEMORY_FORK});
    if (parent->ring.slot == NO_SLOT || (recorder.settings.no_inherit && !event.same_process))
        return event;
    event.slot = ring_claim_slot();
    if (!(flags & CLONE_VM)) event.definitions_slot = ring_claim_slot();
    definitions_count(&event);
    thread_send_event(parent, EVENT_SPAWN, &event, sizeof event);
    ring_publish_now(&parent->ring);
    return event;
}

static Spawn tell_tools(Thread *parent, uint64_t flags, const SpawnEvent *event) {
    Spawn spawn = {flags & CLONE_VM, flags & CLONE_THREAD, flags & CLONE_VFORK,
                   .is_followed = event->slot != NO_SLOT};
    TOOLS_CALL(before_spawn, parent, &spawn);
    return spawn;
}

static long clone_sharing_memory(Thread *parent, CloneRequest *request) {
    recorder_lock();
    if (!(request->flags & CLONE_VFORK) && !sync_points_are_on()) {
        sync_points_turn_on();
        cache_drop_all(); // code for threads has waiting points and marks (core/spin.h)
    }
    SpawnEvent event = announce(parent, request->flags);
    Spawn spawn = tell_tools(parent, request->flags, &event);
    Thread *child = thread_new(event.slot);
    arch_copy_context(&child->context, &parent->context);
    child->modes = parent->modes;
    signals_inherit(child, parent, request->flags);
    host_files_inherit(child, parent, request->flags & CLONE_FILES);
    TOOLS_CALL(inherit, child, parent, &spawn);
    recorder_unlock();
    child->vforked = request->flags & CLONE_VFORK;
    child->own_process = parent->own_process || !(request->flags & CLONE_THREAD);
    child->pid = parent->pid;
    child->host_pid = parent->host_pid;
    child->foreign_pid = parent->foreign_pid;
    child->foreign_children = parent->foreign_children;
    become_child(child, request);
    give_stack(request, child);

    // A child of vfork shares this variable, but the limits that it sets are only its own.
    MemoryLimits limits = memory_limits;
    TOOLS_CALL(enters_kernel, parent, request->number);
    atomic_store(&parent->ring.control->in_syscall, 1);
    long result = arch_clone(request->number, request->arguments, run_child, child);
    atomic_store(&parent->ring.control->in_syscall, 0);
    TOOLS_CALL(leaves_kernel, parent, result);
    if (!sys_failed(result) && !(request->flags & CLONE_VFORK)) return result;
    // There is no child, or it was one of vfork and has ended or made an exec.
    memory_limits = limits;
    if (sys_failed(result)) ring_close(&child->ring);
    atomic_store(&child->in_cache, false); // it may have been killed there
    recorder_lock();
    thread_free(child);
    kernel_report_change((MemoryChange){.action = MEMORY_RESUME});
    recorder_unlock();
    return result;
}

static void become_forked_child(Thread *thread, const CloneRequest *request,
                                const SpawnEvent *event) {
    signals_inherit(thread, thread, request->flags);
    for (Thread *other = thread_first(), *next; other; other = next) {
        next = other->next;
        if (other != thread) thread_free(other);
    }
    thread->vforked = thread->own_process = false;
    if (sync_points_are_on()) cache_drop_all();
    sync_points_reset();
    ring_budget_reset();
    thread_attach(thread, event->slot);
    definitions_open(event->definitions_slot);
    become_child(thread, request);
}

// The host waits for every slot that was announced, also if its child never ran.
static void close_unused_slot(uint32_t slot) {
    if (slot == NO_SLOT) return;
    Thread *unborn = thread_new(slot);
    ring_close(&unborn->ring);
    thread_free(unborn);
}

// The lock is held across the call, so that the child gets all that it guards in one piece.
static long clone_copying_memory(Thread *thread, const CloneRequest *request) {
    const uint64_t *a = request->arguments;
    recorder_lock();
    SpawnEvent event = announce(thread, request->flags);
    tell_tools(thread, request->flags, &event);
    long result = SYS_FOR_PROGRAM(request->number, a[0], a[1], a[2], a[3], a[4]);
    if (result == 0) become_forked_child(thread, request, &event);
    TOOLS_CALL(after_fork, thread, result == 0);
    if (sys_failed(result)) close_unused_slot(event.slot);
    recorder_unlock();
    if (result != 0) return result;
    begin_child(thread);
    return 0;
}

long clone_handle(Syscall *call) {
    CloneRequest request;
    long result = read_request(&request, call);
    if (result) return result;
    confinement_prepare_namespaces(call->thread, request.flags);
    // The child must not take a signal before it has a context and a signal stack of its own.
    if (!signals_block(true))
        result = SYSCALL_NOT_STARTED;
    else if (request.flags & CLONE_VM)
        result = clone_sharing_memory(call->thread, &request);
    else
        result = clone_copying_memory(call->thread, &request);
    if (result > 0 && (request.flags & CLONE_NEWPID))
        namespace_init_note(call->thread, (int)result);
    signals_unblock(call->thread);
    return result;
}
