#include "view/common/memcheck_report.h"

#include "base/text.h"
#include "profile/leak_classes.h"
#include "view/common/heap_words.h"

#include <inttypes.h>

typedef enum {
    KIND_READ,
    KIND_WRITE,
    KIND_JUMP,
    KIND_FREE,
    KIND_MISMATCH,
    KIND_POOL,
    KIND_BUFFER,
    KIND_ARGUMENT,
    KIND_CHECK,
    KIND_CONDITION,
    KIND_VALUE,
    KIND_OVERLAP,
    KIND_SIZE,
    KIND_EMPTY_REALLOC,
    KIND_BAD_DESCRIPTOR,
    KIND_DOUBLE_CLOSE,
    KIND_OPEN_DESCRIPTOR,
    KIND_FIRST_LEAK,
} KindIndex;

static const MemcheckKind kinds[] = {
    [KIND_READ] = {"InvalidRead", "Memcheck:Addr", true},
    [KIND_WRITE] = {"InvalidWrite", "Memcheck:Addr", true},
    [KIND_JUMP] = {"InvalidJump", "Memcheck:Jump", true},
    [KIND_FREE] = {"InvalidFree", "Memcheck:Free", true},
    [KIND_MISMATCH] = {"MismatchedFree", "Memcheck:Free", true},
    [KIND_POOL] = {"InvalidMemPool", "Memcheck:Mempool", true},
    [KIND_BUFFER] = {"SyscallParam", "Memcheck:Param", true},
    [KIND_ARGUMENT] = {"SyscallParam", "Memcheck:Param", false},
    [KIND_CHECK] = {"ClientCheck", "Memcheck:User", true},
    [KIND_CONDITION] = {"UninitCondition", "Memcheck:Cond", false},
    [KIND_VALUE] = {"UninitValue", "Memcheck:Value8", false},
    [KIND_OVERLAP] = {"Overlap", "Memcheck:Overlap", false},
    [KIND_SIZE] = {"FishyValue", "Memcheck:FishyValue", false},
    [KIND_EMPTY_REALLOC] = {"ReallocSizeZero", "Memcheck:ReallocZero", true},
    [KIND_BAD_DESCRIPTOR] = {"FdBadUse", "CoreError:FdBadUse", false},
    [KIND_DOUBLE_CLOSE] = {"FdBadClose", "CoreError:FdBadClose", false},
    [KIND_OPEN_DESCRIPTOR] = {"FdNotClosed", "CoreError:FdNotClosed", false},
    [KIND_FIRST_LEAK + HELD_DEFINITE] = {"Leak_DefinitelyLost", "Memcheck:Leak", false},
    [KIND_FIRST_LEAK + HELD_INDIRECT] = {"Leak_IndirectlyLost", "Memcheck:Leak", false},
    [KIND_FIRST_LEAK + HELD_POSSIBLE] = {"Leak_PossiblyLost", "Memcheck:Leak", false},
    [KIND_FIRST_LEAK + HELD_REACHABLE] = {"Leak_StillReachable", "Memcheck:Leak", false},
};

static KindIndex kind_of(const HeapFault *fault) {
    static const KindIndex plain[FAULT_KIND_COUNT] = {
        [FAULT_INVALID_FREE] = KIND_FREE,
        [FAULT_DOUBLE_FREE] = KIND_FREE,
        [FAULT_MISMATCHED_FREE] = KIND_MISMATCH,
        [FAULT_UNKNOWN_POOL] = KIND_POOL,
        [FAULT_NEGATIVE_SIZE] = KIND_SIZE,
        [FAULT_BAD_JUMP] = KIND_JUMP,
        [FAULT_OVERLAP] = KIND_OVERLAP,
        [FAULT_EMPTY_REALLOC] = KIND_EMPTY_REALLOC,
        [FAULT_BAD_DESCRIPTOR] = KIND_BAD_DESCRIPTOR,
        [FAULT_DOUBLE_CLOSE] = KIND_DOUBLE_CLOSE,
        [FAULT_OPEN_DESCRIPTOR] = KIND_OPEN_DESCRIPTOR,
    };
    static const KindIndex of_use[USE_COUNT] = {
        [USE_IN_BRANCH] = KIND_CONDITION,
        [USE_IN_ADDRESS] = KIND_VALUE,
        [USE_AS_ARGUMENT] = KIND_ARGUMENT,
    };
    // KIND_READ is 0, and so stands for the kinds that depend on who accessed the memory.
    KindIndex kind = fault->kind == FAULT_UNINITIALISED ? of_use[fault->use] : plain[fault->kind];
    if (kind != KIND_READ) return kind;
    if (fault->actor == BY_KERNEL) return KIND_BUFFER;
    if (fault->actor == BY_REQUEST) return KIND_CHECK;
    return fault->writes ? KIND_WRITE : KIND_READ;
}

