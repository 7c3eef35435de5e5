#include "profile/builder.h"
#include "profile/file_read.h"
#include "profile/file_write.h"
#include "profile/schema.h"
#include "support/every_view.h"
#include "support/sample_profile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *folder, *path, *old_path;

// The system calls that a write depends on. The one that `steps_left` runs out on goes wrong.
static int steps_left = -1;
static bool dies, has_no_links;

static bool step_fails(void) {
    if (steps_left < 0 || steps_left--) return false;
    if (dies) _exit(1);
    errno = ENOSPC;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int fsync(int descriptor) {
    return step_fails() ? -1 : fdatasync(descriptor);
}

int rename(const char *from, const char *to) {
    return step_fails() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char *from, const char *to) {
    return has_no_links || step_fails() ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static ssize_t failing_pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    return step_fails() ? -1 : pwrite(descriptor, bytes, size, offset);
}

static bool holds(const GByteArray *bytes, const char *text) {
    return bytes->len == strlen(text) && memcmp(bytes->data, text, bytes->len) == 0;
}

static void assert_same_table(const Profile *a, const Profile *b, const SchemaTable *schema) {
    const ProfileTable *first = G_STRUCT_MEMBER_P(a, schema->offset);
    const ProfileTable *second = G_STRUCT_MEMBER_P(b, schema->offset);
    g_assert_cmpuint(first->count, ==, second->count);
    for (uint32_t id = 0; id < first->count; id++) {
        for (const SchemaField *field = schema->fields; field->name; field++) {
            void *x = G_STRUCT_MEMBER_P(profile_table_row(first, id), field->offset);
            void *y = G_STRUCT_MEMBER_P(profile_table_row(second, id), field->offset);
            if (field->type == FIELD_TEXT)
                g_assert_cmpstr(*(char **)x, ==, *(char **)y);
            else
                g_assert_true(memcmp(x, y, field->type == FIELD_U64 ? 8 : 4) == 0);
        }
        for (uint32_t column = 0; column < 2 * PROFILE_MAX_EVENTS; column++)
            g_assert_cmpuint(profile_table_value(first, id, column), ==,
                             profile_table_value(second, id, column));
    }
}

static void assert_file_holds(const char *file, Profile *expected) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) found = profile_open(file, &error);
    g_assert_no_error(error);
    g_assert_true(profile_load(found, PROFILE_SITES, (uint32_t[]){1}, 1, NULL)); // a part first
    g_assert_true(load_whole_profile(found));
    for (int i = 0; i < SCHEMA_TABLE_COUNT; i++)
        assert_same_table(found, expected, &schema_tables[i]);
    g_assert_cmpstr(found->command, ==, expected->command);
    g_assert_cmpstr(found->notes->pdata[0], ==, expected->notes->pdata[0]);
    g_assert_true(
        g_bytes_equal(profile_file_text(found, 1, NULL), profile_file_text(expected, 1, NULL)));
    const GByteArray *code = g_array_index(profile_code(found, 1, NULL), ProfileCode, 0).bytes;
    g_assert_true(holds(code, "\x31\xc0\xff\x04\x87\xff\xc0\x83\xf8\x64\x75\xf6\xc3"));
}

// Returns the number of files that there were.
static int empty_folder(void) {
    g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(directory)); count++) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        unlink(file);
    }
    return count;
}

static Profile *sampled_profile(void) {
    Profile *profile = sample_profile_new();
    uint32_t event = profile_add_event(profile, "cpu/a=\"1\"/'; --", ORIGIN_MEASURED);
    profile_attribute_samples(profile, 2, event, UINT64_MAX - 7, 1);
    profile_attribute_samples(profile, 2, event, 5, 1);
    return profile;
}

static void test_round_trip(void) {
    g_autoptr(Profile) first = sample_profile_new(), second = sampled_profile();
    g_assert_true(profile_write(first, path, NULL));
    g_assert_true(profile_write(second, path, NULL));
    assert_file_holds(old_path, first);
    assert_file_holds(path, second);
    g_assert_cmpint(empty_folder(), ==, 2);
}

