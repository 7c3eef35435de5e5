#include "model/block_table.h"
#include "model/config/cpu_model_file.h"

#include <glib.h>
#include <string.h>

// Adds `mov $value, %eax; jmp *%rax`.
static const Block *add_version(BlockTable *table, uint64_t address, uint32_t value,
                                uint8_t branch) {
    uint8_t code[] = {0xb8, 0, 0, 0, 0, 0xff, 0xe0};
    memcpy(code + 1, &value, sizeof value);
    ParsedBlock parsed = {
        .block = {.address = address,
                  .size_bytes = sizeof code,
                  .instruction_count = 2,
                  .branch = branch,
                  .record_words = 1},
        .accesses = &(AccessDefinition){0},
        .instruction_bytes = (uint8_t[]){5, 2},
        .code = code,
    };
    return block_table_add(table, &parsed);
}

// Each version is a block of its own, is found again, and has the branch of the others at its
// place.
static void test_versions_of_code(void) {
    enum { PLACES = 3, VERSIONS = 30000 };
    CpuModel model;
    g_assert_true(cpu_model_load("generic", NULL, &model, NULL));
    BlockTable *table = block_table_new(&model);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < PLACES * VERSIONS; i++) {
            uint64_t address = (UINT64_C(1) + i % PLACES) << 44; // so that they share a chain
            g_assert_cmpuint(add_version(table, address, i / PLACES, BRANCH_INDIRECT_JUMP)->number,
                             ==, i);
            g_assert_cmpuint(table->flows[i].branch_number, ==, 1 + i % PLACES);
        }
    }
    const Block *other = add_version(table, UINT64_C(1) << 44, 5, BRANCH_NONE);
    g_assert_cmpuint(other->number, ==, (uint64_t)PLACES * VERSIONS);
    g_assert_cmpuint(table->flows[other->number].branch_number, ==, 0);
    block_table_free(table);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/block-table/versions-of-code", test_versions_of_code);
    return g_test_run();
}
