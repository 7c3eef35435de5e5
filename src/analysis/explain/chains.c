#include "analysis/explain/chains.h"

#include "analysis/explain/compiler.h"
#include "model/timing/op_timings.h"
#include <stdlib.h>

enum {
    // A longer recurrence is an algorithm, such as a cipher's rounds, and not an accident of its
    // code.
    MOST_RECURRENCE_STEPS = 24,
    SHOWN_STEPS = 8,
    LEAST_SEARCHED_ITEMS = 8, // a hash table is no quicker than a shorter list
};

typedef enum {
    CHAIN_UNKNOWN,
    CHAIN_REDUCTION,
    CHAIN_VARIABLE_IN_MEMORY,
    CHAIN_NEIGHBOUR_IN_MEMORY, // a[i] from a[i - 1]
    CHAIN_SAME_SLOT,           // of a table, again and again
    CHAIN_LINKS,
    CHAIN_LIST_SEARCH,  // the links are followed only to find one item
    CHAIN_DIGEST,       // a hash or checksum of an array
    CHAIN_TABLE_DIGEST, // one in which the state chooses an entry of a table
    CHAIN_RECURRENCE,
} ChainKind;

// The instructions that the critical path goes through in most rounds.
typedef struct {
    ChainKind kind;
    uint32_t count;
    double latency, cost; // in the whole run
    bool is_float, is_packed;
} Chain;

static bool is_link(const BodyStep *step) {
    return step->limit && 5 * step->limit->carried > 2 * step->limit->repeats;
}

static double latency_of(const BodyStep *step) {
    return spot_scale_up(step->step->spot, step->limit->chain_latency);
}

// A spilled register is the compiler's doing, and has no name that advice could give.
static ChainKind kind_through_memory(const LoopBody *body, const BodyStep *load) {
    // The pointer to a variable may be loaded anew in each round.
    if (!(load->address & body->varying) ||
        (step_stays_in_place(load) && !load->has_address_from_data))
        return step_uses_frame(load) ? CHAIN_UNKNOWN : CHAIN_VARIABLE_IN_MEMORY;
    return step_has_stride(load) && load->limit->stride ? CHAIN_NEIGHBOUR_IN_MEMORY
                                                        : CHAIN_SAME_SLOT;
}

static ChainKind kind_of_recurrence(const LoopBody *body, const Chain *chain) {
    bool looks_up = false;
    unsigned data_exits = 0;
    bool only_follows_links = true, reads_array = false, stores = false;
    BODY_FOREACH(step, body) {
        only_follows_links &= !is_link(step) || step->lane.operation == LANE_COPY;
        reads_array |= step->op.flags & OP_LOADS && step_has_stride(step) && step->limit->stride &&
                       !step->has_address_from_data;
        stores |= step->op.flags & OP_STORES && !step_stays_in_place(step);
        looks_up |= is_link(step) && step->op.flags & OP_LOADS && step->has_address_from_data;
        data_exits += step->is_exit && step->is_from_data;
    }
    // One exit is for the end of the list.
    const bool searches =
        data_exits > 1 && !stores && body->rounds >= LEAST_SEARCHED_ITEMS * body->entries;
    if (only_follows_links) return searches ? CHAIN_LIST_SEARCH : CHAIN_LINKS;
    if (chain->count > MOST_RECURRENCE_STEPS) return CHAIN_UNKNOWN;
    if (reads_array && !stores && !chain->is_float)
        return looks_up ? CHAIN_TABLE_DIGEST : CHAIN_DIGEST;
    // A loop that consumes and produces at its data's own pace is a decoder, or the like.
    const bool follows_data = data_exits || !body->is_straight;
    return follows_data && (stores || !chain->is_float) ? CHAIN_UNKNOWN : CHAIN_RECURRENCE;
}

static ChainKind kind_of(const LoopBody *body, const Chain *chain, const BodyStep *slowest) {
    BODY_FOREACH(step, body) {
        const BodyStep *store = is_link(step) ? step_feeding_store(body, step) : NULL;
        if (store && is_link(store)) return kind_through_memory(body, step);
    }
    for (VariableSet left = body->carried; left; left &= left - 1) {
        const Recurrence found = loop_follow(body, first_variable(left));
        if (!found.is_member[slowest - body->steps]) continue;
        if (found.kind == RECURRENCE_INDUCTION) return CHAIN_UNKNOWN;
        if (found.kind == RECURRENCE_REDUCTION) return CHAIN_REDUCTION;
        return kind_of_recurrence(body, chain);
    }
    return CHAIN_UNKNOWN;
}

