#include "recorder/tools/heap/allocator_hooks.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/wildcards.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/calls.h"
#include "recorder/tools/heap/extensions.h"
#include "recorder/tools/heap/observed.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/trust.h"

#include <limits.h>
#include <string.h>

// An allocator is known by a sign: a symbol that the linker brings in with its malloc. A static
// program has only one malloc, but may hold other allocators under other names, so the C library's
// signs are tried first.
static AllocatorKind recognise(const Module *module, ElfSymbol malloc) {
    static const struct {
        const char *name;
        AllocatorKind kind;
    } signs[] = {
        {"_int_malloc", ALLOCATOR_GLIBC},      {"__libc_mallopt", ALLOCATOR_GLIBC},
        {"_dlstart", ALLOCATOR_MUSL},          {"default_malloc", ALLOCATOR_MUSL},
        {"__bin_chunk", ALLOCATOR_MUSL},       {"malloc_message", ALLOCATOR_JEMALLOC},
        {"tc_malloc", ALLOCATOR_TCMALLOC},     {"mi_free", ALLOCATOR_MIMALLOC},
        {"__TBB_malloc_proxy", ALLOCATOR_TBB},
    };
    if (!malloc.address) return ALLOCATOR_ABSENT;
    ElfSymbol found[COUNT_OF(signs)];
    elf_view_find(&module->view, NAME_TABLE(signs), found);
    for (size_t i = 0; i < COUNT_OF(signs) && !malloc.is_resolver; i++) {
        if (!allocator_is_foreign(signs[i].kind) && module->kind == MODULE_PLAIN) continue;
        // Link-time optimisation makes functions local, and may have inlined them into the program.
        if (!found[i].address || (allocator_is_foreign(signs[i].kind) && found[i].is_local))
            continue;
        // musl keeps this function for itself when the program brings another malloc.
        if (strcmp(signs[i].name, "default_malloc") == 0 && found[i].address != malloc.address)
            continue;
        return signs[i].kind;
    }
    return ALLOCATOR_UNKNOWN;
}

static bool holds_cxx_runtime(const Module *module) {
    static const char *const sign[] = {"_ZSt15get_new_handlerv"};
    ElfSymbol found;
    elf_view_find(&module->view, NAME_TABLE(sign), &found);
    return found.address;
}

static void replace_library_operator(Thread *thread, const void *function) {
    if (!allocators_operators_must_run()) calls_replace(thread, function);
}

static HookHandler *handler_of_operators(const Module *module) {
    if (module_facts(module)->allocator == ALLOCATOR_UNKNOWN) return observed_call;
    if (allocator_is_foreign(module_facts(module)->allocator)) return calls_replace;
    return holds_cxx_runtime(module) ? replace_library_operator : observed_call;
}

static void hook_function(const Module *module, ElfSymbol symbol, Hook hook) {
    GuestAddress entry = module->bias + symbol.address;
    if (!symbol.address || modules_find(entry) != module) return;
    if (symbol.is_resolver) {
        trust_end_for_unseen_blocks();
        return;
    }
    const AllocatorFunction *function = hook.data;
    Hook alias = hooks_find(entry);
    if (alias.handler == calls_replace &&
        ((const AllocatorFunction *)alias.data)->family != function->family)
        allocators_note_shared_code();
    if (hook.handler == observed_call) allocators_note_observed_function();
    hooks_add(entry, hook);
}

// All of a shared allocator is its own code. One that is linked into the program cannot be told
// from it, but for these two functions of tcmalloc's, which are known to lose a block.
static void find_own_code(const Module *module) {
    static const char *const names[] = {"_ZN15MallocExtension8RegisterEPS_",
                                        "_ZN15MallocExtension8instanceEv"};
    if (!elf_view_is_program(&module->view)) {
        allocators_note_own_code((AddressRange){module->start, module->end});
        return;
    }
    ElfSymbol found[COUNT_OF(names)];
    elf_view_find(&module->view, NAME_TABLE(names), found);
    EhEntry entry;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (found[i].address && eh_frame_find(&module->frames, found[i].address, &entry))
            allocators_note_own_code(
                (AddressRange){module->bias + entry.code.start, module->bias + entry.code.end});
}

static bool has_soname(const Module *module, const char *patterns) {
    char soname[NAME_MAX + 1];
    return wildcards_match(patterns,
                           elf_view_soname(&module->view, soname, sizeof soname) ? soname : "NONE");
}

void allocator_hooks_add(const Module *module) {
    // The allocator that --soname-synonyms names is replaced even if it is unknown, as in Memcheck,
    // and those of other files are left alone.
    const char *pattern = heap_settings.memcheck.allocator_soname;
    const bool is_named = *pattern && has_soname(module, pattern);
    if (*pattern && !is_named && module->kind == MODULE_PLAIN &&
        !has_soname(module, "libstdc++*,libc++*"))
        return;
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT];
    elf_view_find(&module->view, NAME_TABLE(allocator_functions), found);
    AllocatorKind kind = recognise(module, found[ALLOCATOR_MALLOC]);
    if (is_named && kind == ALLOCATOR_UNKNOWN) kind = ALLOCATOR_GLIBC;
    allocators_note_kind(module, kind);
    if (allocator_is_foreign(kind)) find_own_code(module);
    // A file may also wrap free or realloc without having a malloc.
    bool is_known = kind != ALLOCATOR_ABSENT && kind != ALLOCATOR_UNKNOWN;
    HookHandler *of_operators = NULL;
    for (size_t i = 0; i < ALLOCATOR_FUNCTION_COUNT; i++) {
        if (!found[i].address) continue;
        HookHandler *handler = is_known ? calls_replace : observed_call;
        if (allocator_functions[i].family != FAMILY_MALLOC)
            handler = of_operators = of_operators ? of_operators : handler_of_operators(module);
        hook_function(module, found[i], (Hook){handler, &allocator_functions[i]});
    }
    if (kind == ALLOCATOR_UNKNOWN)
        observed_watch_exports(module);
    else
        extensions_hook(module);
    // An allocator that wraps a known one could be bypassed by that one's extensions.
    if (allocators_have_foreign()) trust_end();
}
