// Checks the messages of the tool that profiles the heap, and files them in the accounts.
#include "collect/common/collector.h"
#include "collect/allocations/accounts.h"
#include "collect/common/code_map.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_PROGRAM = 1 };

typedef struct {
    SimObserver observer;
    const AllocationsPlan *plan;
    GMutex lock;          // for the rest, and the accounts
    GHashTable *programs; // by AllocationMessage.program
    GHashTable *frames;   // the latest sender's SiteFrames that are known, as HeapFrameInfo
    const ProfiledProgram *latest_sender;
} AllocationsObserver;

typedef struct {
    AllocationMessage header;
    const uint8_t *facts, *items;
    const SimSender *sender;
} ReceivedMessage;

// What follows the header of each kind.
static const struct {
    size_t facts_bytes, item_bytes, max_count;
} layouts[ALLOCATIONS_KIND_COUNT] = {
    [ALLOCATIONS_START] = {0, 1, PROGRAM_DESCRIPTION_BYTES},
    [ALLOCATIONS_SITE] = {sizeof(SiteFacts), sizeof(SiteFrame), SITE_MAX_FRAMES},
    [ALLOCATIONS_HISTOGRAM] = {0, sizeof(uint16_t), HISTOGRAM_MAX_BYTES},
    [ALLOCATIONS_SNAPSHOT] = {sizeof(SnapshotFacts), 0, 0},
    [ALLOCATIONS_HOLDINGS] = {0, sizeof(SiteHolding), HOLDINGS_PER_MESSAGE},
    [ALLOCATIONS_END] = {sizeof(ProgramEnd), 0, 0},
    [ALLOCATIONS_ASK] = {0, sizeof(SiteFrame), SITE_MAX_FRAMES},
};

static bool unpack(const SimMessage *packed, ReceivedMessage *message) {
    AllocationMessage *header = &message->header;
    if (packed->size_bytes < sizeof *header) return false;
    memcpy(header, packed->payload, sizeof *header);
    if (header->kind >= ALLOCATIONS_KIND_COUNT || header->count > layouts[header->kind].max_count)
        return false;
    const size_t facts_bytes = layouts[header->kind].facts_bytes;
    if (sizeof *header + facts_bytes + header->count * layouts[header->kind].item_bytes >
        packed->size_bytes)
        return false;
    message->facts = (const uint8_t *)packed->payload + sizeof *header;
    message->items = message->facts + facts_bytes;
    return true;
}

static void take_start(AllocationsObserver *self, const ReceivedMessage *message) {
    const AllocationMessage *header = &message->header;
    ProfiledProgram *program = heap_accounts_add_program(self->plan->accounts);
    program->is_first = header->program == FIRST_PROGRAM;
    program->info = (ProgramInfo){message->sender->pid, header->parent_pid, header->is_forked != 0,
                                  .begun_us = g_get_monotonic_time()};
    program_info_read(&program->info, (const char *)message->items, header->count);
    g_hash_table_insert(self->programs, GUINT_TO_POINTER(header->program), program);
    if (self->plan->on_start) self->plan->on_start(self->plan->listener, program);
}

static HeapFrameInfo *frame_of(AllocationsObserver *self, const SimSender *sender, SiteFrame sent) {
    HeapFrameInfo *frame = g_hash_table_lookup(self->frames, GSIZE_TO_POINTER(sent));
    if (frame) return frame;
    HeapAccounts *accounts = self->plan->accounts;
    const uint64_t address = sent & ((UINT64_C(1) << FRAME_ADDRESS_BITS) - 1);
    CodePoint point = {NULL, address};
    uint32_t mapping;
    if (sender->find_mapping(sender->space, sent >> FRAME_ADDRESS_BITS, &mapping))
        point.file = code_map_locate(accounts->code, mapping, &point.address);
    frame = heap_accounts_add_frame(accounts, address, point);
    g_hash_table_insert(self->frames, GSIZE_TO_POINTER(sent), frame);
    return frame;
}

