// The *terms* of an event: what stands between the slashes in cpu/event=0x3c,edge,name=busy/. Most
// set a field of the event's config, whose bits the PMU describes in /sys. A term may also be the
// name of one of the PMU's events, which stands for that event's own terms.
#pragma once

#include "collect/pmu/event.h"

// Applies terms with commas between them to the event and one of its encodings.
bool event_terms_apply(const char *text, HardwareEvent *event, EventEncoding *encoding,
                       GError **error);

// The same in two steps. A name in quotes may hold commas. The caller frees the list.
GStrv event_terms_split(const char *text);
bool event_terms_apply_list(char *const *terms, HardwareEvent *event, EventEncoding *encoding,
                            GError **error);

// Applies the terms of an event that the encoding's PMU names. Those that the PMU writes as
// "term=?" must be among `typed`, the user's own, which this does not apply.
bool event_terms_apply_named(const char *name, char *const *typed, HardwareEvent *event,
                             EventEncoding *encoding, GError **error);

// Whether it is name=, period= or freq=, which every event takes.
bool event_term_is_common(const char *term);

// Reads a raw code such as "r01c2", which can be a term as well as a whole event.
bool raw_code_read(const char *name, uint64_t *config);
