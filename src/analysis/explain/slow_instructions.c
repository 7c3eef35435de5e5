#include "analysis/explain/slow_instructions.h"

#include "analysis/explain/compiler.h"
#include "analysis/explain/loop_body.h"
#include "analysis/explain/vectorising.h"
#include "base/text.h"

#include <string.h>

// The instruction that a finding is about.
typedef struct {
    const Spot *spot;
    char mnemonic[sizeof((Disassembled *)NULL)->mnemonic];
    Compiler compiler;
    bool could_be_vectorised; // its loop
} SlowInstruction;

static SlowInstruction introduce(const Spots *spots, const Suspect *suspect, const char *what,
                                 Finding *finding) {
    const Spot *spot = suspect->lead;
    SlowInstruction slow = {spot, .compiler = compiler_of_spot(spots, spot)};
    g_auto(Flow) flow;
    g_auto(LoopBody) body;
    slow.could_be_vectorised =
        loop_body_around(&body, &flow, spots, spot) && loop_could_be_vectorised(&body);
    g_strlcpy(slow.mnemonic, flow.steps[spot - flow.steps->spot].decoded.mnemonic,
              sizeof slow.mnemonic);
    const double runs = finding_number(finding, "executed", spot_runs(spot));
    add_sentence(
        finding->evidence, "%s (%s) runs %s times, and holds the program up for %.1f cycles each.",
        what, slow.mnemonic, text_thousands((uint64_t)runs).text,
        finding_number(finding, "cycles_each",
                       ratio(spot_scale_up(spot, spot->limit->slow_cost), spot_runs(spot))));
    finding_number(finding, "instructions", suspect->blames->len);
    if (suspect->blames->len > 1)
        add_sentence(finding->evidence, "It is the costliest of %u.", suspect->blames->len);
    return slow;
}

// Working out a reciprocal takes a division too, so it has to serve several.
static bool has_steady_divisor(const SlowInstruction *slow, Finding *finding) {
    const ProfileLimit *limit = slow->spot->limit;
    const double same = ratio((double)limit->same_divisor, (double)limit->repeats);
    if (finding_number(finding, "same_divisor_share", same) < 0.75) return false;
    add_sentence(finding->evidence,
                 "In %.0f%% of its runs the divisor is the same as the last time.", 100 * same);
    return true;
}

static void describe_integer_division(const Spots *spots, const Suspect *suspect,
                                      Finding *finding) {
    const SlowInstruction slow = introduce(spots, suspect, "An integer division", finding);
    if (has_steady_divisor(&slow, finding))
        add_sentence(
            finding->advice,
            "Make the divisor a constant that the compiler can see, or a power of two with "
            "a mask or a shift. Else compute its reciprocal once, and multiply, as "
            "libdivide does. An index that only wraps round needs just a comparison.");
    else
        add_sentence(
            finding->advice,
            "If the divisors are few, keep a reciprocal beside each, as libdivide does, or "
            "make them powers of two. If the quotient is only compared, multiply the other "
            "side instead.");
    if (spot_lane_op(spots, slow.spot).element_bytes == sizeof(uint64_t))
        add_sentence(finding->advice, "If the numbers fit in 32 bits, use such a type: many cores "
                                      "divide that much faster.");
}

static void advise_narrower_floats(const SlowInstruction *slow, Finding *finding) {
    if (g_str_has_suffix(slow->mnemonic, "d"))
        add_sentence(finding->advice, "Where float is precise enough, it is quicker than double.");
    else if (*slow->mnemonic == 'f')
        add_sentence(finding->advice, "Where double is precise enough, avoid long double.");
}

static bool any_shares_a_divisor(const Suspect *suspect) {
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Blame *blame = &g_array_index(suspect->blames, Blame, i);
        const ProfileLimit *limit = blame->spot->limit;
        if (2 * limit->shared_divisor > limit->runs && blame->cycles > suspect->cycles / 10)
            return true;
    }
    return false;
}

