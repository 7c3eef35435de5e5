// The system calls by which a process takes another user, root or namespace, or gives up rights.
// Each could put the host's files out of reach, so they are parked first (host_files.h).
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler confinement_enter, confinement_set_ids, confinement_change_namespace;

// Before a clone or an unshare with these flags.
void confinement_prepare_namespaces(struct Thread *thread, uint64_t flags);
// Before a prctl with this option.
void confinement_prepare_prctl(struct Thread *thread, int option);
