#include "model/jit/jit_pool.h"

struct JitPool {
    _Atomic unsigned core_count;
    GMutex lock;
    GQueue spare; // the most recently used first, since it is the likeliest to be in a cache
};

JitPool *jit_pool_new(void) {
    JitPool *pool = g_new0(JitPool, 1);
    g_mutex_init(&pool->lock);
    return pool;
}

void jit_pool_free(JitPool *pool) {
    g_assert(!pool->core_count);
    for (Jit *jit; (jit = g_queue_pop_head(&pool->spare));) jit_free(jit);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

void jit_pool_join(JitPool *pool) {
    pool->core_count++;
}

void jit_pool_leave(JitPool *pool) {
    pool->core_count--;
}

bool jit_pool_is_shared(const JitPool *pool) {
    return pool->core_count > 1;
}

Jit *jit_pool_take(JitPool *pool) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    return g_queue_pop_head(&pool->spare);
}

void jit_pool_give(JitPool *pool, Jit *jit) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    g_queue_push_head(&pool->spare, jit);
}
