// Finds out how each instruction of a simulated run goes through memory: the evidence for
// `explain`. It adds that to attribution's profile.
//
// It takes two samples. One is of the lines and pages that miss, which are followed all through the
// run (reuse.h). The other is of the batches, in which it looks at every access (replay.h). Both
// thin out as a thread goes on. A few of the sampled batches are kept, to try fixes on (trials.h).
#include "collect/attribution/attribution.h"
#include "collect/common/collector.h"
#include "collect/patterns/replay.h"
#include "collect/patterns/reuse.h"
#include "collect/patterns/trials.h"
#include "profile/builder.h"

#include <math.h>

enum {
    SAMPLE_BATCHES = 4,       // in a row; the first of them only warms the shadow cache
    SHORT_THREAD_BATCHES = 4, // are not looked at, so that short threads cost nothing
    LINE_SHIFT = 7,           // in a long run, one line in 2^7 is followed
    PAGE_SHIFT = 5,           // and one page in 2^5
    MIN_EVIDENCE = 256,       // an instruction with fewer misses gets no pattern
    MIN_FOR_DISTANCES = 1024, // and one with fewer than this no histograms, which are large
};

typedef struct {
    SimObserver observer;
    const CpuModel *model;
    GMutex lock; // for the rest
    Sites sites;
    GPtrArray *excerpts;
    GHashTable *huge_pages; // the numbers of those that have missed the TLB
} Patterns;

typedef struct {
    Patterns *patterns;
    const SimCounts *counts;      // the thread's
    uint64_t cycles, data_cycles; // as of its last batch, in hundredths
    uint64_t batch_count, light_samples;
    Sites sites;
    Replay *replay;                 // NULL until the first sample
    Excerpt *excerpt;               // of the present sample, or NULL
    bool had_records, is_in_sample; // at the last batch
    Reuse lines, pages;
    uint32_t *huge_tlb; // direct-mapped, of the second level's size
    uint32_t huge_tlb_mask;
} ThreadPatterns;

// One sample is taken from each period, at a hashed position, so that no loop of the program keeps
// step with it. The period doubles whenever the thread's age does, which makes about `per_doubling`
// samples each time, until it is `longest_period` samples long.
static bool is_sampled(uint64_t batch_number, uint64_t per_doubling, uint64_t longest_period) {
    uint64_t group = batch_number / SAMPLE_BATCHES;
    uint64_t period = MIN(longest_period, UINT64_C(1) << g_bit_storage(group / per_doubling / 2));
    return batch_number >= SHORT_THREAD_BATCHES &&
           group % period == (reuse_hash(group / period) >> 32) % period;
}

// The first costs next to nothing, and the second misses less.
static bool sample_sparsely(uint64_t batch_number) {
    return is_sampled(batch_number, 4, 512);
}

static bool sample_densely(uint64_t batch_number) {
    return is_sampled(batch_number, 8, 256);
}

static void *on_thread_begin(void *self, const SimThread *identity,
                             G_GNUC_UNUSED void *inheritance) {
    Patterns *patterns = self;
    ThreadPatterns *thread = g_new0(ThreadPatterns, 1);
    thread->patterns = patterns;
    thread->counts = &identity->counts;
    sites_init(&thread->sites);
    reuse_init(&thread->lines, LINE_SHIFT);
    reuse_init(&thread->pages, PAGE_SHIFT);
    thread->huge_tlb_mask = (1U << g_bit_storage(patterns->model->l2tlb.entries / 2)) - 1;
    return thread;
}

static uint32_t site_of(ThreadPatterns *thread, const BatchResult *batch_result, const Miss *miss) {
    const Block *block =
        batch_result->table[batch_result->blocks[miss->owner >> OWNER_POSITION_SHIFT]];
    return sites_find(&thread->sites, block, (uint8_t)miss->owner);
}

// A line's two notes are about the last two sites that missed it: which, where in the line, and
// whether that offset has ever changed.
enum { NOTE_MOVED = CPU_MAX_LINE_BYTES, NOTE_SITE_SHIFT = 8 };

