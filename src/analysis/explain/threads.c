#include "analysis/explain/threads.h"

#include "base/text.h"

#include <math.h>

enum {
    // A round of a few instructions with a `pause` takes 40 to 140 cycles. That bounds a wait in a
    // library, which spins for a fixed number of rounds and then sleeps.
    BOUNDED_SPIN_CYCLES = 10,
    // A loop without a bound sleeps through most of its wait under the recorder, so each
    // instruction that is seen stands for many more (recorder/core/back_off.h).
    ENDLESS_SPIN_CYCLES = 1000,
    MIN_SPIN_INSTRUCTIONS = 10000, // a thread with fewer has only met another now and then
};

void report_lock_contention(const CallCase *with, const Bill *bill) {
    if (bill->cycles < with->min_cycles) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_LOCK_CONTENTION);
    double misses = 0, system_calls = 0;
    BILL_FOREACH(item, bill) {
        misses += item->cost->sharing_misses;
        system_calls += item->cost->system_calls;
    }
    if (bill->count > 0)
        add_sentence(
            finding->evidence, "Threads take the lock %s times, at about %s cycles each.",
            text_thousands((uint64_t)finding_number(finding, "acquisitions", bill->count)).text,
            text_thousands((uint64_t)finding_number(finding, "cycles_per_acquisition",
                                                    bill->cycles / bill->count))
                .text);
    add_sentence(
        finding->evidence,
        "The lock and its data move between cores %s times, and %s system calls sleep or wake a "
        "thread.",
        text_thousands((uint64_t)round(finding_number(finding, "coherence_misses", misses))).text,
        text_thousands((uint64_t)round(finding_number(finding, "system_calls", system_calls)))
            .text);
    add_sentence(
        finding->advice,
        "Let each thread work on data of its own, and take the lock once to merge it. Or take "
        "it for a batch of items, or split the data among several locks.");
}

// The object of the costliest use of a line by the instruction, or 0.
static uint32_t shared_object(const Profile *profile, uint32_t instruction) {
    const ProfileLineUse *worst = profile_line_use(profile, 0);
    for (uint32_t id = 1; id < profile->line_uses.count; id++) {
        const ProfileLineUse *use = profile_line_use(profile, id);
        if (use->instruction == instruction && use->costs.stall_cycles > worst->costs.stall_cycles)
            worst = use;
    }
    return worst->data;
}

void report_true_sharing(const CallCase *with, const Bill *bill) {
    if (bill->cycles < with->min_cycles) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    const CallCost *lead = g_array_index(lines, BillLine, 0).largest.cost;
    const Topic *topic = call_cost_callee(with->costs, lead)->topic;
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_TRUE_SHARING);
    finding->data = shared_object(with->costs->spots->profile, lead->example);
    add_sentence(
        finding->evidence,
        "Threads use bytes that other threads write%s%s, so the line moves between their cores. "
        "That makes %s coherence misses, and %s cycles of waiting. 'report --sort cacheline' "
        "shows who uses which bytes.",
        topic ? ", in " : "", topic ? callee_title(with->costs, lead) : "",
        text_thousands((uint64_t)finding_number(finding, "contended_accesses", bill->count)).text,
        text_thousands((uint64_t)finding_number(finding, "stall_cycles", bill->cycles)).text);
    add_sentence(
        finding->advice, "%s",
        topic ? topic->advice
              : "Padding cannot help. Give each thread a copy of its own, and merge the copies "
                "at the end; or claim and publish items in batches.");
}

typedef struct {
    double cycles, spin_instructions;
} ThreadTime;

// The simulation gives a busy wait no cycles, and the count of its instructions depends on the
// machine. But a thread that waits for another does so for about as long as it has less to do.
static double waiting_cycles(const Spots *spots, double cycles_per_instruction) {
    const Profile *profile = spots->profile;
    g_autofree ThreadTime *threads = g_new0(ThreadTime, profile->threads.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        ThreadTime *thread = &threads[profile_site(profile, id)->thread];
        thread->cycles += (double)profile_cost(&profile->sites, id, spots->events[FACT_CYCLES]);
        thread->spin_instructions +=
            (double)profile_cost(&profile->sites, id, spots->events[FACT_SPIN_INSTRUCTIONS]);
    }
    double waiting = 0;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        if (threads[id].spin_instructions < MIN_SPIN_INSTRUCTIONS) continue;
        double longest = 0;
        for (uint32_t other = 0; other < profile->threads.count; other++)
            if (profile_thread(profile, other)->pid == profile_thread(profile, id)->pid)
                longest = MAX(longest, threads[other].cycles);
        waiting += MIN(longest - threads[id].cycles,
                       threads[id].spin_instructions * cycles_per_instruction);
    }
    return waiting;
}

// A worker thread of a library waits outside any call of the user's. The line that gives such
// threads their work is the costliest that calls the same library.
static const CallCost *with_site(const CallCosts *costs, const CallCost *cost) {
    const Topic *topic = call_cost_callee(costs, cost)->topic;
    const CallCost *best = cost;
    for (uint32_t id = 0; topic && !cost->instruction && id < costs->rows.count; id++) {
        const CallCost *other = call_cost(costs, id);
        if (other->instruction && call_cost_callee(costs, other)->topic == topic &&
            (!best->instruction || other->cycles > best->cycles))
            best = other;
    }
    return best;
}

void report_spin_waits(const CallCase *with) {
    const Spots *spots = with->costs->spots;
    const double instructions = spots->sum.facts[FACT_SPIN_INSTRUCTIONS];
    if (instructions < MIN_SPIN_INSTRUCTIONS || spots->basis != BASIS_MODEL ||
        !spots->has[FACT_CYCLES])
        return;
    g_autoptr(Bill) bill = bill_new(with->costs);
    for (uint32_t id = 0; id < with->costs->rows.count; id++) {
        const CallCost *cost = call_cost(with->costs, id);
        if (cost->spin_instructions > 0)
            bill_add(bill,
                     (BillItem){with_site(with->costs, cost), .cycles = cost->spin_instructions});
    }
    if (!bill->items->len) return;
    g_autoptr(GArray) lines = bill_lines(bill);
    const CallCost *lead = g_array_index(lines, BillLine, 0).largest.cost;
    const FunctionOwner *callee = call_cost_callee(with->costs, lead);
    const bool is_endless =
        !lead->callee || topic_role(callee->topic) == TOPIC_SPINS ||
        (!callee->topic && (callee->is_template || strstr(callee->name, "yield")));
    const double waiting =
        waiting_cycles(spots, is_endless ? ENDLESS_SPIN_CYCLES : BOUNDED_SPIN_CYCLES);
    if (waiting < with->min_cycles) return;
    Finding *finding = bill_add_finding(with, bill, lines, FINDING_SPIN_WAIT);
    finding->share = waiting / (spots_whole_cycles(spots) + waiting);
    finding_number(finding, "spin_instructions", instructions);
    add_sentence(
        finding->evidence,
        "Threads spin here while another works, for an estimated %s cycles. That is processor "
        "time on top of the other shares. It delays the program only if cores are scarce, or "
        "the work could be shared.",
        text_thousands((uint64_t)finding_number(finding, "waiting_cycles", waiting)).text);
    add_sentence(finding->advice, "%s",
                 callee->topic
                     ? callee->topic->advice
                     : "Sleep until the other thread is ready, with a condition variable, a "
                       "semaphore or a join. Or give the waiting thread a part of the work.");
}
