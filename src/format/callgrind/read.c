// This file splits the text into lines, reads the headers, and checks the whole at the end.
#include "format/callgrind/read.h"

#include "base/text.h"
#include "format/callgrind/body.h"
#include "format/callgrind/write.h"
#include "profile/builder.h"
#include "profile/finish.h"

#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

// What a file says that its costs add up to, over all its parts.
typedef struct {
    bool is_stated;
    uint64_t costs[PROFILE_MAX_EVENTS];
} StatedCosts;

typedef struct {
    Profile *profile;
    CallgrindScanner scanner;
    CallgrindBody *body;

    // From the header lines so far.
    ProfileThread thread;
    const char *creator;
    GString *caches; // their descriptions, which become the profile's CPU model
    StatedCosts summary, totals;
} CallgrindParser;

// After any blank lines and comments, a file begins with a header line that the format defines.
bool callgrind_matches(const char *head, size_t size_bytes) {
    g_autofree char *text = g_strndup(head, size_bytes);
    return g_regex_match_simple(
        "\\A(\xef\xbb\xbf)?(\\s|#[^\r\n]*+|====[^\r\n]*+)*"
        "(# callgrind format|(version|creator|pid|cmd|part|desc|positions|events?):)",
        text, G_REGEX_RAW, 0);
}

static char **words_of(const char *text) {
    return g_regex_split_simple("[ \t]+", text, G_REGEX_RAW, 0);
}

// Valgrind's tools simulate. Of other tools' numbers, nothing is known.
static Origin origin_of(const CallgrindParser *parser, const char *first_event) {
    return g_str_has_prefix(parser->creator, "callgrind") || strcmp(first_event, "Ir") == 0
               ? ORIGIN_SIMULATED
               : ORIGIN_IMPORTED;
}

static bool read_events(CallgrindParser *parser, const char *value) {
    g_auto(GStrv) names = words_of(value);
    parser->scanner.event_count = 0;
    for (char **name = names; *name; name++) {
        int known = profile_find_event(parser->profile, *name);
        if (known < 0 && parser->profile->events.count == PROFILE_MAX_EVENTS)
            return callgrind_fail(&parser->scanner, "more than %d events", PROFILE_MAX_EVENTS);
        for (uint32_t i = 0; i < parser->scanner.event_count; i++)
            if ((int)parser->scanner.events[i] == known)
                return callgrind_fail(&parser->scanner, "the event '%.40s' is listed twice", *name);
        parser->scanner.events[parser->scanner.event_count++] =
            profile_add_event(parser->profile, *name, origin_of(parser, names[0]));
    }
    return parser->scanner.event_count ||
           callgrind_fail(&parser->scanner, "'events:' names no event");
}

static bool read_positions(CallgrindParser *parser, const char *value) {
    g_auto(GStrv) names = words_of(value);
    guint count = g_strv_length(names);
    if (!count || count > CALLGRIND_MAX_POSITIONS)
        return callgrind_fail(&parser->scanner,
                              "'positions:' needs one to three of instr, bb and line");
    parser->scanner.position_count = (int)count;
    parser->scanner.address_position = parser->scanner.line_position = CALLGRIND_NO_POSITION;
    for (int i = 0; names[i]; i++) {
        if (strcmp(names[i], "line") == 0)
            parser->scanner.line_position = i;
        else if (strcmp(names[i], "instr") == 0 || strcmp(names[i], "addr") == 0)
            parser->scanner.address_position = i;
        else if (strcmp(names[i], "bb") != 0)
            return callgrind_fail(&parser->scanner, "the position '%.40s' is not instr, bb or line",
                                  names[i]);
    }
    return true;
}

static bool read_stated(CallgrindParser *parser, const char *value, StatedCosts *stated) {
    uint64_t costs[PROFILE_MAX_EVENTS];
    if (!callgrind_costs(&parser->scanner, value, costs)) return false;
    for (uint32_t i = 0; i < parser->scanner.event_count; i++)
        stated->costs[parser->scanner.events[i]] += costs[i];
    stated->is_stated = true;
    return true;
}

static bool read_id(CallgrindParser *parser, const char *value, uint32_t *id) {
    uint64_t number;
    if (!callgrind_number(&parser->scanner, &value, &number)) return false;
    *id = (uint32_t)number;
    callgrind_body_set_thread(parser->body, parser->thread);
    return true;
}

static void read_command(CallgrindParser *parser, const char *value) {
    g_autofree char *program = g_strndup(value, strcspn(value, " "));
    g_autofree char *name = g_path_get_basename(program);
    parser->profile->command = profile_text(parser->profile, value);
    parser->thread.name = *program ? profile_text(parser->profile, name) : parser->thread.name;
    callgrind_body_set_thread(parser->body, parser->thread);
}

