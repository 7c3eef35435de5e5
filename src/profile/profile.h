// A profile, whatever its count source: simulated, sampled or read from another tool's file.
//
// It is a set of tables whose rows refer to each other by id. Row 0 of every table stands for
// "unknown" or "none", so an id can always be followed, and what is not known is left at 0. Text
// belongs to the profile and is never NULL. builder.h fills a profile.
//
// Four tables carry costs, a number for each row and event:
//
//   sites    what each instruction cost in each thread. An event's sites add up to its total.
//   paths    the tree of call paths, with the cost of each path's last function alone. A profile
//            may fold light, deep paths into their callers, or have no paths at all.
//   calls    what each call cost, with everything below it
//   totals   what each function cost, with everything below it
//
// Calls and totals are exact where paths are folded, and count a cost once under recursion.
//
// A profile read from a file fetches its large tables on demand: call profile_load() before
// reading them. The functions in analysis/ do so themselves.
#pragma once

#include "base/warnings.h"
#include "profile/counts.h"
#include "profile/table.h"

#include <stdbool.h>

enum { PROFILE_MAX_EVENTS = 256 };

typedef struct {
    const char *name;
    Origin origin;
    uint64_t total;
    uint64_t samples;   // 0 for an event that was counted, not sampled
    uint64_t low, high; // the total's 95% interval, if it is scaled from a simulation; else both 0
} ProfileEvent;

// A thread from its start or an exec to its end or the next exec.
typedef struct {
    const char *name;
    uint32_t pid, tid;
} ProfileThread;

// An executable, a shared library, the kernel, a module, or a name such as "[vdso]".
typedef struct {
    const char *path;
    const char *build_id;     // in hexadecimal
    const char *architecture; // as uname spells it: "x86_64", "aarch64"
    uint32_t is_kernel;
} ProfileBinary;

typedef struct {
    const char *path;
    const char *sha256; // of the text when it was recorded, or ""
} ProfileFile;

// A function is known by its name, binary and address. One that is only ever inlined has address 0.
typedef struct {
    const char *name; // demangled
    uint64_t address;
    uint32_t binary;
    uint32_t file, line; // where it is defined
} ProfileFunction;

// A source line within a function. If that function was inlined here, `inlined_at` is the location
// of the call, which has a lower id.
typedef struct {
    uint32_t function, file, line, inlined_at;
} ProfileLocation;

typedef struct {
    uint64_t address;  // in its binary, as objdump shows it; 0 if only its line is known
    uint32_t function; // whose code it is part of
    uint32_t location; // the innermost
} ProfileInstruction;

// What was accessed: a heap block's allocation site, a global, a stack, or a sampled data address.
typedef struct {
    const char *name;
    uint64_t address; // of a sampled access, else 0
    uint32_t file, line;
    uint64_t blocks, bytes; // all that were allocated or mapped there; a global is 0 blocks
} ProfileData;

typedef struct {
    uint32_t thread, instruction, data;
} ProfileSite;

// Where a branch went and how often. A conditional jump's executions are its sites' count of
// "conditional-branches", or `taken` + `not_taken` where both are known.
typedef struct {
    uint32_t instruction;
    uint32_t target; // an instruction, or 0
    uint64_t taken, not_taken;
    uint64_t missed; // where no event counts misses, as with branch stacks
} ProfileBranch;

// The counts of a ProfilePattern. They come in groups, each of which counts a different sample of
// the run. So only ratios within a group mean anything.
// clang-format off
#define PROFILE_PATTERN_COUNTS(X) \
    X(accesses)   /* in the sampled batches; of those: */ \
    X(misses)     /* in the first-level cache; of those: */ \
    X(strided)    /* as far from the access before as that was from its own */ \
    X(nearby)     /* within two lines of the access before */ \
    X(conflicts)  /* that a fully associative cache would not have had */ \
    X(chained)    /* whose address came from one of the last few misses */ \
    X(used_bytes) /* of the lines that they fetched, by any instruction */ \
    X(followed)   /* first-level misses of the sampled lines, scaled up; of those: */ \
    X(reuses)     /* of a line that was fetched before */ \
    X(repeats)    /* of one that was fetched twice before */ \
    X(own_reuses) /* of sampled lines that it fetched itself, unscaled; of those: */ \
    X(moved)      /* where it has come for different bytes */ \
    X(huge_walks) /* in the whole run, if all pages were huge */
// clang-format on

