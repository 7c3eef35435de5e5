#include "recorder/tools/allocations/report.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/access_map.h"
#include "recorder/tools/allocations/calls.h"
#include "recorder/tools/allocations/ledger.h"
#include "recorder/tools/allocations/messages.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/allocations/snapshots.h"

#include <string.h>
#include <sys/prctl.h>

static ProgramEnd end;
static uint32_t threads_begun, threads_running;
static bool has_ended;

static void name_thread(Thread *thread) {
    const uint32_t number = allocating_thread(thread)->number;
    if (number >= MAX_NAMED_THREADS) return;
    end.threads[number].tid = (uint32_t)thread->ring.control->tid;
    if (!recorder.filtered) SYS(SYS_prctl, PR_GET_NAME, end.threads[number].name);
}

void report_begin_program(Thread *thread) {
    end = (ProgramEnd){0};
    threads_begun = threads_running = 0;
    has_ended = false;
    report_begin_thread(thread);
}

void report_begin_thread(Thread *thread) {
    AllocatingThread *own = allocating_thread(thread);
    own->clocked = thread_counted(thread);
    if (thread->own_process) return;
    accounts_lock();
    own->number = ++threads_begun;
    threads_running++;
    name_thread(thread);
    accounts_unlock();
}

bool report_end_thread(Thread *thread) {
    accounts_lock();
    ledger_advance_clock(thread);
    name_thread(thread);
    ledger_drop_stack(thread);
    const bool is_last = --threads_running == 0;
    accounts_unlock();
    return is_last;
}

static void send_site(Thread *thread, SiteId id) {
    const Site *site = &sites[id];
    SiteFacts facts = {id, site->thread, .counts = ledger_counts_of(id)};
    if (!facts.counts.allocated.blocks) return;
    if (site->function) strncpy(facts.function, site->function, sizeof facts.function - 1);
    uint16_t histogram[HISTOGRAM_MAX_BYTES];
    const size_t count = counts_accesses() ? access_map_sum(id, &facts.counts, histogram) : 0;
    messages_send_body(
        thread, ALLOCATIONS_SITE,
        (MessageBody){&facts, sizeof facts, site->frames, site->frame_count, sizeof *site->frames});
    if (count)
        messages_send_body(thread, ALLOCATIONS_HISTOGRAM,
                           (MessageBody){.items = histogram, count, sizeof *histogram});
}

static void send_snapshot(Thread *thread, const Snapshot *snapshot) {
    messages_send_body(thread, ALLOCATIONS_SNAPSHOT,
                       (MessageBody){&snapshot->facts, .facts_bytes = sizeof snapshot->facts});
    for (size_t sent = 0; sent < snapshot->holding_count; sent += HOLDINGS_PER_MESSAGE) {
        const size_t count = min_u64(snapshot->holding_count - sent, HOLDINGS_PER_MESSAGE);
        messages_send_body(
            thread, ALLOCATIONS_HOLDINGS,
            (MessageBody){.items = snapshot->holdings + sent, count, sizeof(SiteHolding)});
    }
}

void report_send(Thread *thread, int signal, bool is_exec) {
    if (thread->own_process) return; // the accounts are its parent's
    accounts_lock();
    if (!has_ended) {
        name_thread(thread);
        ledger_close(thread, &end);
        end.signal = (uint32_t)signal;
        end.is_exec = is_exec;
        end.has_allocator = calls_have_allocator();
        end.has_cut_stacks = sites_have_cut_stacks();
        messages_send_body(thread, ALLOCATIONS_BEGIN, (MessageBody){0});
        for (SiteId id = 1; id < site_limit; id++) send_site(thread, id);
        for (unsigned i = 0; i < snapshot_count; i++) send_snapshot(thread, &snapshots[i]);
        messages_send_body(thread, ALLOCATIONS_END, (MessageBody){&end, .facts_bytes = sizeof end});
        ring_publish_now(&thread->ring);
    }
    has_ended |= !is_exec;
    accounts_unlock();
}
