#include "format/perf/sample_reader.h"

#include "format/perf/callers.h"

// An event that is made from the samples of another is shown after all that were recorded.
#define DERIVED_RANK UINT32_MAX

// The tally's ids for one PerfEvent. Each is the id plus 1, or 0 until it is first needed.
typedef struct {
    uint32_t own, latency;
} TallyEventIds;

// What a counter held at its last sample. An inherited counter is one for each thread.
typedef struct {
    uint64_t id, tid;
    uint64_t value;
} LastCount;

struct PerfSampleReader {
    SampledSystem *system;
    const PerfEvents *events;
    GArray *event_ids;        // TallyEventIds, by PerfEvent.index
    ProfileTable last_counts; // LastCount
    bool has_latency_event, has_branch_events;
    uint32_t branches_event, branch_misses_event; // the tally's ids, for branch stacks
};

PerfSampleReader *perf_sample_reader_new(SampledSystem *system, const PerfEvents *events) {
    PerfSampleReader *reader = g_new(PerfSampleReader, 1);
    *reader = (PerfSampleReader){system, events,
                                 .event_ids = g_array_new(FALSE, TRUE, sizeof(TallyEventIds))};
    profile_table_init(&reader->last_counts, sizeof(LastCount), offsetof(LastCount, value));
    return reader;
}

void perf_sample_reader_free(PerfSampleReader *reader) {
    profile_table_clear(&reader->last_counts);
    g_array_unref(reader->event_ids);
    g_free(reader);
}

static TallyEventIds *ids_of(PerfSampleReader *reader, const PerfEvent *event) {
    if (event->index >= reader->event_ids->len)
        g_array_set_size(reader->event_ids, reader->events->list->len);
    return &g_array_index(reader->event_ids, TallyEventIds, event->index);
}

static uint32_t own_event(PerfSampleReader *reader, const PerfEvent *event) {
    TallyEventIds *ids = ids_of(reader, event);
    if (!ids->own) {
        bool is_all_kernel = event->attr.exclude_user || perf_attr_needs_kernel(&event->attr);
        TallyEvent own = {perf_event_name(event), .rank = event->index,
                          .needs_no_kernel_hint = is_all_kernel};
        ids->own = 1 + sample_tally_add_event(&reader->system->tally, own);
    }
    return ids->own - 1;
}

void perf_sample_reader_list_event(PerfSampleReader *reader, const PerfEvent *event) {
    own_event(reader, event);
}

// The first event whose samples have weights gets the plain name.
static uint32_t latency_event(PerfSampleReader *reader, const PerfEvent *event) {
    TallyEventIds *ids = ids_of(reader, event);
    if (!ids->latency) {
        g_autofree char *name = perf_event_name(event);
        TallyEvent latency = {reader->has_latency_event ? g_strconcat("latency-of-", name, NULL)
                                                        : g_strdup("latency"),
                              .rank = DERIVED_RANK, .needs_no_kernel_hint = true};
        reader->has_latency_event = true;
        ids->latency = 1 + sample_tally_add_event(&reader->system->tally, latency);
    }
    return ids->latency - 1;
}

// The sample holds the running totals of a group. What each member has gained since the last sample
// is attributed to this one.
static void add_group_counts(PerfSampleReader *reader, const PerfEvent *leader,
                             const PerfSample *sample, TallySite site) {
    ByteCursor counts = sample->counts;
    for (uint64_t value, id; perf_sample_next_count(&leader->attr, &counts, &value, &id);) {
        const PerfEvent *event = perf_events_with_id(reader->events, id);
        if (!event) continue;
        LastCount key = {id, leader->attr.inherit ? sample->stamp.tid : 0, 0};
        uint32_t row = profile_table_intern(&reader->last_counts, &key);
        LastCount *last = profile_table_row(&reader->last_counts, row);
        // A total that has fallen started again from 0, as when a thread's id is reused.
        uint64_t gain = value >= last->value ? value - last->value : value;
        last->value = value;
        if (gain) sample_tally_add(&reader->system->tally, site, own_event(reader, event), gain);
    }
}

static uint32_t add_branch_event(SampleTally *tally, const char *name) {
    return sample_tally_add_event(tally, (TallyEvent){g_strdup(name), .rank = DERIVED_RANK,
                                                      .has_no_samples = true,
                                                      .needs_no_kernel_hint = true});
}

// A branch stack does not say in which mode each address is.
static uint32_t branch_end(SampleTally *tally, const Task *task, uint64_t address) {
    const AddressSpace *space = address_is_in_kernel(address) ? tally->kernel_space : task->space;
    return sample_tally_instruction(tally, space, address, false);
}

static void add_branches(PerfSampleReader *reader, Task *task, ByteCursor branches) {
    SampleTally *tally = &reader->system->tally;
    if (!reader->has_branch_events) {
        reader->branches_event = add_branch_event(tally, "stacked-branches");
        reader->branch_misses_event = add_branch_event(tally, "stacked-branch-misses");
        reader->has_branch_events = true;
    }
    while (cursor_left(&branches)) {
        PerfBranch branch = perf_sample_next_branch(&branches);
        if (!branch.from && !branch.to) continue; // an entry that the processor has not yet used
        TallySite site = {.thread = sample_tally_thread(tally, task),
                          .instruction = branch_end(tally, task, branch.from)};
        ProfileBranch row = {site.instruction, branch_end(tally, task, branch.to), .taken = 1,
                             .missed = branch.was_missed};
        sample_tally_add_branch(tally, &row);
        sample_tally_add(tally, site, reader->branches_event, 1);
        if (branch.was_missed) sample_tally_add(tally, site, reader->branch_misses_event, 1);
    }
}

bool perf_sample_reader_add(PerfSampleReader *reader, const PerfEvent *event, uint16_t misc,
                            ByteCursor body) {
    const struct perf_event_attr *attr = &event->attr;
    SampleTally *tally = &reader->system->tally;
    PerfSample sample;
    if (!perf_sample_parse(attr, body, &sample)) return false;
    sample_times_set_now(&tally->times, sample.stamp.time);
    Task *task = tasks_find(reader->system->tasks, sample.stamp.pid, sample.stamp.tid);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const AddressSpace *space = mode == PERF_RECORD_MISC_KERNEL ? tally->kernel_space
                                : mode == PERF_RECORD_MISC_USER ? task->space
                                                                : NULL;
    TallySite site = {.thread = sample_tally_thread(tally, task),
                      .instruction = sample_tally_instruction(tally, space, sample.ip, false),
                      .data = sample_tally_data(tally, task, sample.data_address)};
    bool branches_are_calls = attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    if (branches_are_calls ||
        attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) {
        tally->has_stacks = true;
        site.caller = perf_sample_callers(reader->system, attr, &sample, task, space);
    }
    if (cursor_left(&sample.counts) && attr->read_format & PERF_FORMAT_ID)
        add_group_counts(reader, event, &sample, site);
    else
        sample_tally_add(tally, site, own_event(reader, event), sample.period);
    if (sample.weight)
        sample_tally_add(tally, site, latency_event(reader, event), sample.weight * sample.period);
    if (cursor_left(&sample.branches) && !branches_are_calls)
        add_branches(reader, task, sample.branches);
    return true;
}
