// Writes a program's sites as DHAT's file, in version 2 of its format, and DHAT's summary.
#pragma once

#include "collect/allocations/accounts.h"

void dhat_write(GString *text, const ProfiledProgram *program, HeapSubject subject);

// Appends lines for the log.
void dhat_summary(GString *lines, const ProfiledProgram *program, HeapSubject subject);
