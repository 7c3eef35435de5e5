// The parameters have the names that Memcheck's reports and suppressions use.
#include "recorder/tools/definedness/kernel_reads.h"

#include "recorder/linux/signals.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/definedness/reports.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/heap/marks.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>

// A buffer that may not be accessed is an error of another kind.
void kernel_reads_check_bytes(Thread *thread, const char *name, GuestAddress start,
                              uint64_t size_bytes) {
    enum { MOST_BYTES = INT32_MAX }; // that one call transfers
    size_bytes = min_u64(size_bytes, MOST_BYTES);
    if (start && marks_room(start, size_bytes) >= size_bytes)
        report_buffer(thread, BY_KERNEL, name, start, size_bytes);
}

void kernel_reads_check_string(Thread *thread, const char *name, GuestAddress start,
                               uint64_t most_bytes) {
    char part[256];
    uint64_t size_bytes = 0;
    for (const char *end = NULL; !end && size_bytes < most_bytes;) {
        // The page after the string may not be mapped, and an aligned part never reaches into it.
        const GuestAddress at = start + size_bytes;
        const uint64_t part_bytes =
            min_u64(sizeof part - at % sizeof part, most_bytes - size_bytes);
        if (!guest_read(part, at, part_bytes)) return;
        end = memchr(part, 0, part_bytes);
        size_bytes += end ? (uint64_t)(end - part) + 1 : part_bytes;
    }
    kernel_reads_check_bytes(thread, name, start, size_bytes);
}

// A list of these ends with one that has no name.
typedef struct {
    const char *name;
    uint8_t offset, size_bytes;
} Field;

// clang-format off
#define NAMED(name, type, member) {name, offsetof(type, member), sizeof((type *)0)->member}
#define FIELD(type, member) NAMED(#member, type, member)
#define WHOLE(type) {"", 0, sizeof(type)}
#define FIELDS(...) (const Field[]){__VA_ARGS__, {0}}

// A field's whole name is the structure's prefix, its own, and a closing parenthesis.
typedef struct {
    const char *prefix;
    uint8_t argument;
    const Field *fields;
} Structure;

static const Structure structures[SYSCALL_TABLE_SIZE] = {
    [SYS_nanosleep] = {"nanosleep(req", 0, FIELDS(WHOLE(struct timespec))},
    [SYS_clock_nanosleep] = {"clock_nanosleep(rqtp", 2, FIELDS(WHOLE(struct timespec))},
    [SYS_timer_settime] = {"timer_settime(value", 2, FIELDS(WHOLE(struct itimerspec))},
    [SYS_timerfd_settime] = {"timerfd_settime(result", 2, FIELDS(WHOLE(struct itimerspec))},
    [SYS_setitimer] = {"setitimer(&value->", 1, FIELDS(FIELD(struct itimerval, it_interval), FIELD(struct itimerval, it_value))},
    [SYS_setrlimit] = {"setrlimit(rlim", 1, FIELDS(WHOLE(struct rlimit))},
    [SYS_prlimit64] = {"rlimit64(new_rlim", 2, FIELDS(WHOLE(struct rlimit))},
    [SYS_rt_sigprocmask] = {"rt_sigprocmask(set", 1, FIELDS(WHOLE(SignalSet))},
    [SYS_rt_sigsuspend] = {"rt_sigsuspend(mask", 0, FIELDS(WHOLE(SignalSet))},
    [SYS_rt_sigaction] = {"rt_sigaction(act->", 1, FIELDS(NAMED("sa_handler", SignalAction, handler), NAMED("sa_mask", SignalAction, mask), NAMED("sa_flags", SignalAction, flags))},
    [SYS_sigaltstack] = {"sigaltstack(ss->", 0, FIELDS(FIELD(stack_t, ss_sp), FIELD(stack_t, ss_size), FIELD(stack_t, ss_flags))},
};

static const Field lock_fields[] = {FIELD(struct flock, l_type), FIELD(struct flock, l_whence), FIELD(struct flock, l_start), FIELD(struct flock, l_len), {0}};
static const Field poll_fields[] = {FIELD(struct pollfd, fd), FIELD(struct pollfd, events), {0}};
static const Field family_fields[] = {FIELD(struct sockaddr, sa_family), {0}};
static const Field ipv4_fields[] = {FIELD(struct sockaddr_in, sin_port), FIELD(struct sockaddr_in, sin_addr), {0}};
static const Field ipv6_fields[] = {FIELD(struct sockaddr_in6, sin6_port), FIELD(struct sockaddr_in6, sin6_flowinfo), FIELD(struct sockaddr_in6, sin6_addr), FIELD(struct sockaddr_in6, sin6_scope_id), {0}};
// clang-format on

// Fields past `size_bytes` are not read.
static void check_fields(Thread *thread, const char *prefix, const Field *fields,
                         GuestAddress start, uint64_t size_bytes) {
    for (const Field *field = fields; start && field->name; field++) {
        if (field->offset + field->size_bytes > size_bytes ||
            memory_defined_bytes(start + field->offset, field->size_bytes) == field->size_bytes)
            continue;
        char name[HEAP_DETAIL_BYTES];
        format_text(name, sizeof name, "%s%s)", prefix, field->name);
        kernel_reads_check_bytes(thread, name, start + field->offset, field->size_bytes);
    }
}

