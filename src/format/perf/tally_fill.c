// Gives a tally's places their names, and makes a profile of it.
#include "base/numbers.h"
#include "format/perf/tally.h"
#include "profile/builder.h"

enum {
    MAX_FILE_NOTES = 3, // a recording from another machine lacks every file
    MIN_SAMPLES_FOR_HINT = 10,
};

// The arrays hold the profile's id for each of the tally's, or 0 if that is not known yet.
typedef struct {
    SampleTally *tally;
    Profile *profile;
    bool *was_hit; // for each event
    uint32_t *threads, *instructions, *paths;
    uint64_t in_kernel[PROFILE_MAX_EVENTS];
} Filler;

static TallyEvent *tally_event(const Filler *filler, uint32_t id) {
    return &g_array_index(filler->tally->events, TallyEvent, id);
}

static void for_each_hit(Filler *filler, void (*visit)(Filler *filler, const TallyHit *hit)) {
    GList newest = {&filler->tally->hits, filler->tally->older_hits.head, NULL};
    for (const GList *link = &newest; link; link = link->next)
        for (uint32_t id = 0; id < ((ProfileTable *)link->data)->count; id++)
            visit(filler, profile_table_row(link->data, id));
}

static void mark_event(Filler *filler, const TallyHit *hit) {
    filler->was_hit[hit->event] = true;
}

// Returns its id plus 1, or 0 if there is no room.
static uint32_t add_event(Profile *profile, const char *name) {
    if (profile->events.count == PROFILE_MAX_EVENTS) return 0;
    g_autofree char *numbered = g_strdup_printf("%s#%u", name, profile->events.count + 1);
    return 1 + profile_add_event(profile, profile_find_event(profile, name) < 0 ? name : numbered,
                                 ORIGIN_MEASURED);
}

static int compare_events(const void *left, const void *right, void *context) {
    const Filler *filler = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (filler->was_hit[a] != filler->was_hit[b]) return filler->was_hit[b] - filler->was_hit[a];
    uint32_t rank_a = tally_event(filler, a)->rank, rank_b = tally_event(filler, b)->rank;
    return COMPARE(rank_a, rank_b);
}

// Views show the first event, so those with samples come first.
static void add_events(Filler *filler) {
    uint32_t count = filler->tally->events->len, left_out = 0;
    for_each_hit(filler, mark_event);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    for (uint32_t id = 0; id < count; id++) order[id] = id;
    g_qsort_with_data(order, (gint)count, sizeof *order, compare_events, filler);
    for (uint32_t i = 0; i < count; i++) {
        TallyEvent *event = tally_event(filler, order[i]);
        if (!event->in_profile) event->in_profile = add_event(filler->profile, event->name);
        left_out += filler->was_hit[order[i]] && !event->in_profile;
    }
    if (left_out)
        profile_add_note(filler->profile, "a profile holds %d events, so %u more are left out",
                         PROFILE_MAX_EVENTS, left_out);
}

static uint32_t thread_id(Filler *filler, uint32_t id) {
    if (!filler->threads[id] && id) {
        ProfileThread thread = *(ProfileThread *)profile_table_row(&filler->tally->threads, id);
        if (thread.tid == UINT32_MAX) thread.pid = thread.tid = 0;
        filler->threads[id] = profile_add_thread(filler->profile, &thread);
    }
    return filler->threads[id];
}

static uint32_t add_instruction(Filler *filler, const TallyPlace *place) {
    if (!place->module)
        return profile_add_instruction(filler->profile,
                                       &(ProfileInstruction){.address = place->offset});
    CodeFile *file = modules_file(filler->tally->modules, place->module);
    uint64_t address = code_file_address(file, place->offset - place->is_return);
    if (place->is_return) return symbolizer_call(filler->tally->symbolizer, file, address + 1);
    return symbolizer_instruction(filler->tally->symbolizer, file, code_file_symbol(file, address),
                                  address);
}

static uint32_t instruction_id(Filler *filler, uint32_t place) {
    if (!filler->instructions[place])
        filler->instructions[place] =
            add_instruction(filler, profile_table_row(&filler->tally->places, place));
    return filler->instructions[place];
}

static uint32_t function_id(Filler *filler, uint32_t place) {
    uint32_t instruction = instruction_id(filler, place);
    return profile_instruction(filler->profile, instruction)->function;
}

static uint32_t data_id(Filler *filler, uint32_t id) {
    if (!id) return 0;
    const TallyData *data = profile_table_row(&filler->tally->data, id);
    return profile_add_data(filler->profile,
                            &(ProfileData){.name = data->module ? data->module->path : "[data]",
                                           .address = data->address});
}

