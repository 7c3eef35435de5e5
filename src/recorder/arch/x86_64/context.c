#include "recorder/arch/x86_64/context.h"

#include "recorder/arch/x86_64/switch.h"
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
_Static_assert(RESULT_NOT_STARTED == SYSCALL_NOT_STARTED, "switch.S agrees");

const uint8_t saved_register_index[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

uint64_t context_vector_mask;
static size_t vector_state_bytes;
static bool has_base_instructions, has_protection_keys;
static uint64_t recorder_fs_base;

const char *arch_init(void) {
    // These come first, since even to report a failure needs the library.
    has_base_instructions = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    __asm__("mov %%fs:0, %0" : "=r"(recorder_fs_base)); // libc keeps the base itself there
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return "this processor has no XSAVE, which the simulator needs";
    __cpuid_count(CPUID_COMPONENT_LEAF, 0, a, b, c, d);
    vector_state_bytes = b;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    context_vector_mask = a & COMPONENTS_UP_TO_AVX512;
    __cpuid_count(7, 0, a, b, c, d);
    has_protection_keys = c & bit_OSPKE;
    return NULL;
}

size_t context_vector_state_bytes(void) {
    return vector_state_bytes;
}

size_t arch_vector_area_bytes(void) {
    enum { FRAME_SLACK_BYTES = 64 }; // the kernel's size for a signal's frame may be rounded up
    return vector_state_bytes + FRAME_SLACK_BYTES;
}

bool context_has_base_instructions(void) {
    return has_base_instructions;
}

// A component whose bit is clear in the area's header is loaded with its initial state. Only MXCSR
// is loaded from the area in any case.
void context_reset_vectors(Context *context) {
    enum { MXCSR_OFFSET = 24, HEADER_OFFSET = 512, HEADER_BYTES = 64 };
    const uint32_t default_mxcsr = 0x1f80; // all exceptions are masked
    memset(context->vector_state + HEADER_OFFSET, 0, HEADER_BYTES);
    memcpy(context->vector_state + MXCSR_OFFSET, &default_mxcsr, sizeof default_mxcsr);
}

void arch_init_context(Context *context, uint8_t *vector_area) {
    *context = (Context){
        .self = context,
        .flags = FLAG_ALWAYS_SET | FLAG_INTERRUPTS,
        .vector_state = vector_area,
        .leave_cache = switch_leave_cache,
        .pinned_components = COMPONENTS_UP_TO_AVX,
    };
    context_reset_vectors(context);
}

void arch_copy_context(Context *to, const Context *from) {
    memcpy(to->registers, from->registers, sizeof to->registers);
    to->flags = from->flags;
    to->pc = from->pc;
    to->fs_base = from->fs_base;
    to->gs_base = from->gs_base;
    to->pinned_components = from->pinned_components;
    memcpy(to->vector_state, from->vector_state, vector_state_bytes);
}

void arch_install_context(Context *context) {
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

void context_load_fs_base(const Context *context) {
    set_fs_base(context->fs_base);
}

void arch_enter_library(void) {
    set_fs_base(recorder_fs_base);
}

void arch_leave_library(void) {
    context_load_fs_base(arch_current_context());
}

GuestAddress arch_thread_pointer(const Context *context) {
    return context->fs_base;
}

void arch_note_thread_pointer(Context *context, GuestAddress pointer) {
    context->fs_base = pointer;
}

AddressRange arch_pointer_registers(const Context *context) {
    return (AddressRange){(uint64_t)&context->fs_base, (uint64_t)(&context->gs_base + 1)};
}

AddressRange arch_vector_registers(const Context *context) {
    uint64_t start = (uint64_t)context->vector_state;
    return (AddressRange){start, start + vector_state_bytes};
}

void arch_restore_protection_keys(uint64_t rights) {
    if (has_protection_keys) __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

uint64_t arch_lift_protection_keys(void) {
    enum { ALLOW_ALL = 0 };
    uint32_t rights = 0;
    if (has_protection_keys) __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    arch_restore_protection_keys(ALLOW_ALL);
    return rights;
}
