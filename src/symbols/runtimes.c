#include "symbols/runtimes.h"

#include "base/error.h"
#include "base/numbers.h"
#include "profile/builder.h"
#include "symbols/code_file.h"
#include "symbols/jit_leftovers.h"
#include "symbols/jit_names.h"

#include <string.h>

#define JVM_AGENT "libmisscope-jvm.so"

// Below these shares of the first event, names would not change what a reader does. Python also
// runs as a small helper of many builds.
enum { MIN_UNNAMED_PERCENT = 2, MIN_INTERPRETER_PERCENT = 10 };

enum { FIRST_PYTHON_WITH_NAMES = 12 }; // 3.12

// The user's own options come last, so that they win.
static void prepend_options(const char *variable, const char *options) {
    g_autofree char *all = g_strjoin(" ", options, g_getenv(variable), NULL);
    g_setenv(variable, all, TRUE);
}

bool runtimes_ask_for_names(bool with_frame_pointers, GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ?: "");
    g_autofree char *agent = g_build_filename(folder, JVM_AGENT, NULL);
    if (!g_file_test(agent, G_FILE_TEST_IS_REGULAR))
        return error_set(error, ERROR_FAILED,
                         "--jit needs %s, which is absent; install misscope again", agent);
    g_autofree char *for_java = g_strdup_printf(
        "\"-agentpath:%s\"%s", agent, with_frame_pointers ? " -XX:+PreserveFramePointer" : "");
    prepend_options("JAVA_TOOL_OPTIONS", for_java);
    // The last gives each interpreted function an entry of its own, and so a name as a caller.
    prepend_options("NODE_OPTIONS",
                    "--perf-basic-prof --perf-prof --interpreted-frames-native-stack");
    g_setenv("PYTHONPERFSUPPORT", "1", TRUE);
    jit_leftovers_begin();
    return true;
}

bool runtime_lacks_frame_pointers(const char *program) {
    g_autofree char *name = g_path_get_basename(program);
    return g_str_has_prefix(name, "python") || g_str_has_suffix(name, ".py");
}

// What a profile's first event says of runtimes.
typedef struct {
    const Profile *profile;
    uint64_t *binary_costs;
    double unnamed_percent, unnamed_on_paths_percent, interpreted_java_percent;
    uint32_t python; // the costliest binary with its interpreter, or 0
    bool has_python_names;
} Evidence;

static bool is_unnamed(const Profile *profile, uint32_t function) {
    return strcmp(profile_function(profile, function)->name, CODE_FILE_JIT) == 0;
}

static Evidence gather(const Profile *profile) {
    Evidence found = {profile, .binary_costs = g_new0(uint64_t, profile->binaries.count)};
    uint64_t unnamed = 0, unnamed_on_paths = 0, total = profile_event(profile, 0)->total;
    g_autofree uint64_t *costs = g_new0(uint64_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->sites.count; id++)
        costs[profile_instruction(profile, profile_site(profile, id)->instruction)->function] +=
            profile_cost(&profile->sites, id, 0);
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        found.binary_costs[profile_function(profile, id)->binary] += costs[id];
        if (is_unnamed(profile, id)) unnamed += costs[id];
    }
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        if (strcmp(function->name, "Interpreter") == 0 &&
            strcmp(profile_binary(profile, function->binary)->path, CODE_FILE_JIT) == 0)
            found.interpreted_java_percent += percent_of(costs[id], total);
        found.has_python_names |= jit_name_is_python(function->name);
        if (strcmp(function->name, "_PyEval_EvalFrameDefault") == 0 &&
            (!found.python ||
             found.binary_costs[function->binary] > found.binary_costs[found.python]))
            found.python = function->binary;
    }
    for (uint32_t id = 1; id < profile->paths.count; id++)
        if (is_unnamed(profile, profile_path(profile, id)->function))
            unnamed_on_paths += profile_cost(&profile->paths, id, 0);
    found.unnamed_percent = percent_of(unnamed, total);
    found.unnamed_on_paths_percent = percent_of(unnamed_on_paths, total);
    return found;
}

