#include "analysis/explain/call_findings.h"

#include "analysis/explain/allocation.h"
#include "analysis/explain/library_calls.h"
#include "analysis/explain/page_faults.h"
#include "analysis/explain/system_calls.h"
#include "analysis/explain/threads.h"

// With more blocks than this for each of the allocator's page faults, the pages hold small blocks.
enum { SMALL_BLOCKS_PER_FAULT = 4 };

// Locks are contended if waiting for other threads is this share of their time.
static const double CONTENDED = 0.25;

typedef struct {
    double calls, system_calls;
} SiteCounts;

typedef struct {
    const CallCase *with;
    Bill *allocation, *library, *system_calls, *paging, *locks, *sharing;
    // What is true of the whole program.
    double repeated_faults; // their share
    bool has_small_blocks, has_contention;
    GHashTable *sites;   // SiteCounts, by instruction
    GHashTable *lockers; // the user's functions that take locks
} Causes;

static const Topic *topic_of_cost(const Causes *causes, const CallCost *cost) {
    return call_cost_callee(causes->with->costs, cost)->topic;
}

static bool is_lock(const Causes *causes, const CallCost *cost) {
    const TopicRole role = topic_role(topic_of_cost(causes, cost));
    return !cost->allocator && (role == TOPIC_LOCKS || role == TOPIC_SPINS);
}

static bool gives_block(const Causes *causes, const CallCost *cost) {
    const TopicRole role =
        topic_role(owner_of(&causes->with->costs->owners, cost->allocator)->topic);
    return role == TOPIC_ALLOCATES || role == TOPIC_RESIZES;
}

static void *function_of_site(const Causes *causes, const CallCost *cost) {
    return GUINT_TO_POINTER(
        profile_instruction(causes->with->costs->spots->profile, cost->instruction)->function);
}

static void survey(Causes *causes) {
    const CallCosts *costs = causes->with->costs;
    double blocks = 0, heap_faults = 0, locking = 0, waiting = 0;
    for (uint32_t id = 0; id < costs->rows.count; id++) {
        const CallCost *cost = call_cost(costs, id);
        if (cost->allocator) {
            blocks += gives_block(causes, cost) ? cost->calls : 0;
            heap_faults += cost->faults;
            continue;
        }
        if (is_lock(causes, cost)) {
            locking += call_cost_whole(cost);
            waiting += cost->sharing_cycles + cost->system_call_cycles;
            if (cost->sharing_cycles > 0)
                g_hash_table_add(causes->lockers, function_of_site(causes, cost));
        }
        void *key = GUINT_TO_POINTER(cost->instruction);
        SiteCounts *site = g_hash_table_lookup(causes->sites, key);
        if (!site) g_hash_table_insert(causes->sites, key, site = g_new0(SiteCounts, 1));
        site->calls += cost->calls;
        site->system_calls += cost->system_calls;
    }
    causes->repeated_faults = repeated_fault_share(causes->with);
    causes->has_small_blocks = blocks > SMALL_BLOCKS_PER_FAULT * heap_faults;
    causes->has_contention = waiting > CONTENDED * locking;
}

static bool is_unlock(const Causes *causes, const CallCost *cost) {
    const char *name = call_cost_callee(causes->with->costs, cost)->name;
    return strstr(name, "unlock") || strchr(name, '~') || strstr(name, "drop") ||
           strstr(name, "_end");
}

// A heap of small blocks that shrinks and grows again is the allocator's doing. Pages that are
// used once would be needed under any allocator.
static void divide_paging(const Causes *causes, const CallCost *cost, BillItem item) {
    if (cost->allocator && causes->has_small_blocks && causes->repeated_faults > 0.5)
        bill_add(causes->allocation,
                 (BillItem){cost, .kernel_cycles = item.kernel_cycles * causes->repeated_faults,
                            .is_sequel = !gives_block(causes, cost)});
    else
        bill_add(causes->paging, item);
}

// Returns whether the row's cycles in user mode have gone with its system calls.
static bool divide_system_calls(const Causes *causes, const CallCost *cost) {
    const KernelWork work =
        kernel_work_of(request_index_system_call_name(causes->with->requests, cost));
    BillItem item = {cost, .kernel_cycles = cost->system_call_cycles, .is_sequel = true};
    if (work == KERNEL_MAPS) {
        divide_paging(causes, cost, item);
    } else if (cost->allocator) {
        bill_add(causes->allocation, item);
    } else if (is_lock(causes, cost)) {
        item.is_sequel = is_unlock(causes, cost);
        if (causes->has_contention) bill_add(causes->locks, item);
    } else if (work != KERNEL_MUST) {
        bill_add(causes->system_calls, (BillItem){cost, cost->cycles, cost->system_call_cycles,
                                                  .count = cost->system_calls});
        return true;
    }
    return false;
}

