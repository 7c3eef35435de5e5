#include "collect/patterns/trials.h"

#include "base/common_step.h"
#include "base/numbers.h"
#include "collect/attribution/stall_shares.h"
#include "collect/patterns/rerun.h"
#include "profile/builder.h"

#include <string.h>

enum {
    // The trials of one instruction take about as long as simulating 20 million instructions. So a
    // run gets those of one, and of one more for each 200 million.
    INSTRUCTIONS_FOR_LEAD = 200000000,
    MAX_LEADS = 8,
    LEAST_INSTRUCTIONS = 1000000, // a shorter run is little but the start of a process
    LEAST_RUNS = 256,             // of an instruction in an excerpt
    // An instruction that runs this many times less often than the lead is no part of its loop.
    RARE_FACTOR = 20,
    LONGEST_ELEMENT_BYTES = 1 << 16,
    // That covers the latency of memory in a loop of a dozen cycles, and fits the miss buffers.
    PREFETCH_DISTANCE = 16,
};

// Of all cycles. Unrolling spreads the least cost of a finding over several instructions.
static const double LEAST_SHARE = 0.005;

// Changed data moves away, so that it overlaps nothing. It keeps its alignment.
#define MOVED_DATA_ADDRESS UINT64_C(0x100000000000)

// The trials of one *lead*: an instruction that waits much, with all others that use its data.
typedef struct {
    const TrialEvidence *evidence;
    Profile *profile;
    const PatternSite *lead;
    RerunPlan unchanged;
    RerunResult before;
    uint64_t low, high;     // the lead's data
    uint64_t spacing_bytes; // all its addresses are multiples of this apart
    uint32_t *runs;         // by site, within that data
    GArray *members;        // the sites that use it often, as uint32_t
} Subject;

static const ExcerptAccess *access_at(const GArray *accesses, guint index) {
    return &g_array_index(accesses, ExcerptAccess, index);
}

static double miss_rate(const PatternSite *site) {
    return (double)site->pattern.misses / (double)MAX(site->pattern.accesses, 1);
}

static uint64_t stride_of(const PatternSite *site) {
    const ProfilePattern *pattern = &site->pattern;
    return 2 * pattern->strided > pattern->misses ? MIN(pattern->stride, -pattern->stride) : 0;
}

static bool is_of_subject(const Subject *subject, const ExcerptAccess *access) {
    return access->is_plain && access->address >= subject->low && access->address < subject->high;
}

static bool is_member(const Subject *subject, uint32_t site) {
    const uint32_t lead = (uint32_t)(subject->lead - sites_row(subject->evidence->sites, 0));
    return subject->runs[site] * RARE_FACTOR >= subject->runs[lead];
}

static void find_data(Subject *subject, uint32_t lead) {
    const GArray *accesses = subject->unchanged.accesses;
    uint64_t first = 0;
    subject->low = UINT64_MAX;
    for (guint i = 0; i < accesses->len; i++) {
        const ExcerptAccess *access = access_at(accesses, i);
        if (access->site != lead) continue;
        if (!first) first = access->address;
        subject->low = MIN(subject->low, access->address);
        subject->high = MAX(subject->high, access->address + 1);
        subject->spacing_bytes = common_step(
            MAX(first, access->address) - MIN(first, access->address), subject->spacing_bytes);
    }
    // The other fields of the first and the last element belong to it too.
    const uint64_t margin = MAX(subject->spacing_bytes, stride_of(subject->lead));
    subject->low -= MIN(subject->low, margin);
    subject->high += margin;
    for (guint i = 0; i < accesses->len; i++)
        subject->runs[access_at(accesses, i)->site] +=
            is_of_subject(subject, access_at(accesses, i));
    for (uint32_t site = 1; site < subject->evidence->sites->rows.count; site++)
        if (is_member(subject, site)) g_array_append_val(subject->members, site);
}