static HeapSite *new_site(AllocationsObserver *self, const ReceivedMessage *message) {
    HeapSite *site = g_malloc0(sizeof *site + message->header.count * sizeof(HeapFrameInfo *));
    site->frame_count = message->header.count;
    for (guint i = 0; i < site->frame_count; i++) {
        SiteFrame sent;
        memcpy(&sent, message->items + i * sizeof sent, sizeof sent);
        site->frames[i] = frame_of(self, message->sender, sent);
    }
    return site;
}

static HeapSite *last_site(const ProfiledProgram *program) {
    return program->sites->len ? program->sites->pdata[program->sites->len - 1] : NULL;
}

// Sites come by rising number.
static bool take_site(AllocationsObserver *self, ProfiledProgram *program,
                      const ReceivedMessage *message) {
    const HeapSite *last = last_site(program);
    HeapSite *site = new_site(self, message);
    g_ptr_array_add(program->sites, site);
    memcpy(&site->facts, message->facts, sizeof site->facts);
    site->facts.function[sizeof site->facts.function - 1] = 0;
    return site->facts.thread < MAX_NAMED_THREADS && site->facts.number < MAX_SITES &&
           (!last || last->facts.number < site->facts.number);
}

static bool take_histogram(const ProfiledProgram *program, const ReceivedMessage *message) {
    HeapSite *site = last_site(program);
    if (!site || site->histogram) return false;
    site->histogram = g_array_new(false, false, sizeof(uint16_t));
    g_array_append_vals(site->histogram, message->items, message->header.count);
    return true;
}

static bool take_snapshot(ProfiledProgram *program, const ReceivedMessage *message) {
    HeapSnapshot snapshot = {.holdings = g_array_new(false, false, sizeof(SiteHolding))};
    memcpy(&snapshot.facts, message->facts, sizeof snapshot.facts);
    g_array_append_val(program->snapshots, snapshot);
    return program->snapshots->len <= MAX_SNAPSHOTS;
}

static int compare_site_number(const void *number, const void *site) {
    const uint64_t wanted = *(const uint64_t *)number,
                   found = (*(HeapSite *const *)site)->facts.number;
    return (wanted > found) - (wanted < found);
}

static bool take_holdings(const ProfiledProgram *program, const ReceivedMessage *message) {
    const GPtrArray *sites = program->sites;
    if (!program->snapshots->len || !sites->len) return false;
    const HeapSnapshot *last =
        &g_array_index(program->snapshots, HeapSnapshot, program->snapshots->len - 1);
    for (guint i = 0; i < message->header.count; i++) {
        SiteHolding holding;
        memcpy(&holding, message->items + i * sizeof holding, sizeof holding);
        void **site =
            bsearch(&holding.site, sites->pdata, sites->len, sizeof *site, compare_site_number);
        if (!site) return false;
        holding.site = (uint64_t)(site - sites->pdata);
        g_array_append_val(last->holdings, holding);
    }
    return true;
}

static bool take_end(const AllocationsPlan *plan, ProfiledProgram *program,
                     const ReceivedMessage *message) {
    memcpy(&program->end, message->facts, sizeof program->end);
    if (program->end.signal >= NSIG) return false;
    program->has_reported = true;
    if (!plan->on_report) return true;
    plan->on_report(plan->listener, program);
    profiled_program_drop_report(program);
    return true;
}

static bool answer(AllocationsObserver *self, const ReceivedMessage *message) {
    g_autofree HeapSite *site = new_site(self, message);
    const bool ignores = self->plan->ignores && self->plan->ignores(self->plan->listener, site);
    AllocationMessage *asked = message->sender->in_ring;
    atomic_store(&asked->answer, ignores ? SITE_IS_IGNORED : SITE_COUNTS);
    syscall(SYS_futex, &asked->answer, FUTEX_WAKE, 1);
    return true;
}

