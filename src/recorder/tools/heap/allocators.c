#include "recorder/tools/heap/allocators.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/heap/calls.h"
#include "recorder/tools/heap/extensions.h"
#include "recorder/tools/heap/module_facts.h"
#include "recorder/tools/heap/observed.h"

#include <string.h>

static bool found_malloc;
static bool found_foreign;       // a known allocator other than the C library's
static bool operators_must_run;  // the C++ library's may have to reach the program's own code
static bool families_share_code; // as in tcmalloc, so that a call does not tell which was meant
static _Atomic bool is_handed_over;
static _Atomic HeapCoverage coverage;

static AddressRange own_code[8]; // of the foreign allocators
static _Atomic size_t own_code_count;

static bool is_foreign(AllocatorKind kind) {
    return kind > ALLOCATOR_MUSL && kind < ALLOCATOR_UNKNOWN;
}

// A static program has only one malloc, but may hold other allocators under other names. So the C
// library's signs come first; each is in the object file of its malloc.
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
        if (!is_foreign(signs[i].kind) && module->kind == MODULE_PLAIN) continue;
        // Link-time optimisation makes functions local, and may have inlined them into the program.
        if (!found[i].address || (is_foreign(signs[i].kind) && found[i].is_local)) continue;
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
    if (!operators_must_run) calls_replace(thread, function);
}

static HookHandler *handler_of_operators(const Module *module) {
    if (module_facts(module)->allocator == ALLOCATOR_UNKNOWN) return observed_call;
    if (is_foreign(module_facts(module)->allocator)) return calls_replace;
    return holds_cxx_runtime(module) ? replace_library_operator : observed_call;
}

static void hook_function(const Module *module, ElfSymbol symbol, Hook hook) {
    GuestAddress entry = module->bias + symbol.address;
    if (!symbol.address || modules_find(entry) != module) return;
    if (symbol.is_resolver) {
        observed_lose_track();
        return;
    }
    const AllocatorFunction *function = hook.data;
    Hook alias = hooks_find(entry);
    families_share_code |= alias.handler == calls_replace &&
                           ((const AllocatorFunction *)alias.data)->family != function->family;
    operators_must_run |= hook.handler == observed_call;
    hooks_add(entry, hook);
}

static void add_own_code(AddressRange code) {
    if (own_code_count == COUNT_OF(own_code)) return;
    own_code[own_code_count] = code;
    own_code_count++;
}

// Within a program, only these of tcmalloc's functions are told apart. They lose a block.
static void find_own_code(const Module *module) {
    static const char *const names[] = {"_ZN15MallocExtension8RegisterEPS_",
                                        "_ZN15MallocExtension8instanceEv"};
    if (!elf_view_is_program(&module->view)) {
        add_own_code((AddressRange){module->start, module->end});
        return;
    }
    ElfSymbol found[COUNT_OF(names)];
    elf_view_find(&module->view, NAME_TABLE(names), found);
    EhEntry entry;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (found[i].address && eh_frame_find(&module->frames, found[i].address, &entry))
            add_own_code(
                (AddressRange){module->bias + entry.code.start, module->bias + entry.code.end});
}

void allocators_hook(const Module *module) {
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT];
    elf_view_find(&module->view, NAME_TABLE(allocator_functions), found);
    AllocatorKind kind = module_facts(module)->allocator =
        recognise(module, found[ALLOCATOR_MALLOC]);
    found_malloc |= kind != ALLOCATOR_ABSENT;
    found_foreign |= is_foreign(kind);
    if (is_foreign(kind)) find_own_code(module);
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
    if (found_foreign) observed_distrust();
}

HeapCoverage allocators_coverage(void) {
    return found_malloc ? coverage : COVERAGE_NONE;
}

void allocators_limit_coverage(HeapCoverage limit) {
    for (HeapCoverage old = coverage;
         old < limit && !atomic_compare_exchange_weak(&coverage, &old, limit);) {
    }
}

bool allocators_tell_families(void) {
    return !operators_must_run && !families_share_code;
}

bool allocators_made_call(const GuestAddress *frames, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        GuestAddress address = heap_frame_address(frames[i]);
        for (size_t part = 0; part < own_code_count; part++)
            if (address >= own_code[part].start && address < own_code[part].end) return true;
    }
    return false;
}

void allocators_hand_over(void) {
    is_handed_over = true;
    allocators_limit_coverage(COVERAGE_PARTIAL);
}

static AllocatorKind kind_at_entry(const Thread *thread) {
    const Module *module = modules_find(thread->context.pc);
    return module ? module_facts(module)->allocator : ALLOCATOR_ABSENT;
}

bool allocators_leave_new_blocks(const Thread *thread) {
    return is_handed_over && is_foreign(kind_at_entry(thread));
}

// Nothing says which memory is the allocator's, but a variable's is not. The C++ library's
// operators pass the block on to free, which is then asked again.
bool allocators_claim_block(const Thread *thread, GuestAddress block) {
    if (!found_foreign) return false;
    AllocatorKind kind = kind_at_entry(thread);
    FrameIdentity frame;
    if ((kind != ALLOCATOR_ABSENT && !is_foreign(kind)) || block < arch_page_bytes() ||
        (coverage == COVERAGE_WHOLE && modules_hold_data(block)) ||
        unwind_find_frame(&thread->context, thread->context.pc, block, &frame))
        return false;
    allocators_limit_coverage(COVERAGE_PARTIAL);
    return true;
}

bool allocators_keep_empty_blocks(const Thread *thread) {
    AllocatorKind kind = kind_at_entry(thread);
    return kind == ALLOCATOR_MIMALLOC || kind == ALLOCATOR_MUSL;
}
