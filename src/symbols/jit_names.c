#include "symbols/jit_names.h"

#include <glib.h>
#include <string.h>

#define PYTHON_PREFIX "py::"

typedef struct {
    char tier;            // or 0
    const char *function; // which may be empty, and ends at the space before
    const char *place;    // FILE:LINE:COLUMN
} ScriptName;

static const char *before_number(const char *start, const char *end) {
    const char *at = end;
    while (at > start && g_ascii_isdigit(at[-1])) at--;
    return at < end && at > start && at[-1] == ':' ? at - 1 : NULL;
}

// The kinds but the first are those of whole scripts, and of older versions of V8.
static bool read_script_name(const char *name, ScriptName *parts) {
    static const char *const kinds[] = {
        "JS:", "Script:", "Eval:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    const char *rest = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(name, kinds[i])) rest = name + strlen(kinds[i]);
    if (!rest) return false;
    size_t mark_length = strspn(rest, "~^+*'");
    *parts = (ScriptName){mark_length ? *rest : 0, rest + mark_length, NULL};
    // Both a function's name and a path may have spaces.
    const char *space = strstr(rest, " file://") ?: strstr(rest, " /") ?: strrchr(rest, ' ');
    if (!space) return false;
    parts->place = space + 1;
    return before_number(parts->place, strchr(space, '\0')) != NULL;
}

char *jit_name_of_function(const char *given) {
    ScriptName script;
    if (read_script_name(given, &script)) return g_strconcat("JS:", script.function, NULL);
    const char *tier = NULL;
    if (g_str_has_suffix(given, "-liftoff") || g_str_has_suffix(given, "-turbofan"))
        tier = strrchr(given, '-'); // of WebAssembly in V8
    else if (g_str_has_suffix(given, "]") && (tier = g_strrstr(given, ")[")))
        tier++;
    return tier ? g_strndup(given, (size_t)(tier - given)) : g_strdup(given);
}

char *jit_name_in_source(const char *name) {
    ScriptName script;
    if (read_script_name(name, &script))
        return g_strndup(script.function, (size_t)(script.place - 1 - script.function));
    if (jit_name_is_python(name)) {
        name += strlen(PYTHON_PREFIX);
        return g_strndup(name, strcspn(name, ":"));
    }
    const char *end = strchr(name, '('), *start = end;
    while (start && start > name && start[-1] != ' ') start--;
    return end && memchr(start, '.', (size_t)(end - start))
               ? g_strndup(start, (size_t)(end - start))
               : NULL;
}

char *jit_name_script(const char *name, uint32_t *line) {
    ScriptName script;
    if (!read_script_name(name, &script)) return NULL;
    const char *last = before_number(script.place, strchr(script.place, '\0'));
    const char *end = before_number(script.place, last) ?: last;
    *line = (uint32_t)g_ascii_strtoull(end + 1, NULL, 10);
    return g_strndup(script.place, (size_t)(end - script.place));
}

char *jit_name_definition(const char *name, uint32_t *line) {
    g_autofree char *script = jit_name_script(name, line);
    return script ? g_filename_from_uri(script, NULL, NULL) ?: g_steal_pointer(&script) : NULL;
}

bool jit_name_has_false_lines(const char *given) {
    ScriptName script;
    return read_script_name(given, &script) && script.tier != '*' && script.tier != '+';
}

bool jit_name_is_python(const char *name) {
    return g_str_has_prefix(name, PYTHON_PREFIX);
}

bool jit_name_is_stub(const char *name) {
    return strcmp(name, "vtable stub") == 0 || strcmp(name, "itable stub") == 0 ||
           strcmp(name, "InlineCacheBuffer") == 0 || g_str_has_prefix(name, "I2C/C2I adapters");
}
