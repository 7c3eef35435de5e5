#include "recorder/linux/outliving.h"

#include "recorder/recorder.h"

void outliving_note_exit(Thread *thread, bool ends_process) {
    ArenaHeader *arena = recorder.arena;
    if (thread->in_first_process) {
        if (ends_process || thread_is_alone()) atomic_store(&arena->first_process_ended, 1);
        return;
    }
    // The init of a PID namespace is spared. That of bwrap reports the status of the sandboxed
    // program, upon which the first process ends, and only then exits itself.
    if (thread->pid != 1 && atomic_load(&arena->first_process_ended))
        atomic_store(&arena->was_outlived, 1);
}

// A process that was killed from outside has not outlived anything, though it may take a moment to
// die: scripts end with `kill $helper` and do not wait, and Ctrl-C reaches all processes at once.
void outliving_note_death(Thread *thread, const siginfo_t *info, bool is_fault) {
    bool is_own_doing = is_fault || (info->si_code != SI_KERNEL && info->si_pid == thread->pid);
    if (thread->in_first_process || is_own_doing) outliving_note_exit(thread, true);
}