static void test_stored_version(const void *file) {
    g_autoptr(Profile) profile = sample_profile_new();
    assert_file_holds(file, profile);
}

// Runs of every length, addresses that go backwards and across the sign bit, costs of every width,
// events that are equal in all rows or in all but one, and code that fills several frames.
static Profile *large_profile(void) {
    Profile *profile = sample_profile_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    uint32_t first = profile_add_event(profile, "first", ORIGIN_MEASURED);
    uint32_t equal = profile_add_event(profile, "equal", ORIGIN_MEASURED);
    uint32_t nearly = profile_add_event(profile, "nearly", ORIGIN_MEASURED);
    const uint64_t starts[] = {1 << 20, INT64_MAX - 40, UINT64_MAX - 40};
    for (uint32_t run = 0; run < 60; run++) {
        ProfileInstruction row = {starts[run % 3] - run, run % 2 + 1, run % 2};
        for (int count = 1 << g_rand_int_range(random, 0, 10); count--;) {
            row.address += (uint64_t)g_rand_int_range(random, -40, 160);
            ProfileSite key = {run / 2 % 2, profile_add_instruction(profile, &row), 0};
            uint32_t site = profile_add_site(profile, &key);
            uint64_t cost =
                (UINT64_MAX - g_rand_int(random)) >> g_rand_int_range(random, 63 - (int)run, 64);
            profile_add_branch(profile, &(ProfileBranch){key.instruction, .taken = cost});
            profile_attribute(profile, site, first, cost);
            profile_attribute(profile, site, equal, cost);
            profile_attribute_samples(profile, site, nearly, cost, cost % 2);
        }
    }
    profile_add_cost(&profile->totals, 1, nearly, 1);
    const size_t code_bytes = 2 * SCHEMA_FRAME_BYTES + 5;
    g_autofree uint8_t *code = g_malloc(code_bytes);
    for (size_t i = 0; i < code_bytes; i++) code[i] = (uint8_t)(i % 251);
    profile_add_code(profile, 0, 4096, code, code_bytes);
    return profile;
}

// What people's own queries see.
static void assert_sql_gives(sqlite3 *database, const Profile *profile, const SchemaTable *schema) {
    const ProfileTable *rows = G_STRUCT_MEMBER_P(profile, schema->offset);
    g_autoptr(GArray) columns =
        schema_cost_columns(profile, schema, profile_every_event(), profile->events.count);
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s ORDER BY id", schema->name);
    g_autoptr(sqlite3_stmt) statement = NULL;
    g_assert_cmpint(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), ==, SQLITE_OK);
    uint32_t id = 0;
    for (; sqlite3_step(statement) == SQLITE_ROW; id++) {
        int at = 0;
        g_assert_cmpint(sqlite3_column_int64(statement, at++), ==, id);
        for (const SchemaField *field = schema->fields; field->name; field++, at++) {
            void *row = profile_table_row(rows, id);
            g_assert_cmpstr(sqlite3_column_name(statement, at), ==, field->name);
            if (field->type == FIELD_U32)
                g_assert_cmpint(sqlite3_column_int64(statement, at), ==,
                                G_STRUCT_MEMBER(uint32_t, row, field->offset));
            if (field->type == FIELD_U64)
                g_assert_cmpint(sqlite3_column_int64(statement, at), ==,
                                G_STRUCT_MEMBER(int64_t, row, field->offset));
        }
        for (guint i = 0; i < columns->len; i++)
            g_assert_cmpuint((uint64_t)sqlite3_column_int64(statement, at++), ==,
                             profile_cost(rows, id, g_array_index(columns, uint32_t, i)));
        g_assert_cmpint(at, ==, sqlite3_column_count(statement));
    }
    g_assert_cmpuint(id, ==, rows->count);
}

