// Finds names, lines and code for the kernel under which a recording was made.
//
//     from                           gives              if
//     a vmlinux file                 names, lines, code it has the recording's build id
//     /proc/kallsyms                 names              that kernel is the one that runs now
//     perf's copy of /proc/kallsyms  names              another kernel runs now
//     /proc/kcore                    code               that kernel runs now, and the user is root
#pragma once

#include "samples/recording_facts.h"
#include "symbols/code_file.h"

typedef struct RecordedKernel RecordedKernel;

// Reads the list of symbols. `build_id` is the kernel's, or NULL. It never fails: the CodeFiles say
// why they have no names. `facts` must outlive the result.
RecordedKernel *recorded_kernel_new(const RecordingFacts *facts, const char *build_id);

// The CodeFiles that it gave must be freed first.
void recorded_kernel_free(RecordedKernel *kernel);

// The kernel itself, and one of its loadable modules or BPF programs. `path` is the name that the
// recording has for it, and `build_id` may be NULL. The caller frees the result.
CodeFile *recorded_kernel_open(const RecordedKernel *kernel, const char *path,
                               const char *build_id);
CodeFile *recorded_kernel_open_extension(const RecordedKernel *kernel, const char *path,
                                         const char *build_id);
