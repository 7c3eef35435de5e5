// What is known of where and when samples were taken. It decides which of this machine's files may
// be trusted to name them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    HOST_UNKNOWN, // the recording does not say, as when it was cut off
    HOST_SAME,    // this machine, under the kernel that runs now
    HOST_OTHER,
} RecordingHost;

typedef struct {
    bool is_live; // misscope is taking the samples, so their processes may still be running
    RecordingHost host;
    int64_t ended_s;           // since 1970; 0 if it is not known
    int64_t processes_began_s; // likewise: no process of the recording is older

    // The kernel is loaded at another address at each boot. So a recording gives the address of one
    // of its symbols, the *anchor*, from which all the others follow. These are NULL and 0 if it
    // does not.
    char *kernel_anchor;
    uint64_t kernel_anchor_address;
    uint64_t kernel_end_address;
} RecordingFacts;
