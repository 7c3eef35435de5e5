// Threads that wait for each other in the way that the argument names. Each way checks the results
// that POSIX or Linux promises. Meanwhile the threads race to append to one history, whose hash is
// printed: it is the same in two runs only if the threads ran in the same order.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MS = 1000000, LACKING = 77 };

static volatile unsigned long history;
static atomic_int flag, arrived;
static int ends[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void work(unsigned long who, int steps) {
    while (steps--) history = history * 31 + who;
}

static pthread_t start(void *(*function)(void *), long argument) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static long join(pthread_t thread) {
    void *result;
    assert(pthread_join(thread, &result) == 0);
    return (long)result;
}

static void in_four_threads(void *(*function)(void *)) {
    pthread_t threads[4];
    for (long i = 0; i < 4; i++) threads[i] = start(function, i);
    for (long i = 0; i < 4; i++) join(threads[i]);
}

static void nap(long ms) {
    nanosleep(&(struct timespec){.tv_nsec = ms * MS}, NULL);
}

static long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void *racer(void *who) {
    work((long)who, 200000);
    return NULL;
}

static void race(void) {
    in_four_threads(racer);
}

// ---- Futexes

static int queued, taken;

static void *queue_user(void *who) {
    const int step = (long)who % 2 ? 1 : -1;
    for (int i = 0; i < 300; i++) {
        work((long)who, 500);
        pthread_mutex_lock(&mutex);
        while (queued + step < 0 || queued + step > 8) pthread_cond_wait(&changed, &mutex);
        queued += step;
        taken += step < 0;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void queue(void) {
    in_four_threads(queue_user);
    assert(queued == 0 && taken == 600);
}

static void *add_under_mutex(void *who) {
    for (int i = 0; i < 20; i++) {
        assert(pthread_mutex_lock(&mutex) == 0);
        const int before = taken;
        work((long)who, 5000);
        taken = before + 1;
        assert(pthread_mutex_unlock(&mutex) == 0);
    }
    return NULL;
}

static void make_mutex(int protocol, int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    if (pthread_mutex_init(&mutex, &attributes)) exit(LACKING);
}

static void inherit_priority(void) {
    make_mutex(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    in_four_threads(add_under_mutex);
    assert(taken == 80);
}

static void *die_with_mutex(void *unused) {
    pthread_mutex_lock(&mutex);
    flag = 1;
    nap(2);
    return unused;
}

static void robust(void) {
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        make_mutex(protocol, PTHREAD_MUTEX_ROBUST);
        flag = 0;
        const pthread_t owner = start(die_with_mutex, 0);
        while (!flag) sched_yield();
        assert(pthread_mutex_lock(&mutex) == EOWNERDEAD);
        pthread_mutex_consistent(&mutex);
        pthread_mutex_unlock(&mutex);
        join(owner);
    }
}

static int words[2];

static void *wait_on_first_word(void *unused) {
    assert(syscall(SYS_futex, &words[0], FUTEX_WAIT_PRIVATE, 0, NULL) == 0);
    return unused;
}

static void requeue(void) {
    const pthread_t waiters[] = {start(wait_on_first_word, 0), start(wait_on_first_word, 0)};
    assert(syscall(SYS_futex, &words[0], FUTEX_CMP_REQUEUE_PRIVATE, 0, 2, &words[1], 1) == -1);
    assert(errno == EAGAIN);
    for (long moved = 0; moved < 2; sched_yield())
        moved += syscall(SYS_futex, &words[0], FUTEX_CMP_REQUEUE_PRIVATE, 0, 2, &words[1], 0);
    const int add_if_zero = FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0);
    assert(syscall(SYS_futex, &words[0], FUTEX_WAKE_OP_PRIVATE, 1, 1, &words[1], add_if_zero) == 1);
    assert(syscall(SYS_futex, &words[0], FUTEX_WAKE_OP_PRIVATE, 1, 1, &words[1], add_if_zero) == 0);
    assert(words[1] == 10 && syscall(SYS_futex, &words[1], FUTEX_WAKE_PRIVATE, 9) == 1);
    join(waiters[0]), join(waiters[1]);
}

// ---- Spinning and time

static void *spinner(void *who) {
    for (int round = 0; round < 20; round++) {
        while (flag % 4 != (long)who)
            if ((long)who == 1)
                __builtin_ia32_pause();
            else if ((long)who == 2)
                sched_yield();
        work((long)who, 100);
        flag++;
    }
    return NULL;
}

static void spin(void) {
    in_four_threads(spinner);
}

static void *set_flag_later(void *ms) {
    nap((long)ms);
    flag = 1;
    return NULL;
}

static void work_until_woken(void) {
    const pthread_t timer = start(set_flag_later, 2);
    while (!flag) work(1, 100);
    join(timer);
}

static void spin_until_woken(void) {
    const pthread_t timer = start(set_flag_later, 30);
    while (!flag) __builtin_ia32_pause();
    join(timer);
}

static void *spin_for_a_while(void *ms) {
    for (const long due = now_ns() + (long)ms * MS; now_ns() < due;) __builtin_ia32_pause();
    flag = 1;
    return NULL;
}

static void spin_on_clock(void) {
    const pthread_t timer = start(spin_for_a_while, 300);
    while (!flag) __builtin_ia32_pause();
    join(timer);
}

static void *time_out(void *who) {
    const long due = now_ns() + (1 + (long)who) * MS;
    const struct timespec deadline = {due / (1000 * MS), due % (1000 * MS)};
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&changed, &mutex, &deadline) != ETIMEDOUT) continue;
    pthread_mutex_unlock(&mutex);
    assert(now_ns() >= due);
    assert(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 2) == 0 && now_ns() >= due + 2 * MS);
    work((long)who, 30000);
    return NULL;
}

