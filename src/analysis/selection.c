#include "analysis/selection.h"

#include "analysis/typed_names.h"
#include "base/error.h"
#include "base/short_name.h"
#include "base/suggest.h"
#include "format/callgrind/valgrind_events.h"
#include "profile/shown_names.h"

#include <string.h>

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

// What is left of an event's name when all that makes no difference is taken away.
static char *event_essence(const char *name) {
    static const char *const aliases[][2] = {{"cpu-cycles", "cycles"},
                                             {"branch-instructions", "branches"},
                                             {"branch-miss", "branch-misses"}};
    g_autofree char *bare = g_strstrip(g_strdup(name));
    if (g_str_has_suffix(bare, ":u")) bare[strlen(bare) - 2] = '\0';
    name = bare;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_ascii_strcasecmp(name, aliases[i][0]) == 0) name = aliases[i][1];
    for (const ValgrindEvent *event = valgrind_events; event->ours; event++)
        if (g_ascii_strcasecmp(name, event->valgrind) == 0) name = event->ours;
    GString *essence = g_string_new(NULL);
    for (; *name; name++)
        if (!g_ascii_ispunct(*name)) g_string_append_c(essence, g_ascii_tolower(*name));
    return g_string_free(essence, false);
}

int selection_find_event(const Profile *profile, const char *name) {
    int found = profile_find_event(profile, name);
    g_autofree char *wanted = event_essence(name);
    for (uint32_t event = 0; found < 0 && event < profile->events.count; event++) {
        g_autofree char *essence = event_essence(profile_event(profile, event)->name);
        if (strcmp(essence, wanted) == 0) found = (int)event;
    }
    // "cycles" also finds perf's "cycles:ppp".
    g_autofree char *before_modifiers = g_strconcat(name, ":", NULL);
    for (uint32_t event = 0; found < 0 && event < profile->events.count; event++)
        if (g_str_has_prefix(profile_event(profile, event)->name, before_modifiers))
            found = (int)event;
    return found;
}

uint32_t selection_default_event(const Profile *profile) {
    int cycles = selection_find_event(profile, "cycles");
    return cycles >= 0 && profile_event(profile, (uint32_t)cycles)->total ? (uint32_t)cycles : 0;
}

