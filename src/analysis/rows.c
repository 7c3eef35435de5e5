#include "analysis/rows.h"

#include "analysis/call_tree.h"
#include "analysis/users_code.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *perf_names[2];
    SortKeys key;
} key_names[] = {
    {"symbol", {"sym"}, KEY_SYMBOL},
    {"line", {"srcline"}, KEY_LINE},
    {"dso", {NULL}, KEY_DSO},
    {"thread", {"tid", "pid"}, KEY_THREAD},
    {"process", {"tgid"}, KEY_PROCESS},
    {"object", {"symbol_daddr"}, KEY_OBJECT},
    {"command", {"comm"}, KEY_COMMAND},
    {"file", {"srcfile"}, KEY_FILE},
    {"inlined", {NULL}, KEY_INLINED},
    {"address", {"addr"}, KEY_ADDRESS},
    {"cacheline", {"dcacheline"}, KEY_CACHELINE},
};

static bool add_key(const char *name, SortKeys *keys, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(key_names); i++) {
        if (strcmp(name, key_names[i].name) == 0 || !g_strcmp0(name, key_names[i].perf_names[0]) ||
            !g_strcmp0(name, key_names[i].perf_names[1])) {
            *keys |= key_names[i].key;
            return true;
        }
        g_string_append_printf(known, "%s%s", i ? ", " : "", key_names[i].name);
    }
    return error_set(error, ERROR_BAD_INPUT, "there is no sort key '%s'; the keys are %s", name,
                     known->str);
}

bool sort_keys_parse(const char *list, SortKeys *keys, GError **error) {
    g_autofree char *lower = g_ascii_strdown(list && *list ? list : "symbol", -1);
    g_auto(GStrv) names = g_strsplit(lower, ",", -1);
    *keys = 0;
    for (char **name = names; *name; name++)
        if (!add_key(g_strstrip(*name), keys, error)) return false;
    return true;
}

// A row in the making. Its key is compared byte by byte, so it must have no padding.
typedef struct {
    struct {
        const char *command, *symbol;
        uint64_t address;
        uint32_t pid, tid, binary, function, file, line, data, unused;
    } key;
    uint32_t thread; // the one to name the row by
    bool has_thread, has_several_commands;
    uint32_t hottest_function, hottest_inlined;
    uint64_t hottest_cost, samples, calls;
} RowGroup;

typedef struct {
    const Profile *profile;
    const Selection *selection;
    SortKeys keys;
    ProfileTable groups; // a column for each event's self cost, then one for its children
    // By location, or NULL where they do not apply.
    uint32_t *charged;  // the location to group by
    uint32_t *selected; // the innermost inlined function around it that is selected, or 0
} RowGrouping;

static const ProfileLocation *location_to_group_by(const RowGrouping *grouping, uint32_t id) {
    return profile_location(grouping->profile, grouping->charged ? grouping->charged[id] : id);
}

static void set_code_key(RowGroup *group, const RowGrouping *grouping,
                         ProfileInstruction instruction) {
    const Profile *profile = grouping->profile;
    SortKeys keys = grouping->keys;
    const ProfileFunction *function = profile_function(profile, instruction.function);
    if (keys & (KEY_DSO | KEY_SYMBOL | KEY_INLINED | KEY_LINE | KEY_ADDRESS))
        group->key.binary = function->binary;
    if (keys & (KEY_SYMBOL | KEY_ADDRESS)) {
        group->key.function = instruction.function;
        group->key.symbol = function->name;
    }
    if (keys & KEY_ADDRESS) group->key.address = instruction.address;
    if (!(keys & (KEY_INLINED | KEY_FILE | KEY_LINE | KEY_ADDRESS))) return;
    const ProfileLocation *location = location_to_group_by(grouping, instruction.location);
    if (location->function) function = profile_function(profile, location->function);
    if (keys & KEY_INLINED || (keys & KEY_LINE && !group->key.symbol)) {
        group->key.symbol = function->name;
        group->hottest_inlined = location->inlined_at ? location->function : 0;
    }
    bool by_line = keys & (KEY_LINE | KEY_ADDRESS);
    group->key.file = by_line || keys & KEY_FILE ? location->file : function->file;
    group->key.line = by_line ? location->line : keys & KEY_FILE ? 0 : function->line;
}

