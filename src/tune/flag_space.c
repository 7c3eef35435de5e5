#include "tune/flag_space.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

enum { SHORT_RANGE = 10, GEOMETRIC_RUNGS = 6, EVEN_RUNGS = 4 };
#define LEFT_ALONE UINT32_MAX

static void knob_free(void *data) {
    Knob *knob = data;
    g_free(knob->text);
    g_ptr_array_unref(knob->values);
    g_free(knob);
}

static guint setting_hash(const void *data) {
    const Setting *setting = data;
    guint hash = 0;
    for (size_t i = 0; i < setting->count; i++)
        hash = (hash * 8191 + setting->choices[i].knob + 1) * 131 + setting->choices[i].value;
    return hash;
}

static gboolean settings_equal(const void *first, const void *second) {
    const Setting *a = first, *b = second;
    return a->count == b->count && memcmp(a->choices, b->choices, a->count * sizeof(Choice)) == 0;
}

FlagSpace *flag_space_new(void) {
    FlagSpace *space = g_new0(FlagSpace, 1);
    space->knobs = g_ptr_array_new_with_free_func(knob_free);
    space->settings = g_hash_table_new_full(setting_hash, settings_equal, g_free, NULL);
    return space;
}

void flag_space_free(FlagSpace *space) {
    g_ptr_array_unref(space->knobs);
    g_hash_table_unref(space->settings);
    g_free(space);
}

// Of a long range, only about ten values are tried at first: the rungs of a ladder. Such a number
// is usually a limit, which matters most while it is small, so most rungs are near the start.
static bool is_on_ladder(const Knob *knob, guint value) {
    guint count = knob->values->len;
    if (!knob->is_range || count <= SHORT_RANGE) return true;
    for (guint rung = 0; rung < GEOMETRIC_RUNGS; rung++)
        if (value + 1 == (guint)lround(pow(count, (double)rung / GEOMETRIC_RUNGS))) return true;
    for (guint rung = 1; rung <= EVEN_RUNGS; rung++)
        if (value + 1 == count * rung / EVEN_RUNGS) return true;
    return false;
}

GArray *flag_space_choices(const FlagSpace *space) {
    GArray *choices = g_array_new(false, false, sizeof(Choice));
    for (Choice choice = {0}; choice.knob < space->knobs->len; choice.knob++) {
        const Knob *knob = flag_space_knob(space, choice.knob);
        for (choice.value = 0; choice.value < knob->values->len; choice.value++)
            if (is_on_ladder(knob, choice.value)) g_array_append_val(choices, choice);
    }
    return choices;
}

// A value for each knob of the space.
static uint32_t *spread(const Setting *setting) {
    guint knob_count = setting->space->knobs->len;
    uint32_t *values = g_new(uint32_t, knob_count + 1);
    for (guint knob = 0; knob < knob_count; knob++) values[knob] = LEFT_ALONE;
    for (size_t i = 0; i < setting->count; i++)
        values[setting->choices[i].knob] = setting->choices[i].value;
    return values;
}

static const Setting *gather(FlagSpace *space, const uint32_t *values) {
    g_autofree Setting *setting = g_malloc0(sizeof *setting + space->knobs->len * sizeof(Choice));
    setting->space = space;
    for (guint knob = 0; knob < space->knobs->len; knob++)
        if (values[knob] != LEFT_ALONE)
            setting->choices[setting->count++] = (Choice){knob, values[knob]};
    Setting *kept = g_hash_table_lookup(space->settings, setting);
    if (kept) return kept;
    kept = g_memdup2(setting, sizeof *setting + setting->count * sizeof(Choice));
    g_hash_table_add(space->settings, kept);
    return kept;
}

const Setting *setting_base(FlagSpace *space) {
    return setting_with(&(Setting){.space = space}, NULL, 0);
}

const Setting *setting_with(const Setting *setting, const Choice *choices, size_t count) {
    g_autofree uint32_t *values = spread(setting);
    for (size_t i = 0; i < count; i++) values[choices[i].knob] = choices[i].value;
    return gather(setting->space, values);
}

const Setting *setting_without(const Setting *setting, const Choice *choices, size_t count) {
    g_autofree uint32_t *values = spread(setting);
    for (size_t i = 0; i < count; i++) values[choices[i].knob] = LEFT_ALONE;
    return gather(setting->space, values);
}

bool setting_has(const Setting *setting, Choice choice) {
    for (size_t i = 0; i < setting->count; i++)
        if (setting->choices[i].knob == choice.knob)
            return setting->choices[i].value == choice.value;
    return false;
}

bool setting_includes(const Setting *setting, const Setting *part) {
    for (size_t i = 0; i < part->count; i++)
        if (!setting_has(setting, part->choices[i])) return false;
    return true;
}

GStrv setting_flags(const Setting *setting) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < setting->count; i++) {
        Choice choice = setting->choices[i];
        g_strv_builder_addv(
            words, flag_space_knob(setting->space, choice.knob)->values->pdata[choice.value]);
    }
    return g_strv_builder_end(words);
}

char *setting_text(const Setting *setting) {
    g_auto(GStrv) flags = setting_flags(setting);
    return text_command_line(flags);
}
