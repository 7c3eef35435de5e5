// run_out_of_time: lets each kind of timed wait run out, and prints its name and how many
// milliseconds passed by the program's own clock. Each limit is 20 ms unless a comment says
// otherwise.
#include "../cases/check.h"

#include <liburing.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pty.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

enum { MS = 1000000, LIMIT_NS = 20 * MS };

static struct __kernel_timespec limit = {0, LIMIT_NS}, far_limit = {100, 0};
static struct io_uring ring;
static int sockets[2];
static char buffer[MIB];

static long clock_ns(clockid_t clock) {
    struct timespec now;
    CHECK(!clock_gettime(clock, &now));
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct __kernel_timespec *deadline_on(clockid_t clock) {
    static struct __kernel_timespec deadline;
    long end = clock_ns(clock) + LIMIT_NS;
    deadline = (struct __kernel_timespec){end / 1000000000, end % 1000000000};
    return &deadline;
}

static void measure(const char *name, void (*wait)(void)) {
    long start = clock_ns(CLOCK_MONOTONIC);
    wait();
    printf("%s %ld\n", name, (clock_ns(CLOCK_MONOTONIC) - start) / MS);
}
#define MEASURE(wait) measure(#wait, wait)

// Sockets, terminals and aio

static void set_limit(int fd, int option) {
    struct timeval time = {0, LIMIT_NS / 1000};
    CHECK(!setsockopt(fd, SOL_SOCKET, option, &time, sizeof time));
}

static void socket_read(void) {
    CHECK_FAILS(read(sockets[0], buffer, 1), EAGAIN);
}

static void socket_no_wait(void) { // at once
    CHECK_FAILS(recv(sockets[0], buffer, 1, MSG_DONTWAIT), EAGAIN);
}

static void socket_part(void) {
    CHECK(write(sockets[1], "", 1) == 1 && recv(sockets[0], buffer, 2, MSG_WAITALL) == 1);
}

static void socket_write(void) {
    CHECK(write(sockets[0], buffer, sizeof buffer) < (long)sizeof buffer);
}

static void socket_accept(void) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un any = {AF_UNIX};
    set_limit(fd, SO_RCVTIMEO);
    CHECK(!bind(fd, (struct sockaddr *)&any, sizeof any.sun_family) && !listen(fd, 1));
    CHECK_FAILS(accept(fd, NULL, NULL), EAGAIN);
}

static void terminal_read(void) { // 100 ms
    int master, slave;
    struct termios settings = {.c_cflag = CREAD | CS8 | B9600, .c_cc[VTIME] = 1};
    if (!openpty(&master, &slave, NULL, &settings, NULL))
        CHECK(read(slave, buffer, 1) == 0);
    else
        usleep(100000);
}

static aio_context_t aio;

static void aio_events(void) {
    CHECK(syscall(SYS_io_getevents, aio, 1, 1, buffer, &limit) == 0);
}

// io_uring

static struct io_uring_sqe *add_timeout(struct __kernel_timespec *time, unsigned flags) {
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_timeout(entry, time, 0, flags);
    entry->user_data = 1;
    return entry;
}

static struct io_uring_sqe *add_entry(void) {
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_nop(entry);
    entry->user_data = 2;
    return entry;
}

// Returns how many of them ran out of time.
static int complete(unsigned count) {
    int expired = 0;
    CHECK(io_uring_submit_and_wait(&ring, count) >= 0);
    for (struct io_uring_cqe *completion; count--; io_uring_cqe_seen(&ring, completion)) {
        CHECK(!io_uring_wait_cqe(&ring, &completion));
        expired += completion->res == -ETIME;
    }
    return expired;
}

static void ring_relative(void) {
    add_timeout(&limit, 0);
    CHECK(complete(1) == 1);
}

