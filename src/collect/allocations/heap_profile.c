#include "collect/allocations/heap_profile.h"

#include "collect/common/code_map.h"
#include "profile/builder.h"
#include "symbols/symbolizer.h"

#include <sys/utsname.h>

// A holding below this share of the peak would be under a pixel high in any chart.
enum { PEAK_PER_LEAST_HOLDING = 2000 };

typedef struct {
    HeapAccounts *accounts;
    Profile *profile;
    uint32_t *instructions; // by HeapFrameInfo.number
    Wrappers *wrappers;
} ProfileFill;

static void add_costs(uint64_t costs[HEAP_EVENT_COUNT], const SiteCounts *counts, bool is_largest) {
    costs[HEAP_ALLOCATIONS] += counts->allocated.blocks;
    costs[HEAP_ALLOCATED_BYTES] += counts->allocated.bytes;
    costs[HEAP_PEAK_BYTES] += is_largest ? counts->at_peak.bytes : 0;
    costs[HEAP_SHORT_LIVED] += counts->short_lived;
}

void heap_profile_totals(const HeapAccounts *accounts, uint64_t totals[HEAP_EVENT_COUNT]) {
    const ProfiledProgram *largest = heap_accounts_largest(accounts);
    memset(totals, 0, HEAP_EVENT_COUNT * sizeof *totals);
    for (guint i = 0; i < accounts->programs->len; i++) {
        const SiteCounts counts = profiled_program_totals(accounts->programs->pdata[i]);
        add_costs(totals, &counts, accounts->programs->pdata[i] == largest);
    }
}

// In the order of their numbers, so that equal runs give equal profiles.
static void add_instructions(ProfileFill *fill) {
    const guint count = g_hash_table_size(fill->accounts->frames);
    g_autofree const HeapFrameInfo **frames = g_new0(const HeapFrameInfo *, count);
    GHashTableIter each;
    g_hash_table_iter_init(&each, fill->accounts->frames);
    for (void *frame; g_hash_table_iter_next(&each, &frame, NULL);)
        frames[((HeapFrameInfo *)frame)->number] = frame;
    struct utsname machine;
    uname(&machine);
    code_map_files(fill->accounts->code); // which refreshes them
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(fill->profile, machine.machine);
    fill->instructions = g_new0(uint32_t, count);
    for (guint i = 0; i < count; i++) {
        g_assert(frames[i]);
        const CodePoint point = frames[i]->point;
        if (point.file)
            fill->instructions[i] =
                symbolizer_call(symbolizer, point.file, code_file_symbol(point.file, point.address),
                                point.address + 1);
    }
    symbolizer_add_warnings(symbolizer);
}

static void stack_of(const ProfileFill *fill, const HeapSite *site,
                     uint32_t stack[SITE_MAX_FRAMES]) {
    stack[0] = 0;
    for (guint i = 0; i < site->frame_count; i++)
        stack[i] = fill->instructions[site->frames[i]->number];
}

static void note_stacks(const ProfileFill *fill, const ProfiledProgram *program) {
    uint32_t stack[SITE_MAX_FRAMES];
    for (guint i = 0; i < program->sites->len; i++) {
        const HeapSite *site = program->sites->pdata[i];
        stack_of(fill, site, stack);
        wrappers_note_stack(fill->wrappers, stack, site->frame_count);
    }
}

static uint32_t add_thread(Profile *profile, const ProfiledProgram *program, uint32_t number) {
    const NamedThread *thread = &program->end.threads[number];
    g_autofree char *name =
        number ? g_strndup(thread->name, sizeof thread->name) : g_strdup("[other threads]");
    // A thread that was still running has no final name, but has its id.
    return profile_add_thread(profile,
                              &(ProfileThread){name, (uint32_t)program->info.pid, thread->tid});
}

static uint32_t add_path(Profile *profile, uint32_t thread, const uint32_t *stack, size_t count) {
    uint32_t path = 0;
    for (size_t i = count; i-- > 0;) {
        const uint32_t function = profile_instruction(profile, stack[i])->function;
        path = profile_add_path(profile,
                                &(ProfilePath){path, thread, function,
                                               .instruction = i + 1 < count ? stack[i + 1] : 0});
    }
    return path;
}

// Returns the instruction that is charged. Where a wrapper was inlined into it, it is moved to the
// line that calls the wrapper.
static uint32_t add_site(const ProfileFill *fill, uint32_t thread, const HeapSite *site,
                         bool is_largest) {
    Profile *profile = fill->profile;
    uint32_t stack[SITE_MAX_FRAMES];
    stack_of(fill, site, stack);
    const size_t count = MAX(site->frame_count, 1);
    const ChargedLine line = wrappers_charge(fill->wrappers, stack, count);
    const uint32_t instruction = stack[line.frame];
    ((ProfileInstruction *)profile_table_row(&profile->instructions, instruction))->location =
        line.location;
    const uint32_t row = profile_add_site(profile, &(ProfileSite){thread, instruction, 0});
    const uint32_t path = add_path(profile, thread, stack + line.frame, count - line.frame);
    uint64_t costs[HEAP_EVENT_COUNT] = {0};
    add_costs(costs, &site->facts.counts, is_largest);
    for (HeapEvent event = 0; event < HEAP_EVENT_COUNT; event++) {
        profile_attribute(profile, row, event, costs[event]);
        profile_add_cost(&profile->paths, path, event, costs[event]);
    }
    return instruction;
}