static void timeouts(void) {
    assert(pipe(ends) == 0);
    in_four_threads(time_out);
}

// ---- Descriptors

enum { STREAM_BYTES = 1 << 20 };
static unsigned char sent[2 * STREAM_BYTES];

static void *read_stream(void *unused) {
    static unsigned char got[sizeof sent];
    long total = 0;
    for (long size; (size = read(ends[0], got + total, 50000)) > 0; total += size) work(size, 9);
    assert(total == sizeof sent && memcmp(got, sent, sizeof sent) == 0);
    return unused;
}

static void stream(void) {
    for (size_t i = 0; i < sizeof sent; i += 997) sent[i] = (unsigned char)i;
    const pthread_t reader = start(read_stream, 0), other = start(racer, 2);
    assert(write(ends[1], sent, STREAM_BYTES) == STREAM_BYTES);
    const struct iovec parts[] = {{sent + STREAM_BYTES, 7},
                                  {sent + STREAM_BYTES + 7, STREAM_BYTES - 7}};
    assert(writev(ends[1], parts, 2) == STREAM_BYTES);
    close(ends[1]);
    join(reader), join(other);
}

static void through_pipe(void) {
    assert(pipe(ends) == 0);
    stream();
}

static void through_socket(void) {
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    stream();
}

static int events[4];

static void *pass_event_on(void *who) {
    const int own = events[(long)who], epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, own, &event);
    for (eventfd_t round = 0, value; round < 10; round++) {
        fd_set set;
        FD_ZERO(&set);
        FD_SET(own, &set);
        if ((long)who == 0) assert(poll(&(struct pollfd){own, POLLIN, 0}, 1, -1) == 1);
        if ((long)who == 1) assert(select(own + 1, &set, NULL, NULL, NULL) == 1);
        if ((long)who == 2) assert(epoll_wait(epoll, &event, 1, 60000) == 1);
        assert(FD_ISSET(own, &set) && eventfd_read(own, &value) == 0 && value == 1);
        eventfd_write(events[((long)who + 1) % 4], 1);
        work((long)who, 20000);
    }
    return NULL;
}

static void readiness(void) {
    for (int i = 0; i < 4; i++) events[i] = eventfd(i == 0, 0);
    in_four_threads(pass_event_on);
}

static void *add_under_file_lock(void *who) {
    const int fd = open("lock", O_CREAT | O_RDWR, 0600);
    assert(flock(fd, LOCK_EX) == 0);
    const int before = taken;
    work((long)who, 40000);
    taken = before + 1;
    close(fd);
    return NULL;
}

static void file_lock(void) {
    in_four_threads(add_under_file_lock);
    assert(taken == 4);
}

// ---- Signals

static void count_signal(int number) {
    work(number, 3);
    arrived++;
}

static void *work_until_signals(void *unused) {
    while (arrived < 5) work(1, 10);
    return unused;
}

static void *be_interrupted(void *unused) {
    char byte;
    sem_t never;
    sem_init(&never, 0, 0);
    sigset_t none, usr1;
    sigemptyset(&none), sigemptyset(&usr1), sigaddset(&usr1, SIGUSR1);
    assert(read(ends[0], &byte, 1) == -1 && errno == EINTR);
    assert(sem_wait(&never) == -1 && errno == EINTR);
    struct timespec left = {.tv_sec = 100};
    assert(nanosleep(&left, &left) == -1 && errno == EINTR && left.tv_sec >= 50);
    assert(pause() == -1 && errno == EINTR);
    pthread_sigmask(SIG_BLOCK, &usr1, NULL);
    assert(ppoll(NULL, 0, NULL, &none) == -1 && errno == EINTR);
    assert(sigsuspend(&none) == -1 && errno == EINTR);
    assert(sigwaitinfo(&usr1, NULL) == SIGUSR1);
    flag = 1;
    read(ends[0], &byte, 1); // until it is cancelled
    return unused;
}

static void signals(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pthread_t target = start(work_until_signals, 0);
    for (int i = 0; i < 5; i++) {
        pthread_kill(target, SIGUSR1);
        while (arrived == i) work(2, 10);
    }
    join(target);
    assert(pipe(ends) == 0);
    target = start(be_interrupted, 0);
    for (; !flag; nap(1)) pthread_kill(target, SIGUSR1);
    assert(setuid(getuid()) == 0); // which signals every thread
    pthread_cancel(target);
    assert(join(target) == (long)PTHREAD_CANCELED);
}