static Chain find_chain(const LoopBody *body) {
    Chain chain = {0};
    const BodyStep *slowest = NULL;
    BODY_FOREACH(step, body) {
        if (!is_link(step)) continue;
        chain.count++;
        chain.latency += latency_of(step);
        chain.cost += spot_scale_up(step->step->spot, step->limit->chain_cost);
        chain.is_float |= step->lane.is_float;
        chain.is_packed |= step->lane.is_packed;
        if (!slowest || latency_of(step) > latency_of(slowest)) slowest = step;
    }
    if (slowest) chain.kind = kind_of(body, &chain, slowest);
    return chain;
}

// An operand in memory is a part of the chain only if its address or its bytes come from there. The
// instruction then takes longer than its computation does.
static bool waits_for_its_load(const Spots *spots, const BodyStep *step) {
    MacroOpTiming timings[OP_KINDS];
    macro_op_timings(&spots->model, timings);
    const double each =
        ratio((double)step->limit->chain_latency / 100, (double)step->limit->carried);
    return each > timings[step->op.kind].latency + in_cycles(spots->model.latencies.load) / 2;
}

// "imul, add (4 times)". Copies between registers take no time, and are left out.
static char *list_links(const Spots *spots, const LoopBody *body) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    BODY_FOREACH(step, body) {
        if (!is_link(step)) continue;
        const bool loads = step->op.flags & OP_LOADS;
        if (loads && (step->op.kind == OP_FREE || waits_for_its_load(spots, step)))
            g_ptr_array_add(names, "a load");
        if (step->op.kind != OP_FREE) g_ptr_array_add(names, (char *)step->step->decoded.mnemonic);
        if (step->op.flags & OP_STORES) g_ptr_array_add(names, "a store");
    }
    GString *text = g_string_new(NULL);
    guint at = 0;
    for (unsigned shown = 0; at < names->len && shown < SHOWN_STEPS; shown++) {
        const guint first = at;
        while (at < names->len && g_str_equal(names->pdata[at], names->pdata[first])) at++;
        g_string_append_printf(text, "%s%s", shown ? ", " : "", (char *)names->pdata[first]);
        if (at - first > 1) g_string_append_printf(text, " (%u times)", at - first);
    }
    if (at < names->len) g_string_append_printf(text, " and %u more", names->len - at);
    return g_string_free(text, FALSE);
}

static void advise_on_reduction(const Chain *chain, const Compiler *compiler, double times,
                                GString *advice) {
    add_sentence(
        advice,
        "Use %d %saccumulators that take the items in turn, and combine them after the loop.",
        times > 4 ? 8 : 4, chain->is_packed ? "vectors of " : "");
    if (!chain->is_float) return;
    if (compiler->family == COMPILER_GCC)
        add_sentence(advice, "That changes the rounding, so gcc does it only with -ffast-math "
                             "-funroll-loops -fvariable-expansion-in-unroller.");
    else if (!chain->is_packed)
        add_sentence(advice, "That changes the rounding, so the compiler does not do it%s.",
                     compiler->family == COMPILER_CLANG ? " without -ffast-math" : "");
}

// As in a product of matrices. With the loops swapped, each round adds to another sum.
static bool goes_down_a_column(const Spots *spots, const LoopBody *body) {
    enum { LEAST_ROW_LINES = 4 };
    BODY_FOREACH(step, body) {
        if (step_has_stride(step) && !step->has_address_from_data &&
            llabs((int64_t)step->limit->stride) >=
                LEAST_ROW_LINES * (int64_t)spots->model.line_bytes)
            return true;
    }
    return false;
}

