#include "analysis/explain/request_index.h"

typedef struct {
    RequestSums sums;
    const ProfileRequest *commonest;
} SiteRequests;

// `function` has made the system call, and is 0 for blocks. `instruction` is 0 for every site.
static void *site_key(uint32_t function, uint32_t instruction) {
    return GSIZE_TO_POINTER((gsize)function << 32 | instruction);
}

void request_sums_add(RequestSums *sum, const RequestSums *part) {
    if (part->count > 0)
        sum->least_bytes =
            sum->count > 0 ? MIN(sum->least_bytes, part->least_bytes) : part->least_bytes;
    sum->most_bytes = MAX(sum->most_bytes, part->most_bytes);
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->followed += part->followed;
    sum->freed += part->freed;
    sum->freed_elsewhere += part->freed_elsewhere;
    sum->log_lifetimes += part->log_lifetimes;
}

static void add_request(RequestIndex *index, void *key, const ProfileRequest *request) {
    SiteRequests *site = g_hash_table_lookup(index->by_site, key);
    if (!site) g_hash_table_insert(index->by_site, key, site = g_new0(SiteRequests, 1));
    request_sums_add(&site->sums, &request->sums);
    if (!site->commonest || request->sums.count > site->commonest->sums.count)
        site->commonest = request;
}

void request_index_init(RequestIndex *index, const CallCosts *costs) {
    const Profile *profile = costs->spots->profile;
    *index = (RequestIndex){costs, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (guint i = 0; profile->requests && i < profile->requests->len; i++) {
        const ProfileRequest *request = &g_array_index(profile->requests, ProfileRequest, i);
        const uint32_t function =
            request->system_call ? profile_instruction(profile, request->frames[0])->function : 0;
        if (request->system_call && !function) continue;
        if (function) add_request(index, site_key(function, 0), request);
        for (int frame = 0; frame < PROFILE_REQUEST_FRAMES; frame++)
            if (request->frames[frame])
                add_request(index, site_key(function, request->frames[frame]), request);
    }
}

void request_index_clear(RequestIndex *index) {
    if (index->by_site) g_hash_table_unref(index->by_site);
}

RequestSums request_index_blocks(const RequestIndex *index, uint32_t instruction) {
    const SiteRequests *site = g_hash_table_lookup(index->by_site, site_key(0, instruction));
    return site ? site->sums : (RequestSums){0};
}

// A site that makes a tail call is on no stack, so all the wrapper's callers stand in for it.
static const SiteRequests *system_calls_of(const RequestIndex *index, const CallCost *cost) {
    if (!cost->caller_of_kernel) return NULL;
    const SiteRequests *site =
        g_hash_table_lookup(index->by_site, site_key(cost->caller_of_kernel, cost->instruction));
    return site ? site : g_hash_table_lookup(index->by_site, site_key(cost->caller_of_kernel, 0));
}

RequestSums request_index_system_calls(const RequestIndex *index, const CallCost *cost) {
    const SiteRequests *site = system_calls_of(index, cost);
    return site ? site->sums : (RequestSums){0};
}

const char *request_index_system_call_name(const RequestIndex *index, const CallCost *cost) {
    const SiteRequests *site = system_calls_of(index, cost);
    return site ? site->commonest->system_call
                : owner_of(&index->costs->owners, cost->caller_of_kernel)->name;
}