// ---- Processes

static void *run_true(void *who) {
    char *arguments[] = {"true", NULL};
    pid_t child;
    int status;
    assert(posix_spawn(&child, "/nowhere", NULL, NULL, arguments, environ) == ENOENT);
    if ((long)who % 2)
        assert(posix_spawnp(&child, "true", NULL, NULL, arguments, environ) == 0);
    else if (!(child = fork()))
        _exit((int)join(start(racer, 0)));
    assert(waitpid(child, &status, 0) == child && status == 0);
    return NULL;
}

static void children(void) {
    in_four_threads(run_true);
}

static void *become_echo(void *unused) {
    execlp("echo", "echo", "0", NULL);
    return unused;
}

static void exec(void) {
    start(racer, 1);
    join(start(become_echo, 0));
    abort();
}

static void *print_after(void *first) {
    join((pthread_t)first);
    return (void *)(long)puts("0");
}

static void first_thread_exits(void) {
    start(print_after, (long)pthread_self());
    pthread_exit(NULL);
}

static void shared_futex(void) {
    sem_t *posted =
        mmap(NULL, sizeof *posted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(posted, 1, 0);
    const pthread_t other = start(racer, 1);
    if (!fork()) nap(20), _exit(sem_post(posted));
    assert(sem_wait(posted) == 0 && wait(NULL) > 0);
    join(other);
}

// ---- Waits that the recorder cannot foresee

static void *open_fifo(void *flags) {
    return (void *)(long)open("fifo", (int)(long)flags);
}

static void fifo(void) {
    assert(mkfifo("fifo", 0600) == 0);
    const pthread_t reader = start(open_fifo, O_RDONLY);
    assert(open_fifo((void *)O_WRONLY) && join(reader) >= 0);
}

static void *take_semaphore(void *id) {
    return (void *)(long)semop((int)(long)id, &(struct sembuf){.sem_op = -1}, 1);
}

static void system_v(void) {
    const int id = semget(IPC_PRIVATE, 1, 0600);
    if (id < 0) exit(LACKING);
    const pthread_t taker = start(take_semaphore, id);
    nap(1);
    assert(semop(id, &(struct sembuf){.sem_op = 1}, 1) == 0 && join(taker) == 0);
    semctl(id, 0, IPC_RMID);
}

static void *serve_fault(void *fd) {
    struct uffd_msg message;
    assert(read((int)(long)fd, &message, sizeof message) == sizeof message);
    struct uffdio_zeropage zero = {.range = {message.arg.pagefault.address, 4096}};
    return (void *)(long)ioctl((int)(long)fd, UFFDIO_ZEROPAGE, &zero);
}

static void page_fault(void) {
    const int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register area = {{(long)page, 4096}, UFFDIO_REGISTER_MODE_MISSING, 0};
    if (fd < 0 || ioctl(fd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
        ioctl(fd, UFFDIO_REGISTER, &area))
        exit(LACKING);
    const pthread_t server = start(serve_fault, fd);
    assert(*page == 0 && join(server) == 0);
}

static void *read_strictly(void *unused) {
    char byte;
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)) exit(LACKING);
    work(1, 50000);
    flag = (int)syscall(SYS_read, ends[0], &byte, 1);
    syscall(SYS_exit, 0);
    return unused;
}

static void strict(void) {
    assert(pipe(ends) == 0);
    const pthread_t confined = start(read_strictly, 0);
    nap(5);
    assert(write(ends[1], "", 1) == 1);
    join(confined);
    assert(flag == 1);
}

// The filter kills for the calls that the recorder would use in place of a read or a write.
static void filtered(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_preadv2, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwritev2, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ppoll, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules})) exit(LACKING);
    through_pipe();
}

static void cpus(void) {
    cpu_set_t set;
    assert(sched_getaffinity(0, sizeof set, &set) == 0);
    const int count = CPU_COUNT(&set);
    assert(count == sysconf(_SC_NPROCESSORS_ONLN) && count == sysconf(_SC_NPROCESSORS_CONF));
    CPU_ZERO(&set);
    CPU_SET(count - 1, &set);
    assert(sched_setaffinity(0, sizeof set, &set) == 0);
    history = (unsigned long)count;
}

#define WAY(name)                                                                                  \
    { #name, name }
static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {
    WAY(race),
    WAY(queue),
    WAY(inherit_priority),
    WAY(robust),
    WAY(requeue),
    WAY(spin),
    WAY(work_until_woken),
    WAY(spin_until_woken),
    WAY(spin_on_clock),
    WAY(timeouts),
    WAY(through_pipe),
    WAY(through_socket),
    WAY(readiness),
    WAY(file_lock),
    WAY(signals),
    WAY(children),
    WAY(exec),
    WAY(first_thread_exits),
    WAY(shared_futex),
    WAY(fifo),
    WAY(system_v),
    WAY(page_fault),
    WAY(strict),
    WAY(filtered),
    WAY(cpus),
};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) != 0) continue;
        ways[i].run();
        printf("%lu\n", history);
        return 0;
    }
    return 2;
}
