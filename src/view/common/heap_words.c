#include "view/common/heap_words.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

const char *const heap_leak_titles[LEAK_CLASS_COUNT] = {
    [HELD_DEFINITE] = "definitely lost",
    [HELD_INDIRECT] = "indirectly lost",
    [HELD_POSSIBLE] = "possibly lost",
    [HELD_REACHABLE] = "still reachable",
};

const char *const heap_origin_names[ORIGIN_COUNT] = {
    [ORIGIN_HEAP] = "heap allocation",
    [ORIGIN_STACK] = "stack allocation",
    [ORIGIN_REQUEST] = "client request",
};

HeapPhrase heap_count_phrase(uint64_t count, const char *noun) {
    HeapPhrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %s%s", text_thousands(count).text, noun,
               count == 1 ? "" : "s");
    return phrase;
}

static void append_position(GString *text, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    uint64_t offset = fault->address - fault->block;
    if (!fault->block) {
        g_string_append_printf(text, " at 0x%" PRIx64 ", which is in no block", fault->address);
        return;
    }
    if (fault->address < fault->block)
        g_string_append_printf(text, " at %s before", heap_count_phrase(-offset, "byte").text);
    else if (offset >= fault->block_bytes && (offset || fault->size_bytes))
        g_string_append_printf(text, " at %s after",
                               heap_count_phrase(offset - fault->block_bytes, "byte").text);
    else if (offset || fault->size_bytes)
        g_string_append_printf(text, " at %s into", heap_count_phrase(offset, "byte").text);
    else
        g_string_append(text, " of");
    g_string_append_printf(text, " a %sblock of %s", error->freed ? "freed " : "",
                           heap_count_phrase(fault->block_bytes, "byte").text);
}

// "operator delete[]", without its parameters.
static void append_function(GString *text, const CallStack *stack) {
    g_autofree char *name =
        symbol_short_name(stack && stack->function ? stack->function : "a client request");
    g_string_append(text, name);
}

static char *describe_use(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    g_autoptr(GString) text = g_string_new(NULL);
    if (fault->use == USE_IN_BRANCH) {
        g_string_append(text, "a branch depends on a value that was never set");
    } else if (fault->use == USE_IN_ADDRESS) {
        g_string_append(text, "an address depends on a value that was never set");
    } else if (fault->use == USE_AS_ARGUMENT) {
        g_string_append_printf(text, "the system call %s gets a value that was never set",
                               fault->parameter);
    } else {
        g_string_append_printf(text, "%s%s finds a byte that was never set",
                               fault->actor == BY_KERNEL ? "the system call " : "a client request",
                               fault->parameter);
        if (fault->block) append_position(text, error);
    }
    return text_printable(text->str);
}

char *heap_error_description(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    if (fault->kind == FAULT_UNINITIALISED) return describe_use(error);
    GString *text = g_string_new(NULL);
    if (fault->size_bytes && fault->actor == BY_REQUEST)
        g_string_append_printf(text, "check of %s",
                               heap_count_phrase(fault->size_bytes, "byte").text);
    else if (fault->size_bytes)
        g_string_append_printf(
            text, "%s%s of %s", fault->actor == BY_KERNEL ? "system call's " : "",
            fault->writes ? "write" : "read", heap_count_phrase(fault->size_bytes, "byte").text);
    else if (fault->actor == BY_REQUEST)
        g_string_append(text, "client request");
    else
        append_function(text, error->stack);
    if (fault->kind == FAULT_UNKNOWN_POOL)
        g_string_append_printf(text, " about 0x%" PRIx64 ", which is no pool", fault->address);
    else
        append_position(text, error);
    if (fault->block_kind == BLOCK_IS_NAMED)
        g_string_append_printf(text, " named '%s'", fault->block_name);
    if (fault->kind == FAULT_MISMATCHED_FREE) {
        g_string_append(text, " from ");
        append_function(text, error->allocated);
    }
    g_autofree char *raw = g_string_free(text, FALSE);
    return text_printable(raw);
}

char *heap_crash_description(const HeapCrash *crash) {
    GString *text = g_string_new(strsignal((int)crash->death.signal));
    if (crash->death.has_address)
        g_string_append_printf(text, " at address 0x%" PRIx64, crash->death.address);
    return g_string_free(text, FALSE);
}
