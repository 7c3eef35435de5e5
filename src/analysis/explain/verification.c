#include "analysis/explain/verification.h"

#include "analysis/explain/enclosing_loop.h"
#include "analysis/explain/locations.h"
#include "base/text.h"

#include <math.h>

enum {
    LEAST_SAMPLES = 30, // with fewer, even half of the time is known only to within a factor of 2
    LONGEST_INSTRUCTION_BYTES = 15,
};

// The two disagree if they are this far apart, beyond the error of sampling. The estimate of a time
// is allowed more than that of a share, since it also depends on the clock's rate.
static const double SHARE_FACTOR = 1.3, SHARE_MARGIN = 0.02, TIME_FACTOR = 2;
// A function is worth naming if the estimate gives it this much less of the time than the clock.
static const double MISSED_SHARE = 0.1;
static const double NORMAL_95_PERCENT = 1.96;

// Either run, with its costs in seconds.
typedef struct {
    Profile *profile;
    uint32_t events[2], event_count;
    double seconds_per_count, total_s;
} TimedProfile;

// Code that both profiles can name.
typedef struct {
    const char *binary;
    uint64_t first, last;
    const char *file; // or NULL
    uint32_t line;
} ScopePart;

typedef struct {
    ScopePart parts[1 + FINDING_MAX_OTHER_LINES];
    unsigned count;
    bool has_calls;
    const char *words;
} Scope;

const char *clock_verdict_name(ClockVerdict verdict) {
    static const char *const names[] = {"agrees", "lower", "higher", "undecided"};
    return names[verdict];
}

static bool is_in_kernel(const Finding *finding) {
    return finding->kind == FINDING_SYSTEM_CALLS || finding->kind == FINDING_PAGE_FAULTS;
}

static bool is_about_calls(const Finding *finding) {
    return is_in_kernel(finding) || finding->kind == FINDING_ALLOCATION ||
           finding->kind == FINDING_LIBRARY_CALL || finding->kind == FINDING_LOCK_CONTENTION;
}

bool verification_needs_paths(const Explanation *explanation) {
    for (guint i = 0; i < explanation->findings->len; i++)
        if (is_about_calls(explanation->findings->pdata[i])) return true;
    return false;
}

static double event_seconds(const Profile *profile, const char *name, const CpuModel *model) {
    const int event = profile_find_event(profile, name);
    return event < 0
               ? 0
               : (double)profile_event(profile, (uint32_t)event)->total / (model->clock_mhz * 1e6);
}

double verification_expected_s(const Profile *simulated, const CpuModel *model) {
    return event_seconds(simulated, "cycles", model) +
           event_seconds(simulated, "kernel-cycles", model);
}

static double row_seconds(const TimedProfile *timed, const ProfileTable *table, uint32_t id) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < timed->event_count; i++)
        count += profile_cost(table, id, timed->events[i]);
    return (double)count * timed->seconds_per_count;
}

static const char *binary_of(const Profile *profile, uint32_t function) {
    return profile_binary(profile, profile_function(profile, function)->binary)->path;
}

static bool is_in_scope(const Profile *profile, const Scope *scope, uint32_t id) {
    const ProfileInstruction *instruction = profile_instruction(profile, id);
    for (const ScopePart *part = scope->parts; part < scope->parts + scope->count; part++) {
        if (!g_str_equal(binary_of(profile, instruction->function), part->binary)) continue;
        if (instruction->address >= part->first && instruction->address <= part->last) return true;
        if (!part->file) continue;
        const FindingLocation location = location_of_instruction(profile, id);
        if (location.line == part->line &&
            g_str_equal(profile_file(profile, location.file)->path, part->file))
            return true;
    }
    return false;
}

