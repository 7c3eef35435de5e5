// page_faults SCENARIO PAGES: uses memory in one way, so that the faults for each page are known.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, READ_WRITE = PROT_READ | PROT_WRITE };
enum { THREADS = 3, ROUNDS = 20 };

static size_t size;

__attribute__((noipa)) static void write_pages(volatile char *memory) {
    for (size_t at = 0; at < size; at += PAGE) memory[at] = 1;
}

__attribute__((noipa)) static void read_pages(volatile char *memory) {
    for (size_t at = 0; at < size; at += PAGE) (void)memory[at];
}

static char *map(void *address, size_t bytes, int protection, int flags, int fd) {
    char *memory =
        mmap(address, bytes, protection,
             flags | (flags & MAP_SHARED ? 0 : MAP_PRIVATE) | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (memory == MAP_FAILED) abort();
    return memory;
}

// Room for the pages, at the start of a huge page.
static char *room(void) {
    size_t start = (size_t)map(NULL, size + HUGE_PAGE, PROT_NONE, MAP_NORESERVE, -1);
    return (char *)((start + HUGE_PAGE - 1) & -(size_t)HUGE_PAGE);
}

static char *fresh(int flags) {
    return map(room(), size, READ_WRITE, MAP_FIXED | flags, -1);
}

static char *written(void) {
    char *memory = fresh(0);
    write_pages(memory);
    return memory;
}

static int file(void) {
    int fd = memfd_create("pages", 0);
    for (size_t at = 0; at < size; at += PAGE)
        if (pwrite(fd, "x", 1, (off_t)(at + PAGE - 1)) != 1) abort();
    return fd;
}

static int sparse_file(void) {
    int fd = memfd_create("holes", 0);
    if (ftruncate(fd, (off_t)size) != 0) abort();
    return fd;
}

static void check(ssize_t result) {
    if (result < 0) abort();
}

static void in_child(void (*use)(volatile char *), char *memory) {
    if (!fork()) {
        use(memory);
        _exit(0);
    }
    wait(NULL);
}

static void descend(size_t pages) {
    volatile char frame[PAGE - 64];
    frame[0] = 1;
    if (pages) descend(pages - 1);
    frame[1] = 1;
}

static pthread_barrier_t barrier;
static char *buffer;

static void *work_in_pool(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        write_pages(buffer);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void *work_alone(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        char *memory = map(NULL, size, READ_WRITE, 0, -1);
        write_pages(memory);
        munmap(memory, size);
    }
    return unused;
}

static void run_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int round = 0; round < ROUNDS && work == work_in_pool; round++) {
        buffer = map(NULL, size, READ_WRITE, 0, -1);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        munmap(buffer, size);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void allow_writing(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    mprotect(info->si_addr, PAGE, READ_WRITE);
}

#define SCENARIO(name) if (strcmp(argv[1], name) == 0 && ++found)

int main(int argc, char **argv) {
    int found = 0;
    char *memory;
    if (argc != 3) return 2;
    size = PAGE * strtoul(argv[2], NULL, 10);
    SCENARIO("write-twice") write_pages(written());
    SCENARIO("read-then-write") {
        read_pages(memory = fresh(0));
        read_pages(memory);
        write_pages(memory);
    }
    SCENARIO("unmap") {
        munmap(memory = written(), size);
        write_pages(map(memory, size, READ_WRITE, MAP_FIXED, -1));
    }
    SCENARIO("map-over") write_pages(map(written(), size, READ_WRITE, MAP_FIXED, -1));
    SCENARIO("dont-need") {
        madvise(memory = written(), size, MADV_DONTNEED);
        write_pages(memory);
    }
    SCENARIO("move")
    write_pages(mremap(written(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, room()));
    SCENARIO("break") for (int i = 0; i < 2; i++) {
        write_pages((char *)sbrk((intptr_t)size + PAGE) + PAGE);
        sbrk(-(intptr_t)size - PAGE);
    }
    SCENARIO("populate") write_pages(fresh(MAP_POPULATE));
    SCENARIO("protect") {
        read_pages(memory = map(room(), size, PROT_READ, MAP_FIXED, -1));
        mprotect(memory, size, READ_WRITE);
        write_pages(memory);
    }
    SCENARIO("write-barrier") {
        sigaction(SIGSEGV,
                  &(struct sigaction){.sa_sigaction = allow_writing, .sa_flags = SA_SIGINFO}, NULL);
        mprotect(memory = written(), size, PROT_READ);
        write_pages(memory);
    }
    SCENARIO("file") read_pages(map(room(), size, PROT_READ, MAP_FIXED, file()));
    SCENARIO("private-file") {
        read_pages(memory = map(room(), size, READ_WRITE, MAP_FIXED, file()));
        write_pages(memory);
    }
    SCENARIO("read-call") {
        if (read(file(), memory = fresh(0), size) < 0) abort();
        write_pages(memory);
    }
    SCENARIO("vector-call") {
        struct iovec halves[] = {{fresh(0), size / 2}, {fresh(0), size}};
        if (readv(file(), halves, 2) < 0) abort();
    }
    SCENARIO("write-to-null") if (write(open("/dev/null", O_WRONLY), fresh(0), size) < 0) abort();
    SCENARIO("stack") descend(size / PAGE);
    SCENARIO("child-reads") in_child(read_pages, written());
    SCENARIO("both-write") {
        in_child(write_pages, memory = written());
        write_pages(memory);
    }
    SCENARIO("child-reads-file") {
        read_pages(memory = map(room(), size, PROT_READ, MAP_FIXED, file()));
        in_child(read_pages, memory);
    }
    SCENARIO("child-reads-shared") {
        write_pages(memory = fresh(MAP_SHARED));
        in_child(read_pages, memory);
    }
    SCENARIO("holes") for (int i = 0, fd = sparse_file(); i < 2; i++) {
        read_pages(memory = map(room(), size, READ_WRITE, MAP_FIXED | MAP_SHARED, fd));
        write_pages(memory);
    }
    SCENARIO("private-holes") read_pages(map(room(), size, PROT_READ, MAP_FIXED, sparse_file()));
    SCENARIO("zero")
    read_pages(map(room(), size, PROT_READ, MAP_FIXED, open("/dev/zero", O_RDONLY)));
    SCENARIO("huge-disabled") {
        check(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
        madvise(memory = fresh(0), size, MADV_HUGEPAGE);
        write_pages(memory);
    }
    SCENARIO("past-the-end") {
        memory = map(NULL, 100 * size, PROT_READ, MAP_POPULATE, file());
        mlock(memory, 100 * size);
    }
    SCENARIO("overwrite") {
        int fd = memfd_create("overwritten", 0);
        struct iovec all = {written(), size};
        check(pwrite(fd, all.iov_base, size, 0)); // only this one makes the file longer
        check(write(fd, all.iov_base, size));
        check(lseek(fd, 0, SEEK_SET));
        check(writev(fd, &all, 1));
        check(pwritev(fd, &all, 1, 0));
    }
    SCENARIO("random") {
        check(getrandom(memory = fresh(0), size, 0));
        check(read(open("/dev/urandom", O_RDONLY), memory, size));
    }
    SCENARIO("pipe") {
        int ends[2];
        check(pipe(ends));
        for (size_t at = 0; at < size; at += PAGE) {
            char byte = 0;
            check(write(ends[1], &byte, 1));
            check(read(ends[0], &byte, 1));
        }
    }
    SCENARIO("map-afresh") for (int i = 0; i < 10; i++) work_alone(NULL);
    SCENARIO("thread-pool") run_threads(work_in_pool);
    SCENARIO("threads-alone") run_threads(work_alone);
    SCENARIO("advised") {
        madvise(memory = fresh(0), size, MADV_HUGEPAGE);
        write_pages(memory);
    }
    SCENARIO("terabytes") for (int i = 0; i < 100; i++) {
        memory = map(NULL, (size_t)1 << 43, PROT_NONE, MAP_NORESERVE, -1);
        write_pages(map(memory + ((size_t)i << 36), size, READ_WRITE, MAP_FIXED, -1));
        munmap(memory, (size_t)1 << 43);
    }
    return !found;
}
