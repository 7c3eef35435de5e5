#include "profile/cost_sets_write.h"

#include "base/numbers.h"
#include "profile/varint.h"

enum { MAX_COLUMNS = 2 * PROFILE_MAX_EVENTS };

// A set of costs that some rows have. `text` has a pair of varints for each cost that is not 0:
// its position from 1, and its value. No varint of a positive number has a zero byte, so that is a
// string.
typedef struct {
    const char *text;
    uint32_t uses;
    uint32_t number; // in the order in which they were found
} CostSet;

struct CostSets {
    uint32_t *ids[SCHEMA_TABLE_COUNT]; // of the set of each row
    GArray *columns;                   // of the sites, which have those of all other tables
    GArray *sets;                      // CostSet
    GHashTable *numbers;               // of the sets, by their texts
    GStringChunk *texts;
    uint32_t
        same_as[MAX_COLUMNS]; // by position: an earlier column that is equal in all sets, or itself
};

static uint64_t take_varint(const char **from) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t) * (*from)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return number;
    }
}

// GLib's own hash of strings gives the same for many short lists of small numbers.
static guint hash_costs(const void *text) {
    uint64_t hash = 0;
    for (const uint8_t *byte = text; *byte; byte++) hash = (hash + *byte) * HASH_MULTIPLIER;
    return (guint)(hash >> 32);
}

// Appends a column's costs to the texts of one chunk's rows, which end at `ends`. Most are 0, so
// it passes over a word of those at a time.
static void add_column(const ProfileChunk *chunk, uint32_t position,
                       uint8_t *ends[PROFILE_CHUNK_ROWS]) {
    if (!chunk->bytes) return;
    const ProfileChunk numbers = *chunk;
    const size_t rows_per_word = sizeof(uint64_t) / numbers.width_bytes;
    const int width_shift = __builtin_ctzll(8 * numbers.width_bytes);
    for (size_t first = 0; first < PROFILE_CHUNK_ROWS; first += rows_per_word) {
        uint64_t word;
        memcpy(&word, numbers.bytes + first * numbers.width_bytes, sizeof word);
        for (word = GUINT64_FROM_LE(word); word;) {
            int index = __builtin_ctzll(word) >> width_shift, shift = index << width_shift;
            uint8_t **end = &ends[first + (size_t)index];
            *end = varint_put(varint_put(*end, position), word >> shift & numbers.largest);
            word &= ~(numbers.largest << shift);
        }
    }
}

// Adds the set if it is new.
static uint32_t use_set(CostSets *found, const char *text) {
    void *number;
    if (!g_hash_table_lookup_extended(found->numbers, text, NULL, &number)) {
        char *kept = g_string_chunk_insert(found->texts, text);
        number = GUINT_TO_POINTER(found->sets->len);
        g_hash_table_insert(found->numbers, kept, number);
        g_array_append_vals(found->sets, &(CostSet){kept, 0, found->sets->len}, 1);
    }
    g_array_index(found->sets, CostSet, GPOINTER_TO_UINT(number)).uses++;
    return GPOINTER_TO_UINT(number);
}

// Returns the number of each row's set.
static uint32_t *find_sets(CostSets *found, const ProfileTable *rows) {
    const size_t text_bytes = (size_t)found->columns->len * 2 * VARINT_MAX_BYTES + 1;
    g_autofree uint8_t *texts = g_malloc(PROFILE_CHUNK_ROWS * text_bytes);
    uint32_t *set_of_row = g_new(uint32_t, rows->count);
    for (uint32_t first = 0, chunk = 0; first < rows->count; first += PROFILE_CHUNK_ROWS, chunk++) {
        uint8_t *ends[PROFILE_CHUNK_ROWS];
        for (size_t i = 0; i < PROFILE_CHUNK_ROWS; i++) ends[i] = texts + i * text_bytes;
        for (guint i = 0; i < found->columns->len; i++) {
            uint32_t column = g_array_index(found->columns, uint32_t, i);
            if (column < rows->column_count && chunk < rows->columns[column].chunk_count)
                add_column(&rows->columns[column].chunks[chunk], i + 1, ends);
        }
        for (uint32_t i = 0; i < MIN(PROFILE_CHUNK_ROWS, rows->count - first); i++) {
            *ends[i] = 0;
            set_of_row[first + i] = use_set(found, (const char *)texts + i * text_bytes);
        }
    }
    return set_of_row;
}

static void unpack(const CostSets *found, uint32_t index, uint64_t costs[MAX_COLUMNS]) {
    memset(costs, 0, found->columns->len * sizeof *costs);
    for (const char *at = g_array_index(found->sets, CostSet, index).text; *at;) {
        uint64_t position = take_varint(&at) - 1;
        costs[position] = take_varint(&at);
    }
}

// Some events are the same count under two names, and some never happen. All columns begin as one
// group, and each set splits off those that differ in it from the first of their group.
static void find_equal_columns(CostSets *found) {
    uint64_t costs[MAX_COLUMNS];
    uint32_t *same_as = found->same_as;
    for (uint32_t index = 0; index < found->sets->len; index++) {
        unpack(found, index, costs);
        for (uint32_t first = 1; first < found->columns->len; first++) {
            uint32_t left = same_as[first];
            if (costs[first] == costs[left]) continue;
            for (uint32_t other = first; other < found->columns->len; other++)
                if (same_as[other] == left && costs[other] == costs[first]) same_as[other] = first;
        }
    }
}

