#include "format/callgrind/write.h"

#include "base/text.h"
#include "format/callgrind/valgrind_events.h"

#include <inttypes.h>
#include <string.h>

// A row of the profile's sites or calls, by where it stands in the file.
typedef struct {
    uint32_t function, file, line;
    uint32_t is_call, callee;
    uint32_t jump; // its index among the style's, plus 1; or 0
    uint32_t id;
    uint64_t address;
} CostEntry;

typedef enum { BINARY_NAME, FILE_NAME, FUNCTION_NAME, NAME_KIND_COUNT } WrittenNameKind;

typedef struct {
    const Profile *profile;
    bool is_callgrind, has_addresses;
    CallgrindStyle style;
    GString *out;
    uint32_t events[PROFILE_MAX_EVENTS], event_count;
    GHashTable *numbers[NAME_KIND_COUNT]; // name -> the number that abbreviates it
} CallgrindWriter;

static void append_text(CallgrindWriter *writer, const char *before, const char *text) {
    g_autofree char *printable = text_printable(text);
    g_string_append_printf(writer->out, "%s%s\n", before, printable);
}

// Writes "key=(7) name" the first time, and "key=(7)" from then on.
static void append_name(CallgrindWriter *writer, const char *key, WrittenNameKind kind,
                        uint32_t id) {
    const char *name = kind == BINARY_NAME ? profile_binary(writer->profile, id)->path
                       : kind == FILE_NAME ? profile_file(writer->profile, id)->path
                                           : profile_function(writer->profile, id)->name;
    if (!id || !*name) name = "???";
    g_string_append(writer->out, key);
    if (!writer->is_callgrind || writer->style.repeats_names) return append_text(writer, "=", name);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->numbers[kind], name));
    if (number) return g_string_append_printf(writer->out, "=(%u)\n", number);
    number = g_hash_table_size(writer->numbers[kind]) + 1;
    g_hash_table_insert(writer->numbers[kind], (char *)name, GUINT_TO_POINTER(number));
    g_string_append_printf(writer->out, "=(%u)", number);
    append_text(writer, " ", name);
}

