#include "analysis/explain/sharing.h"

#include "analysis/cachelines.h"
#include "analysis/explain/data_layout.h"
#include "analysis/explain/locations.h"
#include "base/text.h"

// The costliest use of other bytes of the line by another thread, of which two at least one writes.
// NULL if the profile has none.
static const ProfileLineUse *find_rival(const Profile *profile, const ProfileLineUse *own) {
    const ProfileLineUse *rival = NULL;
    for (uint32_t id = 1; id < profile->line_uses.count; id++) {
        const ProfileLineUse *use = profile_line_use(profile, id);
        if (use->cacheline != own->cacheline || use->thread == own->thread ||
            line_use_bytes(use) & line_use_bytes(own) || !((use->kind | own->kind) & LINE_WRITTEN))
            continue;
        if (!rival || use->costs.stall_cycles > rival->costs.stall_cycles) rival = use;
    }
    return rival;
}

// Such as "writes bytes 0 to 7". An increment may be a load and then a store.
static char *describe_use(const Profile *profile, const ProfileLineUse *use) {
    bool writes = false;
    for (uint32_t id = 1; id < profile->line_uses.count; id++) {
        const ProfileLineUse *other = profile_line_use(profile, id);
        writes |= other->cacheline == use->cacheline && other->thread == use->thread &&
                  other->offset == use->offset && other->kind & LINE_WRITTEN;
    }
    const char *verb = writes ? "writes" : "reads";
    return use->size_bytes == 1 ? g_strdup_printf("%s byte %u", verb, use->offset)
                                : g_strdup_printf("%s bytes %u to %u", verb, use->offset,
                                                  use->offset + use->size_bytes - 1);
}

static void describe_line(const Spots *spots, const ProfileLineUse *own, Finding *finding) {
    const Profile *profile = spots->profile;
    const ProfileLineUse *rival = own->cacheline ? find_rival(profile, own) : NULL;
    if (!rival) {
        add_sentence(finding->evidence,
                     "Threads use different bytes of the same %u-byte lines, and one of them "
                     "writes, so the lines move between their cores.",
                     spots->model.line_bytes);
        return;
    }
    g_autofree char *own_text = describe_use(profile, own),
                    *rival_text = describe_use(profile, rival);
    g_autofree char *location =
        location_describe(profile, location_of_instruction(profile, rival->instruction));
    add_sentence(finding->evidence,
                 "This thread %s of a %u-byte line while another %s, in %s, so the line moves "
                 "between their cores.",
                 own_text, spots->model.line_bytes, rival_text, location);
    if (rival->data && rival->data != own->data)
        add_sentence(finding->evidence, "The other's bytes are of %s.",
                     profile_data(profile, rival->data)->name);
}

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const ProfileLineUse *own = suspect->lead->sharing.worst_false;
    if (own->data) finding->data = own->data;
    describe_line(spots, own, finding);
    const double misses =
        finding_number(finding, "contended_accesses", suspect->sum.sharing.false_misses);
    const double cycles = finding_number(finding, "stall_cycles", suspect->cycles);
    add_sentence(finding->evidence,
                 "That makes %s coherence misses, and %s cycles of waiting. 'report --sort "
                 "cacheline' shows who uses which bytes.",
                 text_thousands((uint64_t)misses).text, text_thousands((uint64_t)cycles).text);
    const ProfileLineUse *rival = own->cacheline ? find_rival(spots->profile, own) : NULL;
    if (advise_on_shared_fields(spots, own, rival, finding)) return;
    add_sentence(finding->advice,
                 "Align each thread's data to a line of its own, with alignas(%u) or padding. Or "
                 "work in a local variable, and store the result once.",
                 spots->model.line_bytes);
}

static const SlowCause cause = {FINDING_FALSE_SHARING, describe, GATHER_ALL};

void find_sharing_suspects(Suspects *suspects, const Flow *flow) {
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++)
        if (step->spot->sharing.false_cycles > 0)
            suspects_blame(suspects, &cause, step, step->spot->sharing.false_cycles);
}
