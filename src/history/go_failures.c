#include "history/go_failures.h"

#include "format/results/go_name.h"

#include <string.h>

bool go_is_failure_series(const SeriesKey *key) {
    return strcmp(key->metric, GO_TIME_METRIC) == 0;
}

// The parts of a stored name. Each is "" if the name lacks it.
typedef struct {
    char *package;
    const char *benchmark;
} GoName;

static void name_clear(GoName *name) {
    g_free(name->package);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GoName, name_clear)

static GoName split_name(const char *stored) {
    const char *benchmark = go_name_after_package(stored);
    if (!benchmark)
        return (GoName){g_strdup(strcmp(stored, GO_UNKNOWN_NAME) == 0 ? "" : stored), ""};
    size_t package_length =
        benchmark > stored ? (size_t)(benchmark - stored) - 1 : 0; // less a separator
    return (GoName){g_strndup(stored, package_length), benchmark};
}

static char *scope_text(const char *machine, const char *package, const char *benchmark,
                        size_t length) {
    return g_strdup_printf("%s\n%s\n%.*s", machine, package, (int)length, benchmark);
}

// `visit` is given each scope of the first `length` bytes of the benchmark's name, and must free
// it.
typedef void ScopeVisitor(GHashTable *table, char *scope, void *data);

static void visit_scopes(const SeriesKey *key, const GoName *name, size_t length,
                         ScopeVisitor *visit, GHashTable *table, void *data) {
    const char *machines[] = {"", key->machine}, *packages[] = {"", name->package};
    for (int i = 0; i < (*key->machine ? 2 : 1); i++)
        for (int j = 0; j < (*name->package ? 2 : 1); j++)
            visit(table, scope_text(machines[i], packages[j], name->benchmark, length), data);
}

typedef struct {
    const char *cpu_model;
    void *data;
} FiledSeries;

struct GoSeries {
    GHashTable *candidates; // from a scope to an array of FiledSeries
};

GoSeries *go_series_new(void) {
    GoSeries *all = g_new(GoSeries, 1);
    all->candidates =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return all;
}

void go_series_free(GoSeries *all) {
    g_hash_table_unref(all->candidates);
    g_free(all);
}

static void add_candidate(GHashTable *table, char *scope, void *candidate) {
    GArray *candidates = g_hash_table_lookup(table, scope);
    if (candidates)
        g_free(scope);
    else
        g_hash_table_insert(table, scope,
                            candidates = g_array_new(false, false, sizeof(FiledSeries)));
    g_array_append_vals(candidates, candidate, 1);
}

void go_series_add(GoSeries *all, const SeriesKey *key, void *data) {
    if (!go_is_failure_series(key)) return;
    g_auto(GoName) name = split_name(key->benchmark);
    size_t length = strlen(name.benchmark), stem_length = go_name_stem_length(name.benchmark);
    FiledSeries candidate = {key->cpu_model, data};
    if (length) visit_scopes(key, &name, length, add_candidate, all->candidates, &candidate);
    if (stem_length < length)
        visit_scopes(key, &name, stem_length, add_candidate, all->candidates, &candidate);
}

void *go_series_find(const GoSeries *all, const SeriesKey *failure) {
    g_auto(GoName) name = split_name(failure->benchmark);
    g_autofree char *scope =
        scope_text(failure->machine, name.package, name.benchmark, strlen(name.benchmark));
    const GArray *candidates = g_hash_table_lookup(all->candidates, scope);
    void *found = NULL;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const FiledSeries *candidate = &g_array_index(candidates, FiledSeries, i);
        if (*failure->cpu_model && strcmp(failure->cpu_model, candidate->cpu_model) != 0) continue;
        if (found) return NULL;
        found = candidate->data;
    }
    return found;
}

struct GoSuccesses {
    GHashTable *newest; // from a scope to a commit's index, plus 1
};

GoSuccesses *go_successes_new(void) {
    GoSuccesses *successes = g_new(GoSuccesses, 1);
    successes->newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return successes;
}

void go_successes_free(GoSuccesses *successes) {
    g_hash_table_unref(successes->newest);
    g_free(successes);
}

static void note_success(GHashTable *newest, char *scope, void *commit) {
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(newest, scope));
    g_hash_table_insert(newest, scope, GUINT_TO_POINTER(MAX(earlier, GPOINTER_TO_UINT(commit))));
}

void go_successes_add(GoSuccesses *successes, const SeriesKey *key, uint32_t commit) {
    g_auto(GoName) name = split_name(key->benchmark);
    if (!*name.benchmark) return;
    // The scopes are the package alone, the whole name, its stem, and each parent benchmark.
    size_t lengths[3 + GO_MOST_LEVELS] = {0, strlen(name.benchmark),
                                          go_name_stem_length(name.benchmark)};
    size_t count = 3;
    for (const char *slash = name.benchmark;
         count < G_N_ELEMENTS(lengths) && (slash = strchr(slash, '/')); slash++)
        lengths[count++] = (size_t)(slash - name.benchmark);
    for (size_t i = 0; i < count; i++)
        visit_scopes(key, &name, lengths[i], note_success, successes->newest,
                     GUINT_TO_POINTER(commit + 1));
}

bool go_successes_clear_failure(const GoSuccesses *successes, const SeriesKey *failure,
                                uint32_t commit) {
    g_auto(GoName) name = split_name(failure->benchmark);
    // The narrowest scope that ever had a result decides. What never had one, such as a package
    // with only tests, would fail anew in any later run of the scope around it.
    const struct {
        const char *package;
        size_t length;
    } scopes[] = {{name.package, go_name_stem_length(name.benchmark)},
                  {name.package, strlen(name.benchmark)},
                  {name.package, 0},
                  {*name.benchmark ? name.package : "", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(scopes); i++) {
        g_autofree char *scope =
            scope_text(failure->machine, scopes[i].package, name.benchmark, scopes[i].length);
        guint newest = GPOINTER_TO_UINT(g_hash_table_lookup(successes->newest, scope));
        if (newest) return newest - 1 > commit;
    }
    return false;
}
