// berkeley-db COUNT: puts that many scattered keys into a B-tree in memory, and looks as many up.
#include <db.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum { CACHE_BYTES = 64 << 20, KEY_BYTES = 24 };

static DBT key_of(unsigned number, char text[KEY_BYTES]) {
    int length = snprintf(text, KEY_BYTES, "key-%08x", number * 2654435761U);
    return (DBT){.data = text, .size = (unsigned)length};
}

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "usage: berkeley-db COUNT");
    unsigned count = (unsigned)strtoul(argv[1], NULL, 10), found = 0;
    DB *tree;
    if (db_create(&tree, NULL, 0) || tree->set_cachesize(tree, 0, CACHE_BYTES, 1) ||
        tree->open(tree, NULL, NULL, NULL, DB_BTREE, DB_CREATE, 0))
        errx(1, "cannot make the database");
    char text[KEY_BYTES];
    for (unsigned i = 0; i < count; i++) {
        DBT key = key_of(i, text), value = key;
        if (tree->put(tree, NULL, &key, &value, 0)) errx(1, "cannot store a key");
    }
    for (unsigned i = 0; i < count; i++) {
        DBT key = key_of(2 * i, text), value = {0};
        found += tree->get(tree, NULL, &key, &value, 0) == 0;
    }
    printf("%u\n", found);
    return tree->close(tree, 0);
}
