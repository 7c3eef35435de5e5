// planted_race same|different: two threads add to one number, under the same GMutex or under
// different ones. It shows that the annotations of GLib hide false races, and no real ones.
#include <glib.h>

static GMutex locks[2];
static int total;

static void *add(void *lock) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(lock);
    total++;
    return NULL;
}

int main(int argc, char **argv) {
    g_assert(argc == 2);
    GThread *other = g_thread_new("other", add, &locks[0]);
    add(&locks[g_str_equal(argv[1], "same") ? 0 : 1]);
    g_thread_join(other);
    return 0;
}