static bool take(AllocationsObserver *self, ProfiledProgram *program,
                 const ReceivedMessage *message) {
    switch (message->header.kind) {
    case ALLOCATIONS_BEGIN:
        profiled_program_drop_report(program);
        program->has_reported = false;
        return true;
    case ALLOCATIONS_SITE:
        return take_site(self, program, message);
    case ALLOCATIONS_HISTOGRAM:
        return take_histogram(program, message);
    case ALLOCATIONS_SNAPSHOT:
        return take_snapshot(program, message);
    case ALLOCATIONS_HOLDINGS:
        return take_holdings(program, message);
    case ALLOCATIONS_END:
        return take_end(self->plan, program, message);
    case ALLOCATIONS_ASK:
        return answer(self, message);
    default:
        return false;
    }
}

static MessageFate receive(void *data, SimMessage *packed, const SimSender *sender) {
    AllocationsObserver *self = data;
    ReceivedMessage message = {.sender = sender};
    if (!unpack(packed, &message)) return MESSAGE_IS_DAMAGED;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    ProfiledProgram *program =
        g_hash_table_lookup(self->programs, GUINT_TO_POINTER(message.header.program));
    if (!program && message.header.kind == ALLOCATIONS_START) {
        take_start(self, &message);
        return MESSAGE_IS_DONE;
    }
    if (program != self->latest_sender) g_hash_table_remove_all(self->frames);
    self->latest_sender = program;
    return program && take(self, program, &message) ? MESSAGE_IS_DONE : MESSAGE_IS_DAMAGED;
}

static void on_mapping(void *data, const SimMapping *mapping) {
    AllocationsObserver *self = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    code_map_add_mapping(self->plan->accounts->code, mapping);
}

static const SimObserver *start(Collection *collection) {
    const AllocationsPlan *plan = collection->allocations;
    if (!plan) return NULL;
    AllocationsObserver *self = g_new0(AllocationsObserver, 1);
    self->plan = plan;
    g_mutex_init(&self->lock);
    self->programs = g_hash_table_new(NULL, NULL);
    self->frames = g_hash_table_new(NULL, NULL);
    self->observer = (SimObserver){
        .self = self,
        .tool = {ALLOCATIONS_TOOL_NAME, &plan->settings, sizeof plan->settings},
        .receive = receive,
        .mapping = on_mapping,
    };
    return &self->observer;
}

// Under Valgrind's rules, a program that makes an exec is meant to go without a report.
static bool finish(void *data, SimResult *result, G_GNUC_UNUSED GError **error) {
    const AllocationsPlan *plan = ((AllocationsObserver *)data)->plan;
    HeapAccounts *accounts = plan->accounts;
    accounts->exit_status = result->exit_status;
    accounts->signal = result->signal;
    warnings_add_all(&accounts->warnings, &result->warnings);
    for (guint i = 0; i < accounts->programs->len; i++) {
        ProfiledProgram *program = accounts->programs->pdata[i];
        const char *name = program->info.command[0] ?: "a program";
        if (!program->has_reported) profiled_program_drop_report(program);
        if (!program->has_reported && plan->settings.rules == HEAP_RULES_OWN)
            warnings_add_incomplete(&accounts->warnings,
                                    "%s was killed before it could report its allocations", name);
        if (program->end.has_cut_stacks)
            warnings_add(&accounts->warnings,
                         "%s allocated at over %d call stacks, so later ones keep only their "
                         "innermost frames; ask for fewer frames",
                         name, MAX_SITES / 2);
    }
    return true;
}

static void free_observer(void *data) {
    g_autofree AllocationsObserver *self = data;
    g_mutex_clear(&self->lock);
    g_hash_table_unref(self->programs);
    g_hash_table_unref(self->frames);
}

const Collector allocations_collector = {start, finish, free_observer};
