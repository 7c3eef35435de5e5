// The lines of a profile's source files: as they were recorded, or else as they are here now.
#pragma once

#include "profile/profile.h"

typedef enum {
    SOURCE_MISSING,   // neither in the profile nor here
    SOURCE_OMITTED,   // on purpose, from the profile and from a view that is passed on
    SOURCE_RECORDED,  // from the profile; the file here is the same, or there is none
    SOURCE_CHANGED,   // from the profile; the file here differs
    SOURCE_UNCHECKED, // from the file here, which may have changed since the recording
} SourceState;

typedef struct {
    SourceState state;
    char *text;
    GPtrArray *lines;
} SourceText;

// Reads each file once, when it is first asked for.
typedef struct {
    Profile *profile;
    GHashTable *texts;
} SourceTexts;

void source_texts_init(SourceTexts *texts, Profile *profile);
void source_texts_clear(SourceTexts *texts);

// Never NULL: a text that cannot be read from the profile counts as not being in it.
const SourceText *source_texts_get(SourceTexts *texts, uint32_t file);

// A line without its end, counted from 1, or NULL. It is untrusted text, and may hold tabs.
const char *source_text_line(const SourceText *text, uint32_t line);
