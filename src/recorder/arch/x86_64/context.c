#include "recorder/arch/x86_64/context.h"

#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/linux/sys.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>

#define CHECK_OFFSET(field, offset) _Static_assert(offsetof(Context, field) == (offset), #field)
CHECK_OFFSET(self, CONTEXT_SELF);
CHECK_OFFSET(registers, CONTEXT_REGISTERS);
CHECK_OFFSET(flags, CONTEXT_FLAGS);
CHECK_OFFSET(pc, CONTEXT_PC);
CHECK_OFFSET(cursor, CONTEXT_CURSOR);
CHECK_OFFSET(spill, CONTEXT_SPILL);
CHECK_OFFSET(exit, CONTEXT_EXIT);
CHECK_OFFSET(entry, CONTEXT_ENTRY);
CHECK_OFFSET(recorder_sp, CONTEXT_RECORDER_SP);
CHECK_OFFSET(vector_state, CONTEXT_VECTOR_STATE);
CHECK_OFFSET(signal_waiting, CONTEXT_SIGNAL_WAITING);
CHECK_OFFSET(try_sp, CONTEXT_TRY_SP);

enum {
    X87_SSE_AVX_AVX512 = 0xe7,
    MXCSR_OFFSET = 24,
    HEADER_OFFSET = 512,
    DEFAULT_MXCSR = 0x1f80,
    DEFAULT_FLAGS = 0x202,
};

uint64_t context_vector_mask;
static size_t vector_state_bytes;
static bool has_base_instructions, has_protection_keys;
static uint64_t recorder_fs_base;

bool context_probe(void) {
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return false;
    __cpuid_count(0xd, 0, a, b, c, d);
    vector_state_bytes = b;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    context_vector_mask = a & X87_SSE_AVX_AVX512;
    __cpuid_count(7, 0, a, b, c, d);
    has_protection_keys = c & bit_OSPKE;
    has_base_instructions = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    __asm__("mov %%fs:0, %0" : "=r"(recorder_fs_base));
    return true;
}

size_t context_vector_state_bytes(void) {
    return vector_state_bytes;
}

bool context_has_base_instructions(void) {
    return has_base_instructions;
}

void context_reset_vectors(Context *context) {
    // A component whose bit is clear in the header is restored to its initial state.
    memset(context->vector_state + HEADER_OFFSET, 0, 64);
    memcpy(context->vector_state + MXCSR_OFFSET, &(uint32_t){DEFAULT_MXCSR}, 4);
}

void context_init(Context *context, uint8_t *vector_state) {
    *context = (Context){
        .self = context,
        .flags = DEFAULT_FLAGS,
        .vector_state = vector_state,
        .leave_cache = cache_leave,
        .pinned_components = pinned_state_components(),
    };
    context_reset_vectors(context);
}

void context_copy(Context *to, const Context *from) {
    memcpy(to->registers, from->registers, sizeof to->registers);
    to->flags = from->flags;
    to->pc = from->pc;
    to->fs_base = from->fs_base;
    to->gs_base = from->gs_base;
    memcpy(to->vector_state, from->vector_state, vector_state_bytes);
}

void context_install(Context *context) {
    if (has_base_instructions)
        __asm__ volatile("wrgsbase %0" : : "r"(context) : "memory");
    else
        SYS(SYS_arch_prctl, ARCH_SET_GS, context);
}

static void set_fs_base(uint64_t base) {
    if (has_base_instructions)
        __asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
    else
        SYS(SYS_arch_prctl, ARCH_SET_FS, base);
}

void library_enter(void) {
    set_fs_base(recorder_fs_base);
}

void library_leave(void) {
    set_fs_base(context_current()->fs_base);
}

void protection_keys_restore(uint32_t rights) {
    if (has_protection_keys) __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

uint32_t protection_keys_lift(void) {
    uint32_t rights = 0;
    if (has_protection_keys) __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    protection_keys_restore(0);
    return rights;
}