// A process or a thread is named after its last exec, and a process after its main thread.
static void note_thread(RowGroup *group, const Profile *profile, uint32_t id) {
    const ProfileThread *thread = profile_thread(profile, id);
    const ProfileThread *named = profile_thread(profile, group->thread);
    bool is_main = thread->pid == thread->tid, named_is_main = named->pid == named->tid;
    group->has_several_commands |= group->has_thread && thread->name != named->name;
    if (!group->has_thread || (is_main == named_is_main ? id > group->thread : is_main))
        group->thread = id;
    group->has_thread = true;
}

// Adds a row of a table of costs to its group. Returns that, or NULL if there was nothing to add.
static RowGroup *add_costs(RowGrouping *grouping, const ProfileTable *table, uint32_t id,
                           ProfileSite site, ProfileInstruction instruction,
                           uint32_t first_column) {
    const Selection *selection = grouping->selection;
    bool has_cost = false;
    for (uint32_t i = 0; i < selection->event_count && !has_cost; i++)
        has_cost = profile_cost(table, id, selection->events[i]);
    if (!has_cost || !selection_has_thread(selection, site.thread)) return NULL;
    uint32_t inlined = 0;
    if (!selection_has_function(selection, instruction.function)) {
        inlined = grouping->selected ? grouping->selected[instruction.location] : 0;
        if (!inlined) return NULL;
        if (grouping->keys & KEY_SYMBOL) instruction.function = inlined;
    }
    const ProfileThread *thread = profile_thread(grouping->profile, site.thread);
    RowGroup wanted = {.hottest_function = instruction.function,
                       .hottest_inlined = grouping->keys & KEY_SYMBOL ? inlined : 0};
    if (grouping->keys & KEY_COMMAND) wanted.key.command = thread->name;
    if (grouping->keys & (KEY_PROCESS | KEY_THREAD)) wanted.key.pid = thread->pid;
    if (grouping->keys & KEY_THREAD) wanted.key.tid = thread->tid;
    if (grouping->keys & KEY_OBJECT) wanted.key.data = site.data;
    set_code_key(&wanted, grouping, instruction);
    uint32_t found = profile_table_intern(&grouping->groups, &wanted);
    for (uint32_t i = 0; i < selection->event_count; i++)
        profile_table_add(&grouping->groups, found, first_column + i,
                          profile_cost(table, id, selection->events[i]));
    RowGroup *group = profile_table_row(&grouping->groups, found);
    note_thread(group, grouping->profile, site.thread);
    uint64_t cost = profile_cost(table, id, selection->events[0]);
    if (table == &grouping->profile->sites && cost > group->hottest_cost) {
        group->hottest_cost = cost;
        group->hottest_function = wanted.hottest_function;
        group->hottest_inlined = wanted.hottest_inlined;
    }
    return group;
}

static void add_sites(RowGrouping *grouping) {
    const Profile *profile = grouping->profile;
    uint32_t event = grouping->selection->events[0];
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        const ProfileInstruction *instruction = profile_instruction(profile, site->instruction);
        RowGroup *group = add_costs(grouping, &profile->sites, id, *site, *instruction, 0);
        if (group) group->samples += profile_site_samples(profile, id, event);
    }
}

static void add_function_totals(RowGrouping *grouping) {
    const Profile *profile = grouping->profile;
    for (uint32_t id = 0; id < profile->totals.count; id++) {
        const ProfileTotal *total = profile_total(profile, id);
        add_costs(grouping, &profile->totals, id, (ProfileSite){.thread = total->thread},
                  (ProfileInstruction){.function = total->function},
                  grouping->selection->event_count);
    }
}

// The profile has no totals of inlined functions, so those that are selected get theirs from trees.
static bool add_inlined_totals(RowGrouping *grouping, Profile *profile, GError **error) {
    const Selection *selection = grouping->selection;
    for (uint32_t i = 0; i < selection->event_count; i++) {
        Selection one = *selection;
        one.events[0] = selection->events[i];
        g_autoptr(CallTree) tree = call_tree_new(profile, &one, error);
        if (!tree) return false;
        for (uint32_t id = 1; id < profile->functions.count; id++) {
            if (!selection_has_function(selection, id) || profile_function(profile, id)->address)
                continue;
            const TreeNode *root = call_tree_of(tree, id, TREE_CALLEES);
            if (!root->is_inlined || !root->cost) continue;
            RowGroup wanted = {.hottest_function = id, .hottest_inlined = id};
            set_code_key(&wanted, grouping, (ProfileInstruction){.function = id});
            profile_table_add(&grouping->groups, profile_table_intern(&grouping->groups, &wanted),
                              selection->event_count + i, root->cost);
        }
    }
    return true;
}

