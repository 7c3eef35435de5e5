// Keeps the XML of a run well formed, whatever its processes do.
//
// With %p in the file's name, each process has a document, which an exec starts anew. Otherwise all
// share one, which has the first process's head and the errors of all. Where Valgrind leaves a
// document without its end, as after an exec that is not followed, it gets one when the run ends.
#pragma once

#include "cli/valgrind/files.h"
#include "view/text/valgrind_xml.h"

typedef struct XmlLog XmlLog;

// Starts the first process's document.
XmlLog *xml_log_new(ValgrindFiles *files);
// Ends the documents that are still open.
void xml_log_free(XmlLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XmlLog, xml_log_free)

// `process` is the program as the logs name it.
void xml_log_start(XmlLog *log, const ProgramInfo *process);
void xml_log_report(XmlLog *log, const ProgramInfo *process, const MemcheckReport *report,
                    const MemcheckSuppression *suppression);
// These two come before and after the leaks of the last search.
void xml_log_finished(XmlLog *log, const ProgramInfo *process);
void xml_log_end(XmlLog *log, const ProgramInfo *process, const CheckedProgram *program);