static void advise_on_float_division(const SlowInstruction *slow, const Suspect *suspect,
                                     Finding *finding) {
    if (has_steady_divisor(slow, finding)) {
        add_sentence(finding->advice,
                     "Compute 1 / divisor once, ahead of time, and multiply by that. The last bit "
                     "of a result may change, which is why the compiler does not.");
        return;
    }
    if (any_shares_a_divisor(suspect)) {
        add_sentence(finding->evidence, "Several divisions in a row have one divisor.");
        add_sentence(finding->advice, "Compute 1 / divisor once, and multiply each by that. The "
                                      "last bit of a result may change.");
        return;
    }
    if (slow->could_be_vectorised)
        add_sentence(
            finding->advice,
            "Have the loop vectorised, since a vector takes about as long to divide as one "
            "number: -O3, and -ffast-math if it adds up the results.");
    add_sentence(finding->advice,
                 "Divide less often: multiply by the reciprocal of any divisor that is used twice, "
                 "put two quotients over one denominator, or multiply the other side of a "
                 "comparison.");
}

static void advise_on_square_root(const SlowInstruction *slow, Finding *finding) {
    const CompilerFamily family = slow->compiler.family;
    add_sentence(finding->advice, "If the root is only compared, compare the squares.");
    if (strstr(slow->mnemonic, "sqrts") && (family == COMPILER_GCC || family == COMPILER_CLANG) &&
        !slow->compiler.reorders_floats)
        add_sentence(finding->advice, "Else take several at once: a loop over arrays can be "
                                      "vectorised with -O3 -fno-math-errno.");
}

static double share_of_roots(const Spots *spots, const Suspect *suspect) {
    double cycles = 0;
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Blame *blame = &g_array_index(suspect->blames, Blame, i);
        if (spot_lane_op(spots, blame->spot).is_square_root) cycles += blame->cycles;
    }
    return ratio(cycles, suspect->cycles);
}

// Divisions and roots take turns in one unit, so those of one loop are one cause.
static void describe_divider(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const bool is_root = spot_lane_op(spots, suspect->lead).is_square_root;
    const SlowInstruction slow =
        introduce(spots, suspect, is_root ? "A square root" : "A floating-point division", finding);
    if (is_root)
        advise_on_square_root(&slow, finding);
    else
        advise_on_float_division(&slow, suspect, finding);
    const double roots = share_of_roots(spots, suspect);
    if (roots > 0.2 && roots < 0.8)
        add_sentence(finding->advice,
                     "To divide by a root, multiply by one 1 / sqrt(x). For float, rsqrtss and a "
                     "Newton step give that with no division at all.");
    advise_narrower_floats(&slow, finding);
}

static void describe_gather(const Spots *spots, const Suspect *suspect, Finding *finding) {
    introduce(spots, suspect, "A gather or scatter", finding);
    add_sentence(finding->advice,
                 "It makes an access for each lane. Lay the data out so that the lanes' elements "
                 "are neighbours, or hold a small table in a register and permute it. On many "
                 "cores, plain scalar accesses are quicker too.");
}

static void describe_x87(const Spots *spots, const Suspect *suspect, Finding *finding) {
    introduce(spots, suspect, "An x87 function in microcode", finding);
    add_sentence(finding->advice, "Call the C library's function for double, or use a table or a "
                                  "polynomial. For a remainder, x - y * trunc(x / y) may do.");
}

static void describe_locked(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const SlowInstruction slow = introduce(spots, suspect, "An atomic instruction", finding);
    add_sentence(finding->evidence, "It waits for all earlier work, even with no other thread.");
    add_sentence(finding->advice,
                 "Do it less often: add up in a local variable and publish the sum once, take a "
                 "lock once for many items, or borrow a counted reference instead of copying it.");
    if (g_str_has_prefix(slow.mnemonic, "xchg"))
        add_sentence(finding->advice,
                     "If it is an atomic store, release order makes it a plain one.");
}

static void describe_fence(const Spots *spots, const Suspect *suspect, Finding *finding) {
    introduce(spots, suspect, "A memory fence", finding);
    add_sentence(finding->advice, "Fence once for many items. Where acquire or release order is "
                                  "enough, ask for only that: it needs no instruction on x86.");
}