static const char *function_of(const HeapError *error) {
    return error->stack->function ? error->stack->function : "?";
}

static char *descriptor_title(const HeapError *error) {
    const int fd = (int)error->fault.address;
    const char *name = error->text ? error->text : "";
    if (error->fault.kind == FAULT_OPEN_DESCRIPTOR)
        return g_strdup_printf("Open %s %d:%s%s", error->fault.parameter, fd, *name ? " " : "",
                               name);
    if (error->fault.kind == FAULT_DOUBLE_CLOSE)
        return g_strdup_printf("File descriptor %d%s%s is already closed", fd, *name ? ": " : "",
                               name);
    return g_strdup_printf("File descriptor %d %s", fd,
                           fd < 0         ? "Invalid file descriptor"
                           : error->freed ? "was closed already"
                                          : "was never created");
}

static char *overlap_title(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    const char *function = function_of(error);
    GString *title = g_string_new("");
    g_string_printf(title, "Source and destination overlap in %s(0x%" PRIx64 ", 0x%" PRIx64,
                    function + strspn(function, "_"), fault->address, fault->block);
    if (fault->size_bytes) g_string_append_printf(title, ", %" PRIu64, fault->size_bytes);
    return g_string_free(g_string_append_c(title, ')'), FALSE);
}

// Tools such as CTest tell the kinds of errors by their titles.
static char *title_of(KindIndex kind, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    const bool is_undefined = fault->kind == FAULT_UNINITIALISED;
    switch (kind) {
    case KIND_JUMP:
        return g_strdup("Jump to the invalid address stated on the next line");
    case KIND_FREE:
        return g_strdup("Invalid free() / delete / delete[] / realloc()");
    case KIND_MISMATCH:
        return g_strdup("Mismatched free() / delete / delete []");
    case KIND_POOL:
        return g_strdup("Illegal memory pool address");
    case KIND_BUFFER:
    case KIND_ARGUMENT:
        return g_strdup_printf("Syscall param %s %s %s byte(s)", fault->parameter,
                               kind == KIND_BUFFER ? "points to" : "contains",
                               is_undefined ? "uninitialised" : "unaddressable");
    case KIND_CHECK:
        return g_strdup_printf("%s byte(s) found during client check request",
                               is_undefined ? "Uninitialised" : "Unaddressable");
    case KIND_CONDITION:
        return g_strdup("Conditional jump or move depends on uninitialised value(s)");
    case KIND_VALUE:
        return g_strdup("Use of uninitialised value of size 8");
    case KIND_OVERLAP:
        return overlap_title(error);
    case KIND_SIZE:
        return g_strdup_printf("Argument 'size' of function %s has a fishy (possibly negative) "
                               "value: %" PRId64,
                               function_of(error), (int64_t)fault->address);
    case KIND_EMPTY_REALLOC:
        return g_strdup("realloc() with size 0");
    case KIND_BAD_DESCRIPTOR:
    case KIND_DOUBLE_CLOSE:
    case KIND_OPEN_DESCRIPTOR:
        return descriptor_title(error);
    default:
        return g_strdup_printf("Invalid %s of size %" PRIu64, fault->writes ? "write" : "read",
                               fault->size_bytes);
    }
}

static G_GNUC_PRINTF(3, 4) void add_note(MemcheckReport *report, CallStack *stack,
                                         const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_assert(report->note_count < MEMCHECK_MAX_NOTES);
    report->notes[report->note_count++] = (MemcheckNote){text_printable(text), stack};
}

static void add_address(MemcheckReport *report, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    if (!fault->block || !error->allocated)
        return add_note(report, NULL, "Address 0x%" PRIx64 " is in no block", fault->address);
    uint64_t offset = fault->address - fault->block;
    bool is_before = fault->address < fault->block, is_after = offset >= fault->block_bytes;
    uint64_t distance_bytes = is_before ? -offset : is_after ? offset - fault->block_bytes : offset;
    add_note(report, error->freed ? error->freed : error->allocated,
             "Address 0x%" PRIx64 " is %s bytes %s a %s of size %s %s", fault->address,
             text_thousands(distance_bytes).text,
             is_before  ? "before"
             : is_after ? "after"
                        : "inside",
             fault->block_kind == BLOCK_IS_NAMED ? fault->block_name : "block",
             text_thousands(fault->block_bytes).text,
             error->freed                          ? "free'd"
             : fault->block_kind == BLOCK_IS_PLAIN ? "alloc'd"
                                                   : "client-defined");
    if (error->freed) add_note(report, error->allocated, "Block was alloc'd at");
}

