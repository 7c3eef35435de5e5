// Programs that use the clock in the way that the argument names. Only some fit their work to it.
#include "misscope.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t has_rung;

static void ring(int signal) {
    has_rung = signal;
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// Two instructions for each round. The pinned clock counts one as a nanosecond.
static void spin(long rounds) {
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

int main(int count, char **words) {
    const char *way = words[count - 1];
    double start_ms = now_ms();
    if (!strcmp(way, "until")) {
        while (now_ms() < start_ms + 5) spin(5000);
    } else if (!strcmp(way, "tenfold")) {
        for (long rounds = 1; now_ms() < start_ms + 1; rounds *= 10) spin(rounds);
    } else if (!strcmp(way, "alarm")) {
        signal(SIGALRM, ring);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 400000}, NULL);
        while (!has_rung) spin(5000);
    } else if (!strcmp(way, "regions")) {
        misscope_begin("loop");
        while (now_ms() < start_ms + 5) {
            misscope_begin("step");
            spin(5000);
            misscope_end("step");
        }
        misscope_end("loop");
    } else if (!strcmp(way, "deadline")) {
        for (int i = 0; i < 500 && now_ms() < start_ms + 20; i++) spin(5000);
    } else if (!strcmp(way, "cached")) {
        if (access("cache", F_OK) != 0) spin(2500000);
        fclose(fopen("cache", "w"));
    } else {
        spin(2500000);
    }
    printf("%f ms\n", now_ms() - start_ms);
    return 0;
}
