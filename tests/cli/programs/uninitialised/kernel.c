// Programs that give the kernel structures. The padding and the unused fields are never set.
#include "programs.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>

// It is zeros, so that the call is harmless, but not known to be.
static void *unset(size_t size) {
    unsigned char *bytes = fresh(size);
    for (size_t i = 0; i < size; i++) bytes[i] = OPAQUE(bytes[i]) ^ bytes[i];
    return bytes;
}

static int pipe_end(void) {
    int ends[2];
    return pipe(ends) == 0 ? ends[0] : -1;
}

CASE(bound_port) {
    struct sockaddr_in *address = unset(sizeof *address);
    address->sin_family = AF_INET;
    address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    (void)bind(-1, address, sizeof *address); // buffer
    address->sin_port = 0;
    (void)bind(-1, address, sizeof *address);
}

CASE(socket_path) {
    struct sockaddr_un *address = unset(sizeof *address);
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path, "none", 4);
    (void)connect(-1, address, sizeof *address); // buffer
    address->sun_path[4] = 0;
    (void)connect(-1, address, sizeof *address);
}

CASE(unended_arguments) {
    char **words = unset(2 * sizeof *words), *none[] = {NULL};
    words[0] = "none";
    execve("/none", words, none); // buffer
    words[1] = NULL;
    execve("/none", words, none);
}

CASE(unended_variable) {
    char *words[] = {"none", NULL}, *variables[] = {memcpy(unset(8), "A=b", 3), NULL};
    execve("/none", words, variables); // buffer
}

CASE(watched_events) {
    struct epoll_event *event = unset(sizeof *event);
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, pipe_end(), event); // buffer
    epoll_ctl(epoll_create1(0), EPOLL_CTL_DEL, pipe_end(), event);
    event->events = EPOLLIN;
    event->data.fd = 3;
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, pipe_end(), event);
}

CASE(polled_events) {
    struct pollfd *entry = unset(sizeof *entry);
    entry->fd = pipe_end();
    poll(entry, 1, 0); // buffer
    entry->events = POLLIN;
    poll(entry, 1, 0);
    if (entry->revents) act();
}

CASE(selected_set) {
    fd_set *set = unset(sizeof *set);
    select(8, set, NULL, NULL, &(struct timeval){0}); // buffer
    FD_ZERO(set);
    select(8, set, NULL, NULL, &(struct timeval){0});
}

CASE(locked_range) {
    struct flock *lock = unset(2 * sizeof *lock);
    lock->l_type = F_RDLCK;
    lock->l_whence = SEEK_SET;
    lock->l_len = 0;
    fcntl(pipe_end(), F_SETLK, lock); // buffer
    lock->l_start = 0;
    fcntl(pipe_end(), F_GETLK, lock);
    if (lock[1].l_len) act(); // branch
}

CASE(control_argument) {
    ioctl(pipe_end(), FIONBIO, unset(sizeof(int))); // buffer
}

CASE(signal_flags) {
    struct sigaction *action = unset(sizeof *action);
    action->sa_handler = SIG_IGN;
    sigemptyset(&action->sa_mask);
    sigaction(SIGUSR1, action, NULL); // buffer
    action->sa_flags = 0;
    sigaction(SIGUSR1, action, NULL);
}

CASE(times_given) {
    struct timespec *pause = unset(sizeof *pause);
    pause->tv_nsec = 1;
    nanosleep(pause, NULL); // buffer
    struct itimerval *timer = unset(sizeof *timer);
    timer->it_value = (struct timeval){0};
    setitimer(ITIMER_REAL, timer, NULL); // buffer
}

CASE(limit_given) {
    struct rlimit *limit = unset(sizeof *limit);
    limit->rlim_cur = 0;
    setrlimit(RLIMIT_CORE, limit); // buffer
}

CASE(control_padding) {
    struct cmsghdr *control = unset(CMSG_SPACE(sizeof(int)));
    *control = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    *(int *)CMSG_DATA(control) = 0;
    struct msghdr message = {.msg_control = control, .msg_controllen = CMSG_SPACE(sizeof(int))};
    sendmsg(-1, &message, 0); // buffer
}

CASE(beyond_the_name) {
    char *name = unset(32);
    prctl(PR_GET_NAME, name);
    if (name[0]) act();
    if (name[16]) act(); // branch
}