// Valgrind names the functions behind operator new as old versions of GCC did.
static char *size_argument(const char *function) {
    return g_strdup_printf("%s(size)", g_str_has_prefix(function, "_Znw")   ? "__builtin_new"
                                       : g_str_has_prefix(function, "_Zna") ? "__builtin_vec_new"
                                                                            : function);
}

MemcheckReport memcheck_report_error(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    const KindIndex kind = kind_of(fault);
    g_autofree char *title = title_of(kind, error);
    g_autofree char *detail = kind == KIND_SIZE ? size_argument(function_of(error))
                              : kind == KIND_BUFFER || kind == KIND_ARGUMENT
                                  ? g_strdup(fault->parameter)
                                  : NULL;
    MemcheckReport report = {&kinds[kind], text_printable(title), error->stack,
                             .detail = detail ? text_printable(detail) : NULL, .error = error};
    if (report.kind->has_address) add_address(&report, error);
    if (kind == KIND_BAD_DESCRIPTOR || kind == KIND_DOUBLE_CLOSE) {
        if (error->freed) add_note(&report, error->freed, "Previously closed");
        if (error->allocated) add_note(&report, error->allocated, "Originally opened");
    }
    if (!error->stack->count) add_note(&report, NULL, "  <inherited from parent>");
    if (fault->origin && error->origin && report.note_count < MEMCHECK_MAX_NOTES)
        add_note(&report, error->origin, "Uninitialised value was created by a %s",
                 heap_origin_names[fault->origin]);
    return report;
}

void memcheck_append_number(GString *out, uint64_t now, uint64_t before, HeapSearchScope scope) {
    g_string_append(out, text_thousands(now).text);
    if (scope != SEARCH_ALL)
        g_string_append_printf(out, " (%c%s)", now < before ? '-' : '+',
                               text_thousands(now < before ? before - now : now - before).text);
}

MemcheckReport memcheck_report_leak(const LeakReport *search, guint index) {
    const LeakRecord *record = &g_array_index(search->records, LeakRecord, index);
    const HeapHolding *now = &record->now.holding, *before = &record->before;
    GString *out = g_string_new("");
    memcheck_append_number(out, now->amount.bytes + now->indirect_bytes,
                           before->amount.bytes + before->indirect_bytes, search->scope);
    if (now->indirect_bytes) {
        g_string_append(out, " (");
        memcheck_append_number(out, now->amount.bytes, before->amount.bytes, search->scope);
        g_string_append(out, " direct, ");
        memcheck_append_number(out, now->indirect_bytes, before->indirect_bytes, search->scope);
        g_string_append(out, " indirect)");
    }
    g_string_append(out, " bytes in ");
    memcheck_append_number(out, now->amount.blocks, before->amount.blocks, search->scope);
    g_string_append_printf(out, " blocks are %s in loss record %s of %s",
                           heap_leak_titles[now->kind], text_thousands(index + 1).text,
                           text_thousands(search->records->len).text);
    return (MemcheckReport){
        &kinds[KIND_FIRST_LEAK + now->kind], g_string_free(out, FALSE), record->now.stack,
        .detail = g_strconcat("match-leak-kinds: ", leak_class_names[now->kind], NULL),
        .leak = now};
}

void memcheck_report_clear(MemcheckReport *report) {
    g_free(report->title);
    g_free(report->detail);
    for (unsigned i = 0; i < report->note_count; i++) g_free(report->notes[i].text);
}

GArray *memcheck_frames(CallStack *stack, const MemcheckStackStyle *style) {
    const GArray *all = call_stack_frames(stack);
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(StackFrame));
    const guint count = style->shows_below_main ? all->len : stack->shown_count;
    for (guint i = 0; i < count; i++) {
        // Without inlined calls, a function is shown with the line of the code that was inlined.
        const SourceLine source = g_array_index(all, StackFrame, i).source;
        while (style->skips_inlined && g_array_index(all, StackFrame, i).is_inlined) i++;
        StackFrame frame = g_array_index(all, StackFrame, i);
        frame.source = source;
        if (style->keeps_mangled && frame.linker_name) frame.name = (char *)frame.linker_name;
        g_array_append_val(shown, frame);
    }
    return shown;
}
