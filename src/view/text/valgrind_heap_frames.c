#include "view/text/valgrind_heap_frames.h"

#include "analysis/selection.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static bool is_below_main(const char *name) {
    return g_str_has_prefix(name, "__libc_start_") || strcmp(name, "_start") == 0;
}

void valgrind_append_heap_frame(GString *text, const HeapFrameInfo *frame,
                                const StackFrame *function) {
    const char *name = !function->linker_name                 ? "???"
                       : is_below_main(function->linker_name) ? "(below main)"
                                                              : function->name;
    const SourceLine source = function->source;
    g_autofree char *place =
        source.file && source.line
            ? g_strdup_printf(" (%s:%u)", path_base_name(source.file), source.line)
        : frame->point.file ? g_strdup_printf(" (in %s)", code_file_path(frame->point.file))
                            : NULL;
    g_autofree char *whole = g_strconcat(name, place, NULL);
    g_autofree char *printable = text_printable(whole);
    g_string_append_printf(text, "0x%" PRIX64 ": %s", frame->address, printable);
}

guint valgrind_frames_to_main(const HeapSite *site) {
    for (guint i = 0; i < site->frame_count; i++) {
        const CodePoint point = site->frames[i]->point;
        const char *name = point.file ? code_file_symbol(point.file, point.address)->name : NULL;
        if (name && (strcmp(name, "main") == 0 || is_below_main(name))) return i + 1;
    }
    return site->frame_count;
}
