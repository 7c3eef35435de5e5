// The process group in which a job's commands run, so that they can be killed with all that they
// have started. It is shared between the two processes of a worker (supervisor.h): the measuring
// process begins and ends each run, and the supervisor steps in when one takes too long.
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct RunGroup RunGroup;

// The supervisor makes it before it forks the measuring process.
RunGroup *run_group_new(GError **error);
void run_group_free(RunGroup *group);

// Restarts the clock, and moves the calling process into the group for its children to inherit.
void run_group_begin_run(RunGroup *group);

// Where to store the command's process id, since the command may make a group of its own.
volatile pid_t *run_group_command_id(RunGroup *group);

// Moves the calling process out again, and kills what the run has left behind.
void run_group_end_run(RunGroup *group);

// For how long the present run has lasted; 0 between runs.
double run_group_elapsed_s(const RunGroup *group);

// Ends the present run by killing the command and everything in the group.
void run_group_kill(RunGroup *group);
