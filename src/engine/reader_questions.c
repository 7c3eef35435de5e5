// Answers what a recorder asks of the host. The thread that asked waits until then.
#include "engine/reader_front.h"

static void tell_host_pid(Front *front) {
    SlotControl *control = front->reader->ring.control;
    pid_t pid = arena_find_lock_holder(front->run->arena, front->reader->ring.slot);
    if (pid <= 0) return;
    SimThread *identity = &front_parcel(front)->identity;
    if (control->tid == control->pid) control->tid = pid;
    control->pid = pid;
    control->host_pid = pid;
    identity->pid = pid;
    identity->tid = control->tid;
    copy_text(identity->name, control->name, sizeof control->name);
}

bool front_answer(Front *front, const void *payload) {
    uint64_t question;
    memcpy(&question, payload, sizeof question);
    if (question >= HOST_QUESTION_COUNT) return false;
    if (question == ASK_FOR_HOST_PID) tell_host_pid(front);
    if (question == ASK_TO_SEAL_RECORDER) recorder_file_seal(front->run->recorder_file);
    // The definitions that were published before the question have been read by now.
    ring_answer(&front->reader->ring);
    return true;
}