// The format's names are letters and digits: dTLB-load-misses becomes dTLBLoadMisses.
static char *short_name(const char *name, GHashTable *taken) {
    GString *text = g_string_new(valgrind_event_name(name));
    for (const char *at = text->len ? "" : name; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(text,
                              at > name && !g_ascii_isalnum(at[-1]) ? g_ascii_toupper(*at) : *at);
    if (!g_ascii_isalpha(*text->str)) g_string_prepend_c(text, 'E');
    while (g_hash_table_contains(taken, text->str)) g_string_append_c(text, 'X');
    g_hash_table_add(taken, text->str);
    return g_string_free(text, false);
}

// Valgrind's events come in its order. The NULL that ends its list matches all the others.
static void order_events(CallgrindWriter *writer, const uint32_t *events, uint32_t count) {
    for (const ValgrindEvent *known = valgrind_events;; known++) {
        for (uint32_t i = 0; i < count; i++)
            if (valgrind_event_name(profile_event(writer->profile, events[i])->name) ==
                known->valgrind)
                writer->events[writer->event_count++] = events[i];
        if (!known->valgrind) return;
    }
}

static GStrv short_names(const CallgrindWriter *writer) {
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    GStrv names = g_new0(char *, writer->event_count + 1);
    for (uint32_t i = 0; i < writer->event_count; i++)
        names[i] = short_name(profile_event(writer->profile, writer->events[i])->name, taken);
    return names;
}

static void append_header(CallgrindWriter *writer) {
    const Profile *profile = writer->profile;
    if (writer->is_callgrind) g_string_append(writer->out, CALLGRIND_FILE_START);
    if (*profile->cpu_model) append_text(writer, "desc: CPU: ", profile->cpu_model);
    g_autofree char *warnings = warnings_joined(&profile->warnings);
    if (profile->warnings.incomplete) append_text(writer, "desc: " CALLGRIND_INCOMPLETE, warnings);
    append_text(writer, "cmd: ", *profile->command ? profile->command : "???");
    g_auto(GStrv) names = short_names(writer);
    for (uint32_t i = 0; writer->is_callgrind && i < writer->event_count; i++) {
        const ProfileEvent *event = profile_event(profile, writer->events[i]);
        g_autofree char *line =
            g_strdup_printf("%s : %s (%s)", names[i], event->name, origin_name(event->origin));
        append_text(writer, "event: ", line);
    }
}

static void append_columns(CallgrindWriter *writer) {
    if (writer->is_callgrind)
        append_text(writer, "positions: ",
                    !writer->has_addresses      ? "line"
                    : writer->style.omits_lines ? "instr"
                                                : "instr line");
    g_auto(GStrv) names = short_names(writer);
    g_autofree char *events = g_strjoinv(" ", names);
    append_text(writer, "events: ", events);
}

// Callgrind's readers take missing costs for 0, and some of Cachegrind's want them all.
static void append_costs(CallgrindWriter *writer, const uint64_t *costs, bool all) {
    uint32_t count = writer->event_count;
    while (!all && count > 1 && !costs[count - 1]) count--;
    for (uint32_t i = 0; i < count; i++) {
        if (costs[i])
            g_string_append_printf(writer->out, " %" PRIu64, costs[i]);
        else
            g_string_append(writer->out, " 0");
    }
    g_string_append_c(writer->out, '\n');
}

static void append_totals(CallgrindWriter *writer, const char *key) {
    uint64_t totals[PROFILE_MAX_EVENTS];
    for (uint32_t i = 0; i < writer->event_count; i++)
        totals[i] = profile_event(writer->profile, writer->events[i])->total;
    g_string_append(writer->out, key);
    append_costs(writer, totals, true);
}

static void add_entry(CallgrindWriter *writer, GArray *entries, uint32_t instruction,
                      CostEntry entry) {
    const ProfileInstruction *at = profile_instruction(writer->profile, instruction);
    entry.file = profile_location(writer->profile, at->location)->file;
    entry.line = profile_location(writer->profile, at->location)->line;
    entry.address = writer->is_callgrind ? at->address : 0;
    if (!entry.is_call) entry.function = at->function;
    writer->has_addresses |= entry.address != 0;
    g_array_append_val(entries, entry);
}

static int compare_entries(const void *first, const void *second) {
    const CostEntry *a = first, *b = second;
    const uint64_t keys[][2] = {{a->function, b->function}, {a->address, b->address},
                                {a->file, b->file},         {a->line, b->line},
                                {a->is_call, b->is_call},   {a->callee, b->callee},
                                {a->jump, b->jump}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1]) return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static GArray *sorted_entries(CallgrindWriter *writer) {
    const Profile *profile = writer->profile;
    GArray *entries = g_array_new(false, false, sizeof(CostEntry));
    for (uint32_t id = 0; id < profile->sites.count; id++)
        add_entry(writer, entries, profile_site(profile, id)->instruction, (CostEntry){.id = id});
    for (uint32_t id = 1; writer->is_callgrind && id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        add_entry(writer, entries, call->instruction,
                  (CostEntry){call->caller, .is_call = true, .callee = call->callee, .id = id});
    }
    for (guint i = 0; writer->style.jumps && i < writer->style.jumps->len; i++)
        add_entry(writer, entries, g_array_index(writer->style.jumps, CallgrindJump, i).source,
                  (CostEntry){.jump = i + 1});
    g_array_sort(entries, compare_entries);
    return entries;
}

// Names whatever differs from the last entry that was written. "fi" and "fe" go into and out of the
// file of an inlined function.
static void append_location_names(CallgrindWriter *writer, const CostEntry *entry,
                                  const CostEntry *last) {
    const ProfileFunction *function = profile_function(writer->profile, entry->function);
    bool is_new = !last || last->function != entry->function;
    if (!writer->is_callgrind) {
        if (!last || last->file != entry->file) append_name(writer, "fl", FILE_NAME, entry->file);
        if (is_new || last->file != entry->file)
            append_name(writer, "fn", FUNCTION_NAME, entry->function);
        return;
    }
    if (is_new) {
        g_string_append_c(writer->out, '\n');
        append_name(writer, "ob", BINARY_NAME, function->binary);
        append_name(writer, "fl", FILE_NAME, function->file);
        append_name(writer, "fn", FUNCTION_NAME, entry->function);
    }
    if (entry->file != (is_new ? function->file : last->file))
        append_name(writer, entry->file == function->file ? "fe" : "fi", FILE_NAME, entry->file);
}

static void append_position(CallgrindWriter *writer, uint64_t address, uint32_t line) {
    if (writer->has_addresses) g_string_append_printf(writer->out, "0x%" PRIx64, address);
    if (writer->has_addresses && writer->style.omits_lines) return;
    g_string_append_printf(writer->out, writer->has_addresses ? " %u" : "%u", line);
}

// A count that is not known is written as 1, since to callgrind_annotate calls=0 means that the
// costs are the caller's own.
static void append_call(CallgrindWriter *writer, uint32_t id, uint64_t count) {
    const ProfileFunction *callee = profile_function(writer->profile, id);
    append_name(writer, "cob", BINARY_NAME, callee->binary);
    append_name(writer, "cfi", FILE_NAME, callee->file);
    append_name(writer, "cfn", FUNCTION_NAME, id);
    g_string_append_printf(writer->out, "calls=%" PRIu64 " ", MAX(count, 1));
    append_position(writer, callee->address, callee->line);
    g_string_append_c(writer->out, '\n');
}

static void append_jump(CallgrindWriter *writer, const CostEntry *entry) {
    const CallgrindJump *jump = &g_array_index(writer->style.jumps, CallgrindJump, entry->jump - 1);
    const ProfileInstruction *target = profile_instruction(writer->profile, jump->target);
    const ProfileLocation *location = profile_location(writer->profile, target->location);
    if (location->file != entry->file) append_name(writer, "jfi", FILE_NAME, location->file);
    if (jump->runs)
        g_string_append_printf(writer->out, "jcnd=%" PRIu64 "/%" PRIu64 " ", jump->taken,
                               jump->runs);
    else
        g_string_append_printf(writer->out, "jump=%" PRIu64 " ", jump->taken);
    append_position(writer, target->address, location->line);
    g_string_append_c(writer->out, '\n');
    append_position(writer, entry->address, entry->line);
    g_string_append(writer->out, " \n");
}

// Writes one line for equal entries, which are those of different threads, if they cost anything.
static bool append_entries(CallgrindWriter *writer, const CostEntry *entry, const CostEntry *end,
                           const CostEntry *last) {
    if (entry->jump) {
        append_location_names(writer, entry, last);
        append_jump(writer, entry);
        return true;
    }
    const Profile *profile = writer->profile;
    const ProfileTable *table = entry->is_call ? &profile->calls : &profile->sites;
    uint64_t costs[PROFILE_MAX_EVENTS], count = 0, any = 0;
    for (uint32_t i = 0; i < writer->event_count; i++) {
        costs[i] = 0;
        for (const CostEntry *part = entry; part < end; part++)
            any |= costs[i] += profile_cost(table, part->id, writer->events[i]);
    }
    for (const CostEntry *part = entry; entry->is_call && part < end; part++)
        count += profile_call(profile, part->id)->count;
    if (!any && !count) return false;
    append_location_names(writer, entry, last);
    if (entry->is_call) append_call(writer, entry->callee, count);
    append_position(writer, entry->address, entry->line);
    append_costs(writer, costs, !writer->is_callgrind);
    return true;
}

static void append_body(CallgrindWriter *writer) {
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++)
        writer->numbers[kind] = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) entries = sorted_entries(writer);
    append_columns(writer);
    if (writer->is_callgrind) append_totals(writer, "summary:");
    const CostEntry *entry = &g_array_index(entries, CostEntry, 0), *end = entry + entries->len;
    for (const CostEntry *next = entry, *last = NULL; entry < end; entry = next) {
        while (next < end && compare_entries(entry, next) == 0) next++;
        if (append_entries(writer, entry, next, last)) last = entry;
    }
    append_totals(writer, writer->is_callgrind ? "\ntotals:" : "summary:");
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++) g_hash_table_unref(writer->numbers[kind]);
}

bool callgrind_write(Profile *profile, const uint32_t *events, uint32_t event_count,
                     CallgrindDialect dialect, GString *out, GError **error) {
    ProfileParts parts = PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS | PROFILE_SITES | PROFILE_CALLS;
    if (!profile_load(profile, parts, events, event_count, error)) return false;
    CallgrindWriter writer = {profile, dialect == DIALECT_CALLGRIND, .out = out};
    order_events(&writer, events, event_count);
    append_header(&writer);
    append_body(&writer);
    return true;
}

void callgrind_write_costs(const Profile *profile, CallgrindStyle style, GString *out) {
    CallgrindWriter writer = {profile, style.dialect == DIALECT_CALLGRIND, .style = style,
                              .out = out};
    for (; writer.event_count < profile->events.count; writer.event_count++)
        writer.events[writer.event_count] = writer.event_count;
    append_body(&writer);
}
