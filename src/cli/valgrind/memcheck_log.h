// Logs what the heap checker finds in each process as Memcheck would, as text or as XML.
#pragma once

#include "cli/valgrind/xml_log.h"
#include "collect/heap/heap_check.h"

typedef struct {
    ValgrindFiles *files;
    XmlLog *xml;                    // or NULL for text
    SuppressionOutput suppressions; // which the user's answers may change

    // Private.
    pid_t first_pid;                    // the true id of the first process, or 0 before it starts
    const CheckedProgram *last_program; // of the last error, with its thread
    unsigned last_thread;
} MemcheckLog;

HeapListener memcheck_log_listener(MemcheckLog *log);
