#include "analysis/call_frames.h"

// Many paths times many inlined functions would be too many frames. So a share below this part of
// the total is rounded at random, to that much or to nothing, which keeps sums of them fair.
enum { SHARES_PER_TOTAL = 100000 };

// A function at one place in the tree of what was inlined into a compiled function, its host. That
// itself is the root, with no parent. Scope 0 and pool 0 are none.
typedef struct {
    uint32_t parent, function; // the key
    uint32_t host;
    uint32_t last_pool; // that was asked for, which saves most look-ups
} InlineScope;

// A scope in one thread. Its costs include those of the scopes within it.
typedef struct {
    uint32_t scope, thread; // the key
    uint32_t parent, function, first_child, next;
    uint64_t own_cost, called_cost; // of its instructions, and of what they call
    uint64_t unshared;
    uint32_t share_count;
    uint32_t last_host_frame, last_frame; // as `last_pool`
} ScopePool;

typedef struct {
    uint32_t parent, pool; // the key
    uint32_t frame;
} InlinedFrame;

// A part of a pool that goes to a frame, and from there to the frames within it.
typedef struct {
    uint32_t frame, pool;
    uint64_t cost;
} PoolShare;

typedef struct {
    CallFrames *out;
    const Profile *profile;
    const Selection *selection;
    uint32_t event;
    ProfileTable scopes, pools, inlined_frames;
    uint32_t *scope_of_location; // NULL if inlined functions are left out
    uint32_t *scope_of_host;     // by function; 0 if nothing was inlined into it
    GArray *ids;                 // scratch, of uint32_t
    GArray *hosts;               // PoolShare: the frames of hosts, with their own costs
    GRand *random;
} FrameBuilder;

static InlineScope *scope_at(const FrameBuilder *builder, uint32_t id) {
    return profile_table_row(&builder->scopes, id);
}

static ScopePool *pool_at(const FrameBuilder *builder, uint32_t id) {
    return profile_table_row(&builder->pools, id);
}

static uint32_t scope_of_host(FrameBuilder *builder, uint32_t function) {
    uint32_t *scope = &builder->scope_of_host[function];
    if (!*scope)
        *scope = profile_table_append(&builder->scopes, &(InlineScope){0, function, function, 0});
    return *scope;
}

static void find_scopes(FrameBuilder *builder) {
    const Profile *profile = builder->profile;
    uint32_t *scopes = builder->scope_of_location = g_new0(uint32_t, profile->locations.count);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const ProfileLocation *location = profile_location(profile, id);
        if (!location->inlined_at) continue;
        uint32_t caller = profile_location(profile, location->inlined_at)->function;
        uint32_t parent = scopes[location->inlined_at] ?: scope_of_host(builder, caller);
        InlineScope scope = {parent, location->function, scope_at(builder, parent)->host, 0};
        scopes[id] = profile_table_intern(&builder->scopes, &scope);
    }
}

// Makes the pool if need be, after those that it lies within.
static uint32_t pool_of_scope(FrameBuilder *builder, uint32_t scope, uint32_t thread) {
    g_array_set_size(builder->ids, 0);
    for (; scope; scope = scope_at(builder, scope)->parent) {
        uint32_t last = scope_at(builder, scope)->last_pool;
        if (last && pool_at(builder, last)->thread == thread) break;
        g_array_append_val(builder->ids, scope);
    }
    uint32_t id = scope_at(builder, scope)->last_pool;
    for (guint i = builder->ids->len; i--;) {
        scope = g_array_index(builder->ids, uint32_t, i);
        ScopePool pool = {scope, thread, id, .function = scope_at(builder, scope)->function};
        id = scope_at(builder, scope)->last_pool = profile_table_intern(&builder->pools, &pool);
    }
    return id;
}

