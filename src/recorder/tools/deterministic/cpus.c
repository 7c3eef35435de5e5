#include "recorder/tools/deterministic/cpus.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/clock.h"

#include <string.h>

enum { WORD_BITS = 64 };

static unsigned cpu_count;

void pinned_cpus_set_count(unsigned count) {
    cpu_count = count ? count : 1;
}

static uint64_t mask_bytes(void) {
    return round_up(cpu_count, WORD_BITS) / 8;
}

static uint64_t mask_word(uint64_t offset_bytes) {
    const uint64_t bits = cpu_count - min_u64(cpu_count, 8 * offset_bytes);
    return bits >= WORD_BITS ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static long show_mask(GuestAddress mask, uint32_t room_bytes, uint64_t written_bytes) {
    if (room_bytes < mask_bytes()) return -EINVAL;
    for (uint64_t done = 0; done < max_u64(written_bytes, mask_bytes()); done += 8)
        if (!guest_write(mask + done, &(uint64_t){mask_word(done)}, 8)) return -EFAULT;
    return (long)mask_bytes();
}

static bool names_a_cpu(GuestAddress mask, uint32_t size_bytes) {
    for (uint64_t done = 0; done < min_u64(size_bytes, mask_bytes()); done += 8) {
        uint64_t word = 0;
        guest_read(&word, mask + done, min_u64(size_bytes - done, sizeof word));
        if (word & mask_word(done)) return true;
    }
    return false;
}

long pinned_cpus_answer(const Syscall *call, long result) {
    const uint64_t *a = call->arguments;
    if (call->number == SYS_sched_getaffinity && result >= 0)
        return show_mask(a[2], (uint32_t)a[1], (uint64_t)result);
    // The host may lack the CPU that the program has chosen from those that it sees.
    if (call->number == SYS_sched_setaffinity && result == -EINVAL)
        return names_a_cpu(a[2], (uint32_t)a[1]) ? 0 : result;
    if (call->number == SYS_getcpu && result >= 0) {
        const uint32_t cpu = member_of(call->thread)->ordinal % cpu_count, node = 0;
        if (a[0]) guest_write(a[0], &cpu, sizeof cpu);
        if (a[1]) guest_write(a[1], &node, sizeof node);
    }
    return result;
}

const char *pinned_cpus_file(const char *path) {
    static const char *const lists_of_cpus[] = {"/sys/devices/system/cpu/online",
                                                "/sys/devices/system/cpu/possible",
                                                "/sys/devices/system/cpu/present"};
    static char list[16];
    for (size_t i = 0; i < COUNT_OF(lists_of_cpus); i++) {
        if (strcmp(path, lists_of_cpus[i]) != 0) continue;
        if (cpu_count == 1) return "0\n";
        if (!list[0]) format_text(list, sizeof list, "0-%u\n", cpu_count - 1);
        return list;
    }
    return NULL;
}
