#include "symbols/call_stack.h"

#include <inttypes.h>
#include <string.h>

CallStack *call_stack_new(const char *function, const CodePoint *points, guint count) {
    CallStack *stack = g_malloc(sizeof *stack + count * sizeof *points);
    *stack = (CallStack){.function = function, .count = count};
    memcpy(stack->points, points, count * sizeof *points);
    return stack;
}

void call_stack_free(CallStack *stack) {
    if (stack->frames) g_array_unref(stack->frames);
    g_free(stack);
}

guint call_stack_hash(const CallStack *stack, guint count) {
    guint hash = 0;
    for (guint i = 0; i < MIN(count, stack->count); i++)
        hash = hash * 0x9e3779b1U + (guint)stack->points[i].address;
    return hash;
}

bool call_stack_equal(const CallStack *left, const CallStack *right, guint count) {
    return MIN(count, left->count) == MIN(count, right->count) &&
           memcmp(left->points, right->points, MIN(count, left->count) * sizeof(CodePoint)) == 0;
}

static void add_frames(GArray *frames, CodePoint point, bool with_source) {
    StackFrame frame = {.point = point};
    if (!point.file) {
        frame.name = g_strdup_printf("0x%" PRIx64, point.address);
        g_array_append_val(frames, frame);
        return;
    }
    DebugInfo *info = with_source ? code_file_debug_info(point.file) : NULL;
    uint64_t next;
    if (info) frame.source = debug_info_line(info, point.address, &next);
    const SourceScope *scope = info ? debug_info_scope(info, point.address) : NULL;
    for (; scope && scope->caller; scope = scope->caller) {
        StackFrame inlined = {point,        symbol_demangle(scope->name),
                              scope->name,  scope->source_name,
                              frame.source, .is_inlined = true};
        g_array_append_val(frames, inlined);
        frame.source = scope->call;
    }
    const Symbol *symbol = code_file_symbol(point.file, point.address);
    frame.name = code_file_symbol_name(point.file, symbol);
    frame.linker_name = symbol->name;
    g_array_append_val(frames, frame);
}

static void clear_frame(void *frame) {
    g_free(((StackFrame *)frame)->name);
}

static const char *last_name(const GArray *frames) {
    return g_array_index(frames, StackFrame, frames->len - 1).name;
}

const GArray *call_stack_frames(CallStack *stack) {
    if (stack->frames) return stack->frames;
    // The program may still be running, and may have overwritten a file.
    for (guint i = 0; i < stack->count; i++)
        if (stack->points[i].file && (!i || stack->points[i].file != stack->points[i - 1].file))
            code_file_refresh(stack->points[i].file);
    stack->frames = g_array_new(FALSE, FALSE, sizeof(StackFrame));
    g_array_set_clear_func(stack->frames, clear_frame);
    if (stack->function && stack->count) {
        StackFrame given = {stack->points[0], symbol_demangle(stack->function), stack->function,
                            .is_given = true};
        g_array_append_val(stack->frames, given);
    }
    // The frames that lead up to main() are not shown: those after it, and from __libc_start_main
    // on if the binary is stripped. They get no source lines, since the C library's DWARF takes
    // long to read. The first two points are always shown, so that no stack is left without its own
    // code.
    bool is_shown = true;
    for (guint i = stack->shown_count = stack->frames->len; i < stack->count; i++) {
        add_frames(stack->frames, stack->points[i], is_shown);
        is_shown &= i < 2 || !g_str_has_prefix(last_name(stack->frames), "__libc_start_");
        if (is_shown) stack->shown_count = stack->frames->len;
        is_shown &= strcmp(last_name(stack->frames), "main") != 0;
    }
    return stack->frames;
}
