// sqlite FILE: runs a short SQL script on a database in memory, and prints each row's first column.
#include <err.h>
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names) {
    (void)unused, (void)count, (void)names;
    return puts(values[0]) == EOF;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(script, 1, sizeof script - 1, file)) errx(2, "usage: sqlite FILE");
    fclose(file);
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) ||
        sqlite3_exec(database, script, print_row, NULL, NULL))
        errx(1, "%s", sqlite3_errmsg(database));
    return sqlite3_close(database);
}
