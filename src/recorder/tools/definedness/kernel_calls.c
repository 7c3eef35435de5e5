#include "recorder/tools/definedness/kernel_calls.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/definedness/instrumentation.h"
#include "recorder/tools/definedness/kernel_reads.h"
#include "recorder/tools/definedness/kernel_rules.h"
#include "recorder/tools/definedness/kernel_writes.h"
#include "recorder/tools/definedness/queued_io.h"
#include "recorder/tools/definedness/reports.h"
#include "recorder/tools/heap/kernel_buffers.h"

#include <string.h>

// Most parameters are ints, whose registers may hold anything above them. So only the low half of
// each is checked.
static void check_arguments(const Syscall *call, const KernelRule *rule) {
    const char *name = rule->parameters;
    for (unsigned i = 0; *name; i++) {
        const size_t length = strcspn(name, " ");
        RegisterShadow shadow = registers_syscall_argument(call->thread, i);
        if ((uint32_t)shadow.undefined) {
            char own[HEAP_DETAIL_BYTES] = "", whole[HEAP_DETAIL_BYTES];
            memcpy(own, name, length);
            format_text(whole, sizeof whole, "%s(%s)", arch_syscall_name(call->number), own);
            report_value(call->thread, USE_AS_ARGUMENT, BY_KERNEL, whole, shadow.origin);
        }
        name += length + (name[length] == ' ');
    }
}

static void check_buffer(Thread *thread, const KernelRange *range) {
    if (range->is_path)
        kernel_reads_check_string(thread, range->name, range->start, range->size_bytes);
    else if (!range->is_written)
        kernel_reads_check_bytes(thread, range->name, range->start, range->size_bytes);
}

void kernel_calls_check(const Syscall *call) {
    const KernelRule *rule = kernel_rule_for(call->number);
    if (rule) check_arguments(call, rule);
    kernel_buffers_visit(call, check_buffer);
    kernel_reads_check(call);
}

long kernel_calls_wrap(Syscall *call) {
    if (call->number == SYS_io_uring_enter) queued_io_define_submitted(call->thread);
    // A child of fork may not come back this way, and its parent's memory is then no longer its
    // own.
    if (call->number == SYS_clone || call->number == SYS_clone3) kernel_writes_define(call, 0);
    const long result = tool_continue_syscall(call);
    if (call->replaced_registers) {
        registers_define_all(call->thread);
    } else if (result != SYSCALL_NOT_STARTED) {
        kernel_writes_define(call, result);
        if (!sys_failed(result)) queued_io_note_call(call, result);
    }
    return result;
}
