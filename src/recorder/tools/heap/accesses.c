#include "recorder/tools/heap/accesses.h"

#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_routines.h"

#include <sys/mman.h>

// A bit for each hash of an address. Instructions that share one are only checked more slowly.
enum { EXACT_BITS = 22 };

static uint8_t *exact;
static bool any_exact;
static unsigned wanted_widenings, widenings;

void accesses_init(void) {
    GuestAddress start = QUICK_CHECK_LIMIT - MAX_PAGE_BYTES;
    reserve_at(start, SHADOW_BASE - start + SHADOW_BYTES, MAPPING_RECORDER);
    SYS(SYS_mprotect, QUICK_CHECK_LIMIT, MAX_PAGE_BYTES, PROT_NONE);
    exact = reserve((1 << EXACT_BITS) / 8);
}

CheckScope accesses_scope(GuestAddress pc) {
    const Module *module = modules_find(pc);
    if (!module || module->kind == MODULE_PLAIN) return CHECK_ALL;
    // The loader has string routines of its own, which have no symbols.
    if (module->kind == MODULE_LOADER || string_routines_hold(pc)) return CHECK_NOTHING;
    return module->kind == MODULE_SHARED_LIBC ? CHECK_BUT_VECTOR_LOADS : CHECK_ALL;
}

void accesses_widen(Widening widening) {
    if (heap_checks_accesses()) wanted_widenings |= widening;
}

void accesses_apply_widening(void) {
    if (widenings == wanted_widenings) return;
    widenings = wanted_widenings;
    cache_invalidate(0, USER_ADDRESS_LIMIT);
}

bool accesses_have(Widening widening) {
    return widenings & widening;
}

static uint64_t exact_bit(GuestAddress pc) {
    return pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - EXACT_BITS);
}

void accesses_check_exactly(GuestAddress pc) {
    exact[exact_bit(pc) / 8] |= (uint8_t)(1 << exact_bit(pc) % 8);
    any_exact = true;
    cache_invalidate(pc, pc + 1);
}

bool accesses_are_checked_exactly(GuestAddress pc) {
    if (widenings & NO_QUICK_CHECKS) return true;
    return any_exact && exact[exact_bit(pc) / 8] >> exact_bit(pc) % 8 & 1;
}