// How an instruction went through memory, in all threads. All of it is estimated.
typedef struct {
    uint32_t instruction;
#define X(name) uint64_t name;
    PROFILE_PATTERN_COUNTS(X)
#undef X
    uint64_t stride;                   // in bytes and signed: the commonest among `strided`
    uint64_t reuse_bytes, reuse_pages; // typically missed between two uses of a line, or of a page
} ProfilePattern;

// A type that costly code accesses, from the debug information. One with no fields is a scalar.
typedef struct {
    const char *name; // as in the source: "struct Order"
    uint32_t size_bytes;
    uint32_t file, line; // where it is defined
} ProfileType;

// The fields of one type follow each other, by offset. Nested structures are taken apart, as in
// "position.x" or "Base::id", but arrays, unions and a library's classes are not.
typedef struct {
    uint32_t type, offset;
    uint32_t size_bytes, alignment_bytes;
    const char *name;
} ProfileField;

// The bytes of an object that an instruction accesses.
typedef struct {
    uint32_t instruction, type;
    uint32_t offset, size_bytes;
    uint32_t writes;
    const char *array; // the variable or field of which the object is an element; or ""
} ProfileTypedAccess;

// The file holds these numbers.
typedef enum { TRIAL_NONE, TRIAL_HUGE_PAGES, TRIAL_PAD, TRIAL_PACK, TRIAL_PREFETCH } TrialChange;

// What a change did for an instruction, in an excerpt of the run that was simulated again with and
// without it (collect/patterns/trials.h). Only ratios within a row mean anything.
typedef struct {
    uint32_t instruction;
    uint32_t change; // TrialChange
    // The new size of a row or element in bytes, or how many accesses ahead a prefetch is.
    uint64_t amount;
    uint64_t runs, stall_cycles; // without the change
    uint64_t saved_cycles;       // its part of what the whole excerpt saved
} ProfileTrial;

// The counts of a ProfileLimit. Costs and latencies are in hundredths of a cycle.
// clang-format off
#define PROFILE_LIMIT_COUNTS(X) \
    X(runs)            /* that were timed; and what those: */ \
    X(forwarding_cost) /* lost because a store could not forward to them */ \
    X(slow_cost)       /* lost by being slower than a multiplication */ \
    X(chain_cost)      /* lost by waiting for each other */ \
    X(chain_latency)   /* added to the critical path */ \
    X(from_stores)     /* runs that loaded bytes of a recent store; of those: */ \
    X(unforwarded)     /* that it could not forward to */ \
    X(shared_divisor)  /* runs with the divisor of the division before, which was another */ \
    X(repeats)         /* runs that could be compared with its run before; of those: */ \
    X(carried)         /* that depended on that run, along the critical path */ \
    X(strided)         /* whose access was `stride` from that run's */ \
    X(same_divisor)
// clang-format on

// What limits an instruction's work, in all threads. It is estimated from a sample, so only ratios
// within a row mean anything. Row 0 has the counts of all that were timed too seldom for a row.
typedef struct {
    uint32_t instruction;
    uint32_t access_bytes; // of its load, or else of its store
    // The instruction whose store it usually loads from, or 0. If some could not forward, it is the
    // usual one of those.
    uint32_t store, store_bytes;
    uint64_t store_offset; // signed: where the store starts, from the start of the load
    uint64_t stride;       // in bytes and signed: the usual one, which may be 0
#define X(name) uint64_t name;
    PROFILE_LIMIT_COUNTS(X)
#undef X
} ProfileLimit;

// What compiled a function that has limits.
typedef struct {
    uint32_t function;
    const char *producer; // DWARF's: a name and a version, and from gcc the options too
} ProfileCompiler;

// A cache line that the threads of one process took from each other. Row 0 stands for all the lines
// that were too light to keep, so the uses of all rows add up to the run's totals.
typedef struct {
    uint64_t address;
    uint32_t pid, size_bytes;
} ProfileCacheline;

// What some accesses to a line cost. All of it is estimated.
typedef struct {
    uint64_t misses;       // coherence misses
    uint64_t true_misses;  // those of them that were for bytes which other threads write
    uint64_t stall_cycles; // of waiting for other cores; a part of cache-cycles
} LineCosts;

static inline void line_costs_add(LineCosts *sum, const LineCosts *part) {
    sum->misses += part->misses;
    sum->true_misses += part->true_misses;
    sum->stall_cycles += part->stall_cycles;
}

typedef enum { LINE_READ = 1 << 0, LINE_WRITTEN = 1 << 1, LINE_LOCKED = 1 << 2 } LineUseKind;

