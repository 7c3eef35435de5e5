#include "history/tables.h"

#include "model/revision.h"

static const char make_version_1[] =
    "CREATE TABLE commits (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  hash TEXT NOT NULL UNIQUE,\n"
    "  subject TEXT NOT NULL,\n"
    "  date INTEGER NOT NULL,\n"
    "  depth INTEGER NOT NULL);\n"
    "CREATE TABLE series (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  benchmark TEXT NOT NULL,\n"
    "  metric TEXT NOT NULL,\n"
    "  unit TEXT NOT NULL,\n"
    "  better TEXT NOT NULL,\n"
    "  origin TEXT NOT NULL,\n"
    "  machine TEXT NOT NULL,\n"
    "  cpu_model TEXT NOT NULL,\n"
    "  UNIQUE (benchmark, metric, machine, cpu_model, unit, better, origin));\n"
    "CREATE TABLE results (\n"
    "  series_id INTEGER NOT NULL REFERENCES series,\n"
    "  commit_id INTEGER NOT NULL REFERENCES commits,\n"
    "  number INTEGER NOT NULL,\n"
    "  configuration TEXT NOT NULL,\n"
    "  status TEXT NOT NULL,\n"
    "  message TEXT NOT NULL,\n"
    "  value NUMERIC,\n"
    "  spread REAL NOT NULL,\n"
    "  repeats INTEGER NOT NULL,\n"
    "  in_trend INTEGER NOT NULL,\n"
    "  source TEXT NOT NULL,\n"
    "  PRIMARY KEY (series_id, commit_id, number),\n"
    "  CHECK ((status = 'ok') = (value IS NOT NULL))) WITHOUT ROWID;\n"
    "CREATE INDEX imports ON results (source) WHERE source <> '';\n"
    "CREATE VIEW history AS\n"
    "  SELECT hash, datetime(date, 'unixepoch') AS date, depth, subject, benchmark, metric,\n"
    "    value, unit, spread, repeats, better, origin, machine, cpu_model, status, message,\n"
    "    configuration, in_trend\n"
    "  FROM results JOIN series ON series.id = series_id JOIN commits ON commits.id = commit_id;\n";

// The rows of a version 1 table `series`, with the revision that each is of. What `bench` simulated
// is of the first, but for the counts that no model affects, which so keep their series.
#define SERIES_WITH_REVISIONS                                                                      \
    "SELECT id, benchmark, metric, unit, better, origin, machine, cpu_model, "                     \
    "iif(origin IN ('simulated', 'estimated') AND metric NOT IN ('instructions', 'branches', "     \
    "'conditional-branches', 'indirect-branches', 'returns') AND EXISTS (SELECT 1 FROM "           \
    "main.results WHERE series_id = id AND configuration <> '' AND configuration NOT LIKE "        \
    "'imported: %'), '" MODEL_FIRST_REVISION "', '') AS model_revision FROM main.series"

// SQLite cannot change a UNIQUE constraint, so the table `series` is made anew.
static const char make_version_2[] =
    "CREATE TEMP TABLE old_series AS " SERIES_WITH_REVISIONS ";\n"
    "DROP VIEW IF EXISTS history;\n"
    "DROP TABLE series;\n"
    "CREATE TABLE series (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  benchmark TEXT NOT NULL,\n"
    "  metric TEXT NOT NULL,\n"
    "  unit TEXT NOT NULL,\n"
    "  better TEXT NOT NULL,\n"
    "  origin TEXT NOT NULL,\n"
    "  machine TEXT NOT NULL,\n"
    "  cpu_model TEXT NOT NULL,\n"
    "  model_revision TEXT NOT NULL DEFAULT '',\n"
    "  UNIQUE (benchmark, metric, machine, cpu_model, model_revision, unit, better, origin));\n"
    "INSERT INTO series SELECT * FROM old_series;\n"
    "DROP TABLE old_series;\n"
    "CREATE TABLE toolchains (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  toolchain TEXT NOT NULL UNIQUE);\n"
    "ALTER TABLE results ADD COLUMN toolchain_id INTEGER REFERENCES toolchains;\n"
    "ALTER TABLE results ADD COLUMN scope INTEGER NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN role INTEGER NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN threshold REAL NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN entries INTEGER NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN first_entries INTEGER NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN first_value REAL NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN instructions REAL NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN first_instructions REAL NOT NULL DEFAULT 0;\n"
    "ALTER TABLE results ADD COLUMN margin REAL NOT NULL DEFAULT 0;\n"
    "CREATE VIEW history AS\n"
    "  SELECT hash, datetime(date, 'unixepoch') AS date, depth, subject, benchmark, metric,\n"
    "    value, unit, spread, repeats, better, origin, machine, cpu_model, status, message,\n"
    "    configuration, in_trend, model_revision, toolchain\n"
    "  FROM results JOIN series ON series.id = series_id JOIN commits ON commits.id = commit_id\n"
    "    LEFT JOIN toolchains ON toolchains.id = toolchain_id;\n";

const char *const history_upgrades[HISTORY_VERSION] = {make_version_1, make_version_2};

// SQLite looks for a name among the temporary tables and views first.
const char history_version_1_disguise[] =
    "CREATE TEMP VIEW series AS " SERIES_WITH_REVISIONS ";\n"
    "CREATE TEMP VIEW results AS SELECT series_id, commit_id, number, configuration, status,\n"
    "  message, value, spread, repeats, in_trend, source, NULL AS toolchain_id, 0 AS scope,\n"
    "  0 AS role, 0 AS threshold, 0 AS entries, 0 AS first_entries, 0 AS first_value,\n"
    "  0 AS instructions, 0 AS first_instructions, 0 AS margin FROM main.results;\n"
    "CREATE TEMP TABLE toolchains (id INTEGER PRIMARY KEY, toolchain TEXT);\n";

const char history_version_1_undisguise[] =
    "DROP VIEW temp.series; DROP VIEW temp.results; DROP TABLE temp.toolchains";