static void test_large_round_trip(void) {
    g_autoptr(Profile) profile = large_profile();
    g_assert_true(profile_write(profile, path, NULL));
    assert_file_holds(path, profile);
    g_autoptr(Profile) found = profile_open(path, NULL);
    g_assert_cmpuint(profile_code(found, 0, NULL)->len, ==, 1);
    const GByteArray *code = g_array_index(profile_code(found, 0, NULL), ProfileCode, 0).bytes;
    const GByteArray *given = g_array_index(profile_code(profile, 0, NULL), ProfileCode, 0).bytes;
    g_assert_true(code->len == given->len && memcmp(code->data, given->data, code->len) == 0);
    sqlite3 *database;
    g_assert_cmpint(schema_open_database(path, SQLITE_OPEN_READONLY, &database), ==, SQLITE_OK);
    for (int i = 0; i < SCHEMA_TABLE_COUNT; i++)
        assert_sql_gives(database, profile, &schema_tables[i]);
    sqlite3_close(database);
    empty_folder();
}

static void test_columns_keep_their_numbers(void) {
    enum { ROWS = 5 * PROFILE_CHUNK_ROWS };
    g_autofree uint64_t *expected = g_new0(uint64_t, ROWS);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    ProfileTable table;
    profile_table_init(&table, sizeof(uint32_t), sizeof(uint32_t));
    for (uint32_t count = 0; count < ROWS; count++) {
        profile_table_append(&table, &count);
        uint32_t id = g_rand_int(random) % (count + 1);
        uint64_t amount = (uint64_t)g_rand_int(random) << 32 >> (63 - count * 64 / ROWS);
        if (count % 7 == 0) amount = -expected[id];
        profile_table_add(&table, id, 3, amount);
        expected[id] += amount;
    }
    for (uint32_t id = 0; id < ROWS; id++)
        g_assert_cmpuint(profile_table_value(&table, id, 3), ==, expected[id]);
    profile_table_clear(&table);
}

static void test_damaged_runs(void) {
    static const char *const edits[] = {
        "UPDATE site_runs SET cost_sets = '[99999]' WHERE id = 0",
        "UPDATE site_runs SET cost_sets = '[-1]' WHERE id = 0",
        "UPDATE site_runs SET cost_sets = '[0,0]' WHERE id = 0",
        "UPDATE site_runs SET cost_sets = '[0' WHERE id = 0",
        "UPDATE site_runs SET cost_sets = NULL WHERE id = 0",
        "UPDATE site_runs SET instruction = -1",
        "UPDATE instruction_runs SET offsets = '[]' WHERE id = 0",
        "UPDATE instruction_runs SET offsets = '[12345678901234567890]' WHERE id = 0",
        "UPDATE instruction_runs SET location = 99999",
        "DELETE FROM instruction_runs WHERE id = 0",
        "DELETE FROM cost_sets WHERE id = 1",
        "UPDATE path_rows SET cost_set = 99999",
        "UPDATE code SET start = -1",
        "UPDATE code SET size = 99999",
        "UPDATE code_frames SET zstd = substr(zstd, 1, 12)",
        "DELETE FROM code_frames",
    };
    g_autoptr(Profile) whole = sample_profile_new();
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_assert_true(profile_write(whole, path, NULL));
        sqlite3 *database;
        schema_open_database(path, SQLITE_OPEN_READWRITE, &database);
        g_assert_cmpint(sqlite3_exec(database, edits[i], NULL, NULL, NULL), ==, SQLITE_OK);
        sqlite3_close(database);
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = profile_open(path, &error);
        if (profile && profile_load(profile, PROFILE_EVERYTHING, profile_every_event(), 1, &error))
            profile_code(profile, 1, &error);
        if (!error || !strstr(error->message, "is damaged")) g_error("not refused: %s", edits[i]);
    }
    empty_folder();
}

static void test_failure_at_each_step(const void *without_links) {
    g_autoptr(Profile) previous = sample_profile_new(), next = sampled_profile();
    has_no_links = without_links;
    int failures = 0, step = 0;
    for (bool was_reached = true; was_reached;) {
        g_assert_true(profile_write(previous, path, NULL));
        g_autoptr(GError) error = NULL;
        steps_left = step++;
        bool written = profile_write(next, path, &error);
        was_reached = steps_left < 0;
        steps_left = -1;
        assert_file_holds(path, written ? next : previous);
        if (!written) g_assert_nonnull(strstr(error->message, g_strerror(ENOSPC)));
        failures += !written;
        int kept = 1 + g_file_test(old_path, G_FILE_TEST_EXISTS);
        g_assert_cmpint(empty_folder(), ==, kept);
    }
    has_no_links = false;
    g_assert_cmpint(failures, >, SCHEMA_TABLE_COUNT);
}

