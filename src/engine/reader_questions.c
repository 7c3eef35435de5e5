// Answers what a recorder asks of the host. The thread that asked waits until then.
#include "engine/l1_stage.h"

static void tell_host_pid(L1Visit *visit) {
    SlotControl *control = visit->reader->ring.control;
    pid_t pid = arena_find_lock_holder(visit->run->arena, visit->reader->ring.slot);
    if (pid <= 0) return;
    SimThread *identity = &l1_batch(visit)->identity;
    if (control->tid == control->pid) control->tid = pid;
    control->pid = pid;
    control->host_pid = pid;
    identity->pid = pid;
    identity->tid = control->tid;
    copy_text(identity->name, control->name, sizeof control->name);
}

bool l1_answer(L1Visit *visit, const void *payload) {
    uint64_t question;
    memcpy(&question, payload, sizeof question);
    if (question >= HOST_QUESTION_COUNT) return false;
    if (question == ASK_FOR_HOST_PID) tell_host_pid(visit);
    if (question == ASK_TO_SEAL_RECORDER) recorder_file_seal(visit->run->recorder_file);
    // The definitions that were published before the question have been read by now.
    ring_answer(&visit->reader->ring);
    return true;
}