static void count_calls(RowGrouping *grouping) {
    const Profile *profile = grouping->profile;
    g_autofree uint64_t *calls = g_new0(uint64_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        if (selection_has_thread(grouping->selection, call->thread))
            calls[call->callee] += call->count;
    }
    for (uint32_t id = 0; id < grouping->groups.count; id++) {
        RowGroup *group = profile_table_row(&grouping->groups, id);
        group->calls = calls[group->key.function];
    }
}

// A function's call of itself is left out: its cost is that of the function's other lines.
static void add_calls_made(RowGrouping *grouping) {
    const Profile *profile = grouping->profile;
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        if (call->instruction && call->caller != call->callee)
            add_costs(grouping, &profile->calls, id, (ProfileSite){.thread = call->thread},
                      *profile_instruction(profile, call->instruction),
                      grouping->selection->event_count);
    }
}

typedef enum { CHILDREN_NONE, CHILDREN_OF_FUNCTIONS, CHILDREN_OF_CALLS } ChildrenKind;

static ChildrenKind children_for(const Profile *profile, SortKeys keys) {
    if (!profile->has_calls || keys & KEY_OBJECT) return CHILDREN_NONE;
    if (keys & (KEY_LINE | KEY_ADDRESS)) return CHILDREN_OF_CALLS;
    return keys & KEY_SYMBOL && !(keys & (KEY_INLINED | KEY_FILE)) ? CHILDREN_OF_FUNCTIONS
                                                                   : CHILDREN_NONE;
}

static Row row_of_group(const RowGrouping *grouping, const RowGroup *group) {
    const Profile *profile = grouping->profile;
    Row row = {
        .pid = group->key.pid,
        .tid = group->key.tid,
        .binary = group->key.binary,
        .symbol = group->key.symbol,
        .function = group->key.symbol ? group->hottest_function : 0,
        .inlined = group->hottest_inlined,
        .file = group->key.file,
        .line = group->key.line,
        .address = group->key.address,
        .data = group->key.data,
        .samples = group->samples,
        .calls = group->calls,
    };
    if (!group->has_thread)
        row.command = "";
    else if (!group->has_several_commands || grouping->keys & (KEY_PROCESS | KEY_THREAD))
        row.command = profile_thread(profile, group->thread)->name;
    if (grouping->keys & (KEY_INLINED | KEY_FILE | KEY_LINE | KEY_ADDRESS)) return row;
    bool of_data = !row.symbol;
    row.file = of_data ? profile_data(profile, row.data)->file
                       : profile_function(profile, row.function)->file;
    row.line = of_data ? profile_data(profile, row.data)->line
                       : profile_function(profile, row.function)->line;
    return row;
}

static Rows *collect_rows(const RowGrouping *grouping, ChildrenKind children) {
    const ProfileTable *groups = &grouping->groups;
    uint32_t events = grouping->selection->event_count;
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){.keys = grouping->keys,
                   .rows = g_new(Row, MAX(groups->count, 1)),
                   .count = groups->count,
                   .event_count = events,
                   .has_children = children != CHILDREN_NONE};
    rows->costs = g_new(uint64_t, (size_t)groups->count * events * 2);
    for (uint32_t id = 0; id < groups->count; id++) {
        Row *row = &rows->rows[id];
        *row = row_of_group(grouping, profile_table_row(groups, id));
        row->self = rows->costs + (size_t)id * events * 2;
        row->children = row->self + events;
        for (uint32_t i = 0; i < events; i++) {
            uint64_t total =
                profile_event(grouping->profile, grouping->selection->events[i])->total;
            uint64_t below = profile_table_value(groups, id, events + i);
            row->self[i] = profile_table_value(groups, id, i);
            if (children == CHILDREN_OF_CALLS) below += row->self[i];
            row->children[i] = MAX(row->self[i], MIN(below, total));
        }
    }
    return rows;
}

