#include "analysis/explain/vectorising.h"

#include "analysis/explain/compiler.h"
#include "profile/shown_names.h"

#include <stdlib.h>

enum {
    VECTOR_BYTES = 16,   // that every x86-64 has
    LEAST_ELEMENTS = 24, // for each entry. With fewer, the start and the remainder eat the gain
    // If each block must first be tested for a rare case, most blocks have to be without one.
    LEAST_GUARDED_ELEMENTS = 128,
};

// What a loop does with its data.
typedef struct {
    uint32_t unrolled;      // elements of each array in one round
    uint32_t element_bytes; // the widest that it computes with
    bool loads, stores, computes;
    bool reduces, reduces_floats, reduces_extremes;
    bool keeps_variable_in_memory; // it loads or stores one in each round
    unsigned counted_exits;        // that do not depend on the data
    bool searches;                 // one does
    bool reads_variable;           // from memory, be it only from the stack
    bool has_conditional_store;
} LoopShape;

static bool is_same_stream(const BodyStep *a, const BodyStep *b) {
    return step_has_stride(b) && a->limit->stride == b->limit->stride && a->op.base == b->op.base &&
           a->op.index == b->op.index && a->op.flags & b->op.flags & (OP_LOADS | OP_STORES);
}

// An unrolled loop steps over several elements, and has an access for each of them. Neighbouring
// fields of a structure look the same, and can be vectorised in the same way.
static bool take_access(LoopShape *shape, const LoopBody *body, const BodyStep *step) {
    if (step->has_address_from_data) return false;
    const bool stores = step->op.flags & OP_STORES;
    // It passes over elements, so it has no stride. take_variables() checks that its address
    // counts.
    if (step->is_conditional && step->address & body->varying) {
        shape->has_conditional_store |= stores;
        shape->stores |= stores;
        return !step_feeding_store(body, step);
    }
    if (!step_has_stride(step)) return false;
    if (step_stays_in_place(step)) {
        shape->reads_variable |= !stores;
        shape->keeps_variable_in_memory |= !step_uses_frame(step) && !step->lane.is_float;
        return !(stores && step_uses_frame(step)) || body->callee.steps; // a call makes it spill
    }
    const uint32_t size = step->limit->access_bytes;
    const int64_t stride = (int64_t)step->limit->stride;
    if (size >= VECTOR_BYTES || stride % size || step_feeding_store(body, step)) return false;
    int64_t accesses = 0;
    BODY_FOREACH(other, body) accesses += is_same_stream(step, other);
    if (stride > accesses * size || stride < -accesses * size) return false;
    const uint32_t unrolled = (uint32_t)(llabs(stride) / size);
    if (unrolled & (unrolled - 1) || (shape->unrolled && unrolled != shape->unrolled)) return false;
    shape->unrolled = unrolled;
    shape->element_bytes = MAX(shape->element_bytes, size);
    shape->loads |= (step->op.flags & OP_LOADS) != 0;
    shape->stores |= stores;
    return true;
}

static bool take_step(LoopShape *shape, const LoopBody *body, const BodyStep *step) {
    const LaneOp *lane = &step->lane;
    if (lane->operation == LANE_IMPOSSIBLE || lane->is_packed) return false;
    // SSE2 cannot compare 64-bit integers, and later sets gain little on them.
    if (lane->operation == LANE_COMPARE && step->is_from_data && !lane->is_float &&
        lane->element_bytes == sizeof(uint64_t))
        return false;
    if (lane->is_float) shape->element_bytes = MAX(shape->element_bytes, lane->element_bytes);
    shape->computes |= step->is_from_data && lane->operation != LANE_COPY;
    shape->searches |= step->is_exit && step->is_from_data;
    shape->counted_exits += step->is_exit && !step->is_from_data;
    return !(step->op.flags & (OP_LOADS | OP_STORES)) || take_access(shape, body, step);
}