// What the whole excerpt has saved is shared out among the members, by their stalls.
static void run_trial(const Subject *subject, const RerunPlan *plan, TrialChange change,
                      uint64_t amount) {
    const RerunResult after = rerun(plan);
    g_free(after.sites);
    const uint32_t *members = (const uint32_t *)(const void *)subject->members->data;
    double stalls = 1;
    for (guint i = 0; i < subject->members->len; i++)
        stalls += subject->before.sites[members[i]].stall_cycles;
    const double cured = CLAMP((subject->before.cycles - after.cycles) / stalls, 0, 1);
    for (guint i = 0; i < subject->members->len; i++) {
        const SiteResult *own = &subject->before.sites[members[i]];
        const uint32_t instruction = sites_row(plan->sites, members[i])->pattern.instruction;
        if (instruction && own->stall_cycles)
            profile_add_trial(subject->profile,
                              &(ProfileTrial){instruction, change, amount, own->runs,
                                              own->stall_cycles,
                                              (uint64_t)(cured * own->stall_cycles)});
    }
}

static int compare_ranges(const void *left, const void *right) {
    return COMPARE(((const AddressRange *)left)->start, ((const AddressRange *)right)->start);
}

// The program's own huge pages and those that cover this range, as core.h takes them.
static GArray *huge_ranges_with(const TrialEvidence *evidence, uint64_t low, uint64_t high) {
    const uint64_t size = CPU_HUGE_PAGE_BYTES;
    GArray *array = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    if (low < high)
        g_array_append_vals(array,
                            &(AddressRange){low / size * size, (high + size - 1) / size * size}, 1);
    for (guint i = 0; i < evidence->huge_pages->len; i++) {
        const uint64_t start = g_array_index(evidence->huge_pages, uint64_t, i) * size;
        g_array_append_vals(array, &(AddressRange){start, start + size}, 1);
    }
    g_array_sort(array, compare_ranges);
    AddressRange *ranges = (AddressRange *)(void *)array->data;
    guint count = 0;
    for (guint i = 0; i < array->len; i++) {
        if (count && ranges[i].start <= ranges[count - 1].end)
            ranges[count - 1].end = MAX(ranges[count - 1].end, ranges[i].end);
        else
            ranges[count++] = ranges[i];
    }
    return g_array_set_size(array, count);
}

static void try_huge_pages(const Subject *subject) {
    // It misses the TLB at most once for each page that it goes through.
    const CpuModel *model = subject->evidence->model;
    const PatternSite *lead = subject->lead;
    if (model->page_bytes >= CPU_HUGE_PAGE_BYTES ||
        lead->page_reuses * model->page_bytes <= 2 * lead->pattern.followed * model->line_bytes)
        return;
    g_autoptr(GArray) ranges = huge_ranges_with(subject->evidence, subject->low, subject->high);
    RerunPlan plan = subject->unchanged;
    plan.huge_ranges = ranges;
    run_trial(subject, &plan, TRIAL_HUGE_PAGES, CPU_HUGE_PAGE_BYTES);
}

// Each of the subject's elements of `old_bytes` gets `new_bytes`. `new_offsets` says where each of
// its bytes goes, unless it is NULL.
static void try_layout(const Subject *subject, RerunPlan plan, TrialChange change,
                       uint64_t old_bytes, uint64_t new_bytes, const uint32_t *new_offsets) {
    const uint64_t start =
        MOVED_DATA_ADDRESS + (new_offsets ? 0 : subject->low % CPU_HUGE_PAGE_BYTES);
    const uint64_t count = (subject->high - subject->low) / old_bytes + 1;
    if (count > MOVED_DATA_ADDRESS / new_bytes) return;
    g_autoptr(GArray) accesses = g_array_copy((GArray *)plan.accesses);
    for (guint i = 0; i < accesses->len; i++) {
        ExcerptAccess *access = &g_array_index(accesses, ExcerptAccess, i);
        if (!is_of_subject(subject, access) || (new_offsets && !is_member(subject, access->site)))
            continue;
        const uint64_t from_low = access->address - subject->low, offset = from_low % old_bytes;
        access->address =
            start + from_low / old_bytes * new_bytes + (new_offsets ? new_offsets[offset] : offset);
    }
    // Data that was on huge pages stays on them.
    bool was_huge = false;
    for (guint i = 0; i < plan.huge_ranges->len; i++) {
        const AddressRange *range = &g_array_index(plan.huge_ranges, AddressRange, i);
        was_huge |= range->start < subject->high && range->end > subject->low;
    }
    g_autoptr(GArray) ranges =
        huge_ranges_with(subject->evidence, start, was_huge ? start + count * new_bytes : 0);
    plan.accesses = accesses;
    plan.huge_ranges = ranges;
    run_trial(subject, &plan, change, new_bytes);
}

