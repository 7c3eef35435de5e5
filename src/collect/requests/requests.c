// Adds up the recorder's samples of allocations and system calls by call stack, and gives them to
// attribution's profile.
#include "profile/requests.h"

#include "collect/attribution/attribution.h"
#include "collect/common/collector.h"
#include "recorder/tools/requests/protocol.h"

#include <math.h>

enum { MAX_STACKS = 1 << 16 }; // 32 MiB of them. Samples from further ones are dropped

G_STATIC_ASSERT((int)REQUEST_MAX_FRAMES == (int)PROFILE_REQUEST_FRAMES);

typedef struct {
    uint64_t hash;
    char system_call[REQUEST_NAME_BYTES];
    uint32_t frame_count;                    // 0 while only frees have come, by another thread
    RequestFrame frames[REQUEST_MAX_FRAMES]; // with SimMapping.number; an address of 0 is unknown
    RequestSums sums;
} RequestStack;

typedef struct {
    SimObserver observer;
    CodeMap *code;
    GMutex lock;
    GHashTable *stacks; // RequestStack, by its hash
} Requests;

static void keep_frames(RequestStack *stack, const RequestMessage *message,
                        const SimSender *sender) {
    memcpy(stack->system_call, message->system_call, REQUEST_NAME_BYTES - 1);
    stack->frame_count = message->frame_count;
    for (uint32_t i = 0; i < message->frame_count; i++) {
        uint32_t mapping;
        if (sender->find_mapping(sender->space, message->frames[i].mapping, &mapping))
            stack->frames[i] = (RequestFrame){message->frames[i].address, mapping};
    }
}

static void add_sample(RequestSums *sums, const RequestMessage *message) {
    const double weight = (double)message->weight;
    if (message->kind == REQUEST_FOREIGN_FREE) {
        sums->freed_elsewhere += weight;
    } else if (message->kind == REQUEST_FREE) {
        sums->freed += weight;
        sums->log_lifetimes += weight * log2(1 + (double)message->amount);
    } else {
        sums->least_bytes = sums->count ? MIN(sums->least_bytes, message->amount) : message->amount;
        sums->most_bytes = MAX(sums->most_bytes, message->amount);
        sums->count += weight;
        sums->bytes += weight * (double)message->amount;
        if (message->kind == REQUEST_FOLLOWED_BLOCK) sums->followed += weight;
    }
}

static MessageFate receive(void *self, SimMessage *sent, const SimSender *sender) {
    Requests *requests = self;
    const RequestMessage *message = (const RequestMessage *)sent->payload;
    const size_t head_bytes = offsetof(RequestMessage, frames);
    if (sent->size_bytes < head_bytes || message->kind >= REQUEST_KIND_COUNT ||
        message->frame_count > REQUEST_MAX_FRAMES ||
        sent->size_bytes != head_bytes + message->frame_count * sizeof(RequestFrame))
        return MESSAGE_IS_DAMAGED;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&requests->lock);
    RequestStack *stack = g_hash_table_lookup(requests->stacks, &message->stack);
    if (!stack) {
        if (g_hash_table_size(requests->stacks) == MAX_STACKS) return MESSAGE_IS_DONE;
        stack = g_new0(RequestStack, 1);
        stack->hash = message->stack;
        g_hash_table_add(requests->stacks, stack);
    }
    if (!stack->frame_count) keep_frames(stack, message, sender);
    add_sample(&stack->sums, message);
    return MESSAGE_IS_DONE;
}

// A call ends its block, and so does a system call. So a frame is the last byte of some block.
typedef struct {
    RequestFrame frame;
    uint32_t instruction;
} KnownFrame;

static uint32_t intern_frame(ProfileTable *frames, RequestFrame frame) {
    return profile_table_intern(frames, &(KnownFrame){frame, 0});
}

static void find_instructions(ProfileTable *frames, const CodeMap *code, ProfileFiller *filler) {
    for (uint32_t number = 0; number < code_map_block_limit(code); number++) {
        const Block *block = code_map_located(code, number)->block;
        if (!block || !block->instruction_count || block->branch == BRANCH_CONDITIONAL) continue;
        const RequestFrame last = {block->address + block->size_bytes - 1, block->mapping};
        const uint32_t id = intern_frame(frames, last);
        KnownFrame *known = profile_table_row(frames, id);
        if (!known->instruction)
            known->instruction =
                profile_filler_instruction(filler, number, block->instruction_count - 1U);
    }
}

static void fill_profile(void *self, ProfileFiller *filler) {
    const Requests *requests = self;
    Profile *profile = profile_filler_profile(filler);
    ProfileTable frames;
    profile_table_init(&frames, sizeof(KnownFrame), sizeof(RequestFrame));
    find_instructions(&frames, requests->code, filler);
    profile->requests = g_array_new(FALSE, FALSE, sizeof(ProfileRequest));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, requests->stacks);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const RequestStack *stack = key;
        ProfileRequest request = {.sums = stack->sums};
        if (*stack->system_call) request.system_call = profile_text(profile, stack->system_call);
        for (uint32_t i = 0; i < stack->frame_count; i++) {
            const uint32_t id = intern_frame(&frames, stack->frames[i]);
            request.frames[i] = ((const KnownFrame *)profile_table_row(&frames, id))->instruction;
        }
        g_array_append_val(profile->requests, request);
    }
    profile_table_clear(&frames);
}

// The tool of --objects needs the same hooks on the allocator, and an address can have only one.
static const SimObserver *start(Collection *collection) {
    if (collection->patterns != PATTERNS_DENSE || !collection->with_paths ||
        collection->with_objects)
        return NULL;
    Requests *requests = g_new0(Requests, 1);
    requests->code = attribution_code_map(collection->attribution);
    requests->stacks = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_mutex_init(&requests->lock);
    requests->observer =
        (SimObserver){.self = requests, .tool.name = REQUESTS_TOOL_NAME, .receive = receive};
    attribution_extend(collection->attribution, (ProfileExtension){requests, .fill = fill_profile});
    return &requests->observer;
}

static void free_requests(void *self) {
    g_autofree Requests *requests = self;
    g_hash_table_unref(requests->stacks);
    g_mutex_clear(&requests->lock);
}

const Collector requests_collector = {start, .free = free_requests};
