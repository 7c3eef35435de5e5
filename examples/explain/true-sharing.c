// Two threads add to one atomic counter. The fix counts in a local variable, and adds that once.
#include "example.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ITEMS = 100000 };

static atomic_long total;

static void *add_items(void *given) {
    const Choice choice = *(Choice *)given;
    long own = 0;
    for (long i = (long)ITEMS * choice.rounds; i > 0; i--) {
        if (choice.is_fixed)
            own += i ^ i >> 3;
        else
            atomic_fetch_add(&total, i ^ i >> 3); // slow
    }
    atomic_fetch_add(&total, own);
    return NULL;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 100);
    pthread_t thread;
    if (pthread_create(&thread, NULL, add_items, &choice) != 0) return 1;
    add_items(&choice);
    pthread_join(thread, NULL);
    printf("%ld\n", total);
    return 0;
}