static void note_visit(uint32_t *notes, uint32_t site, uint32_t offset, ProfilePattern *pattern) {
    uint32_t note = site << NOTE_SITE_SHIFT | offset;
    uint32_t before = (notes[0] ^ note) >> NOTE_SITE_SHIFT ? notes[1] : notes[0];
    if (before != notes[0]) notes[1] = notes[0];
    if (!((before ^ note) >> NOTE_SITE_SHIFT)) {
        note |= before == note ? 0 : NOTE_MOVED;
        pattern->own_reuses++;
        pattern->moved += (note & NOTE_MOVED) != 0;
    }
    notes[0] = note;
}

static SiteDistances *distances_of(PatternSite *site) {
    if (!site->distances && site->pattern.followed + site->page_reuses >= MIN_FOR_DISTANCES)
        site->distances = g_new0(SiteDistances, 1);
    return site->distances;
}

static G_GNUC_NO_INLINE void follow_line(ThreadPatterns *thread, const BatchResult *batch_result,
                                         const Miss *miss, uint64_t hash) {
    uint32_t line_bytes = thread->patterns->model->line_bytes,
             id = site_of(thread, batch_result, miss);
    PatternSite *site = sites_row(&thread->sites, id);
    uint64_t distance;
    ReuseItem *line = reuse_use(&thread->lines, hash, &distance);
    uint64_t weight = UINT64_C(1) << thread->lines.shift;
    site->pattern.followed += weight;
    site->pattern.reuses += distance ? weight : 0;
    site->pattern.repeats += line->uses > 2 ? weight : 0;
    if (distance) site->log_bytes += (float)weight * log2f((float)(distance * line_bytes));
    if (distances_of(site)) distances_add(&site->distances->lines, distance, (float)weight);
    note_visit(line->notes, id, (uint32_t)miss->access & (line_bytes - 1), &site->pattern);
}

static G_GNUC_NO_INLINE void follow_page(ThreadPatterns *thread, const BatchResult *batch_result,
                                         const Miss *miss, uint64_t hash) {
    uint64_t distance;
    reuse_use(&thread->pages, hash, &distance);
    if (!distance) return;
    PatternSite *site = sites_row(&thread->sites, site_of(thread, batch_result, miss));
    uint64_t weight = UINT64_C(1) << thread->pages.shift;
    site->page_reuses += weight;
    site->log_pages += (float)weight * log2f((float)distance);
    if (distances_of(site)) distances_add(&site->distances->pages, distance, (float)weight);
}

static G_GNUC_NO_INLINE void note_huge_page(Patterns *patterns, uint32_t number) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&patterns->lock);
    g_hash_table_add(patterns->huge_pages, GUINT_TO_POINTER(number));
}

static void follow_misses(ThreadPatterns *thread, const BatchResult *batch_result,
                          const Batch *batch, uint32_t weight) {
    const CpuModel *model = thread->patterns->model;
    const int line_shift = __builtin_ctz(model->line_bytes);
    const int page_shift = __builtin_ctz(model->page_bytes);
    if (!thread->huge_tlb) thread->huge_tlb = g_new0(uint32_t, thread->huge_tlb_mask + 1);
    for (const Miss *miss = batch->misses; miss < batch->misses + batch->miss_count; miss++) {
        // The rare conditions come first, since the kind of a miss is hard to predict.
        uint64_t address = access_address(miss->access);
        uint64_t line = reuse_hash(address >> line_shift), page = reuse_hash(address >> page_shift);
        if (reuse_follows(&thread->lines, line) && miss_is_of_data(miss, MISS_CACHE))
            follow_line(thread, batch_result, miss, line);
        if (reuse_follows(&thread->pages, page) && miss_is_of_data(miss, MISS_TLB))
            follow_page(thread, batch_result, miss, page);
        uint32_t huge_page = (uint32_t)(address / CPU_HUGE_PAGE_BYTES);
        uint32_t *entry = &thread->huge_tlb[huge_page & thread->huge_tlb_mask];
        if (G_LIKELY(*entry == huge_page) || !miss_is_of_data(miss, MISS_TLB)) continue;
        *entry = huge_page;
        if (miss->flags & MISS_HUGE_PAGE) note_huge_page(thread->patterns, huge_page);
        sites_row(&thread->sites, site_of(thread, batch_result, miss))->pattern.huge_walks +=
            weight;
    }
}