// `charged` has the instruction of each site.
static void add_sample(Profile *profile, const HeapSnapshot *snapshot, const uint32_t *charged) {
    const SnapshotFacts *facts = &snapshot->facts;
    const uint32_t sample =
        profile_table_append(&profile->heap_samples,
                             &(ProfileHeapSample){facts->time, facts->bytes, facts->highest_bytes});
    g_autofree uint64_t *held = g_new0(uint64_t, profile->instructions.count);
    for (guint i = 0; i < snapshot->holdings->len; i++) {
        const SiteHolding *holding = &g_array_index(snapshot->holdings, SiteHolding, i);
        held[charged[holding->site]] += holding->bytes;
    }
    const uint64_t least = profile_event(profile, HEAP_PEAK_BYTES)->total / PEAK_PER_LEAST_HOLDING;
    for (uint32_t id = 0; id < profile->instructions.count; id++)
        if (held[id] > least)
            profile_table_append(&profile->heap_holdings,
                                 &(ProfileHeapHolding){sample, id, held[id]});
}

// The peak is known exactly, and takes its place among the snapshots.
static void add_samples(Profile *profile, const ProfiledProgram *program, const uint32_t *charged) {
    const uint64_t peak_bytes = profile_event(profile, HEAP_PEAK_BYTES)->total;
    g_autoptr(GArray) at_peak = g_array_new(false, false, sizeof(SiteHolding));
    for (guint i = 0; i < program->sites->len; i++) {
        const SiteHolding holding = {
            i, ((HeapSite *)program->sites->pdata[i])->facts.counts.at_peak.bytes};
        g_array_append_val(at_peak, holding);
    }
    const HeapSnapshot peak = {{program->end.peak_time, peak_bytes, .highest_bytes = peak_bytes},
                               at_peak};
    bool has_peak = false;
    for (guint i = 0; i < program->snapshots->len; i++) {
        HeapSnapshot snapshot = g_array_index(program->snapshots, HeapSnapshot, i);
        if (!has_peak && snapshot.facts.time >= peak.facts.time) {
            add_sample(profile, &peak, charged);
            has_peak = true;
            if (snapshot.facts.time == peak.facts.time) continue;
        }
        add_sample(profile, &snapshot, charged);
    }
}

static void add_program(const ProfileFill *fill, const ProfiledProgram *program, bool is_largest) {
    g_autofree uint32_t *charged = g_new(uint32_t, program->sites->len);
    uint32_t threads[MAX_NAMED_THREADS] = {0};
    for (guint i = 0; i < program->sites->len; i++) {
        const HeapSite *site = program->sites->pdata[i];
        uint32_t *thread = &threads[site->facts.thread];
        if (!*thread) *thread = add_thread(fill->profile, program, site->facts.thread);
        charged[i] = add_site(fill, *thread, site, is_largest);
    }
    if (is_largest && program->sites->len) add_samples(fill->profile, program, charged);
}

Profile *heap_profile_new(HeapAccounts *accounts, WrapperRules rules) {
    Profile *profile = profile_new();
    profile->count_source = profile_text(profile, HEAP_COUNT_SOURCE);
    for (HeapEvent event = 0; event < HEAP_EVENT_COUNT; event++)
        profile_add_event(profile, heap_events[event].name, ORIGIN_MEASURED);
    ProfileFill fill = {accounts, .profile = profile};
    add_instructions(&fill);
    g_autoptr(Wrappers) wrappers = fill.wrappers = wrappers_new(profile, rules);
    const GPtrArray *programs = accounts->programs;
    const ProfiledProgram *largest = heap_accounts_largest(accounts);
    for (guint i = 0; i < programs->len; i++) note_stacks(&fill, programs->pdata[i]);
    for (guint i = 0; i < programs->len; i++)
        add_program(&fill, programs->pdata[i], programs->pdata[i] == largest);
    g_free(fill.instructions);
    g_autofree char *passed_over = wrappers_passed_over(wrappers);
    if (passed_over)
        profile_add_note(
            profile,
            "blocks are charged to the callers of %s; heap --keep-wrappers does not do that",
            passed_over);
    if (largest && programs->len > 1 && largest->info.command[0])
        profile_add_note(profile,
                         "peak-bytes and the heap over time are those of the largest of %u "
                         "programs, %s (process %d)",
                         programs->len, largest->info.command[0], largest->info.pid);
    return profile;
}
