// Prints what a program can learn that varies between runs or machines, as lines of "name value".
#include "../cases/check.h"

#include <cpuid.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <time.h>
#include <x86intrin.h>

static void show(const char *name, uint64_t value) {
    printf("%s %lu\n", name, value);
}

static uint64_t random_from(const char *device) {
    uint64_t value;
    int fd = open(device, O_RDONLY);
    CHECK(read(fd, &value, sizeof value) == sizeof value && !close(fd));
    return value;
}

static uint64_t clock_ns(clockid_t clock) {
    struct timespec now;
    CHECK(!clock_gettime(clock, &now));
    return (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
}

static void show_randomness(void) {
    uint64_t value;
    memcpy(&value, (void *)getauxval(AT_RANDOM), sizeof value);
    show("random.auxv", value);
    CHECK(getrandom(&value, sizeof value, 0) == sizeof value);
    show("random.call", value);
    CHECK(getrandom(&value, sizeof value, 0) == sizeof value);
    show("random.second_call", value);
    show("random.urandom", random_from("/dev/urandom"));
    show("random.urandom_again", random_from("/dev/urandom"));
    show("random.device", random_from("/dev/random"));
}

static void show_clocks(void) {
    struct timespec raw;
    struct timeval day;
    unsigned core;
    show("clock.realtime", clock_ns(CLOCK_REALTIME));
    show("clock.monotonic", clock_ns(CLOCK_MONOTONIC));
    show("clock.coarse", clock_ns(CLOCK_MONOTONIC_COARSE));
    show("clock.process", clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    CHECK(!syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &raw) && !gettimeofday(&day, NULL));
    show("clock.system_call", (uint64_t)raw.tv_nsec);
    show("clock.day", (uint64_t)day.tv_usec);
    show("clock.time", (uint64_t)time(NULL));
    show("clock.rdtsc", __rdtsc());
    show("clock.rdtscp", __rdtscp(&core));
    show("clock.rdtscp_core", core);
}

static void show_work(const char *name, long turns) {
    uint64_t ns = clock_ns(CLOCK_MONOTONIC), ticks = __rdtsc();
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
    ticks = __rdtsc() - ticks, ns = clock_ns(CLOCK_MONOTONIC) - ns;
    printf("%s.ns %lu\n%s.ticks %lu\n", name, ns, name, ticks);
}

static void show_processor(void) {
    cpu_set_t allowed;
    unsigned a, b, c, d;
    CHECK(!sched_getaffinity(0, sizeof allowed, &allowed));
    show("cpus.allowed", (uint64_t)CPU_COUNT(&allowed));
    show("cpus.online", (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
    show("cpus.configured", (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
    show("cpus.current", (uint64_t)sched_getcpu());
    __cpuid(1, a, b, c, d);
    show("cpuid.1.ebx", b), show("cpuid.1.ecx", c);
    __cpuid_count(7, 0, a, b, c, d);
    show("cpuid.7.ebx", b), show("cpuid.7.ecx", c);
    show("cpuid.v3", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                         __builtin_cpu_supports("fma"));
    show("cpuid.v4", !!__builtin_cpu_supports("avx512f"));
}

// The kernel insists on choosing these addresses.
static void show_rings(void) {
    uintptr_t aio = 0;
    syscall(SYS_io_setup, 1, &aio);
    show("address.aio", aio);
    long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    show("address.io_uring", (uintptr_t)mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, (int)ring, 0));
}

int main(void) {
    show_randomness();
    show_clocks();
    show_work("short", 1000000);
    show_work("long", 10000000);
    show_processor();
    show("address.stack", (uintptr_t)__builtin_frame_address(0));
    show("address.image", (uintptr_t)main);
    show("address.library", (uintptr_t)stdout);
    show("address.break", (uintptr_t)sbrk(0));
    show("address.mapping", (uintptr_t)map_pages(1, PROT_READ));
    // The kernel has its own ideas of where a file that could have huge pages should go.
    int file = open("/proc/self/exe", O_RDONLY);
    show("address.large_file", (uintptr_t)mmap(NULL, 5 * MIB, PROT_READ, MAP_PRIVATE, file, 0));
    show_rings();
    return 0;
}