static bool take_variables(LoopShape *shape, const LoopBody *body) {
    VariableSet conditional = 0;
    BODY_FOREACH(step, body) conditional |= step->is_conditional ? step->written : 0;
    VariableSet delayed = 0, fed_by_delayed = 0; // the first hold a value of the round before
    for (VariableSet left = body->carried; left; left &= left - 1) {
        const Recurrence found = loop_follow(body, first_variable(left));
        if (found.kind == RECURRENCE_OTHER) return false;
        // Under an `if`, a sum or a count can be masked, but an output pointer or a state cannot.
        if (first_variable(left) & conditional &&
            (found.kind == RECURRENCE_NONE || found.is_used_elsewhere))
            return false;
        if (found.kind == RECURRENCE_NONE) {
            delayed |= first_variable(left);
            fed_by_delayed |= found.reaches;
        }
        if (found.kind != RECURRENCE_REDUCTION) continue;
        shape->reduces = true;
        shape->reduces_floats |= found.is_float;
        shape->reduces_extremes |= found.operation == LANE_EXTREME;
        shape->element_bytes = MAX(shape->element_bytes, found.element_bytes);
    }
    return !(delayed & fed_by_delayed);
}

static double elements_per_entry(const LoopShape *shape, const LoopBody *body) {
    return shape->unrolled * body->rounds / MAX(1, body->entries);
}

static bool has_effects(const LoopShape *shape) {
    return shape->stores || shape->reduces;
}

// Without a bound, a search must not read past its end, which only the C library's functions for
// bytes know how to avoid.
static bool find_shape(LoopShape *shape, const LoopBody *body) {
    *shape = (LoopShape){0};
    BODY_FOREACH(step, body) {
        if (!take_step(shape, body, step)) return false;
    }
    if (!shape->unrolled || !take_variables(shape, body)) return false;
    // The rare code may change the variable that is tested, as for a running maximum.
    if (shape->searches && shape->reads_variable && body->has_rare_store) return false;
    if (shape->searches && !shape->counted_exits &&
        (has_effects(shape) || shape->element_bytes > 1))
        return false;
    return elements_per_entry(shape, body) >=
           (shape->searches && has_effects(shape) ? LEAST_GUARDED_ELEMENTS : LEAST_ELEMENTS);
}

bool loop_could_be_vectorised(const LoopBody *body) {
    LoopShape shape;
    return find_shape(&shape, body);
}

// ---- What stands in the way ----

static bool has_aliasing(const LoopShape *shape, const LoopBody *body) {
    bool stores = false;
    BODY_FOREACH(step, body) stores |= (step->op.flags & OP_STORES) != 0;
    return shape->keeps_variable_in_memory && stores;
}

static void advise_on_floats(GString *advice, const LoopShape *shape, const Compiler *compiler) {
    add_sentence(advice, "Vectors would change the order of floating-point operations, which the "
                         "compiler may not do unasked.");
    if (compiler->family == COMPILER_RUST)
        add_sentence(advice, "Go through chunks_exact(8) with an array of 8 partial results, and "
                             "combine those at the end.");
    else
        add_sentence(advice,
                     "Allow it with -ffast-math, or for this loop alone with '#pragma omp simd "
                     "reduction(%s:...)' and -fopenmp-simd. Or keep 8 partial results in an array.",
                     shape->reduces_extremes ? "max" : "+");
}

static void advise_on_search(GString *advice, const LoopShape *shape) {
    if (has_effects(shape)) {
        add_sentence(advice, "A test for a rare case keeps the loop scalar. Test a block of 64 "
                             "elements first, by joining the results with |, and if it has no such "
                             "case, run a loop without the test over it.");
        return;
    }
    add_sentence(advice, "The loop ends when it finds something, and compilers do not vectorise "
                         "such an early exit.");
    if (shape->element_bytes == 1)
        add_sentence(advice, "See whether memchr, strlen, strcspn or memcmp does the job.");
    if (shape->counted_exits)
        add_sentence(advice, "Test a block of 16 elements or more with no exit, by joining the "
                             "results with |, and look closer only at the block that has a hit.");
}

