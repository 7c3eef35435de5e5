#pragma once

#include "analysis/explain/bill.h"

// What a system call is for, as far as that decides whose finding it is.
typedef enum {
    KERNEL_SERVES,
    KERNEL_MAPS,   // memory, or gives it back
    KERNEL_SLEEPS, // until another thread wakes it, or wakes one
    KERNEL_YIELDS,
    KERNEL_MUST, // do as much however it is asked, as to list a folder or to end the process
} KernelWork;

KernelWork kernel_work_of(const char *system_call);

// The bill counts system calls. Calls of one family that have the same cure are one finding.
void report_system_calls(const CallCase *with, const Bill *bill);
