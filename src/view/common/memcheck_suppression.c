#include "view/common/memcheck_suppression.h"

#include "base/text.h"
#include "symbols/binding_flags.h"

#include <inttypes.h>
#include <string.h>

// A byte that cannot be printed becomes a wildcard, which still matches it.
static void add_pattern(GPtrArray *frames, const char *prefix, const char *name,
                        const char *suffix) {
    char *pattern = g_strconcat(prefix, name, suffix, NULL);
    g_autofree char *printable = text_printable(pattern);
    const bool is_printable = strcmp(pattern, printable) == 0;
    for (char *at = pattern; !is_printable && *at; at++)
        if (!g_ascii_isprint(*at)) *at = '?';
    g_ptr_array_add(frames, pattern);
}

// Of a function's names, Valgrind takes the shortest, and then the first in the alphabet.
static int compare_names(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

// Valgrind does not know a symbol that has no size, and its names end in their versions.
static void add_function(GPtrArray *frames, const StackFrame *frame) {
    CodeFile *file = frame->point.file;
    const Symbol *symbol = code_file_symbol(file, frame->point.address);
    if (!symbol->name || (symbol->binding & BINDING_UNSIZED))
        return add_pattern(frames, "obj:", code_file_path(file), "");
    g_autoptr(GPtrArray) names = code_file_symbol_names(file, symbol);
    g_ptr_array_sort(names, compare_names);
    add_pattern(frames, "fun:", names->len ? names->pdata[0] : symbol->name,
                symbol->binding & BINDING_VERSIONED ? "*" : "");
}

// In older releases it calls memalign, which has a frame of its own.
static bool has_extra_frame(const char *function) {
    return g_strcmp0(function, "posix_memalign") == 0;
}

// For a function that Valgrind replaces with its own.
static void add_replaced(GPtrArray *frames, const char *name, bool is_string_routine) {
    static const char *const patterns[][2] = {
        {"realloc", "*alloc"}, // before 3.21, that of a null pointer is malloc
        {"aligned_alloc", "*align*"},
        {"valloc", "*al*"},
        {"memcpy", "memcpy*"},
    };
    if (is_string_routine) return add_pattern(frames, "obj:", "*/vgpreload_*", "");
    if (has_extra_frame(name)) add_pattern(frames, "", "...", "");
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (strcmp(name, patterns[i][0]) == 0) name = patterns[i][1];
    add_pattern(frames, "fun:", name, "");
}

// Threads start by another system call under Valgrind, and it renames the frame below main().
static bool is_start(const StackFrame *frame) {
    return g_str_has_prefix(frame->name, "__libc_start_") ||
           g_str_has_suffix(frame->name, "clone3");
}

static bool is_in_string_routine(const MemcheckReport *report) {
    const HeapFault *fault = report->error ? &report->error->fault : NULL;
    return fault && fault->actor == BY_ROUTINE &&
           (fault->kind == FAULT_OUT_OF_BOUNDS || fault->kind == FAULT_USE_AFTER_FREE ||
            fault->kind == FAULT_UNINITIALISED);
}

static void add_frames(GPtrArray *frames, const MemcheckReport *report, bool skips_inlined) {
    g_autoptr(GArray) shown =
        memcheck_frames(report->stack, &(MemcheckStackStyle){.skips_inlined = skips_inlined});
    // Where Valgrind has a frame more at the top, its stack may end one earlier. The last frame
    // then gives way to the "..." of add_replaced().
    guint count = MIN(shown->len, SUPPRESSION_MAX_FRAMES - 1);
    const CallStack *stack = report->stack;
    if (has_extra_frame(stack->function) && stack->count > 2 &&
        stack->shown_count == stack->frames->len)
        while (count > 2 && g_array_index(shown, StackFrame, count - 1).point.address ==
                                stack->points[stack->count - 1].address)
            count--;
    for (guint i = 0; i < count; i++) {
        const StackFrame *frame = &g_array_index(shown, StackFrame, i);
        if (i && is_start(frame)) break;
        if (frame->is_given)
            add_replaced(frames, frame->linker_name, is_in_string_routine(report));
        else if (frame->is_inlined)
            add_pattern(frames, "fun:", frame->source_name ? frame->source_name : "*", "");
        else if (!frame->point.file || code_file_jit(frame->point.file))
            add_pattern(frames, "obj:", "*", "");
        else
            add_function(frames, frame);
    }
}

static void add_kinds(GPtrArray *kinds, const MemcheckReport *report) {
    enum { WIDEST_BYTES = 16 };
    const char *kind = report->kind->suppression, *function = report->stack->function;
    if (!g_str_has_suffix(kind, ":Addr")) {
        g_ptr_array_add(kinds, g_strdup(kind));
    } else if (!is_in_string_routine(report)) {
        g_ptr_array_add(kinds,
                        g_strdup_printf("%s%" PRIu64, kind, report->error->fault.size_bytes));
    } else {
        const bool goes_by_bytes = function && g_str_has_prefix(function, "st");
        for (unsigned size = 1; size <= (goes_by_bytes ? 1 : WIDEST_BYTES); size *= 2)
            g_ptr_array_add(kinds, g_strdup_printf("%s%u", kind, size));
    }
}

MemcheckSuppression memcheck_suppression_new(const MemcheckReport *report,
                                             const MemcheckStackStyle *style) {
    MemcheckSuppression suppression = {g_ptr_array_new_with_free_func(g_free), report->detail,
                                       g_ptr_array_new_with_free_func(g_free)};
    add_kinds(suppression.kinds, report);
    add_frames(suppression.frames, report, style->skips_inlined);
    return suppression;
}

void memcheck_suppression_clear(MemcheckSuppression *suppression) {
    g_ptr_array_unref(suppression->kinds);
    g_ptr_array_unref(suppression->frames);
}

void memcheck_suppression_text(GString *out, const MemcheckSuppression *suppression) {
    for (guint kind = 0; suppression->frames->len && kind < suppression->kinds->len; kind++) {
        g_string_append_printf(out, "{\n   <" MEMCHECK_SUPPRESSION_NAME ">\n   %s\n",
                               (char *)suppression->kinds->pdata[kind]);
        if (suppression->detail) g_string_append_printf(out, "   %s\n", suppression->detail);
        for (guint i = 0; i < suppression->frames->len; i++)
            g_string_append_printf(out, "   %s\n", (char *)suppression->frames->pdata[i]);
        g_string_append(out, "}\n");
    }
}
