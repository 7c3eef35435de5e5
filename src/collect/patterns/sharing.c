#include "collect/patterns/sharing.h"

#include "base/pages.h"
#include "collect/patterns/reuse.h"

#include <glib.h>

enum {
    LINE_BITS = 14, // the table follows 2 to this power lines at a time
    MAX_HEAT = 64,  // see SharedLine.heat
    // Threads share few processors, and one can be simulated for this many samples while another
    // waits. So epochs count as close within this many for each thread of the process.
    CLOSE_EPOCHS_PER_THREAD = 64,
};

// What a thread did to a line in one epoch.
typedef struct {
    uint32_t thread, accesses;
    uint64_t epoch, used, written;
    int64_t begun_us, alive_us;
} LineUse;

typedef struct {
    uint64_t key;
    uint32_t heat;   // keeps a busy line in its slot while streams of writes pass
    LineUse uses[2]; // of the last two threads, the latest first
} SharedLine;

struct Sharing {
    GMutex lock;
    SharedLine *lines;
    uint64_t epoch;
    GHashTable *thread_counts; // by pid
    uint32_t last_thread;
};

struct SharingThread {
    Sharing *sharing;
    const SimThread *identity;
    uint32_t id;
    pid_t pid;
    uint64_t close_epochs;
};

Sharing *sharing_new(void) {
    Sharing *sharing = g_new0(Sharing, 1);
    g_mutex_init(&sharing->lock);
    sharing->lines = pages_new(sizeof(SharedLine) << LINE_BITS);
    sharing->thread_counts = g_hash_table_new(NULL, NULL);
    return sharing;
}

void sharing_free(Sharing *sharing) {
    g_mutex_clear(&sharing->lock);
    pages_free(sharing->lines, sizeof(SharedLine) << LINE_BITS);
    g_hash_table_unref(sharing->thread_counts);
    g_free(sharing);
}

static int change_thread_count(const SharingThread *thread, int change) {
    GHashTable *counts = thread->sharing->thread_counts;
    void *key = GINT_TO_POINTER(thread->pid);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key)) + change;
    if (count)
        g_hash_table_insert(counts, key, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(counts, key);
    return count;
}

SharingThread *sharing_thread_begin(Sharing *sharing, const SimThread *identity) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sharing->lock);
    SharingThread *thread = g_new(SharingThread, 1);
    *thread = (SharingThread){sharing, identity, ++sharing->last_thread, identity->pid, 0};
    change_thread_count(thread, 1);
    return thread;
}

void sharing_thread_end(SharingThread *thread) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->sharing->lock);
    change_thread_count(thread, -1);
    g_free(thread);
}

bool sharing_has_company(SharingThread *thread) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->sharing->lock);
    return change_thread_count(thread, 0) > 1;
}

bool sharing_epoch_begin(SharingThread *thread) {
    Sharing *sharing = thread->sharing;
    g_mutex_lock(&sharing->lock);
    sharing->epoch++;
    int thread_count = change_thread_count(thread, 0);
    thread->close_epochs = CLOSE_EPOCHS_PER_THREAD * (uint64_t)thread_count;
    if (thread_count > 1) return true;
    sharing_epoch_end(thread);
    return false;
}

void sharing_epoch_end(SharingThread *thread) {
    g_mutex_unlock(&thread->sharing->lock);
}

// Only a write starts to follow a line. NULL if it is not followed.
static SharedLine *find_line(const SharingThread *thread, uint64_t line_number, bool writes) {
    uint64_t key = reuse_hash(line_number ^ (uint64_t)thread->pid << 42);
    SharedLine *line = &thread->sharing->lines[key >> (64 - LINE_BITS)];
    if (line->key == key) {
        line->heat += line->heat < MAX_HEAT;
        return line;
    }
    if (!writes) return NULL;
    if (line->heat) {
        line->heat--;
        return NULL;
    }
    *line = (SharedLine){.key = key};
    return line;
}

static void start_use(const SharingThread *thread, SharedLine *line) {
    const Sharing *sharing = thread->sharing;
    LineUse *other = &line->uses[1];
    if (line->uses[0].thread != thread->id) *other = line->uses[0];
    const SimThread *own = thread->identity;
    line->uses[0] = (LineUse){.thread = thread->id,
                              .epoch = sharing->epoch,
                              .begun_us = own->begun_us,
                              .alive_us = own->alive_us};
    if (sharing->epoch - other->epoch > thread->close_epochs ||
        MIN(own->alive_us, other->alive_us) <= MAX(own->begun_us, other->begun_us))
        *other = (LineUse){0};
}

uint64_t sharing_access(SharingThread *thread, uint64_t line_number, uint64_t parts, bool writes) {
    SharedLine *line = find_line(thread, line_number, writes);
    if (!line) return 0;
    LineUse *own = &line->uses[0], *other = &line->uses[1];
    if (own->epoch != thread->sharing->epoch) start_use(thread, line);
    own->used |= parts;
    own->written |= writes ? parts : 0;
    // Where they communicate through the line, moving its variables apart would not help.
    bool communicates = own->written & other->used || own->used & other->written;
    // Of a thread that writes the line, only the writes count.
    if (!writes && own->written) return 0;
    // The line cannot leave this thread much more often than the other asks for it.
    bool is_matched = ++own->accesses <= 2 * other->accesses;
    return (writes || other->written) && !communicates && is_matched ? other->used : 0;
}