// As fflush does, but not printf with a buffer.
static bool mostly_enters_kernel(const Causes *causes, const CallCost *cost) {
    const SiteCounts *site =
        g_hash_table_lookup(causes->sites, GUINT_TO_POINTER(cost->instruction));
    const Topic *topic = topic_of_cost(causes, cost);
    return cost->instruction && site->calls > 0 && site->system_calls >= site->calls / 2 && topic &&
           topic->kernel_advice;
}

static bool is_true_sharing(const Causes *causes, const CallCost *cost) {
    const FunctionOwner *callee = call_cost_callee(causes->with->costs, cost);
    if (!cost->callee) return true;
    return cost->sharing_cycles > cost->cycles / 2 &&
           (callee->topic ? callee->topic->role == TOPIC_SHARES : callee->is_template);
}

static void divide_user_mode(const Causes *causes, const CallCost *cost) {
    BillItem item = {cost, .cycles = cost->cycles, .count = cost->calls};
    Bill *bill = causes->library;
    if (cost->allocator) {
        bill = causes->allocation;
        item.is_sequel = !gives_block(causes, cost);
    } else if (is_lock(causes, cost)) {
        if (causes->has_contention) bill = causes->locks;
        item.is_sequel = is_unlock(causes, cost);
    } else if (is_true_sharing(causes, cost)) {
        // The data under a lock moves with it.
        item.is_sequel = causes->has_contention &&
                         g_hash_table_contains(causes->lockers, function_of_site(causes, cost));
        item.count = cost->sharing_misses;
        bill = item.is_sequel ? causes->locks : causes->sharing;
    } else if (mostly_enters_kernel(causes, cost)) {
        bill = causes->system_calls;
        item.count = 0;
    }
    if (item.is_sequel) item.count = 0;
    bill_add(bill, item);
}

// Nobody can change how the loader looks up symbols, and every short run has some of that. In a
// sampled profile, the kernel also runs between the user's instructions, for interrupts.
static bool is_nobodys(const Causes *causes, const CallCost *cost) {
    const CallCosts *costs = causes->with->costs;
    const Profile *profile = costs->spots->profile;
    const uint32_t innermost = profile_instruction(profile, cost->example)->function;
    if (topic_of_cost(causes, cost)) return false;
    return owners_is_in_loader(&costs->owners, cost->callee) ||
           owners_is_in_loader(&costs->owners, innermost) ||
           profile_function_is_in_kernel(profile, cost->callee) ||
           // The stubs through which the user's own libraries are called.
           (call_cost_callee(costs, cost)->is_stub && cost->calls <= 0 &&
            owner_of(&costs->owners, innermost)->is_stub);
}

void add_call_findings(const CallCosts *costs, double min_cycles, GPtrArray *findings) {
    g_auto(RequestIndex) requests;
    request_index_init(&requests, costs);
    const CallCase with = {costs, &requests, min_cycles, findings};
    g_autoptr(Bill) allocation = bill_new(costs), library = bill_new(costs),
                    system_calls = bill_new(costs), paging = bill_new(costs),
                    locks = bill_new(costs), sharing = bill_new(costs);
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          lockers = g_hash_table_new(NULL, NULL);
    Causes causes = {&with, allocation, library,        system_calls,      paging,
                     locks, sharing,    .sites = sites, .lockers = lockers};
    survey(&causes);
    for (uint32_t id = 0; id < costs->rows.count; id++) {
        const CallCost *cost = call_cost(costs, id);
        if (is_nobodys(&causes, cost)) continue;
        divide_paging(&causes, cost,
                      (BillItem){cost, .kernel_cycles = cost->fault_cycles, .count = cost->faults});
        if (!cost->caller_of_kernel || !divide_system_calls(&causes, cost))
            divide_user_mode(&causes, cost);
    }
    report_allocation(&with, allocation);
    report_library_calls(&with, library);
    report_system_calls(&with, system_calls);
    report_page_faults(&with, paging, causes.repeated_faults);
    report_lock_contention(&with, locks);
    report_true_sharing(&with, sharing);
    report_spin_waits(&with);
}