// With calls, a path counts once from where it first leaves the scope, so that neither recursion
// nor a line that calls another of the scope counts twice.
static double seconds_in(const TimedProfile *timed, const Scope *scope) {
    const Profile *profile = timed->profile;
    double own = 0, below = 0;
    for (uint32_t id = 1; id < profile->sites.count; id++)
        if (is_in_scope(profile, scope, profile_site(profile, id)->instruction))
            own += row_seconds(timed, &profile->sites, id);
    if (!scope->has_calls) return own;
    g_autofree bool *is_below = g_new0(bool, profile->paths.count);
    g_autofree double *self_below = g_new0(double, profile->functions.count);
    for (uint32_t id = 1; id < profile->paths.count; id++) {
        const ProfilePath *path = profile_path(profile, id);
        is_below[id] = is_below[path->parent] || is_in_scope(profile, scope, path->instruction);
        if (!is_below[id]) continue;
        below += row_seconds(timed, &profile->paths, id);
        self_below[path->function] += row_seconds(timed, &profile->paths, id);
    }
    // Own time in a function that also runs below the scope is taken to have been counted there.
    for (uint32_t id = 1; id < profile->sites.count; id++) {
        const uint32_t instruction = profile_site(profile, id)->instruction;
        double *left = &self_below[profile_instruction(profile, instruction)->function];
        if (*left <= 0 || !is_in_scope(profile, scope, instruction)) continue;
        const double twice = MIN(*left, row_seconds(timed, &profile->sites, id));
        *left -= twice;
        own -= twice;
    }
    return own + below;
}

static const Spot *spot_at(const Spots *spots, FindingLocation location) {
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++)
        if (spot_instruction(spots, spot)->function == location.function &&
            spot_instruction(spots, spot)->address == location.address)
            return spot;
    return NULL;
}

static Scope scope_of(const Spots *spots, const Finding *finding) {
    const Profile *profile = spots->profile;
    Scope scope = {.has_calls = is_about_calls(finding), .count = 1 + finding->other_line_count};
    bool is_loop = false;
    for (unsigned i = 0; i < scope.count; i++) {
        const FindingLocation location = i ? finding->other_lines[i - 1] : finding->location;
        // An instruction that faults looks like one that the one before it has called.
        ScopePart part = {
            binary_of(profile, location.function),
            location.address -
                MIN(location.address,
                    LONGEST_INSTRUCTION_BYTES * (uint64_t)(finding->kind == FINDING_PAGE_FAULTS)),
            location.address, NULL, 0};
        const Spot *spot = scope.has_calls ? NULL : spot_at(spots, location);
        if (spot) {
            const SpotRange loop = enclosing_loop(spots, spot);
            part.first = spot_instruction(spots, loop.first)->address;
            part.last = spot_instruction(spots, loop.last)->address;
            if (!i) is_loop = loop.is_loop;
        } else if (location.line) {
            part.file = profile_file(profile, location.file)->path;
            part.line = location.line;
        }
        scope.parts[i] = part;
    }
    scope.words = !scope.has_calls   ? is_loop ? "in this loop" : "in this function"
                  : scope.count == 1 ? "in and below this line"
                                     : "in and below these lines";
    return scope;
}

// Wilson's interval, which also holds for a share near 0 or 1.
static void set_interval(TimeCheck *check, double samples) {
    const double z = NORMAL_95_PERCENT, share = check->measured_share, n = MAX(samples, 1);
    const double middle = share + z * z / (2 * n), scale = 1 + z * z / n;
    const double half = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n));
    check->low_share = MAX(0, (middle - half) / scale);
    check->high_share = MIN(1, (middle + half) / scale);
}

static ClockVerdict judge(const TimeCheck *check, double total_s, GString *text) {
    if (check->estimated_share > check->high_share * SHARE_FACTOR + SHARE_MARGIN) {
        add_sentence(text, "They disagree: expect less of a gain.");
        return CLOCK_LOWER;
    }
    if (check->estimated_share < check->low_share / SHARE_FACTOR - SHARE_MARGIN) {
        add_sentence(text, "They disagree: this code matters more than estimated.");
        return CLOCK_HIGHER;
    }
    if (check->estimated_s > TIME_FACTOR * check->high_share * total_s) {
        add_sentence(text, "The shares agree, but not the times: the cause may cost less here.");
        return CLOCK_LOWER;
    }
    if (TIME_FACTOR * check->estimated_s < check->low_share * total_s) {
        add_sentence(text,
                     "The shares agree, but not the times: this or another cause costs more here.");
        return CLOCK_HIGHER;
    }
    add_sentence(text, "They agree.");
    return CLOCK_AGREES;
}

