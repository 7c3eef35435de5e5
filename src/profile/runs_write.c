#include "profile/runs_write.h"

#include "profile/cost_sets_write.h"

enum {
    MAX_RUN_ROWS = 200,      // so that several runs fit in a page of the file
    MAX_OFFSET_BYTES = 9999, // past this, a new run soon takes less room than more digits
    MAX_DIGITS = 20,
};

// A JSON array that is being written.
typedef struct {
    char text[MAX_RUN_ROWS * (MAX_DIGITS + 1) + 1];
    size_t length;
} NumberList;

// printf() would take as long as all the rest of writing a profile.
static void list_add(NumberList *list, int64_t number) {
    list->text[list->length] = list->length ? ',' : '[';
    list->length++;
    if (number < 0) list->text[list->length++] = '-';
    char digits[MAX_DIGITS];
    size_t count = 0;
    for (uint64_t rest = (uint64_t)ABS(number); rest || !count; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (count) list->text[list->length++] = digits[--count];
}

// Both tables of runs have four numbers and then the list, which is left empty.
static void insert_run(DatabaseWriter *writer, sqlite3_stmt *statement, const int64_t numbers[4],
                       NumberList *list) {
    for (int i = 0; i < 4; i++) sqlite3_bind_int64(statement, i + 1, numbers[i]);
    list->text[list->length++] = ']';
    sqlite3_bind_text(statement, 5, list->text, (int)list->length, SQLITE_STATIC);
    database_insert(writer, statement);
    list->length = 0;
}

// The LIMIT in these views changes no result. It keeps SQLite from merging the view into a join,
// where it would expand every run for every row of the other table. It makes an index instead.
static void write_instructions(DatabaseWriter *writer) {
    const Profile *profile = writer->profile;
    database_execute(
        writer, "CREATE TABLE instruction_runs (id INTEGER PRIMARY KEY, address INTEGER,"
                " function INTEGER REFERENCES functions, location INTEGER REFERENCES locations,"
                " offsets TEXT);"
                "CREATE VIEW instructions AS SELECT CAST(r.id + j.key AS INTEGER) AS id,"
                " CAST(r.address + j.value AS INTEGER) AS address, r.function, r.location"
                " FROM instruction_runs r, json_each(r.offsets) j LIMIT -1");
    g_autoptr(sqlite3_stmt) statement =
        database_prepare(writer, "INSERT INTO instruction_runs VALUES (?, ?, ?, ?, ?)");
    NumberList offsets = {0};
    for (uint32_t start = 0, id = 0; start < profile->instructions.count; start = id) {
        const ProfileInstruction *first = profile_instruction(profile, start);
        for (; id < profile->instructions.count && id - start < MAX_RUN_ROWS; id++) {
            const ProfileInstruction *row = profile_instruction(profile, id);
            int64_t offset; // SQL adds it as a signed number, and must not overflow
            if (row->function != first->function || row->location != first->location ||
                __builtin_sub_overflow((int64_t)row->address, (int64_t)first->address, &offset) ||
                offset < -MAX_OFFSET_BYTES || offset > MAX_OFFSET_BYTES)
                break;
            list_add(&offsets, offset);
        }
        insert_run(writer, statement,
                   (int64_t[]){start, (int64_t)first->address, first->function, first->location},
                   &offsets);
    }
}

static void write_sites(DatabaseWriter *writer, const SchemaTable *table,
                        const uint32_t *cost_sets) {
    const Profile *profile = writer->profile;
    database_execute(
        writer, "CREATE TABLE site_runs (id INTEGER PRIMARY KEY, thread INTEGER REFERENCES threads,"
                " instruction INTEGER, data INTEGER REFERENCES data, cost_sets TEXT)");
    cost_sets_create_view(writer, table,
                          "(SELECT CAST(r.id + j.key AS INTEGER) AS id, r.thread,"
                          " CAST(r.instruction + j.key AS INTEGER) AS instruction, r.data,"
                          " CAST(j.value AS INTEGER) AS cost_set FROM site_runs r, "
                          "json_each(r.cost_sets) j LIMIT -1)");
    g_autoptr(sqlite3_stmt) statement =
        database_prepare(writer, "INSERT INTO site_runs VALUES (?, ?, ?, ?, ?)");
    NumberList costs = {0};
    for (uint32_t start = 0, id = 0; start < profile->sites.count; start = id) {
        const ProfileSite *first = profile_site(profile, start);
        for (; id < profile->sites.count && id - start < MAX_RUN_ROWS; id++) {
            const ProfileSite *row = profile_site(profile, id);
            if (row->thread != first->thread || row->data != first->data ||
                row->instruction != first->instruction + (id - start))
                break;
            list_add(&costs, cost_sets[id]);
        }
        insert_run(writer, statement,
                   (int64_t[]){start, first->thread, first->instruction, first->data}, &costs);
    }
}

void runs_write(DatabaseWriter *writer, const SchemaTable *table, const uint32_t *cost_sets) {
    g_assert(table->part & SCHEMA_PARTS_IN_RUNS);
    if (table->part == PROFILE_SITES)
        write_sites(writer, table, cost_sets);
    else
        write_instructions(writer);
}
