#include "samples/tally_converter.h"

#include "base/numbers.h"
#include "profile/builder.h"
#include "symbols/symbolizer.h"
#include <stdlib.h>

enum {
    MAX_FILE_NOTES = 3,        // a recording from another machine lacks every file
    MIN_SAMPLES_FOR_HINT = 10, // a share of fewer is mostly chance
};

struct TallyConverter {
    const SampleTally *tally;
    Profile *profile;
    Symbolizer *symbolizer;
    GArray *event_ids; // uint32_t, for each of the tally's events: the profile's id plus 1, or 0
    // The symbolizer notes a file's problem only once, but every fill needs all of those notes.
    GPtrArray *file_notes;

    // The rest is of the current fill. The three arrays hold the profile's id for each of the
    // tally's, or 0 if that is not known yet.
    uint32_t *thread_ids, *instruction_ids, *path_ids;
    bool *has_costs;                           // by the tally's event
    uint64_t kernel_costs[PROFILE_MAX_EVENTS]; // by the profile's event
};

TallyConverter *tally_converter_new(const SampleTally *tally, Profile *profile,
                                    const char *architecture) {
    TallyConverter *converter = g_new0(TallyConverter, 1);
    converter->tally = tally;
    converter->profile = profile;
    converter->symbolizer = symbolizer_new(profile, architecture);
    converter->event_ids = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    converter->file_notes = g_ptr_array_new_with_free_func(g_free);
    return converter;
}

void tally_converter_free(TallyConverter *converter) {
    symbolizer_free(converter->symbolizer);
    g_array_unref(converter->event_ids);
    g_ptr_array_unref(converter->file_notes);
    g_free(converter);
}

static const TallyEvent *tally_event(const TallyConverter *converter, uint32_t id) {
    return &g_array_index(converter->tally->events, TallyEvent, id);
}

typedef void CostVisitor(TallyConverter *converter, const TallyCost *cost);

static void visit_table(TallyConverter *converter, const ProfileTable *costs, CostVisitor *visit) {
    for (uint32_t id = 0; id < costs->count; id++) visit(converter, profile_table_row(costs, id));
}

static void for_each_cost(TallyConverter *converter, CostVisitor *visit) {
    visit_table(converter, &converter->tally->costs, visit);
    for (const GList *link = converter->tally->older_costs.head; link; link = link->next)
        visit_table(converter, link->data, visit);
}

static void note_event_has_costs(TallyConverter *converter, const TallyCost *cost) {
    converter->has_costs[cost->event] = true;
}

// Returns the event's id plus 1, or 0 if the profile is full. Two events of a recording may have
// one name, and the second then gets a number.
static uint32_t add_event(Profile *profile, const char *name) {
    if (profile->events.count == PROFILE_MAX_EVENTS) return 0;
    g_autofree char *numbered = g_strdup_printf("%s#%u", name, profile->events.count + 1);
    return 1 + profile_add_event(profile, profile_find_event(profile, name) < 0 ? name : numbered,
                                 ORIGIN_MEASURED);
}

static int compare_events(const void *left, const void *right, void *context) {
    const TallyConverter *converter = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (converter->has_costs[a] != converter->has_costs[b]) return converter->has_costs[a] ? -1 : 1;
    return COMPARE(tally_event(converter, a)->rank, tally_event(converter, b)->rank)
               ?: COMPARE(a, b);
}

// Views show the first event, so those with samples come first.
static void add_events(TallyConverter *converter) {
    uint32_t count = converter->tally->events->len, left_out = 0;
    g_array_set_size(converter->event_ids, count);
    for_each_cost(converter, note_event_has_costs);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    for (uint32_t id = 0; id < count; id++) order[id] = id;
    qsort_r(order, count, sizeof *order, compare_events, converter);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *id = &g_array_index(converter->event_ids, uint32_t, order[i]);
        if (!*id) *id = add_event(converter->profile, tally_event(converter, order[i])->name);
        left_out += converter->has_costs[order[i]] && !*id;
    }
    if (left_out)
        profile_add_note(converter->profile, "a profile holds %d events, so %u more are left out",
                         PROFILE_MAX_EVENTS, left_out);
}

static const ProfileThread *tally_thread(const TallyConverter *converter, uint32_t id) {
    return profile_table_row(&converter->tally->threads, id);
}

// Each convert_*() takes an id of the tally, and returns the profile's.

static uint32_t convert_thread(TallyConverter *converter, uint32_t id) {
    if (id && !converter->thread_ids[id]) {
        ProfileThread thread = *tally_thread(converter, id);
        if (thread.tid == SAMPLE_NO_ID) thread.pid = thread.tid = 0;
        converter->thread_ids[id] = profile_add_thread(converter->profile, &thread);
    }
    return converter->thread_ids[id];
}

