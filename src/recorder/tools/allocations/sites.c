#include "recorder/tools/allocations/sites.h"

#include "recorder/tools/allocations/messages.h"
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>

enum {
    MAX_FRAMES = 1 << 28,
    // Recursion can give nearly every block a stack of its own. Once half of either table is used,
    // new stacks keep only this many frames, and so are few.
    CUT_FRAMES = 4,
    LEAST_BUCKET_BITS = 10,
};

Site *sites;
SiteId site_limit = 1;

static SiteFrame *frames;
static size_t frames_used;
static SiteId *buckets;
static unsigned bucket_bits = LEAST_BUCKET_BITS;
static SiteId first_findable = 1;
static bool has_cut_stacks;

void sites_init(void) {
    sites = reserve(MAX_SITES * sizeof *sites);
    frames = reserve(MAX_FRAMES * sizeof *frames);
    buckets = reserve(MAX_SITES * sizeof *buckets);
}

static void unwind_from(const Thread *thread, GuestAddress address, Backtrace *trace) {
    trace->count = 0;
    trace->hash = 0;
    if (allocation_settings.max_frames)
        unwind(&thread->context, address, allocation_settings.max_frames, trace);
}

void sites_unwind(const Thread *thread, Backtrace *trace) {
    unwind_from(thread, thread->context.pc - 1, trace);
}

void sites_unwind_at_entry(const Thread *thread, Backtrace *trace) {
    unwind_from(thread, thread->context.pc, trace);
}

static SiteId *bucket_of(uint64_t hash) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15); // Fibonacci hashing
    return &buckets[(hash ^ hash >> 32) * golden_ratio >> (64 - bucket_bits)];
}

static void link_site(SiteId id) {
    SiteId *bucket = bucket_of(sites[id].hash);
    sites[id].next = *bucket;
    *bucket = id;
}

static void relink_sites(void) {
    memset(buckets, 0, sizeof *buckets << bucket_bits);
    for (SiteId id = first_findable; id < site_limit; id++) link_site(id);
}

static bool has_frames(const Site *site, const Backtrace *trace) {
    uint64_t difference = 0;
    if (site->frame_count != trace->count) return false;
    for (unsigned i = 0; i < trace->count; i++) difference |= site->frames[i] ^ trace->frames[i];
    return !(difference << (64 - FRAME_ADDRESS_BITS));
}

static SiteId look_up(const Site *key, const Backtrace *trace) {
    SiteId id = *bucket_of(key->hash);
    while (id && (sites[id].hash != key->hash || sites[id].function != key->function ||
                  sites[id].thread != key->thread || !has_frames(&sites[id], trace)))
        id = sites[id].next;
    return id;
}

static const SiteFrame *keep_frames(const Backtrace *trace) {
    SiteFrame *kept = frames + frames_used;
    frames_used += trace->count;
    const Module *module = NULL;
    for (unsigned i = 0; i < trace->count; i++) {
        const GuestAddress address = trace->frames[i];
        if (!module || address < module->start || address >= module->end)
            module = modules_find(address);
        const uint64_t mapping = module ? module->mapping : 0;
        const bool fits = !(mapping >> (64 - FRAME_ADDRESS_BITS));
        kept[i] = address | (fits ? mapping << FRAME_ADDRESS_BITS : 0);
    }
    return kept;
}

static SiteId add_site(Thread *thread, const Site *key, const Backtrace *trace) {
    if (site_limit == MAX_SITES || frames_used + trace->count > MAX_FRAMES)
        recorder_fail(STATUS_FAILED,
                      "the program allocates at more than %d call stacks, which is the most that "
                      "misscope can follow",
                      MAX_SITES);
    const SiteId id = site_limit++;
    Site *site = &sites[id];
    *site = (Site){key->hash, .frame_count = (uint16_t)trace->count, key->thread, key->function,
                   keep_frames(trace)};
    link_site(id);
    if (site_limit - first_findable > 1U << bucket_bits) {
        bucket_bits++;
        relink_sites();
    }
    if (allocation_settings.asks_about_sites)
        site->is_ignored = messages_ask_if_ignored(thread, site->frames, site->frame_count);
    return id;
}

static void cut(Backtrace *trace) {
    has_cut_stacks = true;
    trace->count = CUT_FRAMES;
    trace->hash = 0;
    for (unsigned i = 0; i < CUT_FRAMES; i++) trace->hash = trace->hash * 127 + trace->frames[i];
}

SiteId sites_find(Thread *thread, const char *function, Backtrace *trace) {
    const uint32_t number = allocating_thread(thread)->number;
    Site key; // only these three fields, since clearing the rest would take as long as the search
    key.thread = follows_rules(HEAP_RULES_OWN) && number < MAX_NAMED_THREADS ? (uint16_t)number : 0;
    key.hash = trace->hash + key.thread;
    key.function = function;
    SiteId id = look_up(&key, trace);
    const bool is_crowded = site_limit > MAX_SITES / 2 || frames_used > MAX_FRAMES / 2;
    if (!id && is_crowded && trace->count > CUT_FRAMES) {
        cut(trace);
        key.hash = trace->hash + key.thread;
        id = look_up(&key, trace);
    }
    return id ? id : add_site(thread, &key, trace);
}

void sites_forget_addresses(void) {
    first_findable = site_limit;
    relink_sites();
}

void sites_clear(void) {
    site_limit = 1;
    frames_used = 0;
    bucket_bits = LEAST_BUCKET_BITS;
    has_cut_stacks = false;
    sites_forget_addresses();
}

bool sites_have_cut_stacks(void) {
    return has_cut_stacks;
}
