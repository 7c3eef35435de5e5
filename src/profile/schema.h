// How the tables of a Profile map to those of its file. The writer and the reader both follow it.
#pragma once

#include "profile/profile.h"

#include <sqlite3.h>

enum {
    SCHEMA_APPLICATION_ID = 0x6d737072, // "mspr"
    SCHEMA_VERSION = 2,
    SCHEMA_TABLE_COUNT = 24,
    SCHEMA_INFO_COUNT = 6,
    SCHEMA_MAX_FIELDS = 20,
};

// Since version 2, the two largest tables are stored as runs of rows (runs_write.h), and code is
// compressed in frames of at most this size.
enum {
    SCHEMA_PARTS_IN_RUNS = PROFILE_INSTRUCTIONS | PROFILE_SITES,
    SCHEMA_FRAME_BYTES = 512 << 10
};

// The file holds an Origin as its name.
typedef enum { FIELD_TEXT, FIELD_U32, FIELD_U64, FIELD_ORIGIN } FieldType;

typedef struct {
    const char *name; // NULL ends the list
    FieldType type;
    size_t offset;
    const char *references; // the table whose id it is, or NULL
} SchemaField;

typedef struct {
    const char *name;
    size_t offset;     // in Profile
    ProfileParts part; // 0 for a table that is read on opening
    bool has_costs;    // in columns e0, e1...; sites also have s0, s1... for sampled events
    SchemaField fields[SCHEMA_MAX_FIELDS + 1];
} SchemaTable;

// A text of the Profile that is stored in the table `info`.
typedef struct {
    const char *key;
    size_t offset;
} SchemaInfo;

extern const SchemaTable schema_tables[SCHEMA_TABLE_COUNT];
extern const SchemaInfo schema_info[SCHEMA_INFO_COUNT];

// The ProfileTable columns that hold these events in this table, as uint32_t.
GArray *schema_cost_columns(const Profile *profile, const SchemaTable *table,
                            const uint32_t *events, uint32_t event_count);

typedef struct {
    char text[32];
} SchemaName;

// Since version 2, the table's own name may be a view's. This is where its rows are, unless they
// are in runs.
SchemaName schema_stored_name(const SchemaTable *table);

// "e3" or "s3".
SchemaName schema_column_name(uint32_t column);

// Appends ", e3" or ", s3".
void schema_append_column(GString *sql, uint32_t column);

// SQLite takes some relative names for URIs, so this opens `path` by its absolute name.
int schema_open_database(const char *path, int flags, sqlite3 **database);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
