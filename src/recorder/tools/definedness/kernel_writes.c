#include "recorder/tools/definedness/kernel_writes.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/definedness/kernel_rules.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/heap/slots.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

// How far an object that begins at this address may reach.
static uint64_t object_bytes(const Thread *thread, GuestAddress address) {
    enum { STACK_BYTES = 64 << 20, UNKNOWN_BYTES = 16 << 10 };
    if (in_heap(address)) return slots_room(address);
    const Context *context = &thread->context;
    FrameIdentity frame;
    if (address + ARCH_RED_ZONE_BYTES - arch_sp(context) < STACK_BYTES &&
        unwind_find_frame(context, context->pc - 1, address, &frame) && address < frame.entry_sp)
        return frame.entry_sp - address;
    return UNKNOWN_BYTES;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is small
void kernel_writes_define_reachable(const Thread *thread, GuestAddress address, unsigned depth) {
    enum { LOWEST_ADDRESS = 1 << 16, STRUCTURE_WORDS = 32 };
    if (address < LOWEST_ADDRESS || !memory_shadow(address)) return;
    const uint64_t size_bytes = object_bytes(thread, address);
    for (uint64_t i = 0; depth && i < min_u64(size_bytes / sizeof address, STRUCTURE_WORDS); i++) {
        GuestAddress at = address + i * sizeof address, inner;
        if (memory_defined_bytes(at, sizeof inner) == sizeof inner &&
            guest_read(&inner, at, sizeof inner))
            kernel_writes_define_reachable(thread, inner, depth - 1);
    }
    memory_define(address, size_bytes);
}

static void define_parts(GuestAddress parts, uint64_t count, uint64_t size_bytes) {
    struct iovec part;
    for (uint64_t i = 0;
         i < count && size_bytes && guest_read(&part, parts + i * sizeof part, sizeof part); i++) {
        uint64_t part_bytes = min_u64(size_bytes, part.iov_len);
        memory_define((GuestAddress)part.iov_base, part_bytes);
        size_bytes -= part_bytes;
    }
}

static void define_message(GuestAddress header, uint64_t size_bytes) {
    struct msghdr message;
    if (!guest_read(&message, header, sizeof message)) return;
    memory_define(header, sizeof message);
    define_parts((GuestAddress)message.msg_iov, message.msg_iovlen, size_bytes);
    if (message.msg_name) memory_define((GuestAddress)message.msg_name, message.msg_namelen);
    memory_define((GuestAddress)message.msg_control, message.msg_controllen);
}

static void define_messages(GuestAddress headers, uint64_t count) {
    struct mmsghdr each;
    for (uint64_t i = 0; i < count && guest_read(&each, headers + i * sizeof each, sizeof each);
         i++)
        define_message(headers + i * sizeof each, each.msg_len);
    memory_define(headers, count * sizeof each);
}

static void define_sized(GuestAddress start, GuestAddress size_address) {
    socklen_t size_bytes;
    if (guest_read(&size_bytes, size_address, sizeof size_bytes)) memory_define(start, size_bytes);
}

static void define_write(const Syscall *call, const KernelWrite *write, long result) {
    const uint64_t *at = call->arguments + write->argument, count = (uint64_t)result;
    const bool was_interrupted = result == -EINTR || result == SYSCALL_RESTART;
    if (!at[0] || (write->form == WRITES_IF_INTERRUPTED ? !was_interrupted : result < 0)) return;
    switch ((WriteForm)write->form) {
    case WRITES_NOTHING:
        return;
    case WRITES_ONE:
    case WRITES_IF_INTERRUPTED:
        return memory_define(at[0], write->element_bytes);
    case WRITES_IF_CHILD:
        return memory_define(at[0], result ? write->element_bytes : 0);
    case WRITES_RESULT:
        return memory_define(at[0], count * write->element_bytes);
    case WRITES_UP_TO_RESULT:
        return memory_define(at[0], min_u64(count, at[1]));
    case WRITES_COUNTED:
        return memory_define(at[0], (uint64_t)(uint32_t)at[1] * write->element_bytes);
    case WRITES_SIZED:
        return define_sized(at[0], at[1]);
    case WRITES_PARTS:
        return define_parts(at[0], at[1], count);
    case WRITES_MESSAGE:
        return define_message(at[0], count);
    case WRITES_MESSAGES:
        return define_messages(at[0], count);
    }
}

// libc asks a terminal about itself in the first printf, which must not define the caller's data.
static void define_control(const Syscall *call, long result) {
    const GuestAddress argument = call->arguments[2];
    switch ((uint32_t)call->arguments[1]) {
    case TCGETS:
        return memory_define(argument, result ? 0 : sizeof(struct termios));
    case TIOCGWINSZ:
        return memory_define(argument, result ? 0 : sizeof(uint16_t[4]));
    case FIONREAD:
    case TIOCGPGRP:
        return memory_define(argument, result ? 0 : sizeof(int));
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
    case TIOCSWINSZ:
    case FIONBIO:
    case FIOCLEX:
        return;
    default:
        return kernel_writes_define_reachable(call->thread, argument, 1);
    }
}

static void define_file_control(const Syscall *call) {
    const int command = (int)call->arguments[1];
    const GuestAddress argument = call->arguments[2];
    if (command == F_GETLK || command == F_OFD_GETLK)
        memory_define(argument, sizeof(struct flock));
    else if (command > F_SETLKW && command != F_OFD_SETLK && command != F_OFD_SETLKW)
        kernel_writes_define_reachable(call->thread, argument, 0);
}

static void define_ids(GuestAddress arguments) {
    struct clone_args asked;
    if (!guest_read(&asked, arguments, CLONE_ARGS_SIZE_VER0)) return;
    memory_define(asked.pidfd, sizeof(int));
    memory_define(asked.child_tid, sizeof(pid_t));
    memory_define(asked.parent_tid, sizeof(pid_t));
}

static void define_without_rule(const Syscall *call) {
    const uint64_t *a = call->arguments;
    if (call->number == SYS_clone3) return define_ids(a[0]);
    // A request to read is behind an array of pointers.
    const unsigned depth = call->number == SYS_io_submit ? 3 : 1;
    for (unsigned i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        kernel_writes_define_reachable(call->thread, a[i], depth);
}

static void define_process_control(const Syscall *call) {
    enum { NAME_BYTES = 16 };
    const int option = (int)call->arguments[0];
    if (option == PR_GET_NAME)
        memory_define(call->arguments[1], NAME_BYTES);
    else if (option != PR_SET_NAME)
        define_without_rule(call);
}

void kernel_writes_define(const Syscall *call, long result) {
    const uint64_t *a = call->arguments;
    const KernelRule *rule = kernel_rule_for(call->number);
    if (!rule) return define_without_rule(call);
    if (call->number == SYS_ioctl) return define_control(call, result);
    if (call->number == SYS_fcntl) return define_file_control(call);
    if (call->number == SYS_prctl) return define_process_control(call);
    for (size_t i = 0; i < COUNT_OF(rule->writes); i++)
        define_write(call, &rule->writes[i], result);
    if (call->number == SYS_madvise && (int)a[2] == MADV_DONTNEED && !result)
        memory_discard(a[0], round_up(a[1], arch_page_bytes()));
}