static uint32_t add_instruction(TallyConverter *converter, const TallyInstruction *instruction) {
    if (!instruction->module)
        return profile_add_instruction(converter->profile,
                                       &(ProfileInstruction){.address = instruction->offset});
    CodeFile *file = module_set_file(converter->tally->modules, instruction->module);
    // The byte before a return address is part of the call, and so is sure to be in its segment.
    uint64_t address = code_file_address(file, instruction->offset - instruction->is_return);
    const Symbol *symbol = instruction->compiled ?: code_file_symbol(file, address);
    symbolizer_offer_dumped_code(converter->symbolizer, file, symbol);
    return instruction->is_return
               ? symbolizer_call(converter->symbolizer, file, symbol, address + 1)
               : symbolizer_instruction(converter->symbolizer, file, symbol, address);
}

static uint32_t convert_instruction(TallyConverter *converter, uint32_t id) {
    if (!converter->instruction_ids[id])
        converter->instruction_ids[id] =
            add_instruction(converter, tally_instruction_at(converter->tally, id));
    return converter->instruction_ids[id];
}

static uint32_t convert_data(TallyConverter *converter, uint32_t id) {
    if (!id) return 0;
    const TallyData *data = profile_table_row(&converter->tally->data, id);
    return profile_add_data(converter->profile,
                            &(ProfileData){.name = data->module ? data->module->path : "[data]",
                                           .address = data->address});
}

// The call path that ends in the function of the frame's instruction. The path of the frame's
// caller must have been added.
static uint32_t add_path(TallyConverter *converter, TallyFrame frame) {
    const TallyFrame *caller = profile_table_row(&converter->tally->frames, frame.caller);
    ProfilePath path = {.parent = converter->path_ids[frame.caller]};
    path.thread = convert_thread(converter, frame.thread);
    uint32_t instruction = convert_instruction(converter, frame.instruction);
    path.function = profile_instruction(converter->profile, instruction)->function;
    path.instruction = convert_instruction(converter, caller->instruction);
    return profile_add_path(converter->profile, &path);
}

// The idle thread, whose tid is 0, is always in the kernel, and is no part of any program.
static bool counts_towards_kernel_hint(const TallyConverter *converter, const TallyCost *cost) {
    const CodeModule *module =
        tally_instruction_at(converter->tally, cost->site.instruction)->module;
    return module && module_is_in_kernel(module) &&
           tally_thread(converter, cost->site.thread)->tid &&
           !tally_event(converter, cost->event)->needs_no_kernel_hint;
}

// Each column is a source of its own.
static uint32_t source_of(uint32_t column) {
    return TIMELINE_RUNS + 1 + column;
}

static void add_timeline(TallyConverter *converter) {
    const SampleTally *tally = converter->tally;
    Profile *profile = converter->profile;
    profile->timeline = sample_times_timeline(&tally->times, tally->costs.count);
    for (uint32_t event = 0; profile->timeline && event < profile->events.count; event++) {
        const uint32_t samples = PROFILE_MAX_EVENTS + event;
        const TimelineTerm terms[] = {{source_of(event), event, 1, true},
                                      {source_of(samples), samples, 1, true}};
        g_array_append_vals(profile->timeline->terms, terms, G_N_ELEMENTS(terms));
    }
}

// `path` is 0 without call paths.
static void add_to_timeline(TallyConverter *converter, const TallyCost *cost, uint32_t event,
                            uint32_t site, uint32_t path) {
    ProfileTimeline *timeline = converter->profile->timeline;
    const TallyCost *first = profile_table_row(&converter->tally->costs, 0);
    const uint32_t row = (uint32_t)(cost - first);
    sample_times_log(&timeline->log, row, &cost->unlogged);
    const uint32_t costs = sample_times_series(row, false), all = TIMELINE_WHOLE_SHARE;
    timeline_link(timeline, (TimelineLink){TIMELINE_SITES, site, 1, costs, source_of(event), all});
    timeline_link(timeline, (TimelineLink){TIMELINE_SITES, site, 1, sample_times_series(row, true),
                                           source_of(PROFILE_MAX_EVENTS + event), all});
    if (path)
        timeline_link(timeline,
                      (TimelineLink){TIMELINE_PATHS, path, 1, costs, source_of(event), all});
}

static void add_cost(TallyConverter *converter, const TallyCost *cost) {
    uint32_t event_plus_one = g_array_index(converter->event_ids, uint32_t, cost->event);
    if (!event_plus_one) return;
    uint32_t event = event_plus_one - 1;
    Profile *profile = converter->profile;
    TallySite at = cost->site;
    ProfileSite site = {convert_thread(converter, at.thread),
                        convert_instruction(converter, at.instruction),
                        convert_data(converter, at.data)};
    uint64_t samples = tally_event(converter, cost->event)->has_no_samples ? 0 : cost->samples;
    uint32_t site_id = profile_add_site(profile, &site), path = 0;
    profile_attribute_samples(profile, site_id, event, cost->cost, samples);
    if (converter->tally->has_stacks) {
        path = add_path(converter, (TallyFrame){at.thread, at.caller, at.instruction});
        profile_add_cost(&profile->paths, path, event, cost->cost);
    }
    if (profile->timeline) add_to_timeline(converter, cost, event, site_id, path);
    if (counts_towards_kernel_hint(converter, cost)) converter->kernel_costs[event] += cost->cost;
}