// Keeps such as "D1 cache: 32768 B, 64 B, 8-way associative", from the first part, and the warnings
// of an incomplete profile that was exported.
static void read_description(CallgrindParser *parser, const char *value) {
    if (g_str_has_prefix(value, CALLGRIND_INCOMPLETE))
        warnings_add_incomplete(&parser->profile->warnings, "%s",
                                value + strlen(CALLGRIND_INCOMPLETE));
    g_auto(GStrv) words = words_of(value);
    if (parser->scanner.event_count || g_strv_length(words) < 3 || strcmp(words[1], "cache:") != 0)
        return;
    g_autofree char *text = g_strjoinv(" ", words);
    g_string_append_printf(parser->caches, "%s%s", parser->caches->len ? "; " : "", text);
}

static bool read_header_line(CallgrindParser *parser, const char *key, const char *value) {
    if (strcmp(key, "events") == 0) return read_events(parser, value);
    if (strcmp(key, "positions") == 0) return read_positions(parser, value);
    if (strcmp(key, "summary") == 0) return read_stated(parser, value, &parser->summary);
    if (strcmp(key, "totals") == 0) return read_stated(parser, value, &parser->totals);
    if (strcmp(key, "pid") == 0) return read_id(parser, value, &parser->thread.pid);
    if (strcmp(key, "thread") == 0) return read_id(parser, value, &parser->thread.tid);
    if (strcmp(key, "version") == 0 && g_ascii_strtoull(value, NULL, 10) > 1)
        return callgrind_fail(&parser->scanner,
                              "this is version %.20s of the format, newer than the "
                              "version 1 that misscope reads",
                              value);
    if (strcmp(key, "cmd") == 0) read_command(parser, value);
    if (strcmp(key, "desc") == 0) read_description(parser, value);
    if (strcmp(key, "creator") == 0) parser->creator = profile_text(parser->profile, value);
    return true;
}

static bool read_line(CallgrindParser *parser, char *line) {
    if (!*line || *line == '#' || g_str_has_prefix(line, "====")) return true;
    if (g_ascii_isdigit(*line) || strchr("+-*", *line))
        return callgrind_body_read_costs(parser->body, line);
    if (!callgrind_body_end_entry(parser->body))
        return callgrind_fail(&parser->scanner, "a line of costs must follow 'calls='");
    char *end = line;
    while (g_ascii_isalnum(*end) || *end == '_' || *end == '-') end++;
    char separator = *end;
    if (separator != '=' && separator != ':')
        return callgrind_fail(&parser->scanner,
                              "expected costs, 'key=' or 'key:', and found '%.40s'", line);
    *end++ = '\0';
    for (char *letter = line; *letter; letter++) *letter = g_ascii_tolower(*letter);
    const char *value = g_strchug(end);
    return separator == '=' ? callgrind_body_read_key(parser->body, line, value)
                            : read_header_line(parser, line, value);
}

static bool read_lines(CallgrindParser *parser, const char *at, const char *end) {
    g_autoptr(GString) line = g_string_new(NULL);
    while (at < end) {
        const char *stop = at;
        while (stop < end && *stop != '\n' && *stop != '\r' && *stop) stop++;
        parser->scanner.line_number++;
        if (stop < end && !*stop)
            return callgrind_fail(&parser->scanner, "a NUL byte: the file is damaged");
        g_string_append_len(g_string_truncate(line, 0), at, stop - at);
        if (!read_line(parser, g_strstrip(line->str))) return false;
        bool is_crlf = end - stop > 1 && stop[0] == '\r' && stop[1] == '\n';
        at = stop == end ? end : stop + (is_crlf ? 2 : 1);
    }
    if (!callgrind_body_end_entry(parser->body))
        return callgrind_fail(&parser->scanner, "the file is truncated after 'calls='");
    return parser->scanner.event_count ||
           callgrind_fail(&parser->scanner,
                          "the file ends with no 'events:' line, so it is truncated or "
                          "not a callgrind profile");
}