static void advise_on_options(GString *advice, const Compiler *gcc) {
    enum { FIRST_TO_VECTORISE_AT_O2 = 12 };
    if (gcc->forbids_vectors)
        add_sentence(advice, "Build with -O3, and without -fno-tree-vectorize.");
    else if (gcc->version >= FIRST_TO_VECTORISE_AT_O2 && g_str_equal(gcc->level, "-O2"))
        add_sentence(advice, "Build with -O3: at -O2, gcc vectorises only loops that need no "
                             "remainder and no test for overlap.");
    else
        add_sentence(advice, "Build with -O3: gcc %u does not vectorise at %s.", gcc->version,
                     gcc->level);
}

static void advise_on_call(GString *advice, const Spots *spots, const LoopBody *body,
                           const Compiler *compiler) {
    const uint32_t callee = spot_instruction(spots, body->callee.steps->spot)->function;
    add_sentence(advice, "It calls %s for each element. Let the compiler inline that: %s.",
                 profile_shown_name(spots->profile, callee),
                 compiler->family == COMPILER_RUST
                     ? "mark it #[inline], or build with lto"
                     : "define it inline in a header, or build with -flto");
}

static void advise_on_ifs(GString *advice, const LoopShape *shape) {
    add_sentence(advice, "Let the `if` only choose a value%s.",
                 shape->has_conditional_store
                     ? ", and store in every round, the old value if need be"
                     : ", such as 0 for a sum, and load all that it needs before it");
}

// Adds nothing if no obstacle is known. The compiler has then seen a reason that is not seen here.
static void advise(GString *advice, const Spots *spots, const LoopShape *shape,
                   const LoopBody *body, const Compiler *compiler) {
    if (compiler->family == COMPILER_OTHER) return; // Go's, for one, has no vectoriser
    if (body->callee.steps) advise_on_call(advice, spots, body, compiler);
    if (!body->is_straight) advise_on_ifs(advice, shape);
    if (shape->loads && shape->stores && !shape->computes && !shape->reduces)
        add_sentence(advice, "If it only copies, call memcpy or memmove.");
    if (shape->searches)
        advise_on_search(advice, shape);
    else if (shape->counted_exits > shape->unrolled)
        add_sentence(advice,
                     "A second test can end the loop, such as a check of bounds. Test the "
                     "lengths once before it%s.",
                     compiler->family == COMPILER_RUST ? ", or go through the slices with zip()"
                                                       : "");
    if (has_aliasing(shape, body))
        add_sentence(advice,
                     "Each round goes to memory for a variable, since the pointers might "
                     "alias it. Copy bounds, pointers and sums to local variables%s.",
                     compiler->family == COMPILER_RUST ? "" : ", or declare the pointers restrict");
    if (shape->reduces_floats && !compiler->reorders_floats)
        advise_on_floats(advice, shape, compiler);
    if (compiler->has_options && !compiler->vectorises) advise_on_options(advice, compiler);
    // At the levels at which LLVM vectorises, it also unrolls the simple loops that stay scalar.
    if (compiler->has_options || advice->len || shape->unrolled > 1) return;
    if (compiler->family == COMPILER_RUST)
        add_sentence(advice,
                     "Build with opt-level 3. -C remark=loop-vectorize names any obstacle.");
    else
        add_sentence(advice,
                     "Build with -O3. If that is so already, gcc's -fopt-info-vec-missed or "
                     "clang's -Rpass-analysis=loop-vectorize names the obstacle.");
}

// ---- The finding ----

static double lanes_for(const LoopShape *shape, const Compiler *compiler) {
    return (compiler->has_wide_vectors ? 2.0 : 1.0) * VECTOR_BYTES / shape->element_bytes;
}

