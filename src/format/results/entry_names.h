// Names for the entries of a JSON file of results, in which no entry is a repeat of another.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *name_field, *fallback_name_field; // the second may be NULL
    const char *parameters_field;                 // an object
    bool name_may_omit_parameters; // otherwise the tool puts all of them into the name itself
} EntryLayout;

// A different name for each entry, or "" for one that has none. Entries of one name get the
// parameters in which they differ, as in "make (jobs=4)", and if that is not enough, a number.
GPtrArray *entry_names(json_t *entries, const EntryLayout *layout);

// `name` for the first of its kind, then "name #2" and so on. The caller frees it.
char *entry_numbered_name(const char *name, guint number);
