#include "recorder/tools/definedness/shared_fill.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"

#include <sys/mman.h>
#include <sys/resource.h>

// The largest block then takes 2,048 mappings, of the 65,530 that a process may have.
enum { FILE_BYTES = 16 << 20 };

typedef enum { FILE_IS_ABSENT, FILE_IS_UNUSABLE, FILE_IS_READY } FileState;

// A private mapping of the file, which is never touched. It is duplicated with mremap, so that the
// program does not have a descriptor of ours.
static uint64_t *original;
static _Atomic FileState state;

void shared_fill_init(void) {
    original = reserve(FILE_BYTES);
}

static bool map_file(long fd, int sharing) {
    return !sys_failed(SYS(SYS_mmap, original, FILE_BYTES, PROT_READ | PROT_WRITE,
                           sharing | MAP_FIXED | MAP_NORESERVE, fd, 0));
}

static bool make_file(void) {
    struct rlimit limit; // to pass it would raise a signal
    if (SYS(SYS_getrlimit, RLIMIT_FSIZE, &limit) || limit.rlim_cur < FILE_BYTES) return false;
    long fd = SYS(SYS_memfd_create, "undefined", MFD_CLOEXEC);
    if (sys_failed(fd)) return false;
    bool is_mapped = !SYS(SYS_ftruncate, fd, FILE_BYTES) && map_file(fd, MAP_SHARED);
    for (size_t i = 0; is_mapped && i < FILE_BYTES / sizeof *original; i++)
        original[i] = UINT64_MAX;
    is_mapped = is_mapped && map_file(fd, MAP_PRIVATE);
    SYS(SYS_close, fd);
    SYS(SYS_madvise, original, FILE_BYTES, MADV_DONTDUMP);
    return is_mapped;
}

bool shared_fill_map(AddressRange pages) {
    if (recorder.filtered) return false;
    FileState absent = FILE_IS_ABSENT;
    if (atomic_compare_exchange_strong(&state, &absent, FILE_IS_UNUSABLE) && make_file())
        state = FILE_IS_READY;
    if (state != FILE_IS_READY) return false;
    for (GuestAddress at = pages.start; at < pages.end; at += FILE_BYTES) {
        uint64_t size_bytes = min_u64(pages.end - at, FILE_BYTES);
        if (sys_failed(SYS(SYS_mremap, original, size_bytes, size_bytes,
                           MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, at)))
            return false;
    }
    return true;
}
