// One thread spins until another has finished. The fix sleeps instead. Both threads are kept on one
// processor, as happens whenever a machine has more threads to run than cores.
#define _GNU_SOURCE
#include "example.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { STEPS = 2000000 };

static atomic_bool is_done;
static uint32_t result;

static void *work(void *given) {
    uint32_t mixed = 0;
    for (long i = (long)STEPS * ((Choice *)given)->rounds; i > 0; i--) mixed ^= next_random();
    result = mixed;
    is_done = true;
    return NULL;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 100);
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, &choice) != 0) return 1;
    if (!choice.is_fixed)
        while (!is_done) continue; // slow
    pthread_join(thread, NULL);
    printf("%u\n", result);
    return 0;
}