static void try_padding(const Subject *subject) {
    const uint64_t line_bytes = subject->evidence->model->line_bytes,
                   stride = stride_of(subject->lead);
    if (stride && stride % (2 * line_bytes) == 0)
        try_layout(subject, subject->unchanged, TRIAL_PAD, stride, stride + line_bytes, NULL);
}

// For each element, on average, if it is fetched in units of this size.
static double bytes_fetched(const bool *is_used, uint64_t size_bytes, uint64_t unit_bytes) {
    uint64_t gap = 1, fetched = 0;
    for (uint64_t offset = size_bytes; offset && !is_used[offset - 1]; offset--) gap++;
    for (uint64_t offset = 0; offset < size_bytes; offset++, gap++) {
        if (!is_used[offset]) continue;
        fetched += MIN(gap, unit_bytes);
        gap = 0;
    }
    return (double)fetched;
}

static void try_packing(const Subject *subject) {
    const uint64_t size = subject->spacing_bytes;
    if (!size || size > LONGEST_ELEMENT_BYTES) return;
    g_autofree bool *is_used = g_new0(bool, size);
    uint32_t alignment = 1;
    double own_misses = 0, all_misses = 1;
    for (guint i = 0; i < subject->unchanged.accesses->len; i++) {
        const ExcerptAccess *access = access_at(subject->unchanged.accesses, i);
        const double misses = miss_rate(sites_row(subject->evidence->sites, access->site));
        all_misses += misses;
        if (!is_of_subject(subject, access) || !is_member(subject, access->site)) continue;
        own_misses += misses;
        alignment = MAX(alignment, MIN(access->size_bytes, (uint32_t)sizeof(uint64_t)));
        const uint64_t offset = (access->address - subject->low) % size;
        for (uint64_t byte = offset; byte < offset + access->size_bytes; byte++)
            is_used[byte < size ? byte : byte % size] = true;
    }
    g_autofree uint32_t *new_offsets = g_new(uint32_t, size);
    uint32_t packed = 0;
    for (uint64_t offset = 0; offset < size; packed += is_used[offset++])
        new_offsets[offset] = packed;
    packed = (packed + alignment - 1) / alignment * alignment;
    if (!packed || 4 * (uint64_t)packed > 3 * size) return;
    const CpuModel *model = subject->evidence->model;
    const double share = own_misses / all_misses;
    RerunPlan plan = subject->unchanged;
    plan.line_factor = 1 - share + share * packed / bytes_fetched(is_used, size, model->line_bytes);
    plan.page_factor = 1 - share + share * packed / bytes_fetched(is_used, size, model->page_bytes);
    try_layout(subject, plan, TRIAL_PACK, size, packed, new_offsets);
}

// No program can know the address of a link in a chain early.
static bool can_be_prefetched(const PatternSite *site) {
    return 2 * site->pattern.chained < site->pattern.misses;
}

