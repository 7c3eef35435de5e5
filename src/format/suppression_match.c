#include "format/suppression_match.h"
#include "base/short_name.h"

#include <string.h>

// Matches * and ?. After a mismatch only the last * is tried again, with one more character, so the
// time is at most the product of the two lengths.
static bool glob_fits(const char *pattern, const char *text) {
    const char *after_star = NULL, *starred = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            starred = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++, text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++starred;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

// Valgrind knows an inlined function by its name in the source, without its class or namespace.
static bool fits_inlined(const char *pattern, const StackFrame *frame) {
    if (frame->source_name && glob_fits(pattern, frame->source_name)) return true;
    g_autofree char *qualified = symbol_short_name(frame->linker_name);
    for (const char *name = qualified; name; name = (name = strstr(name, "::")) ? name + 2 : NULL)
        if (glob_fits(pattern, name)) return true;
    return strcmp(pattern, "UnknownInlinedFun") == 0;
}

// Some functions have another name under Valgrind, or pass their call on to another.
static bool fits_valgrind_name(const char *pattern, const char *name) {
    static const char *const valgrind_names[][2] = {
        {"realloc", "malloc"},  {"posix_memalign", "memalign"},
        {"valloc", "memalign"}, {"memcpy", "memmove"},
        {"memmove", "memcpy"},  {"strchr", "index"},
        {"strrchr", "rindex"},  {"memcmp", "bcmp"},
        {"clone3", "clone"},    {"aligned_alloc", "memalign"},
        {"__clone3", "clone"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(valgrind_names); i++)
        if (strcmp(name, valgrind_names[i][0]) == 0 && strcmp(pattern, valgrind_names[i][1]) == 0)
            return true;
    return false;
}

static bool fits_function(const char *pattern, const StackFrame *frame, bool is_below_main) {
    if (glob_fits(pattern, frame->linker_name ? frame->linker_name : "???") ||
        glob_fits(pattern, frame->name) || (is_below_main && glob_fits(pattern, "(below main)")))
        return true;
    // The name as `heap` prints it. A plain word is left to the rules below, which are Valgrind's.
    if (strpbrk(pattern, ":(") && short_name_matches(frame->name, pattern)) return true;
    if (frame->is_inlined) return fits_inlined(pattern, frame);
    if (fits_valgrind_name(pattern, frame->name)) return true;
    CodeFile *file = frame->point.file;
    if (!file || !frame->linker_name) return false;
    // Valgrind may have chosen another of the function's names, such as a constructor's second.
    g_autoptr(GPtrArray) names =
        code_file_symbol_names(file, code_file_symbol(file, frame->point.address));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *bare = g_strndup(names->pdata[i], strcspn(names->pdata[i], "@"));
        if (glob_fits(pattern, bare) ||
            (!g_str_has_prefix(bare, "_Z") && symbol_matches(bare, pattern)))
            return true;
    }
    return false;
}

static bool fits_binary(const char *pattern, const StackFrame *frame) {
    // Valgrind runs its own versions of the functions that the recorder names.
    return glob_fits(pattern, frame->point.file ? code_file_path(frame->point.file) : "???") ||
           (frame->is_given && strstr(pattern, "vgpreload"));
}

static bool fits_source(const FramePattern *pattern, const StackFrame *frame) {
    if (frame->is_given)
        return g_str_has_prefix(pattern->text, "vg_replace_") || glob_fits(pattern->text, "???");
    const char *path = frame->source.file ? frame->source.file : "???", *slash = strrchr(path, '/');
    return (glob_fits(pattern->text, path) || (slash && glob_fits(pattern->text, slash + 1))) &&
           (!pattern->line || pattern->line == frame->source.line);
}

static bool fits_frame(const FramePattern *pattern, const CallStack *stack, guint index) {
    const StackFrame *frame = &g_array_index(stack->frames, StackFrame, index);
    bool is_below_main =
        index >= stack->shown_count || g_str_has_prefix(frame->name, "__libc_start_");
    if (pattern->kind == PATTERN_FUNCTION)
        return fits_function(pattern->text, frame, is_below_main);
    return pattern->kind == PATTERN_BINARY ? fits_binary(pattern->text, frame)
                                           : fits_source(pattern, frame);
}

// Takes one more pattern, and returns whether a match is still possible. `ends[i]` says whether the
// patterns so far can cover exactly the first i frames; keeping all of these at once avoids going
// back at each "...". An inlined frame may be passed over, since Valgrind does not always see it.
static bool advance(const FramePattern *pattern, const CallStack *stack, bool *ends) {
    guint count = stack->frames->len;
    bool is_any = pattern->kind == PATTERN_ANY_FRAMES, goes_on = is_any;
    for (guint i = 0; i < count; i++)
        if (is_any || g_array_index(stack->frames, StackFrame, i).is_inlined)
            ends[i + 1] |= ends[i];
    if (is_any) return true;
    // Valgrind unwinds past the loader's first frame, and takes what it finds for unknown code.
    bool fits_beyond = ends[count] && glob_fits(pattern->text, "???");
    for (guint i = count; i > 0; i--)
        goes_on |= ends[i] = ends[i - 1] && fits_frame(pattern, stack, i - 1);
    ends[count] |= fits_beyond;
    goes_on |= fits_beyond;
    ends[0] = false;
    return goes_on;
}

// Whether the suppression starts with two frames of Valgrind's that are one frame here, as memalign
// called by posix_memalign. The first is then skipped.
static bool starts_with_extra_frame(const Suppression *suppression, const CallStack *stack) {
    const FramePattern *patterns = &g_array_index(suppression->patterns, FramePattern, 0);
    return stack->function && suppression->patterns->len > 1 && patterns[0].text &&
           fits_valgrind_name(patterns[0].text, stack->function) &&
           g_strcmp0(patterns[1].text, stack->function) == 0;
}

bool suppression_fits_stack(const Suppression *suppression, CallStack *stack) {
    g_autofree bool *ends = g_new0(bool, call_stack_frames(stack)->len + 1);
    ends[0] = true;
    for (guint i = starts_with_extra_frame(suppression, stack); i < suppression->patterns->len; i++)
        if (!advance(&g_array_index(suppression->patterns, FramePattern, i), stack, ends))
            return false;
    return true;
}