static TimeCheck check_finding(const Verification *all, const Spots *spots, const Finding *finding,
                               const TimedProfile *estimated, const TimedProfile *measured) {
    const Scope scope = scope_of(spots, finding);
    // The kernel's work for some code is below it, as far as samples can tell.
    TimedProfile of_scope = *estimated;
    if (!scope.has_calls) of_scope.event_count = 1;
    TimeCheck check = {CLOCK_UNDECIDED, .measured_s = seconds_in(measured, &scope),
                       .estimated_s = seconds_in(&of_scope, &scope)};
    check.measured_share = MIN(1, ratio(check.measured_s, measured->total_s));
    check.estimated_share = MIN(1, ratio(check.estimated_s, estimated->total_s));
    check.samples = (uint64_t)llround(check.measured_share * (double)all->samples);
    set_interval(&check, (double)all->samples);
    GString *text = g_string_new(NULL);
    if (all->samples < LEAST_SAMPLES) {
        add_sentence(text, "The native run gave too few samples to tell.");
    } else if (is_in_kernel(finding) && !all->has_kernel_samples) {
        add_sentence(
            text,
            "The kernel may not be sampled here. In the whole run it takes %s; estimated: %s.",
            text_duration(all->measured_kernel_s).text,
            text_duration(all->estimated_kernel_s).text);
    } else {
        add_sentence(
            text, "%s %s, which is %.0f%% of the time (%.0f%% to %.0f%%). Estimated: %s, %.0f%%.",
            text_duration(check.measured_s).text, scope.words, 100 * check.measured_share,
            100 * check.low_share, 100 * check.high_share, text_duration(check.estimated_s).text,
            100 * check.estimated_share);
        check.verdict = judge(&check, measured->total_s, text);
    }
    check.text = g_string_free(text, FALSE);
    return check;
}

// By function, of the time in user mode.
static double *function_shares(const TimedProfile *timed) {
    const Profile *profile = timed->profile;
    double *shares = g_new0(double, profile->functions.count), total = 0;
    for (uint32_t id = 1; id < profile->sites.count; id++) {
        const uint32_t function =
            profile_instruction(profile, profile_site(profile, id)->instruction)->function;
        const double cost = (double)profile_cost(&profile->sites, id, timed->events[0]);
        if (profile_function_is_in_kernel(profile, function)) continue;
        shares[function] += cost;
        total += cost;
    }
    for (uint32_t id = 0; id < profile->functions.count; id++)
        shares[id] = ratio(shares[id], total);
    return shares;
}

// The time that the model does not see is where a cause may have been missed.
static void add_missed_function(GString *text, const TimedProfile *estimated,
                                const TimedProfile *measured, double samples) {
    const Profile *native = measured->profile, *simulated = estimated->profile;
    g_autofree double *real = function_shares(measured), *expected = function_shares(estimated);
    uint32_t worst = 0;
    double worst_gap = MISSED_SHARE, worst_expected = 0;
    for (uint32_t id = 1; id < native->functions.count; id++) {
        if (real[id] < MISSED_SHARE) continue;
        double own = 0;
        for (uint32_t other = 1; other < simulated->functions.count; other++)
            if (g_str_equal(profile_function(simulated, other)->name,
                            profile_function(native, id)->name))
                own += expected[other];
        TimeCheck check = {.measured_share = real[id]};
        set_interval(&check, samples);
        if (check.low_share - own <= worst_gap || check.low_share < own * SHARE_FACTOR) continue;
        worst = id;
        worst_gap = check.low_share - own;
        worst_expected = own;
    }
    if (!worst) return;
    const ProfileFunction *function = profile_function(native, worst);
    g_autofree char *where =
        location_describe(native, (FindingLocation){worst, function->file, function->line, 0});
    add_sentence(
        text,
        "The estimate lacks most in %s, which takes %.0f%% of the measured user time and %.0f%% of "
        "the estimated.",
        where, 100 * real[worst], 100 * worst_expected);
}

