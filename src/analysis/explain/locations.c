
#include "analysis/explain/locations.h"

#include "analysis/users_code.h"
#include "profile/shown_names.h"
#include "symbols/ownership.h"

// A compiler gives line 0 to an instruction that it has merged or moved. Such an instruction mostly
// serves the next one that has a line, so it takes that line. Within a function, ids mostly follow
// the order of addresses.
static uint32_t nearest_location(const Profile *profile, uint32_t id) {
    enum { MAX_AHEAD = 8, MAX_BYTES_AHEAD = 64 };
    const ProfileInstruction *own = profile_instruction(profile, id);
    for (uint32_t next = id; next < MIN(id + MAX_AHEAD, profile->instructions.count); next++) {
        const ProfileInstruction *other = profile_instruction(profile, next);
        if (other->function != own->function || other->address - own->address > MAX_BYTES_AHEAD)
            break;
        if (profile_location(profile, other->location)->line) return other->location;
    }
    return own->location;
}

FindingLocation location_of_instruction(const Profile *profile, uint32_t id) {
    const ProfileInstruction *instruction = profile_instruction(profile, id);
    uint32_t innermost = nearest_location(profile, id);
    const ProfileLocation *location =
        profile_location(profile, location_of_user(profile, innermost) ?: innermost);
    return (FindingLocation){instruction->function, location->file, location->line,
                             instruction->address};
}

char *location_describe(const Profile *profile, FindingLocation location) {
    const char *name = profile_shown_name(profile, location.function);
    uint32_t binary = profile_function(profile, location.function)->binary;
    if (!location.line && strstr(name, "+0x"))
        return g_strdup(name); // it is named after its object
    if (!location.line)
        return g_strdup_printf("%s (%s)", name,
                               path_base_name(profile_binary(profile, binary)->path));
    return g_strdup_printf("%s (%s:%u)", name,
                           path_base_name(profile_file(profile, location.file)->path),
                           location.line);
}

typedef struct {
    FindingLocation location;
    const Spot *spot; // the costliest
    double cycles;
} BlamedLine;

static int compare_lines(const void *left, const void *right) {
    const FindingLocation *a = &((const BlamedLine *)left)->location,
                          *b = &((const BlamedLine *)right)->location;
    if (a->file != b->file) return a->file < b->file ? -1 : 1;
    if (a->line != b->line) return a->line < b->line ? -1 : 1;
    return a->line ? 0 : (a->function > b->function) - (a->function < b->function);
}

static int compare_cycles(const void *left, const void *right) {
    double a = ((const BlamedLine *)left)->cycles, b = ((const BlamedLine *)right)->cycles;
    return (a < b) - (a > b);
}

// The costliest first. It relies on GLib's sort being stable.
static GArray *blamed_lines(const Profile *profile, const Suspect *suspect) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(BlamedLine));
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Blame *blame = &g_array_index(suspect->blames, Blame, i);
        BlamedLine line = {location_of_instruction(profile, blame->spot->instruction), blame->spot,
                           blame->cycles};
        g_array_append_val(lines, line);
    }
    g_array_sort(lines, compare_cycles);
    g_array_sort(lines, compare_lines);
    BlamedLine *all = (BlamedLine *)(void *)lines->data;
    guint count = 0;
    for (guint i = 0; i < lines->len; i++) {
        if (count && !compare_lines(&all[count - 1], &all[i]))
            all[count - 1].cycles += all[i].cycles;
        else
            all[count++] = all[i];
    }
    g_array_sort(g_array_set_size(lines, count), compare_cycles);
    return lines;
}

void locate_finding(const Spots *spots, Suspect *suspect, Finding *finding) {
    g_autoptr(GArray) lines = blamed_lines(spots->profile, suspect);
    const BlamedLine *first = &g_array_index(lines, BlamedLine, 0);
    suspect->lead = first->spot;
    finding->location = first->location;
    finding->data = first->spot->data;
    for (guint i = 1; i < MIN(lines->len, FINDING_MAX_OTHER_LINES + 1); i++)
        if (first[i].cycles >= suspect->cycles / 20)
            finding->other_lines[finding->other_line_count++] = first[i].location;
}

bool location_is_users(const Profile *profile, FindingLocation location) {
    const ProfileFunction *function = profile_function(profile, location.function);
    const char *binary = profile_binary(profile, function->binary)->path;
    return file_is_users(profile, location.file) && !binary_is_system(binary);
}

// The caller is the user's last line on the costliest of the paths into the function.
bool locate_caller(Profile *profile, Finding *finding, GError **error) {
    if (!profile->has_paths || location_is_users(profile, finding->location)) return true;
    uint32_t event = (uint32_t)MAX(0, selection_find_event(profile, "cycles")), best = 0;
    if (!profile_load(profile, PROFILE_PATHS, &event, 1, error)) return false;
    for (uint32_t id = 1; id < profile->paths.count; id++)
        if (profile_path(profile, id)->function == finding->location.function &&
            profile_cost(&profile->paths, id, event) > profile_cost(&profile->paths, best, event))
            best = id;
    for (; best && !finding->caller.line; best = profile_path(profile, best)->parent) {
        FindingLocation call =
            location_of_instruction(profile, profile_path(profile, best)->instruction);
        if (location_is_users(profile, call)) finding->caller = call;
    }
    return true;
}