// Compares an event's costs with what the file says that they add up to. The format lets a summary
// be more than the lines hold. Its other readers then show the summary, so the rest is added as
// unknown.
static bool apply_stated(CallgrindParser *parser, uint32_t event) {
    Profile *profile = parser->profile;
    const char *name = profile_event(profile, event)->name;
    uint64_t sum = profile_event(profile, event)->total, summary = parser->summary.costs[event];
    if (parser->totals.is_stated && parser->totals.costs[event] != sum)
        warnings_add(&profile->warnings,
                     "The file may be damaged: it gives a total of %s %s, but its "
                     "lines add up to %s.",
                     text_thousands(parser->totals.costs[event]).text, name,
                     text_thousands(sum).text);
    else if (summary && summary < sum)
        profile_add_note(profile, "The file's summary says %s %s, but its lines add up to %s.",
                         text_thousands(summary).text, name, text_thousands(sum).text);
    if (summary <= sum) return true;
    if (!parser->totals.is_stated && g_str_has_prefix(parser->creator, "callgrind"))
        return callgrind_fail(&parser->scanner, "the file is truncated: it ends after %s of %s %s",
                              text_thousands(sum).text, text_thousands(summary).text, name);
    profile_attribute(profile, 0, event, summary - sum);
    profile_add_note(profile,
                     "%s %s of the file's summary are on none of its lines, and are "
                     "shown as [unknown].",
                     text_thousands(summary - sum).text, name);
    return true;
}

// Cachegrind lists a function under every file that was inlined into it. Its own file is taken to
// be the one that most of its lines are in, which Boyer and Moore's majority vote finds in one
// pass.
static void elect_files(Profile *profile) {
    g_autofree uint32_t *votes = g_new0(uint32_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const ProfileLocation *location = profile_location(profile, id);
        ProfileFunction *function = profile_table_row(&profile->functions, location->function);
        uint32_t *margin = &votes[location->function];
        if (!*margin) function->file = location->file;
        *margin = function->file == location->file ? *margin + 1 : *margin - 1;
    }
}

// The format does not say where a function is defined, so its lowest line stands for that.
static void find_first_lines(Profile *profile) {
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const ProfileLocation *location = profile_location(profile, id);
        ProfileFunction *function = profile_table_row(&profile->functions, location->function);
        if (location->line && location->file == function->file &&
            (!function->line || location->line < function->line))
            function->line = location->line;
    }
}

// callgrind_annotate takes the costs after calls=0 for the caller's own. Where the file states no
// total to settle the matter, this follows it, and says what difference that makes.
static void attribute_uncounted_calls(Profile *profile, uint32_t event) {
    uint64_t before = profile_event(profile, event)->total;
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        uint64_t cost = profile_cost(&profile->calls, id, event);
        if (call->count || cost > UINT64_MAX - profile_event(profile, event)->total) continue;
        ProfileSite site = {call->thread, call->instruction, 0};
        profile_attribute(profile, profile_add_site(profile, &site), event, cost);
    }
    if (profile_event(profile, event)->total > before)
        profile_add_note(profile,
                         "As in callgrind_annotate, costs after calls=0 count as the caller's own. "
                         "If they are calls that were not counted, as pprof means them, Self is "
                         "too high and the total is %s %s.",
                         text_thousands(before).text, profile_event(profile, event)->name);
}

static bool finish(CallgrindParser *parser) {
    Profile *profile = parser->profile;
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (!apply_stated(parser, event)) return false;
    bool is_cachegrind = !*parser->creator && profile->calls.count == 1;
    if (is_cachegrind) elect_files(profile);
    bool states_total = parser->summary.is_stated || parser->totals.is_stated;
    if (is_cachegrind && !states_total)
        warnings_add(&profile->warnings, "The file has no summary line, so it may be truncated.");
    find_first_lines(profile);
    profile->count_source = profile_text(profile, is_cachegrind ? "cachegrind" : "callgrind");
    profile->cpu_model = profile_text(profile, parser->caches->str);
    profile_finish(profile);
    for (uint32_t event = 0; !states_total && event < profile->events.count; event++)
        attribute_uncounted_calls(profile, event);
    return true;
}

Profile *callgrind_parse(const char *text, size_t size_bytes, const char *name, GError **error) {
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GString) caches = g_string_new(NULL);
    CallgrindParser parser = {
        .profile = profile,
        // Until a header says otherwise, the only position is the line.
        .scanner = {name, .error = error, .position_count = 1,
                    .address_position = CALLGRIND_NO_POSITION, .line_position = 0},
        .thread = *profile_thread(profile, 0),
        .creator = "",
        .caches = caches,
    };
    g_autoptr(CallgrindBody) body = parser.body = callgrind_body_new(profile, &parser.scanner);
    size_t start = strlen(byte_order_mark);
    if (size_bytes < start || memcmp(text, byte_order_mark, start) != 0) start = 0;
    bool is_read = read_lines(&parser, text + start, text + size_bytes) && finish(&parser);
    return is_read ? g_steal_pointer(&profile) : NULL;
}

Profile *callgrind_read(const char *path, GError **error) {
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error)) return NULL;
    return callgrind_parse(text, size, path, error);
}
