#include "recorder/linux/arena_mapping.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "trace/arena_segment.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

static ArenaSegmentNote segment; // zeros if the arena is a file

uint32_t arena_mapping_slot_count(void) {
    return segment.magic ? (uint32_t)segment.slot_count : ARENA_SLOTS;
}

bool arena_mapping_is_in_reach(void) {
    struct shmid_ds status = {0};
    return !segment.magic || (SYS(SYS_shmctl, segment.segment_id, IPC_STAT, &status) == 0 &&
                              status.shm_segsz == slot_offset_bytes(arena_mapping_slot_count()));
}

// Only the header stays mapped.
static long attach_segment(void) {
    const long start = SYS(SYS_shmat, segment.segment_id, 0, 0);
    if (sys_failed(start))
        recorder_fail(STATUS_FAILED,
                      "cannot attach the trace's shared memory, which a hard limit on the size of "
                      "files (ulimit -f) made a System V segment; make that limit a soft one");
    SYS(SYS_munmap, start + ARENA_HEADER_BYTES, segment.slot_count * SLOT_BYTES);
    return start;
}

bool arena_mapping_open(int fd) {
    // The file stays mapped even if it only holds a note, since that keeps its lock.
    long header = SYS(SYS_mmap, 0, ARENA_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (sys_failed(header) || ((ArenaHeader *)header)->magic != ARENA_MAGIC) return false;
    if (SYS(SYS_lseek, fd, 0, SEEK_END) == sizeof segment) {
        segment = *(const ArenaSegmentNote *)header;
        header = attach_segment();
    }
    recorder.arena = (ArenaHeader *)header;
    recorder.settings = recorder.arena->settings;
    return true;
}
