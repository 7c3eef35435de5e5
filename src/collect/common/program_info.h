// Who a program of the run is: one executable in one process, from an exec or a fork to the next
// exec or the end.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent_pid;
    bool is_forked;   // and so it runs its parent's executable
    int64_t begun_us; // later for each program that one process runs
    char *folder;     // where it started
    GStrv command;
    GStrv variables; // NAME=VALUE, for those of the wanted ones that it started with; or NULL
} ProgramInfo;

// Sets the last three from a description, as recorder/tools/common/protocol.h defines that. Any
// bytes will do.
void program_info_read(ProgramInfo *info, const char *description, size_t size_bytes);

// A child of fork, which has no pid yet.
ProgramInfo program_info_fork(const ProgramInfo *parent);

void program_info_clear(ProgramInfo *info);
