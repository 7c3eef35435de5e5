#include "view/text/valgrind_massif.h"

#include "base/numbers.h"
#include "base/text.h"
#include "view/text/valgrind_heap_frames.h"

#include <inttypes.h>
#include <string.h>

// Blocks that agree in the frames so far. At first it is one site's.
typedef struct {
    HeapFrameInfo *const *frames; // those that are still to be shown
    guint frame_count;
    uint64_t bytes;
} HeldStack;

// A child in the tree: neighbouring stacks with the same next frame.
typedef struct {
    HeldStack *stacks;
    size_t count;
    uint64_t bytes;
} StackGroup;

typedef struct {
    GString *text;
    const MassifStyle *style;
    uint64_t least_bytes; // of a node that is shown
} TreeWriter;

static bool is_listed(const GPtrArray *names, const char *name) {
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

// Inlined functions count too, but one that does not allocate keeps the whole frame. Returns that
// function, or NULL.
static const char *first_other_function(HeapFrameInfo *frame, const MassifStyle *style) {
    const GArray *functions = heap_frame_functions(frame);
    for (guint i = 0; i < functions->len; i++) {
        const char *name = g_array_index(functions, StackFrame, i).name;
        if (!g_str_has_prefix(name, "operator new") && !is_listed(style->alloc_functions, name))
            return name;
    }
    return NULL;
}

// Without --alloc-fn, a symbol is enough to tell, and no debug information is read.
static bool only_allocates(HeapFrameInfo *frame, const MassifStyle *style) {
    if (style->alloc_functions->len) return !first_other_function(frame, style);
    const CodePoint point = frame->point;
    const char *name = point.file ? code_file_symbol(point.file, point.address)->name : NULL;
    return name && (g_str_has_prefix(name, "_Znw") || g_str_has_prefix(name, "_Zna"));
}

static HeldStack shown_frames(const HeapSite *site, const MassifStyle *style) {
    const guint end = valgrind_frames_to_main(site);
    guint first = 0;
    while (first + 1 < end && only_allocates(site->frames[first], style)) first++;
    return (HeldStack){site->frames + first, .frame_count = MIN(end - first, style->depth)};
}

bool massif_ignores(const HeapSite *site, const MassifStyle *style) {
    const HeldStack stack = shown_frames(site, style);
    const char *name = stack.frame_count ? first_other_function(stack.frames[0], style) : NULL;
    return name && is_listed(style->ignored_functions, name);
}

// 0 for a stack that has ended.
static uint64_t next_frame_key(const HeldStack *stack) {
    return stack->frame_count ? stack->frames[0]->number + UINT64_C(1) : 0;
}

static int compare_next_frames(const void *left, const void *right) {
    return COMPARE(next_frame_key(left), next_frame_key(right));
}

static int compare_sizes(const void *left, const void *right) {
    return COMPARE(((const StackGroup *)right)->bytes, ((const StackGroup *)left)->bytes);
}

// The largest first.
static GArray *children_of(StackGroup node) {
    GArray *children = g_array_new(false, false, sizeof(StackGroup));
    if (node.count) qsort(node.stacks, node.count, sizeof *node.stacks, compare_next_frames);
    for (size_t i = 0; i < node.count;) {
        StackGroup child = {.stacks = &node.stacks[i]};
        for (; i < node.count && !compare_next_frames(&node.stacks[i], child.stacks); i++) {
            child.count++;
            child.bytes += node.stacks[i].bytes;
        }
        if (child.stacks->frame_count) g_array_append_val(children, child);
    }
    g_array_sort(children, compare_sizes);
    return children;
}

static void begin_node(const TreeWriter *writer, unsigned level, guint child_count,
                       uint64_t bytes) {
    g_string_append_printf(writer->text, "%*sn%u: %" PRIu64 " ", (int)level, "", child_count,
                           bytes);
}

static void write_frame(const TreeWriter *writer, StackGroup node, unsigned level);

// Those below the threshold become one.
static void write_node(const TreeWriter *writer, StackGroup node, unsigned level,
                       const char *label) {
    g_autoptr(GArray) children = children_of(node);
    const StackGroup *all = (const StackGroup *)(void *)children->data;
    guint shown = 0;
    while (shown < children->len && all[shown].bytes >= writer->least_bytes) shown++;
    const guint hidden = children->len - shown;
    begin_node(writer, level, shown + (hidden > 0), node.bytes);
    g_string_append_printf(writer->text, "%s\n", label);
    for (guint i = 0; i < shown; i++) write_frame(writer, all[i], level + 1);
    if (!hidden) return;
    uint64_t hidden_bytes = 0;
    for (guint i = shown; i < children->len; i++) hidden_bytes += all[i].bytes;
    char threshold[G_ASCII_DTOSTR_BUF_SIZE];
    begin_node(writer, level + 1, 0, hidden_bytes);
    g_string_append_printf(
        writer->text, "in %u place%s below massif's threshold (%s%%)\n", hidden,
        hidden == 1 ? "," : "s, all",
        g_ascii_formatd(threshold, sizeof threshold, "%.2f", writer->style->threshold));
}

// Each function that was inlined there is a node with one child.
static void write_frame(const TreeWriter *writer, StackGroup node, unsigned level) {
    HeapFrameInfo *frame = node.stacks->frames[0];
    const GArray *functions = heap_frame_functions(frame);
    for (guint i = 0; i + 1 < functions->len; i++) {
        begin_node(writer, level++, 1, node.bytes);
        valgrind_append_heap_frame(writer->text, frame, &g_array_index(functions, StackFrame, i));
        g_string_append_c(writer->text, '\n');
    }
    for (size_t i = 0; i < node.count; i++) {
        node.stacks[i].frames++;
        node.stacks[i].frame_count--;
    }
    g_autoptr(GString) label = g_string_new("");
    valgrind_append_heap_frame(label, frame,
                               &g_array_index(functions, StackFrame, functions->len - 1));
    write_node(writer, node, level, label->str);
}

// `sites` has the frames of each that is known so far.
static void write_tree(GString *text, const ProfiledProgram *program, const HeapSnapshot *snapshot,
                       const MassifStyle *style, HeldStack *sites) {
    const GArray *holdings = snapshot->holdings;
    g_autofree HeldStack *stacks = g_new(HeldStack, holdings->len);
    for (guint i = 0; i < holdings->len; i++) {
        const SiteHolding holding = g_array_index(holdings, SiteHolding, i);
        if (!sites[holding.site].frames)
            sites[holding.site] = shown_frames(program->sites->pdata[holding.site], style);
        stacks[i] = sites[holding.site];
        stacks[i].bytes = holding.bytes;
    }
    const double total =
        (double)(snapshot->facts.bytes + snapshot->facts.extra_bytes + snapshot->facts.stack_bytes);
    const TreeWriter writer = {text, style, (uint64_t)(total * style->threshold / 100)};
    write_node(&writer, (StackGroup){stacks, holdings->len, snapshot->facts.bytes}, 0,
               style->counts_pages
                   ? "(page allocation syscalls) mmap/mremap/brk, --alloc-fns, etc."
                   : "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.");
}

void massif_write(GString *text, const ProfiledProgram *program, const MassifStyle *style) {
    static const char *const units[] = {
        [HEAP_TIME_INSTRUCTIONS] = "i", [HEAP_TIME_MILLISECONDS] = "ms", [HEAP_TIME_BYTES] = "B"};
    g_autofree char *words = g_strjoinv(" ", program->info.command);
    g_autofree char *command = text_printable(words);
    g_autofree char *description =
        text_printable(*style->description ? style->description : "(none)");
    g_string_append_printf(text, "desc: %s\ncmd: %s\ntime_unit: %s\n", description, command,
                           units[style->time_unit]);
    g_autofree HeldStack *sites = g_new0(HeldStack, program->sites->len);
    for (guint i = 0; i < program->snapshots->len; i++) {
        const HeapSnapshot *snapshot = &g_array_index(program->snapshots, HeapSnapshot, i);
        const SnapshotFacts *facts = &snapshot->facts;
        g_string_append_printf(text,
                               "#-----------\nsnapshot=%u\n#-----------\ntime=%" PRIu64
                               "\nmem_heap_B=%" PRIu64 "\nmem_heap_extra_B=%" PRIu64
                               "\nmem_stacks_B=%" PRIu64 "\nheap_tree=%s\n",
                               i, facts->time, facts->bytes, facts->extra_bytes, facts->stack_bytes,
                               facts->is_peak       ? "peak"
                               : facts->is_detailed ? "detailed"
                                                    : "empty");
        if (facts->is_detailed) write_tree(text, program, snapshot, style, sites);
    }
}
