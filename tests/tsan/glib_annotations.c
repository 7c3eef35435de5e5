// Tells ThreadSanitizer how GLib orders threads. GLib's locks are futexes and atomic instructions
// in a library that is not instrumented, so ThreadSanitizer cannot see them, and would take
// everything that they protect for a race.
//
// cmake/thread_sanitizer.cmake finds each WRAP() here, and has the linker send our calls of that
// function to the wrapper. If the host begins to use another of GLib's primitives, such as GCond,
// false races will show until it is added.
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define WRAP(Result, name, ...)                                                                    \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

// Announcing a mutex as one also makes ThreadSanitizer check the order in which they are taken.

WRAP(void, g_mutex_lock, GMutex *mutex) {
    __tsan_mutex_pre_lock(mutex, 0);
    __real_g_mutex_lock(mutex);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

WRAP(gboolean, g_mutex_trylock, GMutex *mutex) {
    __tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);
    gboolean is_taken = __real_g_mutex_trylock(mutex);
    __tsan_mutex_post_lock(
        mutex, __tsan_mutex_try_lock | (is_taken ? 0 : __tsan_mutex_try_lock_failed), 0);
    return is_taken;
}

WRAP(void, g_mutex_unlock, GMutex *mutex) {
    __tsan_mutex_pre_unlock(mutex, 0);
    __real_g_mutex_unlock(mutex);
    __tsan_mutex_post_unlock(mutex, 0);
}

WRAP(void, g_mutex_clear, GMutex *mutex) {
    __tsan_mutex_destroy(mutex, 0);
    __real_g_mutex_clear(mutex);
}

// The macros g_once() and g_once_init_enter() first test their word with an acquiring load, which
// is compiled into our code and so is seen. Only GLib's releasing store is missing.

typedef struct {
    GOnce *once;
    GThreadFunc function;
    void *argument;
} OnceCall;

static void *run_once(void *data) {
    const OnceCall *call = data;
    void *result = call->function(call->argument);
    __tsan_release((void *)&call->once->status);
    return result;
}

WRAP(void *, g_once_impl, GOnce *once, GThreadFunc function, void *argument) {
    void *result = __real_g_once_impl(once, run_once, &(OnceCall){once, function, argument});
    __tsan_acquire((void *)&once->status);
    return result;
}

WRAP(gboolean, g_once_init_enter, volatile void *location) {
    gboolean is_first = __real_g_once_init_enter(location);
    __tsan_acquire((void *)location);
    return is_first;
}

WRAP(void, g_once_init_leave, volatile void *location, gsize result) {
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, result);
}

// Whichever thread drops the last reference to a box comes after all that dropped one before. It
// runs the function that clears the box, and then frees the memory inside GLib.

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box) {
    __tsan_acquire(box);
    if (clear_box) clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear) {
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, acquire_and_clear);
}

WRAP(void, g_atomic_rc_box_release, void *box) {
    __wrap_g_atomic_rc_box_release_full(box, NULL);
}