static void ring_absolute(void) {
    struct io_uring_sqe *entry = add_timeout(deadline_on(CLOCK_MONOTONIC), IORING_TIMEOUT_ABS);
    uint64_t address = entry->addr;
    CHECK(complete(1) == 1 && entry->addr == address);
}

static void ring_date(void) {
    add_timeout(deadline_on(CLOCK_REALTIME), IORING_TIMEOUT_ABS | IORING_TIMEOUT_REALTIME);
    CHECK(complete(1) == 1);
}

static void ring_chain(void) { // 40 ms
    add_timeout(&limit, 0)->flags |= IOSQE_IO_HARDLINK;
    add_timeout(&limit, 0);
    CHECK(complete(2) == 2);
}

static void link_timeout_to(struct io_uring_sqe *entry) {
    entry->flags |= IOSQE_IO_LINK;
    io_uring_prep_link_timeout(add_timeout(&limit, 0), deadline_on(CLOCK_MONOTONIC),
                               IORING_TIMEOUT_ABS);
}

static void ring_linked(void) {
    struct io_uring_sqe *entry = add_entry();
    io_uring_prep_poll_add(entry, sockets[0], POLLIN);
    link_timeout_to(entry);
    CHECK(complete(2) == 1);
}

static void ring_in_time(void) { // at once, though real time passes afterwards
    link_timeout_to(add_entry());
    CHECK(complete(2) == 0);
    if (!fork()) _exit(usleep(2 * LIMIT_NS / 1000));
    CHECK(wait(NULL) > 0);
}

static void ring_updated(void) {
    add_timeout(&far_limit, 0);
    io_uring_prep_timeout_update(add_entry(), deadline_on(CLOCK_MONOTONIC), 1, IORING_TIMEOUT_ABS);
    CHECK(complete(2) == 1);
}

static void ring_polled(void) {
    add_timeout(&limit, 0);
    CHECK(io_uring_submit(&ring) == 1);
    CHECK(poll(&(struct pollfd){.fd = ring.ring_fd, .events = POLLIN}, 1, -1) == 1 && complete(1));
}

static void ring_wait(void) {
    struct io_uring_cqe *completion;
    CHECK(io_uring_wait_cqe_timeout(&ring, &completion, &limit) == -ETIME);
}

static void ring_wait_for_more(void) {
    struct io_uring_cqe *completion;
    add_entry();
    CHECK(io_uring_submit_and_wait_timeout(&ring, &completion, 2, &limit, NULL) >= 0);
    CHECK(complete(1) == 0);
}

static void ring_registered(void) {
    io_uring_register_ring_fd(&ring);
    ring_absolute();
}

static void ring_kernel_thread(void) {
    ring_absolute();
}

int main(void) {
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    set_limit(sockets[0], SO_RCVTIMEO);
    set_limit(sockets[0], SO_SNDTIMEO);
    MEASURE(socket_read), MEASURE(socket_no_wait), MEASURE(socket_part), MEASURE(socket_write);
    MEASURE(socket_accept), MEASURE(terminal_read);
    if (!syscall(SYS_io_setup, 1, &aio)) MEASURE(aio_events);
    // The newest feature that is used below came with Linux 5.17.
    if (io_uring_queue_init(8, &ring, 0) || !(ring.features & IORING_FEAT_CQE_SKIP)) return 0;
    MEASURE(ring_relative), MEASURE(ring_absolute), MEASURE(ring_date), MEASURE(ring_chain);
    MEASURE(ring_linked), MEASURE(ring_in_time), MEASURE(ring_updated), MEASURE(ring_polled);
    MEASURE(ring_wait), MEASURE(ring_wait_for_more), MEASURE(ring_registered);
    io_uring_queue_exit(&ring);
    CHECK(io_uring_queue_init(8, &ring, IORING_SETUP_SQPOLL | IORING_SETUP_COOP_TASKRUN) < 0);
    if (!io_uring_queue_init(8, &ring, IORING_SETUP_SQPOLL)) MEASURE(ring_kernel_thread);
    return 0;
}
