#include "engine/arena_memory.h"

#include "base/address_space.h"
#include "base/error.h"
#include "trace/arena.h"
#include "trace/arena_segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

bool memory_file_set_size(int fd, uint64_t size_bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    if (limit.rlim_max < size_bytes) {
        errno = EFBIG;
        return false;
    }
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    bool done = ftruncate(fd, (off_t)size_bytes) == 0;
    setrlimit(RLIMIT_FSIZE, &limit);
    return done;
}

static void *map_file(int fd, uint64_t offset, size_t size_bytes) {
    void *part = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (part == MAP_FAILED) g_error("cannot map memory for the trace (%s)", g_strerror(errno));
    return part;
}

static bool make_segment(ArenaMemory *memory) {
    // A segment is mapped whole, so it may take only a quarter of a limited address space.
    const uint64_t affordable = address_space_limit_bytes() / 4 / SLOT_BYTES;
    memory->slot_count = (uint32_t)CLAMP(affordable, 1, ARENA_SLOTS);
    const int id = shmget(IPC_PRIVATE, slot_offset_bytes(memory->slot_count), SHM_NORESERVE | 0600);
    if (id < 0) return false;
    void *segment = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID,
           NULL); // Linux keeps it, and lets others attach it, until its last user ends
    if (segment == (void *)-1) return false;
    memory->segment = segment;
    ArenaSegmentNote *note = map_file(memory->fd, 0, sizeof *note);
    *note = (ArenaSegmentNote){ARENA_MAGIC, id, memory->slot_count};
    munmap(note, sizeof *note);
    return true;
}

bool arena_memory_open(ArenaMemory *memory, GError **error) {
    const int fd = memfd_create("misscope-trace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return error_set(error, ERROR_FAILED,
                         "cannot make shared memory for the trace (memfd_create: %s); %s",
                         g_strerror(errno),
                         errno == EMFILE ? "raise the limit on open files (ulimit -n)"
                                         : "a container's seccomp filter must allow that call");
    *memory = (ArenaMemory){fd, ARENA_SLOTS, NULL};
    if (memory_file_set_size(fd, slot_offset_bytes(ARENA_SLOTS)) ||
        (memory_file_set_size(fd, sizeof(ArenaSegmentNote)) && make_segment(memory))) {
        // Sealed, because a program that cut it short would crash the host.
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
        return true;
    }
    error_set(error, ERROR_FAILED,
              "cannot make shared memory for the trace, as a file or as a System V segment (%s); "
              "lift the hard limit on the size of files (ulimit -f), or make it a soft one",
              g_strerror(errno));
    close(fd);
    return false;
}

void arena_memory_close(ArenaMemory *memory) {
    if (memory->segment) shmdt(memory->segment);
    close(memory->fd);
}

void *arena_memory_map(const ArenaMemory *memory, uint64_t offset, size_t size_bytes) {
    g_assert(offset + size_bytes <= slot_offset_bytes(memory->slot_count));
    return memory->segment ? memory->segment + offset : map_file(memory->fd, offset, size_bytes);
}

void arena_memory_unmap(const ArenaMemory *memory, void *part, size_t size_bytes) {
    if (part && !memory->segment) munmap(part, size_bytes);
}