// A column that equals another is a generated one, which takes no room. Returns the statement that
// adds a row, with a parameter for the id and for each other column.
static sqlite3_stmt *create_table(DatabaseWriter *writer, const CostSets *found) {
    g_autoptr(GString) create = g_string_new("CREATE TABLE cost_sets (id INTEGER PRIMARY KEY");
    g_autoptr(GString) add = g_string_new("INSERT INTO cost_sets VALUES (?");
    const uint32_t *columns = &g_array_index(found->columns, uint32_t, 0);
    for (guint i = 0; i < found->columns->len; i++) {
        g_string_append_printf(create, ", %s INTEGER", schema_column_name(columns[i]).text);
        if (found->same_as[i] == i)
            g_string_append(add, ", ?");
        else
            g_string_append_printf(create, " AS (%s)",
                                   schema_column_name(columns[found->same_as[i]]).text);
    }
    database_execute(writer, g_string_append_c(create, ')')->str);
    return database_prepare(writer, g_string_append_c(add, ')')->str);
}

void cost_sets_write(DatabaseWriter *writer, const CostSets *found) {
    g_autoptr(sqlite3_stmt) statement = create_table(writer, found);
    uint64_t costs[MAX_COLUMNS], bound[MAX_COLUMNS] = {0};
    for (uint32_t id = 0; id < found->sets->len && writer->status == SQLITE_OK; id++) {
        unpack(found, id, costs);
        int at = 1;
        sqlite3_bind_int64(statement, at, id);
        // A binding lasts from row to row, and most costs are 0 like that of the row before. So
        // only those that differ are bound again.
        for (guint i = 0; i < found->columns->len; i++) {
            if (found->same_as[i] != i) continue;
            at++;
            if (!id || costs[i] != bound[i]) sqlite3_bind_int64(statement, at, (int64_t)costs[i]);
            bound[i] = costs[i];
        }
        database_insert(writer, statement);
    }
}

static int commonest_first(const void *left, const void *right) {
    return COMPARE(((const CostSet *)right)->uses, ((const CostSet *)left)->uses);
}

static const ProfileTable *rows_of(const Profile *profile, int table) {
    return G_STRUCT_MEMBER_P(profile, schema_tables[table].offset);
}

CostSets *cost_sets_find(const Profile *profile) {
    const SchemaTable *sites = schema_tables;
    while (sites->part != PROFILE_SITES) sites++;
    CostSets *found = g_new0(CostSets, 1);
    found->columns =
        schema_cost_columns(profile, sites, profile_every_event(), profile->events.count);
    GArray *sets = found->sets = g_array_new(false, false, sizeof(CostSet));
    found->numbers = g_hash_table_new(hash_costs, g_str_equal);
    found->texts = g_string_chunk_new(1 << 16);
    uint32_t **ids = found->ids;
    for (int table = 0; table < SCHEMA_TABLE_COUNT; table++)
        if (schema_tables[table].has_costs) ids[table] = find_sets(found, rows_of(profile, table));
    find_equal_columns(found);
    g_array_sort(sets, commonest_first); // so that most ids have few digits
    g_autofree uint32_t *id_by_number = g_new0(uint32_t, sets->len);
    for (uint32_t id = 0; id < sets->len; id++)
        id_by_number[g_array_index(sets, CostSet, id).number] = id;
    for (int table = 0; table < SCHEMA_TABLE_COUNT; table++)
        for (uint32_t row = 0; ids[table] && row < rows_of(profile, table)->count; row++)
            ids[table][row] = id_by_number[ids[table][row]];
    return found;
}

const uint32_t *cost_sets_of_rows(const CostSets *found, const SchemaTable *table) {
    return found->ids[table - schema_tables];
}

void cost_sets_free(CostSets *found) {
    for (int table = 0; table < SCHEMA_TABLE_COUNT; table++) g_free(found->ids[table]);
    g_array_unref(found->columns);
    g_array_unref(found->sets);
    g_hash_table_unref(found->numbers);
    g_string_chunk_free(found->texts);
    g_free(found);
}

void cost_sets_create_view(DatabaseWriter *writer, const SchemaTable *table, const char *rows) {
    const Profile *profile = writer->profile;
    g_autoptr(GArray) columns =
        schema_cost_columns(profile, table, profile_every_event(), profile->events.count);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "CREATE VIEW %s AS SELECT r.id", table->name);
    for (const SchemaField *field = table->fields; field->name; field++)
        g_string_append_printf(sql, ", %s", field->name);
    for (guint i = 0; i < columns->len; i++)
        schema_append_column(sql, g_array_index(columns, uint32_t, i));
    g_string_append_printf(sql, " FROM %s r JOIN cost_sets c ON c.id = r.cost_set", rows);
    database_execute(writer, sql->str);
}