static void describe_masked(const Spots *spots, const Suspect *suspect, Finding *finding) {
    introduce(spots, suspect, "A masked access in a page that is not mapped", finding);
    add_sentence(finding->advice, "The core needs microcode to find that no live lane is there. "
                                  "Skip the access for empty data, or point that at real memory.");
}

static void describe_query(const Spots *spots, const Suspect *suspect, Finding *finding) {
    introduce(spots, suspect, "A request to the processor", finding);
    add_sentence(finding->advice, "Ask once for many items, and keep the answer.");
}

// Compilers write these for memset, memcpy and their kin, and to clear or copy a structure.
static void describe_string(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const SlowInstruction slow = introduce(spots, suspect, "A string instruction", finding);
    add_sentence(finding->evidence, "It is slow to start, however few bytes it handles.");
    if (strstr(slow.mnemonic, "cmps") || strstr(slow.mnemonic, "scas")) {
        add_sentence(finding->advice,
                     "Call the C library's memcmp, memchr or strlen, which use "
                     "vectors. If the compiler wrote it, build with -fno-builtin.");
        return;
    }
    add_sentence(finding->advice, "Clear or copy only the part of the array or structure that is "
                                  "used, or do it once outside the loop.");
    if (slow.compiler.family == COMPILER_GCC)
        add_sentence(finding->advice,
                     "Or build with -mstringop-strategy=libcall, so that gcc calls memset or "
                     "memcpy in its place.");
}

static const SlowCause string = {FINDING_SLOW_INSTRUCTION, describe_string, GATHER_ALL};
static const SlowCause integer_division = {FINDING_SLOW_INSTRUCTION, describe_integer_division,
                                           GATHER_ALL},
                       divider = {FINDING_SLOW_INSTRUCTION, describe_divider, GATHER_ALL},
                       gather = {FINDING_SLOW_INSTRUCTION, describe_gather, GATHER_ALL},
                       x87 = {FINDING_SLOW_INSTRUCTION, describe_x87, GATHER_ALL},
                       locked = {FINDING_SLOW_INSTRUCTION, describe_locked, GATHER_ALL},
                       fence = {FINDING_SLOW_INSTRUCTION, describe_fence, GATHER_ALL},
                       masked = {FINDING_SLOW_INSTRUCTION, describe_masked, GATHER_ALL},
                       query = {FINDING_SLOW_INSTRUCTION, describe_query, GATHER_ALL};

// NULL where no advice holds in general, as for `pause`. A kind of MacroOp also has
// instructions that only take as long as those that it is named after.
static const SlowCause *cause_of(MacroOpKind kind, const char *mnemonic) {
    if (kind == OP_DIVIDE) return &integer_division;
    if (strstr(mnemonic, "div") || strstr(mnemonic, "sqrt")) return &divider;
    if (kind < OP_SINGLE_DIVIDE) return &masked; // nothing else makes one of these kinds slow
    if (kind == OP_GATHER) return &gather;
    if (kind == OP_STRING) return &string;
    if (kind == OP_TRANSCENDENTAL) return &x87;
    if (g_str_equal(mnemonic, "mfence")) return &fence;
    if (g_str_has_prefix(mnemonic, "rdtsc") || g_str_equal(mnemonic, "cpuid")) return &query;
    return kind == OP_LOCKED && !g_str_equal(mnemonic, "lfence") ? &locked : NULL;
}

void blame_slow_instruction(Suspects *suspects, const FlowStep *step, double fit) {
    const Spot *spot = step->spot;
    if (!spot->limit->slow_cost) return;
    const double cycles = fit * spot_scale_up(spot, spot->limit->slow_cost);
    // Where threads contend for the line, that is the cause.
    if ((double)spot->sharing.costs.stall_cycles > cycles) return;
    const SlowCause *cause =
        cause_of(spot_macro_op(suspects->spots, spot).kind, step->decoded.mnemonic);
    if (cause) suspects_blame(suspects, cause, step, cycles);
}