static void try_prefetching(const Subject *subject) {
    if (!can_be_prefetched(subject->lead)) return;
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < subject->members->len; i++) {
        const uint32_t id = g_array_index(subject->members, uint32_t, i);
        const PatternSite *site = sites_row(subject->evidence->sites, id);
        if (can_be_prefetched(site) && 4 * miss_rate(site) >= miss_rate(subject->lead))
            g_array_append_val(sites, id);
    }
    RerunPlan plan = subject->unchanged;
    plan.prefetched = sites;
    plan.prefetch_distance = PREFETCH_DISTANCE;
    run_trial(subject, &plan, TRIAL_PREFETCH, PREFETCH_DISTANCE);
}

// Sets the excerpt in which the site runs most, up to its last run there. False if none will do.
static bool choose_excerpt(const TrialEvidence *evidence, const PatternSite *site,
                           RerunPlan *plan) {
    uint32_t most_runs = LEAST_RUNS - 1;
    for (guint i = 0; i < evidence->excerpts->len; i++) {
        const Excerpt *excerpt = evidence->excerpts->pdata[i];
        uint32_t runs = 0, end = 0;
        for (guint k = 0; k < excerpt->blocks->len; k++) {
            const Block *block = excerpt->blocks->pdata[k];
            if (site->address - block->address >= block->size_bytes ||
                block->mapping != site->mapping || !block_detail(block)->is_regular)
                continue;
            runs++;
            end = k + 1;
        }
        if (runs <= most_runs) continue;
        most_runs = runs;
        plan->excerpt = excerpt;
        plan->block_count = end;
    }
    return plan->excerpt != NULL;
}

// Clears the shares of the instructions that it has tried. Returns whether there were any.
static bool try_lead(const TrialEvidence *evidence, Profile *profile, uint32_t lead,
                     double *shares) {
    g_autoptr(GArray) huge_ranges = huge_ranges_with(evidence, 0, 0);
    RerunPlan plan = {evidence->model, evidence->sites, .huge_ranges = huge_ranges,
                      .line_factor = 1, .page_factor = 1};
    if (!choose_excerpt(evidence, sites_row(evidence->sites, lead), &plan)) return false;
    // This may add sites, and so move their rows.
    g_autoptr(GArray) accesses = excerpt_accesses(plan.excerpt, evidence->sites);
    plan.accesses = accesses;
    g_autofree uint32_t *runs = g_new0(uint32_t, evidence->sites->rows.count);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Subject subject = {
        evidence,     profile,           sites_row(evidence->sites, lead), plan, rerun(&plan),
        .runs = runs, .members = members};
    find_data(&subject, lead);
    if (runs[lead]) {
        try_huge_pages(&subject);
        try_padding(&subject);
        try_packing(&subject);
        try_prefetching(&subject);
    }
    for (guint i = 0; runs[lead] && i < members->len; i++)
        shares[sites_row(evidence->sites, g_array_index(members, uint32_t, i))
                   ->pattern.instruction] = 0;
    g_free(subject.before.sites);
    return true;
}

void trials_run(const TrialEvidence *evidence, Profile *profile) {
    const int counted = profile_find_event(profile, "instructions");
    g_autofree double *shares =
        evidence->excerpts->len && counted >= 0 ? stall_shares(profile) : NULL;
    if (!shares || !evidence->model->core.window) return;
    const double instructions = (double)profile_event(profile, (uint32_t)counted)->total;
    if (instructions < LEAST_INSTRUCTIONS) return;
    for (int left = (int)MIN(1 + instructions / INSTRUCTIONS_FOR_LEAD, MAX_LEADS); left;) {
        uint32_t lead = 0, instruction = 0;
        shares[0] = LEAST_SHARE;
        for (uint32_t id = 1; id < evidence->sites->rows.count; id++) {
            const uint32_t own = sites_row(evidence->sites, id)->pattern.instruction;
            if (shares[own] <= shares[instruction]) continue;
            lead = id;
            instruction = own;
        }
        if (!lead) break;
        shares[instruction] = 0;
        left -= try_lead(evidence, profile, lead, shares);
    }
}
