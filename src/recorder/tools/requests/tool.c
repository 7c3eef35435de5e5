// Samples what the program asks of its allocator and of the kernel: how many bytes, for how long,
// and from where. It only watches, so the program runs the same instructions on the same addresses.
#include "recorder/linux/sys.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/requests/blocks.h"
#include "recorder/tools/requests/samples.h"

#include <sys/mman.h>

extern Tool requests_tool;

static void configure(const void *settings, ToolNeeds *needs) {
    (void)settings, (void)needs;
    requests_self = &requests_tool;
}

static void forget_code(AddressRange range) {
    if (modules_remove(range)) unwind_forget_rules();
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    forget_code((AddressRange){mapping->start, mapping->end});
    const Module *module = modules_add(mapping, fd, file_offset);
    // The loader's allocator only lasts until libc's is bound.
    if (module && module->mapping && module->kind != MODULE_LOADER) blocks_hook_allocator(module);
}

static void unmapping(AddressRange range) {
    if (address_map_flags(range.start, range.end) & MAPPING_EXECUTE) forget_code(range);
}

// Returns how much of the new memory only makes up for what the process has given back before. A
// race between threads may lose a call, which does no harm to an estimate.
static uint64_t change_memory(int64_t growth_bytes) {
    static _Atomic uint64_t given_back_bytes;
    const uint64_t before = given_back_bytes;
    const uint64_t retaken = growth_bytes > 0 ? min_u64((uint64_t)growth_bytes, before) : 0;
    given_back_bytes = growth_bytes > 0 ? before - retaken : before - (uint64_t)growth_bytes;
    return retaken;
}

static uint64_t move_break(uint64_t address) {
    static _Atomic uint64_t last_break;
    const uint64_t before = atomic_exchange(&last_break, address);
    return before ? change_memory((int64_t)(address - before)) : 0;
}

static uint64_t bytes_of(const Syscall *call, long result) {
    if (sys_failed(result)) return 0;
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_getrandom:
        return (uint64_t)result;
    case SYS_munmap:
        return change_memory(-(int64_t)call->arguments[1]);
    case SYS_mmap:
        return call->arguments[2] == PROT_NONE ? 0 : change_memory((int64_t)call->arguments[1]);
    case SYS_brk:
        return move_break((uint64_t)result);
    case SYS_madvise: // such pages stay mapped, since they are meant to be used again
        return call->arguments[2] == MADV_DONTNEED ? call->arguments[1] : 0;
    default:
        return 0;
    }
}

// A loop that makes only these calls may be a busy wait, which any message would end (core/spin.h).
static bool may_be_waiting(long number) {
    return number == SYS_sched_yield || number == SYS_clock_gettime || number == SYS_gettimeofday;
}

static long wrap_syscall(Syscall *call) {
    const long result = tool_continue_syscall(call);
    Sampler *sampler = &requests_thread(call->thread)->system_calls;
    if (result == SYSCALL_RESTART || result == SYSCALL_NOT_STARTED || call->replaced_registers ||
        may_be_waiting(call->number))
        return result;
    const uint64_t bytes = bytes_of(call, result);
    if (sampler_skips(call->thread, sampler)) return result;
    RequestMessage message = {.kind = REQUEST_SYSTEM_CALL,
                              .stack = (uint64_t)call->number + 1,
                              .weight = sampler_take(sampler),
                              .amount = bytes};
    format_text(message.system_call, sizeof message.system_call, "%s",
                arch_syscall_name(call->number));
    sample_add_stack(&message, call->thread);
    sample_send(call->thread, &message);
    return result;
}

Tool requests_tool = {
    .name = REQUESTS_TOOL_NAME,
    .thread_state_bytes = sizeof(RequestsThread),
    .configure = configure,
    .wrap_syscall = wrap_syscall,
    .code_mapped = code_mapped,
    .unmapping = unmapping,
};
