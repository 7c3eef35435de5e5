#include "tune/journal.h"

#include "analysis/function_counts.h"
#include "base/error.h"
#include "base/json.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { SCHEMA = 1 };

struct Journal {
    char *path;
    int file;
};

static bool refuse_writing(const Journal *journal, GError **error) {
    return error_set(error, ERROR_FAILED, "cannot write %s: %s; --work-dir chooses another folder",
                     journal->path, g_strerror(errno));
}

Journal *journal_open(const char *path, GError **error) {
    g_autoptr(Journal) journal = g_new0(Journal, 1);
    journal->path = g_strdup(path);
    journal->file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (journal->file < 0)
        refuse_writing(journal, error);
    else if (flock(journal->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(error, ERROR_BAD_INPUT,
                  "the same search is running already; wait for it, or give this one a --work-dir");
    else
        return g_steal_pointer(&journal);
    return NULL;
}

void journal_free(Journal *journal) {
    if (journal->file >= 0) close(journal->file);
    g_free(journal->path);
    g_free(journal);
}

bool journal_is_empty(const Journal *journal) {
    return lseek(journal->file, 0, SEEK_END) == 0;
}

bool journal_forget(Journal *journal, GError **error) {
    return ftruncate(journal->file, 0) == 0 || refuse_writing(journal, error);
}

void journal_contents_clear(JournalContents *contents) {
    g_clear_pointer(&contents->trials, g_hash_table_unref);
    g_clear_pointer(&contents->settings, g_ptr_array_unref);
}

static bool append(Journal *journal, json_t *value, GError **error) {
    g_autoptr(GString) line = g_string_new("");
    json_append(line, value, JSON_COMPACT);
    g_string_append_c(line, '\n');
    errno = ENOSPC; // the cause of a short write
    return write(journal->file, line->str, line->len) == (ssize_t)line->len ||
           refuse_writing(journal, error);
}

static json_t *functions_value(GHashTable *functions) {
    if (!functions) return NULL;
    json_t *rows = json_array();
    GHashTableIter each;
    g_hash_table_iter_init(&each, functions);
    for (void *name, *function; g_hash_table_iter_next(&each, &name, &function);)
        json_array_append_new(rows, json_pack("[o o]", json_text(name),
                                              json_count(((FunctionCounts *)function)->counts[0])));
    return rows;
}

static GHashTable *read_functions(const json_t *rows) {
    GHashTable *functions = function_counts_new();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name;
        json_int_t count;
        if (json_unpack(json_array_get(rows, i), "[s I]", &name, &count) != 0) continue;
        FunctionCounts *function = g_malloc0(sizeof *function + sizeof(uint64_t));
        function->counts[0] = (uint64_t)count;
        g_hash_table_insert(functions, g_strdup(name), function);
    }
    return functions;
}

bool journal_add_candidate(Journal *journal, const Candidate *candidate, GError **error) {
    bool is_good = candidate->verdict == CANDIDATE_GOOD;
    return append(journal,
                  json_pack("{s:s, s:s, s:o, s:o*, s:f, s:f, s:o*}", "binary", candidate->digest,
                            "verdict", candidate_verdict_names[candidate->verdict], "reason",
                            json_text(is_good ? "" : candidate->reason), "cost",
                            isfinite(candidate->cost) ? json_real(candidate->cost) : NULL,
                            "code_bytes", candidate->code_bytes, "run_s", candidate->run_s,
                            "functions", functions_value(candidate->functions)),
                  error);
}

bool journal_add_trial(Journal *journal, const Setting *setting, const Candidate *candidate,
                       double spent_s, GError **error) {
    g_autofree char *flags = setting_text(setting);
    json_t *choices = json_array();
    for (size_t i = 0; i < setting->count; i++)
        json_array_append_new(
            choices, json_pack("[i i]", setting->choices[i].knob, setting->choices[i].value));
    return append(journal,
                  json_pack("{s:s, s:s, s:f, s:o}", "flags", flags, "binary", candidate->digest,
                            "spent_s", spent_s, "choices", choices),
                  error);
}

static bool read_candidate(json_t *line, GHashTable *candidates) {
    const char *digest, *verdict_name, *reason;
    json_t *functions = NULL;
    double cost = NAN, code_bytes, run_s;
    if (json_unpack(line, "{s:s, s:s, s:s, s?F, s:F, s:F, s?o}", "binary", &digest, "verdict",
                    &verdict_name, "reason", &reason, "cost", &cost, "code_bytes", &code_bytes,
                    "run_s", &run_s, "functions", &functions) != 0)
        return false;
    CandidateVerdict verdict = 0;
    while (verdict < CANDIDATE_VERDICT_COUNT &&
           !g_str_equal(candidate_verdict_names[verdict], verdict_name))
        verdict++;
    if (verdict == CANDIDATE_VERDICT_COUNT) return false;
    if (g_hash_table_contains(candidates, digest)) return true;
    Candidate *candidate = candidates_get(candidates, digest);
    candidate->cost = cost;
    candidate->code_bytes = code_bytes;
    candidate->run_s = run_s;
    candidate->functions = functions ? read_functions(functions) : NULL;
    if (verdict != CANDIDATE_GOOD) candidate_reject(candidate, verdict, g_strdup(reason));
    return true;
}

// NULL if the space has changed, so that the choices no longer give these flags.
static const Setting *read_setting(const json_t *rows, FlagSpace *space, const char *flags) {
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(Choice));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int knob, value;
        if (json_unpack(json_array_get(rows, i), "[i i]", &knob, &value) != 0) return NULL;
        Choice choice = {(uint32_t)knob, (uint32_t)value};
        if (choice.knob >= space->knobs->len ||
            choice.value >= flag_space_knob(space, choice.knob)->values->len)
            return NULL;
        g_array_append_val(choices, choice);
    }
    const Setting *setting =
        setting_with(setting_base(space), (Choice *)choices->data, choices->len);
    g_autofree char *text = setting_text(setting);
    return g_str_equal(text, flags) ? setting : NULL;
}