static bool no_such_event(const Profile *profile, const char *name, GError **error) {
    g_autofree const char **names = g_new0(const char *, profile->events.count + 1);
    for (uint32_t event = 0; event < profile->events.count; event++)
        names[event] = profile_event(profile, event)->name;
    g_autofree char *near = suggest_names(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return error_set(error, ERROR_BAD_INPUT, "the profile has no event '%s'%s%s", name,
                     *near ? near : "; it has ", *near ? "" : all);
}

static void add_event(Selection *selection, uint32_t event) {
    for (uint32_t i = 0; i < selection->event_count; i++)
        if (selection->events[i] == event) return;
    selection->events[selection->event_count++] = event;
}

// Splits at commas, but not at those of a signature, a template or a pmu/term,term/ event.
static GPtrArray *split_list(const char *list, bool slashes_enclose) {
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    int depth = 0;
    bool enclosed = false;
    for (const char *start = list, *at = list;; at++) {
        depth = MAX(0, depth + (*at == '(' || *at == '<') - (*at == ')' || *at == '>'));
        enclosed ^= slashes_enclose && *at == '/';
        if (*at && (*at != ',' || depth || enclosed)) continue;
        g_ptr_array_add(items, g_strstrip(g_strndup(start, (gsize)(at - start))));
        if (!*at) return items;
        start = at + 1;
    }
}

bool selection_set_events(Selection *selection, const Profile *profile, char *const *lists,
                          GError **error) {
    selection->event_count = 0;
    for (; lists && *lists; lists++) {
        g_autoptr(GPtrArray) names = split_list(*lists, true);
        for (guint i = 0; i < names->len; i++) {
            int found = selection_find_event(profile, names->pdata[i]);
            if (found >= 0)
                add_event(selection, (uint32_t)found);
            else if (strcmp(names->pdata[i], "all") != 0)
                return no_such_event(profile, names->pdata[i], error);
            for (uint32_t event = 0; found < 0 && event < profile->events.count; event++)
                add_event(selection, event);
        }
    }
    if (!selection->event_count) add_event(selection, selection_default_event(profile));
    return true;
}

static bool number_is(uint32_t number, const char *text) {
    return g_ascii_string_to_unsigned(text, 10, number, number, NULL, NULL);
}

static bool command_matches(const Profile *profile, uint32_t thread, const char *pattern) {
    return g_pattern_match_simple(pattern, profile_thread(profile, thread)->name);
}

static bool pid_matches(const Profile *profile, uint32_t thread, const char *pattern) {
    return number_is(profile_thread(profile, thread)->pid, pattern);
}

static bool tid_matches(const Profile *profile, uint32_t thread, const char *pattern) {
    return number_is(profile_thread(profile, thread)->tid, pattern);
}

static bool dso_matches(const Profile *profile, uint32_t function, const char *pattern) {
    const char *path = profile_binary(profile, profile_function(profile, function)->binary)->path;
    return g_pattern_match_simple(pattern, path) ||
           g_pattern_match_simple(pattern, path_base_name(path));
}

static bool symbol_matches(const Profile *profile, uint32_t function, const char *pattern) {
    const char *name = profile_function(profile, function)->name;
    return symbol_is_named(name, pattern) || g_pattern_match_simple(pattern, name) ||
           short_name_matches(name, pattern) ||
           g_pattern_match_simple(pattern, profile_short_symbol(profile, name));
}

typedef struct {
    const char *list, *noun, *sort_key;
    bool (*matches)(const Profile *profile, uint32_t id, const char *pattern);
    bool **kept;
    uint32_t count;
} AppliedFilter;

static bool apply_filter(const Profile *profile, const AppliedFilter *filter, GError **error) {
    g_autoptr(GPtrArray) patterns = split_list(filter->list, false);
    g_autofree bool *kept = g_new0(bool, filter->count);
    for (guint i = 0; i < patterns->len; i++) {
        bool any = false;
        for (uint32_t id = 0; id < filter->count; id++)
            if (filter->matches(profile, id, patterns->pdata[i])) any = kept[id] = true;
        // Failing that, a symbol is read as loosely as `annotate` reads it.
        if (!any && filter->matches == symbol_matches)
            any = mark_named_functions(profile, NULL, patterns->pdata[i], kept);
        if (!any)
            return error_set(error, ERROR_BAD_INPUT,
                             "the profile has no %s '%s'; `misscope report --sort %s` lists them",
                             filter->noun, (char *)patterns->pdata[i], filter->sort_key);
    }
    for (uint32_t id = 0; *filter->kept && id < filter->count; id++)
        kept[id] &= (*filter->kept)[id];
    g_free(*filter->kept);
    *filter->kept = g_steal_pointer(&kept);
    return true;
}

bool selection_set_filters(Selection *selection, const Profile *profile, const Filters *filters,
                           GError **error) {
    uint32_t threads = profile->threads.count, functions = profile->functions.count;
    const AppliedFilter table[] = {
        {filters->commands, "command", "comm", command_matches, &selection->threads, threads},
        {filters->pids, "process", "process", pid_matches, &selection->threads, threads},
        {filters->tids, "thread", "thread", tid_matches, &selection->threads, threads},
        {filters->dsos, "shared object", "dso", dso_matches, &selection->functions, functions},
        {filters->symbols, "symbol", "symbol", symbol_matches, &selection->functions, functions},
    };
    selection_clear(selection);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].list && !apply_filter(profile, &table[i], error)) return false;
    return true;
}

void selection_clear(Selection *selection) {
    g_clear_pointer(&selection->threads, g_free);
    g_clear_pointer(&selection->functions, g_free);
}

const char *const selection_data_events[] = {
    "L1-dcache-load-misses", "L1-dcache-store-misses", "L2-misses", "cache-misses",
    "L1-dTLB-load-misses",   "dTLB-load-misses",       NULL,
};

void selection_prefer_data_event(Selection *selection, const Profile *profile) {
    if (strcmp(profile->count_source, "simulated") != 0 ||
        g_str_has_suffix(profile_event(profile, selection->events[0])->name, "-misses"))
        return;
    for (const char *const *name = selection_data_events; *name; name++) {
        int event = profile_find_event(profile, *name);
        if (event < 0) continue;
        selection->events[0] = (uint32_t)event;
        return;
    }
}