// 0 unless the instruction was inlined into this function.
static uint32_t pool_of_instruction(FrameBuilder *builder, uint32_t instruction, uint32_t host,
                                    uint32_t thread) {
    if (!builder->scope_of_location) return 0;
    uint32_t location = profile_instruction(builder->profile, instruction)->location;
    uint32_t scope = builder->scope_of_location[location];
    return scope && scope_at(builder, scope)->host == host ? pool_of_scope(builder, scope, thread)
                                                           : 0;
}

static void add_sites(FrameBuilder *builder) {
    const Profile *profile = builder->profile;
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        uint64_t cost = profile_cost(&profile->sites, id, builder->event);
        if (!cost || !selection_has_thread(builder->selection, site->thread)) continue;
        uint32_t function = profile_instruction(profile, site->instruction)->function;
        builder->out->functions[function].self += cost;
        uint32_t pool = pool_of_instruction(builder, site->instruction, function,
                                            profile->has_paths ? site->thread : 0);
        if (pool) pool_at(builder, pool)->own_cost += cost;
    }
}

static void add_totals(FrameBuilder *builder) {
    const Profile *profile = builder->profile;
    FunctionCosts *functions = builder->out->functions;
    for (uint32_t id = 0; id < profile->totals.count; id++) {
        const ProfileTotal *total = profile_total(profile, id);
        if (selection_has_thread(builder->selection, total->thread))
            functions[total->function].total += profile_cost(&profile->totals, id, builder->event);
    }
    for (uint32_t id = 0; id < profile->functions.count; id++)
        functions[id].total = MAX(functions[id].total, functions[id].self);
}

// Returns, by function, the least that all its calls cost: each may have been rounded up.
static uint64_t *add_calls(FrameBuilder *builder) {
    const Profile *profile = builder->profile;
    g_assert(profile->functions.count); // row 0 is always there
    uint64_t *called = g_new0(uint64_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        if (!selection_has_thread(builder->selection, call->thread)) continue;
        CallEdge edge = {call->caller, call->callee, call->count,
                         profile_cost(&profile->calls, id, builder->event)};
        called[call->caller] += edge.cost - (edge.cost > 0);
        uint32_t pool = pool_of_instruction(builder, call->instruction, call->caller, call->thread);
        if (pool) {
            pool_at(builder, pool)->called_cost += edge.cost;
            edge.caller = pool_at(builder, pool)->function;
        }
        g_array_append_val(builder->out->edges, edge);
    }
    return called;
}

// Adds each pool to its parent, and makes an edge of that. A function is recursive if its own cost
// and that of its calls come to more than its total.
static void add_up_pools(FrameBuilder *builder, const uint64_t *called) {
    FunctionCosts *functions = builder->out->functions;
    for (uint32_t id = builder->pools.count - 1; id; id--) {
        ScopePool *pool = pool_at(builder, id), *parent = pool_at(builder, pool->parent);
        if (!pool->parent) continue;
        pool->unshared = pool->own_cost;
        pool->next = parent->first_child;
        parent->first_child = id;
        parent->own_cost += pool->own_cost;
        parent->called_cost += pool->called_cost;
        CallEdge edge = {parent->function, pool->function, 0, pool->own_cost + pool->called_cost};
        g_array_append_val(builder->out->edges, edge);
        uint32_t host = scope_at(builder, pool->scope)->host;
        FunctionCosts *function = &functions[pool->function];
        function->total += edge.cost;
        function->is_inlined = true;
        function->is_in_recursion |=
            functions[host].self + called[host] > functions[host].total + 1;
    }
}

static uint32_t add_frame(FrameBuilder *builder, CallFrame frame) {
    return g_array_append_val(builder->out->frames, frame)->len - 1;
}

static uint32_t inlined_frame(FrameBuilder *builder, uint32_t parent, uint32_t pool) {
    uint32_t id = profile_table_intern(&builder->inlined_frames, &(InlinedFrame){parent, pool, 0});
    InlinedFrame *known = profile_table_row(&builder->inlined_frames, id);
    if (!known->frame)
        known->frame =
            add_frame(builder, (CallFrame){parent, pool_at(builder, pool)->function, .pool = pool});
    return known->frame;
}

