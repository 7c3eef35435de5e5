// Sends a program's report (protocol.h), and keeps what it says about the threads.
#pragma once

#include "recorder/tools/allocations/state.h"

// For a new program, which has only this thread.
void report_begin_program(Thread *thread);
// In any other thread, before it runs and at its end. The second returns whether it was the last.
void report_begin_thread(Thread *thread);
bool report_end_thread(Thread *thread);

// Unless it is for an exec, any later call does nothing.
void report_send(Thread *thread, int signal, bool is_exec);
