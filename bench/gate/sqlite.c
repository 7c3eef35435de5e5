// Fills an indexed table, and queries it.
#include "program.h"

#include <sqlite3.h>
#include <stdlib.h>

static sqlite3 *database;
static sqlite3_stmt *insert;

void driver_start(void) {
    require(!sqlite3_open(":memory:", &database), "opening");
    require(!sqlite3_exec(database,
                          "CREATE TABLE t(id INTEGER PRIMARY KEY, round, word TEXT, size);"
                          "CREATE INDEX by_word ON t(word); CREATE INDEX by_round ON t(round)",
                          NULL, NULL, NULL),
            "creating");
    require(!sqlite3_prepare_v2(database, "INSERT INTO t VALUES(NULL, ?, printf('%s', ?), ?)", -1,
                                &insert, NULL),
            "preparing");
}

static int add_row(void *sum, int count, char **values, char **names) {
    (void)count, (void)names;
    *(unsigned long *)sum += strtoul(values[0], NULL, 10);
    return 0;
}

unsigned long driver_round(unsigned round) {
    for (int i = 0; i < 60; i++) {
        char word[32];
        sqlite3_bind_int(insert, 1, (int)round);
        sqlite3_bind_text(insert, 2, word, (int)(put_word(word) - word), SQLITE_TRANSIENT);
        sqlite3_bind_int(insert, 3, (int)random_below(1000));
        require(sqlite3_step(insert) == SQLITE_DONE && !sqlite3_reset(insert), "inserting");
    }
    unsigned long sum = 0;
    char *query = sqlite3_mprintf("SELECT sum(b.size) FROM t a JOIN t b ON a.word = b.word "
                                  "WHERE a.round = %u GROUP BY a.size %% 7 ORDER BY 1",
                                  round);
    require(!sqlite3_exec(database, query, add_row, &sum, NULL), "selecting");
    sqlite3_free(query);
    return sum;
}