// The frame of a pool under that of its host, with all between them.
static uint32_t frame_within(FrameBuilder *builder, uint32_t host_frame, uint32_t pool) {
    g_array_set_size(builder->ids, 0);
    for (; pool_at(builder, pool)->parent && pool_at(builder, pool)->last_host_frame != host_frame;
         pool = pool_at(builder, pool)->parent)
        g_array_append_val(builder->ids, pool);
    uint32_t frame =
        pool_at(builder, pool)->parent ? pool_at(builder, pool)->last_frame : host_frame;
    for (guint i = builder->ids->len; i--;) {
        pool = g_array_index(builder->ids, uint32_t, i);
        frame = pool_at(builder, pool)->last_frame = inlined_frame(builder, frame, pool);
        pool_at(builder, pool)->last_host_frame = host_frame;
    }
    return frame;
}

static uint32_t add_called_frame(FrameBuilder *builder, CallFrame frame, uint32_t thread) {
    PoolShare own = {add_frame(builder, frame), 0, frame.cost};
    if (frame.cost && builder->scope_of_host[frame.function]) {
        own.pool = pool_of_scope(builder, builder->scope_of_host[frame.function], thread);
        pool_at(builder, own.pool)->unshared += frame.cost;
        g_array_append_val(builder->hosts, own);
    }
    return own.frame;
}

static void add_paths(FrameBuilder *builder) {
    const Profile *profile = builder->profile;
    g_autofree uint32_t *frame_of_path = g_new0(uint32_t, profile->paths.count);
    for (uint32_t id = 1; id < profile->paths.count; id++) {
        const ProfilePath *path = profile_path(profile, id);
        if (!selection_has_thread(builder->selection, path->thread)) continue;
        uint32_t parent = frame_of_path[path->parent];
        uint32_t caller = call_frame(builder->out, parent)->function;
        uint32_t pool =
            parent ? pool_of_instruction(builder, path->instruction, caller, path->thread) : 0;
        CallFrame frame = {pool ? frame_within(builder, parent, pool) : parent, path->function,
                           path->count, .cost = profile_cost(&profile->paths, id, builder->event)};
        frame_of_path[id] = add_called_frame(builder, frame, path->thread);
    }
}

static void add_frame_of_each_function(FrameBuilder *builder) {
    for (uint32_t id = 0; id < builder->profile->functions.count; id++) {
        uint64_t cost = builder->out->functions[id].self;
        if (cost) add_called_frame(builder, (CallFrame){.function = id, .cost = cost}, 0);
    }
}

// How much of `cost` goes to a `part` of the `whole` that is still to be shared out. What is left
// always fits into the rest, so the last path takes exactly what remains of each pool.
static uint64_t share_of(FrameBuilder *builder, uint64_t cost, uint64_t part, uint64_t whole) {
    uint64_t total = profile_event(builder->profile, builder->event)->total;
    uint64_t lump = MIN(cost, total / SHARES_PER_TOTAL + 1);
    double fair = (double)cost * (double)part / (double)whole;
    uint64_t share = fair >= (double)lump ? (uint64_t)((unsigned __int128)cost * part / whole)
                     : g_rand_double(builder->random) * (double)lump < fair ? lump
                                                                            : 0;
    return MIN(MAX(share, cost - MIN(cost, whole - part)), MIN(cost, part));
}

// Moves a frame's own cost on to the functions that were inlined into it.
static void share_out(FrameBuilder *builder, PoolShare share, GArray *pending) {
    ScopePool *pool = pool_at(builder, share.pool);
    uint64_t whole = pool->unshared, left = share.cost;
    pool->unshared -= share.cost;
    pool->share_count++;
    for (uint32_t id = pool->first_child; id && left && whole; id = pool_at(builder, id)->next) {
        uint64_t part = MIN(pool_at(builder, id)->unshared, whole);
        uint64_t cost = part ? share_of(builder, left, part, whole) : 0;
        whole -= part;
        left -= cost;
        if (!cost) continue;
        PoolShare inner = {inlined_frame(builder, share.frame, id), id, cost};
        call_frame(builder->out, inner.frame)->share = cost;
        g_array_append_val(pending, inner);
    }
    call_frame(builder->out, share.frame)->cost = left;
}

