// What a search may change. A knob is one line such as -funroll-loops, -O{1,2,3} or -DN={8..256}:
// it is left alone, or adds one of its values to the base's flags. docs/tune.md has the syntax.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { SPACE_MAX_KNOBS = 2000, SPACE_MAX_VALUES = 100000, KNOB_MAX_BYTES = 4096 };

typedef struct {
    char *text;        // as it was written
    GPtrArray *values; // GStrv: the words of each
    bool is_range;     // so neighbouring values are likely to act alike
} Knob;

typedef struct {
    GPtrArray *knobs;
    guint likely_count; // the first knobs, which often matter; 0 if nothing is known of any

    guint value_count;    // of all the knobs
    GHashTable *settings; // every Setting that has been made in this space
} FlagSpace;

FlagSpace *flag_space_new(void);
void flag_space_free(FlagSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlagSpace, flag_space_free)

static inline const Knob *flag_space_knob(const FlagSpace *space, guint index) {
    return space->knobs->pdata[index];
}

typedef struct {
    uint32_t knob, value;
} Choice;

// Every value of every knob, but only a ladder of those of a long range.
GArray *flag_space_choices(const FlagSpace *space);

// Choices of different knobs, in the knobs' order. The space owns its settings and has each only
// once, so equal settings are the same pointer.
typedef struct {
    FlagSpace *space;
    size_t count;
    Choice choices[];
} Setting;

const Setting *setting_base(FlagSpace *space);

// A choice replaces any earlier one of its knob.
const Setting *setting_with(const Setting *setting, const Choice *choices, size_t count);
const Setting *setting_without(const Setting *setting, const Choice *choices, size_t count);

bool setting_has(const Setting *setting, Choice choice);
bool setting_includes(const Setting *setting, const Setting *part);

// Its words, and those as one printable line. The caller frees them.
GStrv setting_flags(const Setting *setting);
char *setting_text(const Setting *setting);
