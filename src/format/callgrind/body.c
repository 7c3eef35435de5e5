#include "format/callgrind/body.h"

#include "profile/builder.h"

#include <inttypes.h>
#include <string.h>

typedef enum {
    NAMES_OF_BINARIES,
    NAMES_OF_FILES,
    NAMES_OF_FUNCTIONS,
    NAME_KINDS
} CallgrindNameKind;

// Texts of the profile, or NULL.
typedef struct {
    const char *binary, *file, *function;
} CallgrindNames;

struct CallgrindBody {
    Profile *profile;
    const CallgrindScanner *scanner;
    GHashTable *abbreviations[NAME_KINDS]; // number -> name

    ProfileThread thread;
    CallgrindNames current;                      // where the next costs are
    CallgrindNames target;                       // of the next call or jump
    uint32_t thread_id, function, file;          // the profile's ids for `thread` and `current`
    uint64_t positions[CALLGRIND_MAX_POSITIONS]; // of the last line of costs

    // A call or a jump waits here for the line of costs that says where it was made.
    enum { AWAITS_NOTHING, AWAITS_CALL_COST, AWAITS_JUMP_POSITION } awaits;
    ProfileCall call;
    ProfileBranch branch;
};

CallgrindBody *callgrind_body_new(Profile *profile, const CallgrindScanner *scanner) {
    CallgrindBody *body = g_new(CallgrindBody, 1);
    *body = (CallgrindBody){profile, scanner, .thread = *profile_thread(profile, 0)};
    for (int kind = 0; kind < NAME_KINDS; kind++)
        body->abbreviations[kind] = g_hash_table_new(NULL, NULL);
    return body;
}

void callgrind_body_free(CallgrindBody *body) {
    for (int kind = 0; kind < NAME_KINDS; kind++) g_hash_table_unref(body->abbreviations[kind]);
    g_free(body);
}

void callgrind_body_set_thread(CallgrindBody *body, ProfileThread thread) {
    body->thread = thread;
    body->thread_id = 0;
}

bool callgrind_body_end_entry(CallgrindBody *body) {
    bool lacks_costs = body->awaits == AWAITS_CALL_COST;
    body->awaits = AWAITS_NOTHING;
    return !lacks_costs;
}

// Each position is a number, or is relative to the last line of costs: +4, -4 or *.
static bool read_positions(CallgrindBody *body, const char **at, uint64_t *positions) {
    for (int i = 0; i < body->scanner->position_count; i++) {
        char sign = **at;
        uint64_t number = 0, last = body->positions[i];
        if (sign == '+' || sign == '-' || sign == '*') ++*at;
        if (sign == '*')
            *at = callgrind_skip_spaces(*at);
        else if (!callgrind_number(body->scanner, at, &number))
            return false;
        positions[i] = sign == '-' ? last - number : g_ascii_isdigit(sign) ? number : last + number;
    }
    return true;
}

// Valgrind writes ??? for what it does not know.
static const char *known(const char *name) {
    return name && *name && strcmp(name, "???") != 0 ? name : NULL;
}

static uint32_t add_function(Profile *profile, CallgrindNames names) {
    ProfileFunction row = *profile_function(profile, 0);
    if (known(names.function)) row.name = names.function;
    if (known(names.binary))
        row.binary = profile_add_binary(profile, &(ProfileBinary){.path = names.binary});
    row.file = profile_add_file(profile, known(names.file));
    return profile_add_function(profile, &row);
}

static uint64_t position_or_zero(const uint64_t *positions, int index) {
    return index == CALLGRIND_NO_POSITION ? 0 : positions[index];
}

static uint32_t add_instruction(CallgrindBody *body, uint32_t function, uint32_t file,
                                const uint64_t *positions) {
    uint64_t line = position_or_zero(positions, body->scanner->line_position);
    ProfileLocation location = {function, file, line > INT32_MAX ? 0 : (uint32_t)line, 0};
    ProfileInstruction instruction = {position_or_zero(positions, body->scanner->address_position),
                                      function, profile_add_location(body->profile, &location)};
    return profile_add_instruction(body->profile, &instruction);
}

static bool attribute_costs(CallgrindBody *body, uint32_t instruction, const uint64_t *costs) {
    Profile *profile = body->profile;
    uint32_t site = profile_add_site(profile, &(ProfileSite){body->thread_id, instruction, 0});
    for (uint32_t i = 0; i < body->scanner->event_count; i++) {
        if (costs[i] > UINT64_MAX - profile_event(profile, body->scanner->events[i])->total)
            return callgrind_fail(body->scanner, "the costs add up to more than 64 bits hold");
        profile_attribute(profile, site, body->scanner->events[i], costs[i]);
    }
    return true;
}

static void add_call(CallgrindBody *body, uint32_t instruction, const uint64_t *costs) {
    ProfileCall call = {body->thread_id, body->function, body->call.callee, instruction,
                        body->call.count};
    uint32_t id = profile_add_call(body->profile, &call);
    for (uint32_t i = 0; i < body->scanner->event_count; i++)
        profile_add_cost(&body->profile->calls, id, body->scanner->events[i], costs[i]);
}