static const char *const advice_by_kind[] = {
    [CHAIN_VARIABLE_IN_MEMORY] = "The value goes through memory in every round, since the compiler "
                                 "must assume that something else uses it. Keep it in a local "
                                 "variable, and store it after the loop.",
    [CHAIN_NEIGHBOUR_IN_MEMORY] = "Each round loads what an earlier one has stored. Carry that "
                                  "value in a local variable too.",
    [CHAIN_SAME_SLOT] =
        "Items that follow each other update the same entry. Give them four copies "
        "of the table in turn and merge those, or add up a run of equal items first.",
    [CHAIN_LINKS] =
        "Each load gives the address of the next, so even hits cannot overlap. Keep the "
        "items in an array, or follow several lists in one loop.",
    [CHAIN_LIST_SEARCH] = "Do not search the list: find the item in a hash table, or in an array "
                          "that small keys index. Or remember the last few that were found.",
    [CHAIN_DIGEST] = "If the result may change, mix in a word at a time, or keep four states that "
                     "take the items in turn. Else fold several steps into one where algebra "
                     "allows, or work on several inputs in one loop.",
    [CHAIN_TABLE_DIGEST] = "If it is a CRC, take 8 bytes in each step with 8 tables (slicing), or "
                           "call a library that does, such as zlib. For another state machine, "
                           "work on several inputs, or several parts of one, in one loop.",
    [CHAIN_RECURRENCE] = "If there are several independent inputs, such as points, channels or "
                         "generators, advance two to four of them in one loop. Else move what does "
                         "not need the last result out of the chain.",
};

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    g_auto(Flow) flow;
    g_auto(LoopBody) body;
    if (!loop_body_around(&body, &flow, spots, suspect->lead)) return;
    const Chain chain = find_chain(&body);
    if (chain.kind == CHAIN_UNKNOWN) return;
    const WorkLosses *lost = &body.losses;
    const double width = body.sum.cycles[COST_WORK] - lost->chain - lost->slow - lost->forwarding;
    g_autofree char *links = list_links(spots, &body);
    finding_number(finding, "chain_instructions", chain.count);
    add_sentence(finding->evidence,
                 "Each round waits for the one before, through %s. That chain takes %.1f cycles, "
                 "where the core's width would allow a round in %.1f.",
                 links, finding_number(finding, "chain_cycles", chain.latency / body.rounds),
                 finding_number(finding, "width_cycles", width / body.rounds));
    if (chain.kind == CHAIN_LIST_SEARCH)
        add_sentence(finding->evidence, "It searches a list, through about %.0f items each time.",
                     finding_number(finding, "rounds", body.rounds / MAX(1, body.entries)));
    const Compiler compiler = compiler_of_spot(spots, suspect->lead);
    if (chain.kind == CHAIN_REDUCTION)
        advise_on_reduction(&chain, &compiler, ratio(chain.latency, width), finding->advice);
    else
        add_sentence(finding->advice, "%s", advice_by_kind[chain.kind]);
    if (chain.kind == CHAIN_REDUCTION && goes_down_a_column(spots, &body))
        add_sentence(finding->advice, "If it goes down a column, swap the loops instead: that ends "
                                      "the chain, and allows vectors.");
}

static const SlowCause cause = {FINDING_DEPENDENCE_CHAIN, describe, GATHER_ALL};

// The chain has to explain most of the loop's work, or it is only a part of a longer one. Misses
// and mispredictions run beside a chain, so where they cost much, breaking it would gain little.
void blame_dependence_chain(Suspects *suspects, const LoopBody *body) {
    const Chain chain = find_chain(body);
    const double cycles = MIN(chain.cost, body->losses.chain);
    if (chain.kind == CHAIN_UNKNOWN || chain.latency < 0.7 * body->sum.cycles[COST_WORK] ||
        cycles < body->sum.time / 3 || loop_stall_share(body) > 0.25)
        return;
    // An index ends the whole search, and not just its waiting.
    const double avoidable = chain.kind == CHAIN_LIST_SEARCH ? body->sum.cycles[COST_WORK] : cycles;
    Suspect *suspect = suspects_get(suspects, &cause, step_spot_in_loop(body->steps));
    BODY_FOREACH(step, body) {
        if (is_link(step))
            suspect_blame(suspect, step_spot_in_loop(step),
                          avoidable * latency_of(step) / chain.latency);
    }
}