static char *summarise(const Verification *all, const TimedProfile *estimated,
                       const TimedProfile *measured) {
    GString *text = g_string_new(NULL);
    add_sentence(
        text, "Measured natively: %s in user mode and %s in the kernel. Estimated: %s and %s.",
        text_duration(all->measured_user_s).text, text_duration(all->measured_kernel_s).text,
        text_duration(all->estimated_user_s).text, text_duration(all->estimated_kernel_s).text);
    if (all->samples < LEAST_SAMPLES) {
        add_sentence(
            text, "That gave %u timer samples, and a check needs %d: give the program more to do.",
            (unsigned)all->samples, LEAST_SAMPLES);
        return g_string_free(text, FALSE);
    }
    add_sentence(text, "Measured shares are of %s timer samples%s, with 95%% intervals.",
                 text_thousands(all->samples).text, all->has_kernel_samples ? "" : " in user mode");
    add_missed_function(text, estimated, measured,
                        (double)all->samples * ratio(all->measured_user_s, measured->total_s));
    return g_string_free(text, FALSE);
}

static void clear_check(void *check) {
    g_free(((TimeCheck *)check)->text);
}

// Many kernels divide a process's time by looking at it a few hundred times a second. The samples
// are finer.
static void divide_native_time(Verification *all, const TimedProfile *measured,
                               const NativeRun *native) {
    const Profile *profile = native->profile;
    all->measured_user_s = native->user_s;
    all->measured_kernel_s = native->system_s;
    if (!all->has_kernel_samples || all->samples < LEAST_SAMPLES) return;
    all->measured_kernel_s = 0;
    for (uint32_t id = 1; id < profile->sites.count; id++)
        if (profile_function_is_in_kernel(
                profile,
                profile_instruction(profile, profile_site(profile, id)->instruction)->function))
            all->measured_kernel_s += row_seconds(measured, &profile->sites, id);
    all->measured_user_s = MAX(0, measured->total_s - all->measured_kernel_s);
}

Verification *verification_new(Profile *simulated, const Explanation *explanation,
                               const NativeRun *native, GError **error) {
    g_auto(Spots) spots;
    if (!spots_init(&spots, simulated, &(Selection){0}, error)) return NULL;
    const ProfileEvent *timer = profile_event(native->profile, 0);
    Verification *all = g_new(Verification, 1);
    *all = (Verification){
        .checks = g_array_new(FALSE, FALSE, sizeof(TimeCheck)),
        .samples = timer->samples,
        .has_kernel_samples = !g_str_has_suffix(timer->name, ":u"),
        .estimated_user_s = event_seconds(simulated, "cycles", &spots.model),
        .estimated_kernel_s = event_seconds(simulated, "kernel-cycles", &spots.model),
    };
    g_array_set_clear_func(all->checks, clear_check);
    const TimedProfile measured = {native->profile, {0}, 1, 1e-9, (double)timer->total * 1e-9};
    TimedProfile estimated = {simulated, .seconds_per_count = 1 / (spots.model.clock_mhz * 1e6)};
    const char *const names[] = {"cycles", "kernel-cycles"};
    for (unsigned i = 0; i < 1U + all->has_kernel_samples; i++) {
        const int event = profile_find_event(simulated, names[i]);
        if (event >= 0) estimated.events[estimated.event_count++] = (uint32_t)event;
        estimated.total_s += event_seconds(simulated, names[i], &spots.model);
    }
    divide_native_time(all, &measured, native);
    for (guint i = 0; i < explanation->findings->len; i++) {
        TimeCheck check =
            check_finding(all, &spots, explanation->findings->pdata[i], &estimated, &measured);
        g_array_append_val(all->checks, check);
    }
    all->summary = summarise(all, &estimated, &measured);
    return all;
}

void verification_free(Verification *verification) {
    g_array_unref(verification->checks);
    g_free(verification->summary);
    g_free(verification);
}
