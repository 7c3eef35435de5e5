#include "tune/compiler_space.h"

#include "base/error.h"
#include "tune/flag_space_read.h"
#include "tune/template.h"

#include <string.h>

static const struct {
    const char *name, *text;
} kept_lists[] = {
#include "tune_spaces.inc"
};

// Patterns of gcc's names, without -f. These change the ABI, add checks or debug information, write
// files, or need a profile or a run-time library.
static const char *const never_tried[] = {
    "*exceptions",
    "*unwind-tables",
    "branch-probabilities",
    "harden*",
    "instrument*",
    "keep-*",
    "live-patching*",
    "opt-info",
    "pack-struct",
    "*-struct-return",
    "profile-*",
    "auto-profile*",
    "short-*",
    "save-*",
    "stack-check",
    "stack-clash-protection",
    "stack-protector*",
    "trapv",
    "trivial-auto-var-init",
    "var-tracking*",
    "vpt",
    "*parallelize*",
    "delayed-branch",
    "section-anchors",
    "rtti",
    "unreachable-traps",
    "simd-cost-model",
    "*threadsafe-statics",
    NULL,
};

// These change what a program means.
static const char *const unsafe_flags[] = {
    "*math*",       "allow-store-data-races",
    "cx-*",         "excess-precision",
    "finite-loops", "float-store",
    "fp-*",         "signaling-nans",
    "signed-zeros", "single-precision-constant",
    "strict-*",     "wrapv*",
    "lifetime-dse", "semantic-interposition",
    "stack-reuse",  "delete-null-pointer-checks",
    "nothrow-opt",  "sched-spec-load-dangerous",
    "assume-*",     "aggressive-loop-optimizations",
    NULL,
};

static bool matches_any(const char *const *patterns, const char *name) {
    for (; *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, name)) return true;
    return false;
}

// A compiler's name may have a folder, a cross prefix and a version: /opt/bin/arm-linux-gcc-12.
static char *guess_compiler(const GPtrArray *commands) {
    g_autoptr(GRegex) name = g_regex_new(
        "(?:^|[= ])((?:[^= ]*/)?(?:\\w[\\w.]*-)*(?:gcc|cc|[gc]\\+\\+|clang(?:\\+\\+)?|gfortran)"
        "(?:-[\\d.]+)?)(?:$| )",
        G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < commands->len; i++) {
        for (char **word = commands->pdata[i]; *word; word++) {
            g_autoptr(GMatchInfo) match = NULL;
            if (!g_regex_match(name, *word, 0, &match)) continue;
            g_autofree char *whole = g_find_program_in_path(*word); // a path may have spaces
            g_autofree char *part = g_match_info_fetch(match, 1);
            g_autofree char *found = g_find_program_in_path(part);
            if (whole || found) return g_strdup(whole ? *word : part);
        }
    }
    return g_strdup(g_getenv("CC") ? g_getenv("CC") : "cc");
}

// What the command prints, or NULL if it fails.
static char *ask(char **argv) {
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autofree char *answer = NULL;
    int status;
    bool ran =
        g_spawn_sync(NULL, argv, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                     NULL, NULL, &answer, NULL, &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&answer) : NULL;
}

static char *ask_optimisers(const char *compiler, char *const *words, const char *level) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, compiler, "-Q", "--help=optimizers", NULL);
    for (; *words; words++)
        if (g_regex_match_simple("^-(O\\w*|f[\\w=-]{2,})$", *words, G_REGEX_RAW, 0))
            g_strv_builder_add(command, *words);
    if (level) g_strv_builder_add(command, level);
    g_auto(GStrv) argv = g_strv_builder_end(command);
    return ask(argv);
}

static bool is_listed(const FlagSpace *space, const char *name) {
    g_autofree char *pattern = g_strdup_printf("^-f(no-|{no-,}|{,no-})?\\Q%s\\E(=|$)", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < space->likely_count; i++)
        if (strstr(flag_space_knob(space, i)->text, name) &&
            g_regex_match(regex, flag_space_knob(space, i)->text, 0, NULL))
            return true;
    return false;
}

// A switch that -O3 would flip is tried both ways.
static char *reported_knob(const GMatchInfo *match, const char *name, const char *at_o3) {
    g_autofree char *line = g_match_info_fetch(match, 0), *values = g_match_info_fetch(match, 2);
    if (values && *values)
        return g_strdup_printf("-f%s={%s}", name, g_strdelimit(values, "|", ','));
    bool is_on = g_str_has_suffix(line, "[enabled]");
    return g_strdup_printf("-f%s%s", !strstr(at_o3, line) ? "{,no-}" : is_on ? "no-" : "", name);
}

// From what `gcc -Q --help=optimizers` prints for the base and for -O3.
static bool add_reported(FlagSpace *space, const char *at_base, const char *at_o3, bool unsafe,
                         GError **error) {
    g_autoptr(GRegex) row = g_regex_new(
        "^  -f(?!no-)([\\w-]+)(?:=\\[([\\w-]+\\|[\\w|-]+)\\]|[ \\t]+\\[(?:en|dis)abled\\])",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, at_base, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (matches_any(never_tried, name) || (!unsafe && matches_any(unsafe_flags, name)) ||
            is_listed(space, name))
            continue;
        g_autofree char *knob = reported_knob(match, name, at_o3);
        if (!flag_space_add(space, knob, error)) return false;
    }
    return true;
}

static bool add_kept(FlagSpace *space, const char *name, GError **error) {
    size_t i = 0;
    while (!g_str_equal(kept_lists[i].name, name)) i++;
    return flag_space_add_lines(space, kept_lists[i].text, error);
}

static bool add_flags_of(FlagSpace *space, const char *compiler, char *const *words, bool unsafe,
                         GError **error) {
    g_autofree char *version = ask((char *[]){(char *)compiler, "--version", NULL});
    bool is_clang = version && strstr(version, "clang");
    g_autofree char *at_base = version && !is_clang ? ask_optimisers(compiler, words, NULL) : NULL;
    g_autofree char *at_o3 = at_base ? ask_optimisers(compiler, words, "-O3") : NULL;
    // If gcc rejects the base's flags, it is asked without them. The base's build will say why.
    if (version && !is_clang && !at_o3) {
        g_free(at_base);
        at_base = ask_optimisers(compiler, (char *[]){NULL}, "-O2");
        at_o3 = ask_optimisers(compiler, (char *[]){NULL}, "-O3");
    }
    if (!is_clang && !(at_base && at_o3))
        return error_set(error, ERROR_BAD_INPUT,
                         "'%s' does not answer as gcc or clang does; name the compiler with "
                         "--compiler, or the flags to try with --flag or --space",
                         compiler);
    if (!add_kept(space, is_clang ? "clang" : "gcc", error) ||
        (unsafe && !add_kept(space, "unsafe", error)))
        return false;
    space->likely_count = space->knobs->len;
    return is_clang ? add_kept(space, "clang-rest", error)
                    : add_reported(space, at_base, at_o3, unsafe, error);
}

// Where the first command takes {flags} as words of its own, it is the compiler's command line, and
// may have further flags.
bool compiler_space_add(FlagSpace *space, const char *compiler, const GPtrArray *build,
                        char *const *base, bool unsafe, GError **error) {
    g_autofree char *name = compiler ? g_strdup(compiler) : guess_compiler(build);
    bool is_command_line = build->len && g_strv_contains(build->pdata[0], TEMPLATE_FLAGS);
    g_auto(GStrv) words = is_command_line ? template_fill(build->pdata[0], base, "") : NULL;
    return add_flags_of(space, name, words ? words : base, unsafe, error);
}