static bool read_trial(JournalContents *contents, json_t *line, FlagSpace *space,
                       GHashTable *candidates) {
    const char *flags, *digest;
    if (json_unpack(line, "{s:s, s:s, s:F}", "flags", &flags, "binary", &digest, "spent_s",
                    &contents->spent_s) != 0)
        return false;
    Candidate *candidate = g_hash_table_lookup(candidates, digest);
    if (!candidate) return true;
    g_hash_table_insert(contents->trials, g_strdup(flags), candidate);
    const Setting *setting = read_setting(json_object_get(line, "choices"), space, flags);
    if (setting) g_ptr_array_add(contents->settings, (void *)setting);
    return true;
}

bool journal_start(Journal *journal, const char *base_digest, FlagSpace *space,
                   GHashTable *candidates, JournalContents *contents, GError **error) {
    *contents =
        (JournalContents){.trials = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .settings = g_ptr_array_new()};
    g_autofree char *text = NULL;
    size_t size, intact = 0;
    if (!g_file_get_contents(journal->path, &text, &size, error)) return false;
    json_auto_t *header = json_pack("{s:i, s:s}", "schema", SCHEMA, "base", base_digest);
    for (const char *end; (end = memchr(text + intact, '\n', size - intact));) {
        json_auto_t *line = json_loadb(text + intact, (size_t)(end - text) - intact, 0, NULL);
        bool is_valid = intact == 0 ? json_equal(line, header)
                                    : read_trial(contents, line, space, candidates) ||
                                          read_candidate(line, candidates);
        if (!is_valid) break;
        intact = (size_t)(end + 1 - text);
    }
    contents->was_stale = size && !intact;
    if (ftruncate(journal->file, (off_t)intact) != 0) return refuse_writing(journal, error);
    return intact || append(journal, json_incref(header), error);
}