// No vector makes lines come faster. Those beyond L2 come from memory, unless they fit in the last
// level.
static double streaming_cycles(const Spots *spots, const LoopBody *body) {
    const CpuModel *model = &spots->model;
    double hundredths = 0;
    BODY_FOREACH(step, body) {
        const Spot *spot = step->step->spot;
        const double far = spot->facts[FACT_L2_MISSES] + spot->facts[FACT_PREFETCHES];
        const bool fits = spot->pattern && spot->pattern->reuse_bytes &&
                          (double)spot->pattern->reuse_bytes < cache_bytes(model, model->llc);
        hundredths += MAX(spot->facts[FACT_L1_MISSES] * model->intervals.l2_line,
                          far * (fits ? model->intervals.llc_line : model->intervals.memory_line));
    }
    return hundredths / 100;
}

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    g_auto(Flow) flow;
    g_auto(LoopBody) body;
    LoopShape shape;
    if (!loop_body_around(&body, &flow, spots, suspect->lead) || !find_shape(&shape, &body)) return;
    const Compiler compiler = compiler_of_spot(spots, suspect->lead);
    const double elements = body.rounds * shape.unrolled;
    add_sentence(finding->evidence,
                 "The loop goes through about %.0f contiguous elements each time, one by one, at "
                 "%.1f cycles each. A vector holds %.0f values of %.0f byte%s.",
                 finding_number(finding, "elements_per_entry", elements_per_entry(&shape, &body)),
                 finding_number(finding, "cycles_per_element", body.sum.time / elements),
                 finding_number(finding, "lanes", lanes_for(&shape, &compiler)),
                 finding_number(finding, "element_bytes", shape.element_bytes),
                 shape.element_bytes == 1 ? "" : "s");
    if (shape.reduces && 2 * body.losses.chain > body.sum.time)
        add_sentence(finding->evidence, "Each round also waits for the result of the one before, "
                                        "in a chain of dependences through one accumulator.");
    else
        add_sentence(finding->evidence, "No round needs another's result%s.",
                     shape.reduces ? ", except to add to a sum or the like" : "");
    advise(finding->advice, spots, &shape, &body, &compiler);
    if (compiler.has_options && !compiler.has_wide_vectors && !shape.searches)
        add_sentence(finding->advice, "-march=x86-64-v3 makes vectors twice as wide.");
}

static const SlowCause cause = {FINDING_NOT_VECTORISED, describe, GATHER_ALL};

// The counting and jumping are mostly on another line than the statement to look at.
static bool handles_data(const BodyStep *step) {
    return step->is_from_data || step->op.flags & OP_STORES;
}

bool blame_scalar_loop(Suspects *suspects, const LoopBody *body) {
    LoopShape shape;
    if (!find_shape(&shape, body)) return false;
    // An `if` that is mispredicted has a finding of its own, with the same cure.
    if (!body->is_straight && body->sum.cycles[COST_BRANCHES] > body->sum.time / 4) return false;
    const Spot *first = step_spot_in_loop(body->steps);
    const Compiler compiler = compiler_of_spot(suspects->spots, first);
    const double work = body->sum.cycles[COST_WORK], time = body->sum.time;
    const double vectorised = MAX(time - work + work / lanes_for(&shape, &compiler),
                                  streaming_cycles(suspects->spots, body));
    g_autoptr(GString) advice = g_string_new(NULL);
    advise(advice, suspects->spots, &shape, body, &compiler);
    if (time < 1.5 * vectorised || !advice->len) return false;
    double data_work = 0;
    BODY_FOREACH(step, body) data_work += handles_data(step) * step->step->spot->cycles[COST_WORK];
    Suspect *suspect = suspects_get(suspects, &cause, first);
    BODY_FOREACH(step, body) {
        const Spot *spot = step->step->spot;
        if (handles_data(step))
            suspect_blame(suspect, step_spot_in_loop(step),
                          (time - vectorised) * ratio(spot->cycles[COST_WORK], data_work));
    }
    return true;
}