#define PROFILE_NO_OFFSET UINT64_MAX

// How one instruction of one thread used some bytes of such a line.
typedef struct {
    uint32_t cacheline, thread, instruction;
    uint32_t kind;               // LineUseKind
    uint32_t offset, size_bytes; // within the line; both are 0 for line 0
    uint32_t data;
    uint64_t data_offset; // within that variable or heap block, or PROFILE_NO_OFFSET
    LineCosts costs;
} ProfileLineUse;

// The heap of a profile's largest process at one moment. The rows come by time.
typedef struct {
    uint64_t time; // in instructions of all its threads
    uint64_t bytes;
    uint64_t highest_bytes; // since the sample before
} ProfileHeapSample;

// What the blocks of one instruction held at such a moment. Small ones are left out.
typedef struct {
    uint32_t sample, instruction;
    uint64_t bytes;
} ProfileHeapHolding;

// Path 0 is the root, and a parent has a lower id than its children.
typedef struct {
    uint32_t parent, thread, function;
    uint32_t instruction; // the call, in the parent's function
    uint64_t count;       // times entered; 0 if not known
} ProfilePath;

typedef struct {
    uint32_t thread, caller, callee;
    uint32_t instruction; // the call, in the caller
    uint64_t count;       // 0 if not known
} ProfileCall;

typedef struct {
    uint32_t thread, function;
} ProfileTotal;

// A run of machine code.
typedef struct {
    uint64_t address;
    GByteArray *bytes;
} ProfileCode;

// What profile_load() can be asked for. Events, threads, binaries, files, functions and data are
// always there.
typedef enum {
    PROFILE_INSTRUCTIONS = 1 << 0,
    PROFILE_LOCATIONS = 1 << 1,
    PROFILE_SITES = 1 << 2,
    PROFILE_BRANCHES = 1 << 3,
    PROFILE_PATHS = 1 << 4,
    PROFILE_CALLS = 1 << 5,
    PROFILE_TOTALS = 1 << 6,
    PROFILE_PATTERNS = 1 << 7,
    PROFILE_CACHELINES = 1 << 8, // with their uses
    PROFILE_TYPES = 1 << 9,      // with their fields, and the typed accesses
    PROFILE_TRIALS = 1 << 10,
    PROFILE_LIMITS = 1 << 11, // with the compilers
    PROFILE_HEAP = 1 << 12,   // its samples and their holdings
    PROFILE_EVERYTHING = (1 << 13) - 1,
} ProfileParts;

// The cache behind shown_names.h, with the names of the first `function_count` functions.
typedef struct {
    struct DistinctNames *names;
    uint32_t function_count;
    GHashTable *marks;   // by function, for those that have namesakes
    GStringChunk *texts; // the marks, and the names with them
} ProfileShortNames;

typedef struct Profile Profile;

// How a profile that was opened from a file fetches the parts that it does not have yet.
typedef struct ProfileStore {
    bool (*load)(Profile *profile, ProfileParts parts, const uint32_t *events, uint32_t event_count,
                 GError **error);
    bool (*load_code)(Profile *profile, uint32_t function, GError **error);
    bool (*load_text)(Profile *profile, uint32_t file, GError **error);
    void (*free)(struct ProfileStore *store);
    bool (*load_timeline)(Profile *profile, GError **error);
} ProfileStore;

struct Profile {
    // Set these with profile_text().
    const char *count_source;   // "simulated", "hardware", or the format that it was imported from
    const char *command;        // quoted for a shell
    const char *cpu_model;      // the simulated model or the real processor, as text for people
    const char *model_file;     // the simulated model in full, as a CPU model file; or ""
    const char *model_revision; // of a simulation (model/revision.h); else ""
    const char *recorded_at;    // ISO 8601
    GPtrArray *notes;           // sentences that every view shows, such as how the program ended
    Warnings warnings;          // every view shows these too
    bool has_paths, has_calls;
    bool only_lines_have_data; // `data` names what contended lines hold, and no site has any
    bool omits_sources;        // it was recorded without their text, on purpose
    bool is_for_sharing;       // the view will be passed on, so it too leaves out what was omitted
    bool shows_full_names;     // its views do not shorten the names of functions
    bool hides_inlined_frames; // its call trees have only the functions that were really called

    // Events have no "unknown" row.
    ProfileTable events, threads, binaries, files, functions, locations, instructions, data;
    ProfileTable sites, branches, patterns, paths, calls, totals;
    ProfileTable cachelines, line_uses;
    ProfileTable types, fields, typed_accesses, trials;
    ProfileTable limits, compilers;
    ProfileTable heap_samples, heap_holdings;

