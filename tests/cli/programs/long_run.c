// Programs that open and close their own window, and long runs to sample. The descriptors of
// --control are in the environment, as CONTROL and ANSWERS.
//
//     long_run STEP...
//
// The steps are enable, disable and snapshot, and those of `steps` below, as NAME=NUMBER.
#include <fcntl.h>
#include <misscope.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static void

enum { PAGE_BYTES = 4096, LINE_BYTES = 64, MOST_PAGES = 1 << 16, THREADS = 3 };

static char *pages;
static char **next_step;

static void send_command(const char *command) {
    char answer[sizeof "ack\n"];
    dprintf((int)strtol(getenv("CONTROL"), NULL, 10), "%s\n", command);
    if (read((int)strtol(getenv("ANSWERS"), NULL, 10), answer, sizeof answer) <= 0) exit(1);
}

// Two instructions and one branch in each round.
#define COUNT_DOWN(instructions)                                                                   \
    if ((instructions) > 1) __asm__ volatile("1: dec %0; jnz 1b" : "+r"((long){(instructions) / 2}))

STEP load(long instructions) {
    COUNT_DOWN(instructions);
}

STEP serve(long instructions) {
    COUNT_DOWN(instructions);
}

// As serve(), in blocks of 50 instructions, so that its trace is 25 times as short.
STEP stride(long instructions) {
    long rounds = instructions / 50;
    __asm__ volatile("1: .rept 48; nop; .endr; dec %0; jnz 1b" : "+r"(rounds));
}

STEP enter_region(long times) {
    for (long i = 0; i < times; i++) {
        misscope_begin("entered");
        serve(1000);
        misscope_end("entered");
    }
}

STEP write_to_null(long bytes) {
    const int sink = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 20000; i++)
        if (write(sink, pages, (size_t)bytes) != bytes) exit(1);
}

STEP touch(long count) {
    for (long i = 0; i < count; i++) ((volatile char *)pages)[i * PAGE_BYTES] = 1;
}

// Reads 1 MiB, in five instructions for each line. Every load misses the first level.
STEP scan(long times) {
    for (long i = 0; i < times; i++) {
        char *line = pages;
        __asm__ volatile("1: movzbl (%0), %%eax; nop; add %2, %0; cmp %1, %0; jne 1b"
                         : "+r"(line)
                         : "r"(pages + (1 << 20)), "i"(LINE_BYTES)
                         : "rax");
    }
}

// Scans and counts down in alternation, each for about this many instructions, 40 times.
STEP alternate(long instructions) {
    for (int i = 0; i < 40; i++) {
        scan(instructions / (5 * (1 << 20) / LINE_BYTES));
        serve(instructions);
    }
}

// Each round reads a new line, and one that was new from 1 to 65,535 rounds ago, so that some reuse
// is further back than any warm-up. The order of the lines defeats the prefetchers.
STEP revisit(long rounds) {
    enum { LINES = 1 << 20, SCATTER = 400009 };
    for (unsigned long i = 0; i < (unsigned long)rounds; i++) {
        const unsigned long back = (0x8000 | ((i * SCATTER >> 4) & 0x7fff)) >> (i % 16);
        (void)((volatile char *)pages)[i * SCATTER % LINES * LINE_BYTES];
        (void)((volatile char *)pages)[(i - back) * SCATTER % LINES * LINE_BYTES];
        COUNT_DOWN(500);
    }
}

static void *serve_in_thread(void *instructions) {
    serve((long)instructions);
    return NULL;
}

STEP threads(long instructions) {
    pthread_t started[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&started[i], NULL, serve_in_thread, (void *)instructions);
    for (int i = 0; i < THREADS; i++) pthread_join(started[i], NULL);
}

static int wake_pipe[2];

static void *serve_when_woken(void *instructions) {
    return read(wake_pipe[0], &(char){0}, 1) == 1 ? serve_in_thread(instructions) : NULL;
}

static pthread_t sleeper;

// Starts a thread and a process, which both serve once they are woken.
STEP sleepers(long instructions) {
    if (pipe(wake_pipe) != 0) exit(1);
    if (!fork()) _exit(serve_when_woken((void *)instructions) != NULL);
    pthread_create(&sleeper, NULL, serve_when_woken, (void *)instructions);
}

STEP wake(long count) {
    if (write(wake_pipe[1], "..", (size_t)count) != count) exit(1);
    pthread_join(sleeper, NULL);
    wait(NULL);
}

STEP sleep_ms(long milliseconds) {
    usleep((useconds_t)milliseconds * 1000);
}

static sigjmp_buf after_fault;

static void leave_fault(int signal) {
    siglongjmp(after_fault, signal);
}

// Each fault cuts a block short.
STEP fault(long times) {
    signal(SIGSEGV, leave_fault);
    for (volatile long i = 0; i < times; i++)
        if (!sigsetjmp(after_fault, 1)) __asm__ volatile("movb 0, %%al; nop; nop" ::: "rax");
}

// Overwrites a function again and again, and exits if an old version runs.
STEP rewrite(long times) {
    static unsigned char *code;
    if (!code)
        code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static int version;
    for (long i = 0; i < times; i++) {
        mprotect(code, PAGE_BYTES, PROT_READ | PROT_WRITE);
        code[0] = 0xb8, code[5] = 0xc3; // mov $version, %eax; ret
        version++;
        memcpy(code + 1, &version, sizeof version);
        mprotect(code, PAGE_BYTES, PROT_READ | PROT_EXEC);
        if (((int (*)(void))code)() != version) exit(1);
    }
}

STEP run_steps(void);

// The remaining steps run this many calls deep.
STEP descend(long depth) {
    static void (*volatile indirectly)(long) = descend;
    if (depth)
        indirectly(depth - 1);
    else
        run_steps();
    __asm__ volatile(""); // so that neither is a tail call
}

STEP handler(int signal) {
    (void)signal;
    send_command("enable");
    __asm__ volatile("");
}

STEP enable_in_handler(long unused) {
    (void)unused;
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    __asm__ volatile("");
}

static const struct {
    const char *name;
    void (*run)(long);
} steps[] = {
    {"load=", load},          {"serve=", serve},         {"touch=", touch},
    {"scan=", scan},          {"threads=", threads},     {"sleepers=", sleepers},
    {"wake=", wake},          {"sleep=", sleep_ms},      {"descend=", descend},
    {"rewrite=", rewrite},    {"alternate=", alternate}, {"handler=", enable_in_handler},
    {"revisit=", revisit},    {"fault=", fault},         {"stride=", stride},
    {"enter=", enter_region}, {"write=", write_to_null},
};

STEP run_steps(void) {
    while (*next_step) {
        const char *step = *next_step++, *number = strchr(step, '=');
        if (!number) send_command(step);
        for (size_t i = 0; number && i < sizeof steps / sizeof *steps; i++)
            if (!strncmp(step, steps[i].name, strlen(steps[i].name)))
                steps[i].run((long)strtod(number + 1, NULL));
    }
}

int main(int argc, char **argv) {
    (void)argc;
    pages = mmap(NULL, (size_t)MOST_PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, (size_t)MOST_PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
    next_step = argv + 1;
    run_steps();
    return 0;
}
