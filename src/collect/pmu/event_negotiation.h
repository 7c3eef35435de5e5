// Finds the form in which this kernel, on this processor and for this user, takes an event. None of
// them says in advance what it takes, so the possible forms are opened in turn.
#pragma once

#include "collect/pmu/event.h"

// Finds out whether the event can be counted, for a thread or else for whole CPUs, by opening it.
// One that asks for precision, or whose PMU only samples, must also be fit for sampling.
//
// It adjusts the encodings to what works: whether guests can be left out, user mode alone where no
// mode was chosen and the kernel may not be watched (`kernel_denied`), and only those kinds of core
// that have the event. Otherwise it sets `unavailable` and returns false. Every event must go
// through this before it is opened.
bool hardware_event_negotiate(HardwareEvent *event, bool whole_cpus);

// Adjusts a negotiated event's encoding, whose `attr` now says how to sample it, to what the kernel
// takes: the precision of :P, and what AMD's IBS needs. The PMU becomes the one that will take the
// samples. If nothing works, opening it will give the error.
void hardware_event_fit_sampling(const HardwareEvent *event, EventEncoding *encoding,
                                 bool whole_cpus);