    GArray *requests; // ProfileRequest (requests.h); NULL if none were sampled

    struct ProfileTimeline *timeline; // NULL if it has none, or before profile_load_timeline()
    const char *time_part; // if its costs are cut to a part of the run: that, as for --time

    GStringChunk *strings;
    GHashTable *code;  // function -> GArray of ProfileCode
    GHashTable *texts; // file -> GBytes
    ProfileStore *store;
    ProfileShortNames *short_names;
};

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

// The profile's own copy of the text, "" for NULL. Equal texts give one pointer.
const char *profile_text(Profile *profile, const char *text);

// profile_event(profile, id), profile_thread(profile, id) and so on. A table's size is its `count`.
#define PROFILE_ROW(Type, name, table)                                                             \
    static inline const Type *profile_##name(const Profile *profile, uint32_t id) {                \
        return (const Type *)(const void *)profile->table.rows + id;                               \
    }
PROFILE_ROW(ProfileEvent, event, events)
PROFILE_ROW(ProfileThread, thread, threads)
PROFILE_ROW(ProfileBinary, binary, binaries)
PROFILE_ROW(ProfileFile, file, files)
PROFILE_ROW(ProfileFunction, function, functions)
PROFILE_ROW(ProfileLocation, location, locations)
PROFILE_ROW(ProfileInstruction, instruction, instructions)
PROFILE_ROW(ProfileData, data, data)
PROFILE_ROW(ProfileSite, site, sites)
PROFILE_ROW(ProfileBranch, branch, branches)
PROFILE_ROW(ProfilePattern, pattern, patterns)
PROFILE_ROW(ProfileType, type, types)
PROFILE_ROW(ProfileField, field, fields)
PROFILE_ROW(ProfileTypedAccess, typed_access, typed_accesses)
PROFILE_ROW(ProfileTrial, trial, trials)
PROFILE_ROW(ProfileLimit, limit, limits)
PROFILE_ROW(ProfileCompiler, compiler, compilers)
PROFILE_ROW(ProfileCacheline, cacheline, cachelines)
PROFILE_ROW(ProfileLineUse, line_use, line_uses)
PROFILE_ROW(ProfileHeapSample, heap_sample, heap_samples)
PROFILE_ROW(ProfileHeapHolding, heap_holding, heap_holdings)
PROFILE_ROW(ProfilePath, path, paths)
PROFILE_ROW(ProfileCall, call, calls)
PROFILE_ROW(ProfileTotal, total, totals)
#undef PROFILE_ROW

// The cost of a row of `sites`, `paths`, `calls` or `totals`.
static inline uint64_t profile_cost(const ProfileTable *table, uint32_t id, uint32_t event) {
    return profile_table_value(table, id, event);
}

static inline uint64_t profile_site_samples(const Profile *profile, uint32_t site, uint32_t event) {
    return profile_table_value(&profile->sites, site, PROFILE_MAX_EVENTS + event);
}

// Whether its sites say which data they accessed.
static inline bool profile_sites_have_data(const Profile *profile) {
    return profile->data.count > 1 && !profile->only_lines_have_data;
}

// The event with exactly this name, or -1.
int profile_find_event(const Profile *profile, const char *name);

// 0, 1, 2...: the list of all events, for whatever takes a list.
const uint32_t *profile_every_event(void);

// Makes these parts readable, with their costs for these events. Nothing is fetched twice.
bool profile_load(Profile *profile, ProfileParts parts, const uint32_t *events,
                  uint32_t event_count, GError **error);

// Sets `timeline`, if the profile has one and has not been cut to a part of it.
bool profile_load_timeline(Profile *profile, GError **error);

static inline bool profile_function_is_in_kernel(const Profile *profile, uint32_t function) {
    return profile_binary(profile, profile_function(profile, function)->binary)->is_kernel;
}

// The file that a binary's code was copied from, for base/privacy.h. The kernel's is its owner's
// alone.
const char *profile_code_copied_from(const Profile *profile, uint32_t binary);

// A function's ProfileCode runs in address order, or NULL if the profile has none or on an error.
const GArray *profile_code(Profile *profile, uint32_t function, GError **error);

// A file's text as it was recorded, or NULL if the profile does not hold it or on an error.
GBytes *profile_file_text(Profile *profile, uint32_t file, GError **error);
