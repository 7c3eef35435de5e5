// Two threads take one mutex for each item. The fix adds the items up first, and takes it once.
#include "example.h"

#include <pthread.h>

enum { ITEMS = 50000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *add_items(void *given) {
    const Choice choice = *(Choice *)given;
    const long items = (long)ITEMS * choice.rounds;
    long own = 0;
    for (long i = 1; i <= items; i++) {
        own += i ^ i >> 3;
        if (choice.is_fixed && i < items) continue;
        pthread_mutex_lock(&mutex); // slow
        total += own;
        pthread_mutex_unlock(&mutex);
        own = 0;
    }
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
