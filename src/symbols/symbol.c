#include "symbols/symbol.h"
#include "base/short_name.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

static char *demangle(const char *name, int options, const char *suffix) {
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI | options);
    char *result = g_strconcat(demangled ? demangled : bare, suffix, NULL);
    free(demangled);
    return result;
}

char *symbol_demangle(const char *name) {
    return demangle(name, DMGL_PARAMS, g_str_has_suffix(name, "@plt") ? "@plt" : "");
}

char *symbol_short_name(const char *name) {
    return demangle(name, 0, "");
}

// What follows `typed` at the start of the name, or NULL. Spaces and ABI tags make no difference.
static const char *after_prefix(const char *name, const char *typed) {
    for (;; name++, typed++) {
        if (g_str_has_prefix(name, "[abi:") && *typed != '[' && strchr(name, ']'))
            name = strchr(name, ']') + 1;
        name += strspn(name, " ");
        typed += strspn(typed, " ");
        if (!*typed) return name;
        if (*name != *typed) return NULL;
    }
}

static bool is_template_arguments(const char *text) {
    if (*text != '<') return false;
    int depth = 0;
    do depth += (*text == '<') - (*text == '>');
    while (*++text && depth);
    return !depth && !*text;
}

// Past the bracket that closes the one at `text`, or at the end. A '>' in "->" closes nothing.
static const char *past_brackets(const char *text) {
    int depth = 0;
    do
        depth +=
            (*text == '<' || *text == '[') - ((*text == '>' && text[-1] != '-') || *text == ']');
    while (*++text && depth);
    return text;
}

char *symbol_without_arguments(const char *demangled) {
    GString *bare = g_string_new(NULL);
    // Rust writes a method as <Type>::method or <Type as Trait>::method.
    bool in_type = *demangled == '<';
    for (const char *at = demangled + in_type; *at;) {
        if (in_type && (*at == '>' || g_str_has_prefix(at, " as "))) {
            at = past_brackets(demangled);
            in_type = false;
        } else if (g_str_has_suffix(bare->str, "operator") && strchr("<[", *at)) {
            size_t sign_length = *at == '[' ? strspn(at, "[]") : strspn(at, "<=>");
            g_string_append_len(bare, at, (gssize)sign_length);
            at += sign_length;
        } else if (g_str_has_prefix(at, "::<") && !g_str_has_prefix(at, "::<impl ")) {
            at = past_brackets(at + strlen("::"));
        } else if ((*at == '<' || *at == '[') && bare->len &&
                   !strchr(": ", bare->str[bare->len - 1])) {
            at = past_brackets(at);
        } else {
            g_string_append_c(bare, *at++);
        }
    }
    return g_string_free(bare, FALSE);
}

bool symbol_matches(const char *name, const char *typed) {
    g_autofree char *brief = symbol_short_name(name);
    const char *rest = after_prefix(brief, typed);
    if (rest && (!*rest || *rest == '.' || is_template_arguments(rest))) return true;
    if (strpbrk(brief, "<[")) {
        g_autofree char *bare = symbol_without_arguments(brief);
        if ((rest = after_prefix(bare, typed)) && (!*rest || *rest == '.')) return true;
    }
    g_autofree char *full = demangle(name, DMGL_PARAMS, "");
    if (short_name_matches(full, typed)) return true;
    g_autofree char *without_result = demangle(name, DMGL_PARAMS | DMGL_RET_DROP, "");
    const char *const forms[] = {name, full, without_result};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        rest = after_prefix(forms[i], typed);
        if (rest && (!*rest || g_str_has_prefix(rest, "[clone") || strcmp(rest, "const") == 0))
            return true;
    }
    return false;
}