static void check_socket_address(Thread *thread, const char *prefix, GuestAddress start,
                                 uint32_t size_bytes) {
    sa_family_t family;
    if (!start || size_bytes < sizeof family || !guest_read(&family, start, sizeof family)) return;
    check_fields(thread, prefix, family_fields, start, size_bytes);
    if (family == AF_INET) check_fields(thread, prefix, ipv4_fields, start, size_bytes);
    if (family == AF_INET6) check_fields(thread, prefix, ipv6_fields, start, size_bytes);
    if (family != AF_UNIX) return;
    char name[HEAP_DETAIL_BYTES];
    format_text(name, sizeof name, "%ssun_path)", prefix);
    kernel_reads_check_string(thread, name, start + sizeof family, size_bytes - sizeof family);
}

static void check_strings(Thread *thread, const char *list_name, const char *string_name,
                          GuestAddress list) {
    enum { MOST_STRING_BYTES = 128 << 10 }; // the kernel refuses a longer one
    for (GuestAddress string = 1; string && guest_read(&string, list, sizeof string);
         list += sizeof string) {
        kernel_reads_check_bytes(thread, list_name, list, sizeof string);
        if (string) kernel_reads_check_string(thread, string_name, string, MOST_STRING_BYTES);
    }
}

// An entry with a negative descriptor is ignored.
static void check_polled(Thread *thread, const char *prefix, GuestAddress entries, uint32_t count) {
    int fd;
    for (; count-- && guest_read(&fd, entries, sizeof fd); entries += sizeof(struct pollfd))
        check_fields(thread, prefix, poll_fields, entries,
                     fd < 0 ? sizeof fd : sizeof(struct pollfd));
}

static void check_selected(const Syscall *call, const char *const names[4]) {
    const uint64_t *a = call->arguments;
    if ((int)a[0] < 0) return;
    for (unsigned i = 0; i < 3; i++)
        kernel_reads_check_bytes(call->thread, names[i], a[1 + i], (uint32_t)a[0] / 8);
    kernel_reads_check_bytes(call->thread, names[3], a[4], sizeof(struct timespec));
}

static void check_message(Thread *thread, GuestAddress header) {
    struct msghdr message;
    if (guest_read(&message, header, sizeof message))
        kernel_reads_check_bytes(thread, "sendmsg(msg.msg_control)",
                                 (GuestAddress)message.msg_control, message.msg_controllen);
}

static void check_control(Thread *thread, uint32_t request, GuestAddress argument) {
    if (request == TCSETS || request == TCSETSW || request == TCSETSF)
        kernel_reads_check_bytes(thread, "ioctl(TCSET{S,SW,SF})", argument, sizeof(struct termios));
    if (request == TIOCSWINSZ)
        kernel_reads_check_bytes(thread, "ioctl(TIOCSWINSZ)", argument, sizeof(uint16_t[4]));
    if (request == FIONBIO)
        kernel_reads_check_bytes(thread, "ioctl(FIONBIO)", argument, sizeof(int));
}

static bool takes_lock(int command) {
    return (command >= F_GETLK && command <= F_SETLKW) ||
           (command >= F_OFD_GETLK && command <= F_OFD_SETLKW);
}

static void check_by_arguments(const Syscall *call) {
    Thread *thread = call->thread;
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_bind:
        return check_socket_address(thread, "socketcall.bind(my_addr.", a[1], (uint32_t)a[2]);
    case SYS_connect:
        return check_socket_address(thread, "socketcall.connect(serv_addr.", a[1], (uint32_t)a[2]);
    case SYS_sendto:
        return check_socket_address(thread, "socketcall.sendto(to.", a[4], (uint32_t)a[5]);
    case SYS_sendmsg:
        return check_message(thread, a[1]);
    case SYS_execve:
        check_strings(thread, "execve(argv)", "execve(argv[i])", a[1]);
        return check_strings(thread, "execve(envp)", "execve(envp[i])", a[2]);
    case SYS_epoll_ctl: // the event's data only comes back to the program
        return kernel_reads_check_bytes(thread, "epoll_ctl(event)",
                                        (int)a[1] == EPOLL_CTL_DEL ? 0 : a[3], sizeof(uint32_t));
    case SYS_fcntl:
        return check_fields(thread, "fcntl(lock->", lock_fields, takes_lock((int)a[1]) ? a[2] : 0,
                            sizeof(struct flock));
    case SYS_ioctl:
        return check_control(thread, (uint32_t)a[1], a[2]);
    case SYS_ppoll:
        return check_polled(thread, "ppoll(ufds.", a[0], (uint32_t)a[1]);
    case SYS_pselect6:
        return check_selected(call, (const char *[]){"pselect6(readfds)", "pselect6(writefds)",
                                                     "pselect6(exceptfds)", "pselect6(timeout)"});
    case SYS_sched_setaffinity:
        return kernel_reads_check_bytes(thread, "sched_setaffinity(mask)", a[2], (uint32_t)a[1]);
    case SYS_msgsnd:
        kernel_reads_check_bytes(thread, "msgsnd(msgp->mtype)", a[1], sizeof(long));
        return kernel_reads_check_bytes(thread, "msgsnd(msgp->mtext)", a[1] + sizeof(long), a[2]);
    case SYS_mq_timedsend:
        return kernel_reads_check_bytes(thread, "mq_timedsend(msg_ptr)", a[1], a[2]);
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_poll:
        return check_polled(thread, "poll(ufds.", a[0], (uint32_t)a[1]);
    case SYS_select:
        return check_selected(call, (const char *[]){"select(readfds)", "select(writefds)",
                                                     "select(exceptfds)", "select(timeout)"});
#endif
    default:
        return;
    }
}

void kernel_reads_check(const Syscall *call) {
    if ((unsigned long)call->number >= SYSCALL_TABLE_SIZE) return;
    const Structure *structure = &structures[call->number];
    if (structure->fields)
        check_fields(call->thread, structure->prefix, structure->fields,
                     call->arguments[structure->argument], UINT64_MAX);
    else
        check_by_arguments(call);
}