static void add_branches(TallyConverter *converter) {
    const ProfileTable *branches = &converter->tally->branches;
    for (uint32_t id = 1; id < branches->count; id++) {
        ProfileBranch branch = *(ProfileBranch *)profile_table_row(branches, id);
        branch.instruction = convert_instruction(converter, branch.instruction);
        branch.target = convert_instruction(converter, branch.target);
        profile_add_branch(converter->profile, &branch);
    }
}

// The symbolizer has added the profile's notes from `first` on, one for each new file that has no
// symbols. This replaces them with a short account of all such files so far.
static void shorten_file_notes(TallyConverter *converter, guint first) {
    Profile *profile = converter->profile;
    GPtrArray *all = converter->file_notes;
    for (guint i = first; i < profile->notes->len; i++)
        g_ptr_array_add(all, g_strdup(profile->notes->pdata[i]));
    g_ptr_array_set_size(profile->notes, (gint)first);
    guint shown = all->len > MAX_FILE_NOTES + 1 ? MAX_FILE_NOTES : all->len;
    for (guint i = 0; i < shown; i++) profile_add_note(profile, "%s", (char *)all->pdata[i]);
    if (shown < all->len)
        profile_add_note(profile,
                         "%u more files have no symbols; --sort address gives offsets in them",
                         all->len - shown);
}

static void note_kernel_share(const TallyConverter *converter) {
    g_autoptr(GString) shares = g_string_new(NULL);
    for (uint32_t id = 0; id < converter->profile->events.count; id++) {
        const ProfileEvent *event = profile_event(converter->profile, id);
        uint64_t in_kernel = converter->kernel_costs[id];
        if (event->samples >= MIN_SAMPLES_FOR_HINT && in_kernel > event->total / 2)
            g_string_append_printf(shares, "%s%.0f%% of %s", shares->len ? ", " : "",
                                   percent_of(in_kernel, event->total), event->name);
    }
    if (shares->len)
        profile_add_note(converter->profile,
                         "the kernel has %s. That comes from interrupts, page faults and system "
                         "calls, not from the program's own instructions; record the event with "
                         ":u to see those alone",
                         shares->str);
}

static void prepare_sampled_modules(const SampleTally *tally) {
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    for (uint32_t id = 1; id < tally->instructions.count; id++) {
        CodeModule *module = tally_instruction_at(tally, id)->module;
        if (module) g_ptr_array_add(modules, module);
    }
    module_set_refresh(tally->modules);
    module_set_prepare(tally->modules, modules);
}

// JIT code may have got new names since the last fill, so its ids are worked out afresh.
static void begin_fill(TallyConverter *converter) {
    const SampleTally *tally = converter->tally;
    converter->thread_ids = g_new0(uint32_t, tally->threads.count);
    converter->instruction_ids = g_new0(uint32_t, tally->instructions.count);
    converter->path_ids = g_new0(uint32_t, tally->frames.count);
    converter->has_costs = g_new0(bool, tally->events->len);
    memset(converter->kernel_costs, 0, sizeof converter->kernel_costs);
}

static void end_fill(TallyConverter *converter) {
    g_clear_pointer(&converter->thread_ids, g_free);
    g_clear_pointer(&converter->instruction_ids, g_free);
    g_clear_pointer(&converter->path_ids, g_free);
    g_clear_pointer(&converter->has_costs, g_free);
}

void tally_converter_fill(TallyConverter *converter) {
    const SampleTally *tally = converter->tally;
    g_assert(converter->profile->sites.count == 1); // only the row for "unknown"
    begin_fill(converter);
    prepare_sampled_modules(tally);
    add_events(converter);
    guint first_file_note = converter->profile->notes->len;
    for (uint32_t id = 1; id < tally->frames.count; id++)
        converter->path_ids[id] =
            add_path(converter, *(TallyFrame *)profile_table_row(&tally->frames, id));
    add_timeline(converter);
    for_each_cost(converter, add_cost);
    if (converter->profile->timeline) timeline_fit(converter->profile->timeline);
    add_branches(converter);
    shorten_file_notes(converter, first_file_note);
    symbolizer_add_offered_code(converter->symbolizer);
    symbolizer_add_warnings(converter->symbolizer);
    note_kernel_share(converter);
    end_fill(converter);
}
