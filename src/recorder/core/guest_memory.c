#include "recorder/core/guest_memory.h"

#include "recorder/arch.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/numbers.h"

#include <string.h>

bool guest_read(void *to, GuestAddress from, size_t size_bytes) {
    return arch_copy_until_fault(to, (const void *)from, size_bytes) == 0;
}

bool guest_write(GuestAddress to, const void *from, size_t size_bytes) {
    size_t written_bytes = size_bytes - arch_copy_until_fault((void *)to, from, size_bytes);
    TOOLS_CALL(memory_written, to, written_bytes);
    return written_bytes == size_bytes;
}

bool guest_read_string(char *to, GuestAddress from, size_t size_bytes) {
    // The page after the string may not be mapped, and an aligned step never reaches into it.
    enum { STEP_BYTES = 256 };
    size_t done = 0;
    while (done < size_bytes) {
        size_t step = min_u64(size_bytes - done, STEP_BYTES - (from + done) % STEP_BYTES);
        if (!guest_read(to + done, from + done, step)) break;
        if (memchr(to + done, 0, step)) return true;
        done += step;
    }
    to[min_u64(done, size_bytes - 1)] = 0;
    return false;
}
