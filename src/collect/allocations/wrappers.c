#include "collect/allocations/wrappers.h"

#include "base/short_name.h"
#include "symbols/ownership.h"

#include <string.h>

// Wrappers are not nested deeper than this, so the rest of a stack need not be searched for them.
enum { NOTED_FRAMES = 12, MAX_NAMES_SHOWN = 6 };

typedef enum {
    FUNCTION_UNJUDGED,
    FUNCTION_PLAIN,
    FUNCTION_MAY_WRAP,
    FUNCTION_WRAPS,
    FUNCTION_OF_LIBRARY
} FunctionRole;

typedef struct {
    FunctionRole role;
    uint32_t caller; // of one that may wrap: the first location that was seen to call it, plus 1
    bool was_passed_over;
} JudgedFunction;

struct Wrappers {
    const Profile *profile;
    WrapperRules rules;
    JudgedFunction *functions;
    bool *is_system_file;
    GRegex *library_binaries, *library_names, *known_wrappers, *allocating_names;
};

static GRegex *regex(const char *pattern) {
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

Wrappers *wrappers_new(const Profile *profile, WrapperRules rules) {
    Wrappers *wrappers = g_new(Wrappers, 1);
    *wrappers = (Wrappers){
        profile,
        rules,
        g_new0(JudgedFunction, profile->functions.count),
        g_new(bool, profile->files.count),
        regex("/(lib(c|stdc\\+\\+|c\\+\\+|c\\+\\+abi|gcc_s|gfortran|std|jemalloc|mimalloc)|ld)[-.]["
              "^/]*$"),
        regex("^(operator new|(std|__gnu_cxx|alloc|core|hashbrown|__rustc)::|__(rust|rdl|rg)_|"
              "(__)?strn?dup$)"),
        regex("^(x|z|g_|g_try_)(malloc|calloc|realloc|strn?dup|memdup)(0|2|_n|0_n)?$"),
        regex("(?i)([mc]|re)alloc|memalign|(str|mem)n?dup|alloc(ate)?$|(^|_|::)alloc(ate)?_(zero|"
              "align)"),
    };
    for (uint32_t id = 0; id < profile->files.count; id++)
        wrappers->is_system_file[id] = source_is_system(profile_file(profile, id)->path);
    return wrappers;
}

void wrappers_free(Wrappers *wrappers) {
    g_regex_unref(wrappers->library_binaries);
    g_regex_unref(wrappers->library_names);
    g_regex_unref(wrappers->known_wrappers);
    g_regex_unref(wrappers->allocating_names);
    g_free(wrappers->functions);
    g_free(wrappers->is_system_file);
    g_free(wrappers);
}

// Without its arguments, or the compiler's suffix for a copy, such as ".constprop.0".
static char *plain_name(const ProfileFunction *function) {
    char *name = short_name(function->name, 0);
    name[strcspn(name, ".[")] = 0;
    return g_strchomp(name);
}

static FunctionRole role_of(const Wrappers *wrappers, const ProfileFunction *function) {
    g_autofree char *name = plain_name(function);
    for (char *const *pattern = wrappers->rules.named; pattern && *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, name) ||
            g_pattern_match_simple(*pattern, function->name))
            return FUNCTION_WRAPS;
    if (wrappers->rules.only_named) return FUNCTION_PLAIN;
    const char *binary = profile_binary(wrappers->profile, function->binary)->path;
    if (g_regex_match(wrappers->library_binaries, binary, 0, NULL) ||
        g_regex_match(wrappers->library_names, name, 0, NULL))
        return FUNCTION_OF_LIBRARY;
    if (g_regex_match(wrappers->known_wrappers, name, 0, NULL)) return FUNCTION_WRAPS;
    // Code that has no name goes by its file's.
    const bool may_wrap =
        !strstr(function->name, "+0x") && g_regex_match(wrappers->allocating_names, name, 0, NULL);
    return may_wrap ? FUNCTION_MAY_WRAP : FUNCTION_PLAIN;
}

static JudgedFunction *judge(Wrappers *wrappers, uint32_t function) {
    JudgedFunction *judged = &wrappers->functions[function];
    if (!judged->role)
        judged->role = role_of(wrappers, profile_function(wrappers->profile, function));
    return judged;
}

// Steps outwards through a stack's functions, the inlined ones too.
typedef struct {
    const Profile *profile;
    const uint32_t *stack;
    size_t count;
    ChargedLine at;
} StackWalk;

static StackWalk walk_begin(const Wrappers *wrappers, const uint32_t *stack, size_t count) {
    const uint32_t location =
        count ? profile_instruction(wrappers->profile, stack[0])->location : 0;
    return (StackWalk){wrappers->profile, stack, count, {0, location}};
}

static void walk_on(StackWalk *walk) {
    ChargedLine *at = &walk->at;
    at->location = profile_location(walk->profile, at->location)->inlined_at;
    if (!at->location && ++at->frame < walk->count)
        at->location = profile_instruction(walk->profile, walk->stack[at->frame])->location;
}

static uint32_t walk_function(const StackWalk *walk) {
    return profile_location(walk->profile, walk->at.location)->function
               ?: profile_instruction(walk->profile, walk->stack[walk->at.frame])->function;
}

void wrappers_note_stack(Wrappers *wrappers, const uint32_t *stack, size_t count) {
    StackWalk walk = walk_begin(wrappers, stack, MIN(count, NOTED_FRAMES));
    while (walk.at.frame < walk.count) {
        JudgedFunction *function = judge(wrappers, walk_function(&walk));
        walk_on(&walk);
        if (function->role != FUNCTION_MAY_WRAP || walk.at.frame == walk.count) continue;
        // Without lines, each call instruction stands for one.
        const bool has_line = profile_location(walk.profile, walk.at.location)->line;
        const uint32_t caller = has_line ? walk.at.location + 1 : ~stack[walk.at.frame];
        if (function->caller && function->caller != caller) function->role = FUNCTION_WRAPS;
        function->caller = caller;
    }
}

// A stack that is all in the libraries, such as the loader's, is charged where it ends.
ChargedLine wrappers_charge(Wrappers *wrappers, const uint32_t *stack, size_t count) {
    const StackWalk first = walk_begin(wrappers, stack, count);
    for (StackWalk walk = first; walk.at.frame < count; walk_on(&walk)) {
        JudgedFunction *function = judge(wrappers, walk_function(&walk));
        const uint32_t file = profile_location(walk.profile, walk.at.location)->file;
        const bool is_start =
            strcmp(profile_function(walk.profile, walk_function(&walk))->name, "_start") == 0;
        if (is_start) break;
        if (function->role == FUNCTION_OF_LIBRARY ||
            (wrappers->is_system_file[file] && !wrappers->rules.only_named))
            continue;
        if (function->role != FUNCTION_WRAPS) return walk.at;
        function->was_passed_over = true;
    }
    return first.at;
}

char *wrappers_passed_over(const Wrappers *wrappers) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, true);
    for (uint32_t id = 0; id < wrappers->profile->functions.count; id++) {
        if (!wrappers->functions[id].was_passed_over) continue;
        g_autofree char *name = plain_name(profile_function(wrappers->profile, id));
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    const guint count = names->len;
    if (count > MAX_NAMES_SHOWN) {
        g_ptr_array_set_size(names, MAX_NAMES_SHOWN - 1);
        g_ptr_array_add(names, g_strdup_printf("and %u more", count - names->len));
    }
    return count ? g_strjoinv(", ", (char **)names->pdata) : NULL;
}