static const char *binary_name(const Profile *profile, uint32_t binary) {
    const char *path = profile_binary(profile, binary)->path, *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// For the costliest runtime that is known.
static const char *how_to_get_names(const Evidence *found) {
    static const struct {
        const char *binary, *how;
    } runtimes[] = {
        {"node", "record with --jit, or run node with --perf-basic-prof"},
        {"nodejs", "record with --jit, or run node with --perf-basic-prof"},
        {"libnode.so*", "record with --jit, or run node with --perf-basic-prof"},
        {"libjvm.so", "record with --jit, or for names without lines run java with "
                      "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
        {"deno", "run deno with --v8-flags=--perf-basic-prof"},
        {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1"},
        {"beam.smp", "run erl with +JPperf true"},
        {"libjulia*", "set ENABLE_JITPROFILING=1"},
        {"libruby.so*", "run ruby with --yjit-perf"},
        {"wasmtime", "run wasmtime with --profile=jitdump"},
    };
    const char *how = "a runtime can name it in /tmp/perf-PID.map or in a jitdump file";
    uint64_t most = 0;
    for (uint32_t id = 1; id < found->profile->binaries.count; id++) {
        for (size_t i = 0; found->binary_costs[id] >= most && i < G_N_ELEMENTS(runtimes); i++) {
            if (!g_pattern_match_simple(runtimes[i].binary, binary_name(found->profile, id)))
                continue;
            how = runtimes[i].how;
            most = found->binary_costs[id];
        }
    }
    return how;
}

static void advise_on_compiled_code(Profile *profile, const Evidence *found, bool were_asked) {
    const char *how = how_to_get_names(found), *event = profile_event(profile, 0)->name;
    if (were_asked && strstr(how, "--jit")) how = "the runtime did not name it, in spite of --jit";
    if (found->unnamed_percent >= MIN_UNNAMED_PERCENT)
        warnings_add(&profile->warnings,
                     "%.0f%% of %s are in code that was compiled at run time and has no names, "
                     "shown as " CODE_FILE_JIT "; %s",
                     found->unnamed_percent, event, how);
    else if (found->unnamed_on_paths_percent >= MIN_UNNAMED_PERCENT)
        warnings_add(&profile->warnings,
                     "call paths show %.0f%% of %s as " CODE_FILE_JIT
                     ", since the runtime named that code only after it had run%s",
                     found->unnamed_on_paths_percent, event,
                     were_asked ? "" : "; record with --jit");
}

// NULL if nothing is lacking. Python's names are those of stubs that call its interpreter, so they
// appear only as callers.
static const char *how_to_see_python(const Evidence *found, bool were_asked) {
    const char *version = strstr(binary_name(found->profile, found->python), "python");
    char *minor = NULL;
    bool is_old = version && g_ascii_strtoull(version + strlen("python"), &minor, 10) == 3 &&
                  *minor == '.' && g_ascii_strtoull(minor + 1, NULL, 10) < FIRST_PYTHON_WITH_NAMES;
    if (is_old)
        return "Python can name them only from 3.12 on: use that with --jit, or find the function "
               "with python -m cProfile";
    if (found->has_python_names)
        return found->profile->paths.count > 1 ? NULL : "they appear as callers, so record with -g";
    if (!were_asked) return "record with --jit, or with -g and python -X perf";
    return strcmp(found->profile->count_source, "simulated") == 0
               ? "this Python did not name them; -E and -I make it ignore --jit, so add -X perf"
               : "unless Python has frame pointers, samples need --call-graph dwarf to reach them";
}

void runtimes_advise(Profile *profile, bool were_asked) {
    if (!profile->events.count) return;
    Evidence found = gather(profile);
    advise_on_compiled_code(profile, &found, were_asked);
    double in_python =
        percent_of(found.binary_costs[found.python], profile_event(profile, 0)->total);
    const char *how = found.python && in_python >= MIN_INTERPRETER_PERCENT
                          ? how_to_see_python(&found, were_asked)
                          : NULL;
    if (how)
        warnings_add(&profile->warnings,
                     "the profile shows Python's interpreter, and not the script's functions; %s",
                     how);
    else if (found.has_python_names && in_python >= MIN_INTERPRETER_PERCENT)
        profile_add_note(profile, "Python's functions have almost no cost of their own, since they "
                                  "call its interpreter; `misscope report --children -S 'py::*'` "
                                  "ranks them");
    if (found.interpreted_java_percent >= MIN_INTERPRETER_PERCENT)
        profile_add_note(profile,
                         "%.0f%% of %s are in Interpreter, which stands for all the methods that "
                         "the JVM had not compiled yet; java -Xcomp compiles each before it runs",
                         found.interpreted_java_percent, profile_event(profile, 0)->name);
    g_free(found.binary_costs);
}