// An inlined function has no address.
static bool may_select_inlined(const Profile *profile, const Selection *selection) {
    for (uint32_t id = 1; selection->functions && id < profile->functions.count; id++)
        if (selection->functions[id] && !profile_function(profile, id)->address) return true;
    return false;
}

// RowGrouping.selected; NULL if each selected inlined function lies within a selected function.
static uint32_t *selected_inlined(const Profile *profile, const Selection *selection) {
    const uint32_t within_selected = UINT32_MAX;
    g_autofree uint32_t *selected = g_new0(uint32_t, profile->locations.count);
    bool any = false;
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const ProfileLocation *location = profile_location(profile, id);
        selected[id] = selected[location->inlined_at];
        if (selected[id] == within_selected ||
            !selection_has_function(selection, location->function))
            continue;
        selected[id] = location->inlined_at ? location->function : within_selected;
        any |= location->inlined_at != 0;
    }
    for (uint32_t id = 1; id < profile->locations.count; id++)
        if (selected[id] == within_selected) selected[id] = 0;
    return any ? g_steal_pointer(&selected) : NULL;
}

Rows *rows_new(Profile *profile, const Selection *selection, SortKeys keys, GError **error) {
    ChildrenKind children = children_for(profile, keys);
    bool is_by_function = children && !(keys & ~(SortKeys)(KEY_SYMBOL | KEY_DSO));
    bool selects_inlined = may_select_inlined(profile, selection);
    ProfileParts parts = PROFILE_SITES | PROFILE_INSTRUCTIONS;
    if (selects_inlined || keys & (KEY_INLINED | KEY_FILE | KEY_LINE | KEY_ADDRESS))
        parts |= PROFILE_LOCATIONS;
    if (children == CHILDREN_OF_FUNCTIONS) parts |= PROFILE_TOTALS;
    if (children == CHILDREN_OF_CALLS || is_by_function) parts |= PROFILE_CALLS;
    if (!profile_load(profile, parts, selection->events, selection->event_count, error))
        return NULL;
    bool charges = keys & (KEY_FILE | KEY_LINE) && !(keys & (KEY_INLINED | KEY_ADDRESS));
    g_autofree uint32_t *charged = charges ? charged_locations(profile) : NULL;
    g_autofree uint32_t *selected = selects_inlined ? selected_inlined(profile, selection) : NULL;
    RowGrouping grouping = {profile, selection, keys, {0}, charged, selected};
    profile_table_init(&grouping.groups, sizeof(RowGroup), sizeof(((RowGroup *)NULL)->key));
    add_sites(&grouping);
    if (children == CHILDREN_OF_FUNCTIONS) add_function_totals(&grouping);
    if (children == CHILDREN_OF_CALLS) add_calls_made(&grouping);
    if (is_by_function) count_calls(&grouping);
    bool is_whole = !selected || !is_by_function || add_inlined_totals(&grouping, profile, error);
    Rows *rows = is_whole ? collect_rows(&grouping, children) : NULL;
    profile_table_clear(&grouping.groups);
    if (rows) rows_sort(rows, 0, false);
    return rows;
}

typedef struct {
    uint32_t column;
    bool by_children;
} RowOrder;

static int descending(uint64_t a, uint64_t b) {
    return COMPARE(b, a);
}

static int compare_rows(const void *first, const void *second, void *context) {
    const Row *a = first, *b = second;
    const RowOrder *order = context;
    int by_self = descending(a->self[order->column], b->self[order->column]);
    int by_children = descending(a->children[order->column], b->children[order->column]);
    if (by_children && (order->by_children || !by_self)) return by_children;
    if (by_self) return by_self;
    int by_name = g_strcmp0(a->symbol, b->symbol);
    // The costs lie in the order in which the rows were made, so their addresses settle a tie.
    return by_name ? by_name : COMPARE(a->self, b->self);
}

void rows_sort(Rows *rows, uint32_t column, bool by_children) {
    if (rows->count)
        qsort_r(rows->rows, rows->count, sizeof(Row), compare_rows,
                &(RowOrder){column, by_children});
}

void rows_free(Rows *rows) {
    if (!rows) return;
    g_free(rows->costs);
    g_free(rows->rows);
    g_free(rows);
}