static void test_death_at_each_step(void) {
    g_autoptr(Profile) previous = sample_profile_new(), next = sampled_profile();
    int step = 0;
    for (int status = 1; status; step++) {
        g_assert_true(profile_write(previous, path, NULL));
        pid_t child = fork();
        if (!child) {
            dies = true;
            steps_left = step;
            _exit(!profile_write(next, path, NULL));
        }
        g_assert_cmpint(waitpid(child, &status, 0), ==, child);
        assert_file_holds(path, status ? previous : next);
        empty_folder();
    }
    g_assert_cmpint(step, >, SCHEMA_TABLE_COUNT);
}

// SQLite fills its pages from the end, so that is where damage meets data.
static void test_damaged_files(const void *file) {
    g_autofree char *whole = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(file, &whole, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refused = 0, rounds = 400;
    for (int round = 0; round < rounds; round++) {
        g_autofree char *bytes = g_memdup2(whole, size);
        int page = g_rand_int_range(random, 0, (int)(size / 4096));
        for (int i = 0; i < 2; i++)
            bytes[page * 4096 + 4095 - g_rand_int_range(random, 0, 100)] = (char)g_rand_int(random);
        g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0600, NULL));
        g_autoptr(Profile) profile = profile_open(path, NULL);
        refused += !profile || !load_whole_profile(profile);
        if (profile) run_every_view(profile);
    }
    g_assert_cmpint(refused, >, rounds / 10);
    empty_folder();
}

static void test_code_pieces_join(void) {
    g_autoptr(Profile) profile = profile_new();
    profile_add_code(profile, 0, 20, "xy", 2);
    profile_add_code(profile, 0, 14, "ef", 2);
    profile_add_code(profile, 0, 10, "ab", 2);
    profile_add_code(profile, 0, 11, "bcd", 3);
    const GArray *runs = profile_code(profile, 0, NULL);
    g_assert_cmpuint(runs->len, ==, 2);
    const ProfileCode *first = &g_array_index(runs, ProfileCode, 0);
    g_assert_cmpuint(first->address, ==, 10);
    g_assert_true(holds(first->bytes, "abcdef"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp(NULL, NULL);
    path = g_build_filename(folder, "test.prof", NULL);
    old_path = g_strconcat(path, ".old", NULL);
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    system->xSetSystemCall(system, "pwrite", (sqlite3_syscall_ptr)failing_pwrite);
    system->xSetSystemCall(system, "pwrite64", (sqlite3_syscall_ptr)failing_pwrite);
    g_test_add_func("/profile/round-trip", test_round_trip);
    g_test_add_func("/profile/large-round-trip", test_large_round_trip);
    g_test_add_func("/profile/columns-keep-their-numbers", test_columns_keep_their_numbers);
    g_test_add_data_func("/profile/version-1", "tests/data/version-1.prof", test_stored_version);
    g_test_add_data_func("/profile/version-2", "tests/data/version-2.prof", test_stored_version);
    g_test_add_data_func("/profile/failure-at-each-step", NULL, test_failure_at_each_step);
    g_test_add_data_func("/profile/failure-without-links", "", test_failure_at_each_step);
    g_test_add_func("/profile/death-at-each-step", test_death_at_each_step);
    g_test_add_data_func("/profile/damaged-version-1", "tests/data/version-1.prof",
                         test_damaged_files);
    g_test_add_data_func("/profile/damaged-version-2", "tests/data/version-2.prof",
                         test_damaged_files);
    g_test_add_func("/profile/damaged-runs", test_damaged_runs);
    g_test_add_func("/profile/code-pieces-join", test_code_pieces_join);
    int status = g_test_run();
    rmdir(folder);
    return status;
}
