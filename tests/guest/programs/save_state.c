// save_state: checks that the processor's state is no larger than CPUID and XCR0 say, wherever the
// program can meet it. It passes natively, and must pass on a processor that is only pretended.
#include "../cases/check.h"

#include <cpuid.h>
#include <sys/auxv.h>

enum { HEADER = 512, HEADER_END = 576, UNTOUCHED = 0xa5, CARRY = 1 };

static _Alignas(64) unsigned char area[64 * 1024];
static _Alignas(64) __thread unsigned char own_area[sizeof area];
static uint64_t enabled;
static size_t needed_bytes = HEADER_END;

static uint64_t xgetbv(unsigned number) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(number));
    return (uint64_t)high << 32 | low;
}

static void find_size(void) {
    unsigned size, offset, c, d;
    enabled = xgetbv(0);
    for (unsigned component = 2; component < 63; component++) {
        __cpuid_count(0xd, component, size, offset, c, d);
        if ((enabled >> component & 1) && offset + size > needed_bytes)
            needed_bytes = offset + size;
    }
    __cpuid_count(0xd, 0, c, size, offset, d);
    CHECK(needed_bytes <= size);
}

static void check_area(unsigned char *start) {
    uint64_t header[2];
    memcpy(header, start + HEADER, sizeof header);
    CHECK(!(header[0] & ~enabled) && !(header[1] & ~enabled << 1 >> 1));
    for (size_t i = needed_bytes; i < sizeof area; i++) CHECK(start[i] == UNTOUCHED);
}

// Asks for every component. The registers of the mask and the flags must stay as they were.
#define SAVE(start, instructions)                                                                  \
    do {                                                                                           \
        uint64_t a = ~0UL, d = ~0UL, flags;                                                        \
        memset(start, UNTOUCHED, sizeof area);                                                     \
        memset((start) + HEADER, 0, HEADER_END - HEADER);                                          \
        __asm__ volatile("stc; " instructions "; setc %b2"                                         \
                         : "+a"(a), "+d"(d), "=q"(flags)                                           \
                         : "D"(start)                                                              \
                         : "r10", "r11", "memory");                                                \
        CHECK(a == ~0UL && d == ~0UL && (flags & CARRY));                                          \
        check_area(start);                                                                         \
    } while (0)

// `newer` says that the real processor has xsaveopt, xsavec and xgetbv(1), whatever CPUID says.
static void check_saving(int newer) {
    SAVE(area, "xsave (%%rdi)");
    SAVE(area, "xsave64 area(%%rip)");
    SAVE(area, "xsave 2(%%rdi, %%rax, 2)");
    SAVE(area, "xsave 1(%%rdi, %%rdx); xrstor 1(%%rdi, %%rax)");
    SAVE(area,
         "mov %%rdi, %%r11; xor %%r10d, %%r10d; stc; xsave64 (%%r11, %%r10); xrstor64 (%%r11)");
    SAVE(own_area, "xsave %%fs:own_area@tpoff");
    if (!newer) return;
    SAVE(area, "xsaveopt (%%rdi)");
    SAVE(area, "xsavec64 (%%rdi); xrstor64 (%%rdi)");
    CHECK(!(xgetbv(1) & ~enabled));
}

static void check_fault_and_frame(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    CHECK(registers_of(context)[REG_RAX] == -1);
    registers_of(context)[REG_RIP] += 3;
    const char *state = (const char *)((ucontext_t *)context)->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *description = (const void *)(state + HEADER - sizeof *description);
    CHECK(!(description->xstate_bv & ~enabled) && description->xstate_size <= needed_bytes + 64);
}

static void check_signals(void) {
    // libc works this out from the auxiliary vector or from CPUID. The rest is for the handler.
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 512;
    use_alternate_stack(map_pages(16, READ_WRITE), size < 2048 ? 2048 : size, 0);
    on_signal(SIGSEGV, check_fault_and_frame, SA_ONSTACK);
    __asm__ volatile("xsave (%%rdi)" : : "a"(~0UL), "d"(~0UL), "D"(0) : "memory");
}

static void check_kernels_answers(void) {
    enum { GET_SUPPORTED = 0x1021, REQUEST = 0x1023, TILES = 18, KEYS = 9 };
    uint64_t supported = 0;
    syscall(SYS_arch_prctl, GET_SUPPORTED, &supported);
    CHECK(!(supported & ~enabled));
    CHECK((enabled >> TILES & 1) || syscall(SYS_arch_prctl, REQUEST, TILES) < 0);
    CHECK((enabled >> KEYS & 1) || pkey_alloc(0, 0) < 0);
}

int main(int argc, char **argv) {
    find_size();
    check_saving(argc > 1 && !strcmp(argv[1], "newer"));
    check_signals();
    check_kernels_answers();
    printf("components %lu\n", enabled);
    return 0;
}