// The path of the function that holds the frame's place.
static uint32_t path_id(Filler *filler, TallyFrame frame) {
    const TallyFrame *caller = profile_table_row(&filler->tally->frames, frame.caller);
    ProfilePath path = {filler->paths[frame.caller], thread_id(filler, frame.thread),
                        function_id(filler, frame.place), instruction_id(filler, caller->place), 0};
    return profile_add_path(filler->profile, &path);
}

static void add_hit(Filler *filler, const TallyHit *hit) {
    if (!tally_event(filler, hit->event)->in_profile) return;
    Profile *profile = filler->profile;
    uint32_t event = tally_event(filler, hit->event)->in_profile - 1;
    TallySpot spot = hit->spot;
    ProfileSite site = {thread_id(filler, spot.thread), instruction_id(filler, spot.place),
                        data_id(filler, spot.data)};
    profile_charge_samples(profile, profile_add_site(profile, &site), event, hit->cost,
                           tally_event(filler, hit->event)->is_a_sum ? 0 : hit->samples);
    if (filler->tally->has_stacks)
        profile_add_cost(&profile->paths,
                         path_id(filler, (TallyFrame){spot.thread, spot.caller, spot.place}), event,
                         hit->cost);
    const TallyPlace *place = profile_table_row(&filler->tally->places, spot.place);
    bool is_idle = !((ProfileThread *)profile_table_row(&filler->tally->threads, spot.thread))->tid;
    if (place->module && place->module->kind >= MODULE_KERNEL && !is_idle &&
        !tally_event(filler, hit->event)->needs_no_hint)
        filler->in_kernel[event] += hit->cost;
}

static void add_branches(Filler *filler) {
    for (uint32_t id = 1; id < filler->tally->branches.count; id++) {
        ProfileBranch branch = *(ProfileBranch *)profile_table_row(&filler->tally->branches, id);
        branch.instruction = instruction_id(filler, branch.instruction);
        branch.target = instruction_id(filler, branch.target);
        profile_add_branch(filler->profile, &branch);
    }
}

// The profile's notes from `first` on are the symbolizer's.
static void shorten_file_notes(Profile *profile, guint first, GPtrArray *all) {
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

static void note_kernel_share(const Filler *filler) {
    g_autoptr(GString) shares = g_string_new(NULL);
    for (uint32_t id = 0; id < filler->profile->events.count; id++) {
        const ProfileEvent *event = profile_event(filler->profile, id);
        if (event->samples >= MIN_SAMPLES_FOR_HINT && filler->in_kernel[id] > event->total / 2)
            g_string_append_printf(shares, "%s%.0f%% of %s", shares->len ? ", " : "",
                                   100.0 * (double)filler->in_kernel[id] / (double)event->total,
                                   event->name);
    }
    if (shares->len)
        profile_add_note(filler->profile,
                         "the kernel has %s. That comes from interrupts, page faults and system "
                         "calls, not from the program's own instructions; record the event with "
                         ":u to see those alone",
                         shares->str);
}

static void refresh_file(void *module, G_GNUC_UNUSED void *value, void *modules) {
    if (((Module *)module)->file || ((Module *)module)->kind == MODULE_JIT)
        code_file_refresh(modules_file(modules, module));
}

static void prepare_new_modules(SampleTally *tally) {
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (uint32_t id = 1; id < tally->places.count; id++) {
        Module *module = ((TallyPlace *)profile_table_row(&tally->places, id))->module;
        if (!module || module->is_prepared) continue;
        module->is_prepared = true;
        g_ptr_array_add(wanted, module);
    }
    modules_prepare(tally->modules, wanted);
}

void sample_tally_fill(SampleTally *tally, Profile *profile, const char *architecture) {
    if (!tally->symbolizer) tally->symbolizer = symbolizer_new(profile, architecture);
    g_autofree bool *was_hit = g_new0(bool, tally->events->len);
    g_autofree uint32_t *threads = g_new0(uint32_t, tally->threads.count);
    g_autofree uint32_t *instructions = g_new0(uint32_t, tally->places.count);
    g_autofree uint32_t *paths = g_new0(uint32_t, tally->frames.count);
    Filler filler = {tally, profile, was_hit, threads, instructions, paths, {0}};
    g_hash_table_foreach(tally->modules->all, refresh_file, tally->modules);
    prepare_new_modules(tally);
    add_events(&filler);
    guint first_file_note = profile->notes->len;
    for (uint32_t id = 1; id < tally->frames.count; id++)
        paths[id] = path_id(&filler, *(TallyFrame *)profile_table_row(&tally->frames, id));
    for_each_hit(&filler, add_hit);
    add_branches(&filler);
    shorten_file_notes(profile, first_file_note, tally->file_notes);
    note_kernel_share(&filler);
}