// Whether a good part of the batch's misses are by instructions with too few in earlier samples. If
// not, replaying it would tell nothing new.
static bool has_unsampled_misses(ThreadPatterns *thread, const BatchResult *batch_result,
                                 const Batch *batch) {
    enum { LOOKS = 32, MIN_UNSAMPLED = 3, ENOUGH_MISSES = 256, MISSES_PER_SAMPLED = 256 };
    unsigned unsampled = 0;
    for (uint32_t i = 0; i < batch->miss_count; i += batch->miss_count / LOOKS | 1) {
        if (!miss_is_of_data(&batch->misses[i], MISS_CACHE)) continue;
        uint32_t site = site_of(thread, batch_result, &batch->misses[i]);
        const ProfilePattern *pattern = &sites_row(&thread->sites, site)->pattern;
        unsampled += pattern->misses < MAX(ENOUGH_MISSES, pattern->followed / MISSES_PER_SAMPLED);
    }
    return unsampled >= MIN_UNSAMPLED;
}

// Whether the batch has hardly waited for data. It is called for each batch.
static bool is_light(ThreadPatterns *thread) {
    enum { CYCLES_PER_WAITING = 5 };
    const uint64_t *of = thread->counts->of;
    const uint64_t cycles = sim_centicycles(thread->counts);
    const uint64_t data_cycles =
        100 * (of[SIM_CACHE_CYCLES] + of[SIM_TLB_CYCLES] - of[SIM_FETCH_CYCLES]);
    const bool light =
        CYCLES_PER_WAITING * (data_cycles - thread->data_cycles) < cycles - thread->cycles;
    thread->cycles = cycles;
    thread->data_cycles = data_cycles;
    return light;
}

// Misses in light batches matter only if those fill much of the run, and then a few of their many
// samples are enough.
static bool skips_light_sample(ThreadPatterns *thread) {
    enum { FIRST_TAKEN = 8, LATER_ONE_IN = 4 };
    const uint64_t earlier = thread->light_samples++;
    return earlier >= FIRST_TAKEN && earlier % LATER_ONE_IN;
}

static void end_excerpt(ThreadPatterns *thread) {
    if (!thread->excerpt) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&thread->patterns->lock);
    excerpts_offer(thread->patterns->excerpts, g_steal_pointer(&thread->excerpt));
}

// An excerpt is known by the instruction that has missed most of those in its batches.
static void extend_excerpt(ThreadPatterns *thread, const SimBatch *seen) {
    enum { LOOKS = 32 };
    const Batch *batch = seen->l1;
    if (!thread->excerpt) thread->excerpt = excerpt_new();
    Excerpt *excerpt = thread->excerpt;
    excerpt_add_batch(excerpt, seen->result->table, batch, seen->records);
    for (uint32_t i = 0; i < batch->miss_count; i += batch->miss_count / LOOKS | 1) {
        if (!miss_is_of_data(&batch->misses[i], MISS_CACHE)) continue;
        const uint32_t id = site_of(thread, seen->result, &batch->misses[i]);
        const PatternSite *site = sites_row(&thread->sites, id);
        if (site->pattern.followed <= excerpt->lead_misses) continue;
        excerpt->lead_address = site->address;
        excerpt->lead_misses = site->pattern.followed;
    }
    if (excerpt->batch_count == SAMPLE_BATCHES) end_excerpt(thread);
}

static void end_sample(ThreadPatterns *thread) {
    replay_end_sample(thread->replay);
    end_excerpt(thread);
}