bool callgrind_body_read_costs(CallgrindBody *body, const char *line) {
    uint64_t costs[PROFILE_MAX_EVENTS];
    if (!read_positions(body, &line, body->positions) ||
        !callgrind_costs(body->scanner, line, costs))
        return false;
    if (!body->thread_id) body->thread_id = profile_add_thread(body->profile, &body->thread);
    uint32_t instruction = add_instruction(body, body->function, body->file, body->positions);
    bool is_call = body->awaits == AWAITS_CALL_COST;
    if (is_call) add_call(body, instruction, costs);
    if (body->awaits == AWAITS_JUMP_POSITION) {
        body->branch.instruction = instruction;
        profile_add_branch(body->profile, &body->branch);
    }
    body->awaits = AWAITS_NOTHING;
    return is_call || attribute_costs(body, instruction, costs);
}

// "(7) name" gives a name a number, and "(7)" alone stands for it from then on.
static bool read_name(CallgrindBody *body, CallgrindNameKind kind, const char *at,
                      const char **name) {
    if (at[0] != '(' || !g_ascii_isdigit(at[1]) || at[1 + strspn(at + 1, G_CSET_DIGITS)] != ')') {
        *name = profile_text(body->profile, at);
        return true;
    }
    uint64_t number;
    at++;
    if (!callgrind_number(body->scanner, &at, &number)) return false;
    at = callgrind_skip_spaces(at + 1);
    GHashTable *names = body->abbreviations[kind];
    if (*at)
        g_hash_table_insert(names, GSIZE_TO_POINTER(number),
                            (char *)profile_text(body->profile, at));
    *name = g_hash_table_lookup(names, GSIZE_TO_POINTER(number));
    if (!*name && kind != NAMES_OF_FUNCTIONS) *name = ""; // as old Callgrind wrote "unknown"
    return *name ||
           callgrind_fail(body->scanner, "(%" PRIu64 ") has not been given a name", number);
}

// What the last cob=, cfi= and cfn= lines did not say is as for the caller.
static CallgrindNames take_target(CallgrindBody *body) {
    CallgrindNames target = body->target;
    body->target = (CallgrindNames){0};
    return (CallgrindNames){target.binary ? target.binary : body->current.binary,
                            target.file ? target.file : body->current.file,
                            target.function ? target.function : body->current.function};
}

static bool read_call(CallgrindBody *body, const char *at) {
    if (body->target.function) // several calls may share one cfn=
        body->call.callee = add_function(body->profile, take_target(body));
    body->awaits = AWAITS_CALL_COST;
    return callgrind_number(body->scanner, &at, &body->call.count);
}

// Callgrind writes jcnd=TAKEN/EXECUTED, where its manual has jcnd=EXECUTED TAKEN. Either way, the
// smaller number is the times taken.
static bool read_jump(CallgrindBody *body, const char *at, bool is_conditional) {
    uint64_t first, second, positions[CALLGRIND_MAX_POSITIONS];
    if (!callgrind_number(body->scanner, &at, &first)) return false;
    second = first;
    if (is_conditional && *at == '/') at++;
    if ((is_conditional && !callgrind_number(body->scanner, &at, &second)) ||
        !read_positions(body, &at, positions))
        return false;
    CallgrindNames target = take_target(body);
    body->branch = (ProfileBranch){
        .target = add_instruction(body, add_function(body->profile, target),
                                  profile_add_file(body->profile, known(target.file)), positions),
        .taken = MIN(first, second),
        .not_taken = MAX(first, second) - MIN(first, second),
    };
    body->awaits = AWAITS_JUMP_POSITION;
    return true;
}

static bool read_current_name(CallgrindBody *body, CallgrindNameKind kind, const char *value) {
    CallgrindNames *names = &body->current;
    if (kind == NAMES_OF_BINARIES) return read_name(body, kind, value, &names->binary);
    if (!read_name(body, kind, value, kind == NAMES_OF_FILES ? &names->file : &names->function))
        return false;
    if (kind == NAMES_OF_FILES) {
        body->file = profile_add_file(body->profile, known(names->file));
        return true;
    }
    body->function = add_function(body->profile, *names);
    // A caller may have named another file for this function. Its own lines know better.
    if (body->function && body->file)
        ((ProfileFunction *)profile_table_row(&body->profile->functions, body->function))->file =
            body->file;
    return true;
}

static bool is_one_of(const char *key, const char *first, const char *second, const char *third) {
    return strcmp(key, first) == 0 || !g_strcmp0(key, second) || !g_strcmp0(key, third);
}

bool callgrind_body_read_key(CallgrindBody *body, const char *key, const char *value) {
    if (strcmp(key, "fn") == 0) return read_current_name(body, NAMES_OF_FUNCTIONS, value);
    if (is_one_of(key, "fl", "fi", "fe")) return read_current_name(body, NAMES_OF_FILES, value);
    if (strcmp(key, "ob") == 0) return read_current_name(body, NAMES_OF_BINARIES, value);
    if (is_one_of(key, "cfn", "jfn", NULL))
        return read_name(body, NAMES_OF_FUNCTIONS, value, &body->target.function);
    if (is_one_of(key, "cfi", "cfl", "jfi"))
        return read_name(body, NAMES_OF_FILES, value, &body->target.file);
    if (strcmp(key, "cob") == 0)
        return read_name(body, NAMES_OF_BINARIES, value, &body->target.binary);
    if (strcmp(key, "calls") == 0) return read_call(body, value);
    if (is_one_of(key, "jump", "jcnd", NULL)) return read_jump(body, value, key[1] == 'c');
    return callgrind_fail(body->scanner, "'%.40s=' is no part of the callgrind format", key);
}
