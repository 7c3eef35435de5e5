// Delivers the signals that the recorder's handler has held, as the kernel would have: see
// linux/signals.h. This runs in the dispatcher, with the program's exact state in the Context.
#pragma once

#include "recorder/core/thread.h"

// Makes the context enter the handler of each signal that is due. May end the process.
void signal_delivery_run(Thread *thread);
