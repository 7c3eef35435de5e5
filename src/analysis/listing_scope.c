#include "analysis/listing_scope.h"

#include "analysis/users_code.h"

// The debug information is read no deeper. Of a longer chain, the inner part counts.
enum { MAX_INLINE_DEPTH = 1024 };

// An instruction's locations, from the innermost, which is level 0.
typedef struct {
    const Profile *profile;
    uint32_t ids[MAX_INLINE_DEPTH];
    uint32_t count;
} InlineChain;

static const ProfileLocation *at_level(const InlineChain *chain, uint32_t level) {
    return profile_location(chain->profile, chain->ids[level]);
}

static uint32_t charged_level(const InlineChain *chain, uint32_t listed) {
    uint32_t level = 0;
    while (level < listed && !file_is_users(chain->profile, at_level(chain, level)->file)) level++;
    return level;
}

bool listing_place(const Profile *profile, const ListingStep *steps, uint32_t step_count,
                   const ProfileInstruction *instruction, ListingPlace *place) {
    g_assert(step_count);
    bool is_host = instruction->function == steps[0].function;
    if (!is_host && profile_function(profile, steps[0].function)->address) return false;
    InlineChain chain;
    chain.profile = profile;
    chain.ids[0] = instruction->location;
    for (chain.count = 1; chain.count < MAX_INLINE_DEPTH; chain.count++)
        if (!(chain.ids[chain.count] = at_level(&chain, chain.count - 1)->inlined_at)) break;
    uint32_t listed = chain.count - 1;
    for (bool is_found = is_host; !is_found;) {
        if (!listed--) return false;
        is_found = at_level(&chain, listed)->function == steps[0].function;
    }
    uint32_t charged = charged_level(&chain, listed);
    for (const ListingStep *step = steps + 1; step < steps + step_count; step++) {
        const ProfileLocation *call = at_level(&chain, charged);
        if (!charged || call->file != step->file || call->line != step->line ||
            at_level(&chain, charged - 1)->function != step->function)
            return false;
        listed = charged - 1;
        charged = charged_level(&chain, listed);
    }
    *place = (ListingPlace){chain.ids[charged],
                            charged < listed ? at_level(&chain, charged)->function : 0,
                            charged ? at_level(&chain, charged - 1)->function : 0};
    return true;
}