static void share_out_pools(FrameBuilder *builder) {
    for (uint32_t id = 0; id < builder->pools.count; id++) {
        ScopePool *pool = pool_at(builder, id);
        // Where light paths were folded, a host's paths have less than its instructions.
        pool->unshared = MAX(pool->unshared, pool->own_cost);
    }
    for (GArray *pending = builder->hosts; pending->len;) {
        PoolShare share = g_array_index(pending, PoolShare, pending->len - 1);
        share_out(builder, share, g_array_set_size(pending, pending->len - 1));
    }
}

static void describe_pools(const FrameBuilder *builder) {
    CallFrames *out = builder->out;
    out->pool_count = builder->pools.count;
    out->pools = g_new0(PoolCost, out->pool_count);
    for (uint32_t id = 1; id < out->pool_count; id++) {
        const ScopePool *pool = pool_at(builder, id);
        bool misses_paths = out->pools[pool->parent].misses_paths ||
                            pool->share_count < pool_at(builder, pool->parent)->share_count;
        out->pools[id] = (PoolCost){pool->own_cost, pool->own_cost && misses_paths};
    }
}

static void init_table(ProfileTable *table, size_t row_size) {
    profile_table_init(table, row_size, 2 * sizeof(uint32_t));
    g_autofree void *none = g_malloc0(row_size);
    profile_table_append(table, none);
}

static void build(FrameBuilder *builder) {
    add_sites(builder);
    add_totals(builder);
    g_autofree uint64_t *called = add_calls(builder);
    add_up_pools(builder, called);
    if (builder->profile->has_calls)
        add_paths(builder);
    else
        add_frame_of_each_function(builder);
    share_out_pools(builder);
    describe_pools(builder);
}

bool call_frames_init(CallFrames *frames, Profile *profile, const Selection *selection,
                      GError **error) {
    bool shows_inlined =
        !profile->hides_inlined_frames && (profile->has_paths || !profile->has_calls);
    ProfileParts parts = PROFILE_SITES | PROFILE_INSTRUCTIONS | PROFILE_PATHS | PROFILE_CALLS |
                         PROFILE_TOTALS | (shows_inlined ? PROFILE_LOCATIONS : 0);
    if (!profile_load(profile, parts, selection->events, 1, error)) return false;
    *frames = (CallFrames){g_array_set_size(g_array_new(false, true, sizeof(CallFrame)), 1),
                           g_array_set_size(g_array_new(false, true, sizeof(CallEdge)), 1),
                           .functions = g_new0(FunctionCosts, profile->functions.count)};
    g_autofree uint32_t *host_scopes = g_new0(uint32_t, profile->functions.count);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) hosts = g_array_new(false, false, sizeof(PoolShare));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    FrameBuilder builder = {frames,
                            profile,
                            selection,
                            selection->events[0],
                            .scope_of_host = host_scopes,
                            .ids = ids,
                            .hosts = hosts,
                            .random = random};
    init_table(&builder.scopes, sizeof(InlineScope));
    init_table(&builder.pools, sizeof(ScopePool));
    init_table(&builder.inlined_frames, sizeof(InlinedFrame));
    if (shows_inlined) find_scopes(&builder);
    build(&builder);
    profile_table_clear(&builder.scopes);
    profile_table_clear(&builder.pools);
    profile_table_clear(&builder.inlined_frames);
    g_free(builder.scope_of_location);
    return true;
}

void call_frames_clear(CallFrames *frames) {
    g_array_unref(frames->frames);
    g_array_unref(frames->edges);
    g_free(frames->functions);
    g_free(frames->pools);
}