static void on_batch(void *state, SimBatch *seen) {
    ThreadPatterns *thread = state;
    const BatchResult *batch_result = seen->result;
    const Batch *batch = seen->l1;
    const uint64_t *records = seen->records;
    const bool light = is_light(thread);
    if (!seen->weight || ++thread->batch_count <= SHORT_THREAD_BATCHES) return;
    follow_misses(thread, batch_result, batch, seen->weight);
    bool was_in_sample = thread->is_in_sample;
    if (records && !thread->had_records)
        thread->is_in_sample = has_unsampled_misses(thread, batch_result, batch) &&
                               !(light && skips_light_sample(thread));
    thread->had_records = records != NULL;
    thread->is_in_sample &= thread->had_records;
    if (was_in_sample && !thread->is_in_sample) end_sample(thread);
    if (!thread->is_in_sample) return;
    if (!thread->replay) thread->replay = replay_new(thread->patterns->model, &thread->sites);
    replay_batch(thread->replay, batch_result->table, batch, records);
    extend_excerpt(thread, seen);
}

static void on_thread_end(void *state) {
    ThreadPatterns *thread = state;
    if (thread->replay) {
        end_sample(thread);
        replay_free(thread->replay);
    }
    g_mutex_lock(&thread->patterns->lock);
    sites_merge(&thread->patterns->sites, &thread->sites);
    g_mutex_unlock(&thread->patterns->lock);
    sites_clear(&thread->sites);
    reuse_clear(&thread->lines);
    reuse_clear(&thread->pages);
    g_free(thread->huge_tlb);
    g_free(thread);
}

static uint64_t geometric_mean(double log_sum, uint64_t count) {
    return count ? (uint64_t)llround(exp2(log_sum / (double)count)) : 0;
}

static void add_trials(Patterns *patterns, Profile *profile) {
    g_autoptr(GArray) huge_pages = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, patterns->huge_pages);
    for (void *number; g_hash_table_iter_next(&each, &number, NULL);)
        g_array_append_vals(huge_pages, &(uint64_t){GPOINTER_TO_UINT(number)}, 1);
    trials_run(&(TrialEvidence){patterns->model, &patterns->sites, patterns->excerpts, huge_pages},
               profile);
}

// Adds the patterns of the instructions that matter, and the trials of the costliest.
static void fill_profile(void *self, ProfileFiller *filler) {
    Patterns *patterns = self;
    for (uint32_t id = 1; id < patterns->sites.rows.count; id++) {
        PatternSite *site = sites_row(&patterns->sites, id);
        ProfilePattern pattern = site->pattern;
        if (pattern.misses + pattern.followed + site->page_reuses < MIN_EVIDENCE) continue;
        pattern.instruction = profile_filler_instruction(filler, site->block, site->instruction);
        pattern.reuse_bytes = geometric_mean(site->log_bytes, pattern.reuses);
        pattern.reuse_pages = geometric_mean(site->log_pages, site->page_reuses);
        if (pattern.instruction) profile_add_pattern(profile_filler_profile(filler), &pattern);
        site->pattern.instruction = pattern.instruction;
    }
    add_trials(patterns, profile_filler_profile(filler));
}

static const SimObserver *start(Collection *collection) {
    if (collection->patterns == PATTERNS_NONE || !(collection->simulation.needs & NEED_CACHES))
        return NULL;
    Patterns *patterns = g_new0(Patterns, 1);
    patterns->model = collection->simulation.model;
    g_mutex_init(&patterns->lock);
    sites_init(&patterns->sites);
    patterns->excerpts = g_ptr_array_new_with_free_func((GDestroyNotify)excerpt_free);
    patterns->huge_pages = g_hash_table_new(NULL, NULL);
    patterns->observer = (SimObserver){
        .self = patterns,
        .needs.blocks = true,
        .thread_begin = on_thread_begin,
        .batch = on_batch,
        .wants_records = collection->patterns == PATTERNS_DENSE ? sample_densely : sample_sparsely,
        .thread_end = on_thread_end,
    };
    attribution_extend(collection->attribution, (ProfileExtension){patterns, .fill = fill_profile});
    return &patterns->observer;
}

static void free_patterns(void *self) {
    g_autofree Patterns *patterns = self;
    g_mutex_clear(&patterns->lock);
    sites_clear(&patterns->sites);
    g_ptr_array_unref(patterns->excerpts);
    g_hash_table_unref(patterns->huge_pages);
}

const Collector patterns_collector = {start, .free = free_patterns};
