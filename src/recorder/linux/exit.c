#include "recorder/linux/exit.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

long exit_thread(Syscall *call) {
    if (!recorder.filtered && !signals_block(true)) return SYSCALL_NOT_STARTED;
    modes_add_progress(call->thread);
    TOOLS_CALL(thread_ends, call->thread);
    thread_close(call->thread);
    thread_exit(call->thread, (long)call->arguments[0]);
}

void exit_publish_other_threads(const Thread *thread) {
    if (thread->own_process) return;
    recorder_lock();
    cache_evict_threads();
    recorder_unlock();
}

void exit_prepare_to_end_process(Thread *thread) {
    exit_publish_other_threads(thread);
    modes_end_process(thread);
    thread->ring.control->ends_process = true;
    TOOLS_CALL(thread_ends, thread);
    thread_close(thread);
}

long exit_whole_process(Syscall *call) {
    exit_prepare_to_end_process(call->thread);
    SYS_FOR_PROGRAM(SYS_exit_group, call->arguments[0]);
    // A filter has refused the call. The slot is closed, so the program cannot go on.
    for (;;) SYS(SYS_exit_group, call->arguments[0]);
}
