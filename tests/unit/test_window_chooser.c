// Which windows of a made-up thread are chosen for the pipeline.
#include "base/pages.h"
#include "model/config/cpu_model_file.h"
#include "model/timing/window_chooser.h"

#include <glib.h>

enum { BLOCKS = 40, OTHER_BLOCK = BLOCKS, INSTRUCTIONS = 32, RUNS = 3000000 };

typedef struct {
    uint32_t one_in;
    uint32_t runs_before; // of a block that the rest never runs
    uint8_t address_byte; // of the displacement in each instruction
} Thread;

// Returns the set of the runs after which a window opened, counted from the end of `runs_before`.
static GHashTable *choose_windows(Thread thread) {
    enum { INSTRUCTION_BYTES = 6, OPCODE_BYTES = 2 };
    static BlockDetail blocks[BLOCKS + 1];
    static BlockInstruction instructions[INSTRUCTIONS];
    static uint8_t code[BLOCKS + 1][INSTRUCTIONS * INSTRUCTION_BYTES];
    for (uint32_t block = 0; block <= BLOCKS; block++) {
        for (size_t i = 0; i < sizeof code[block]; i++) {
            instructions[i / INSTRUCTION_BYTES].size_bytes = INSTRUCTION_BYTES;
            code[block][i] =
                i % INSTRUCTION_BYTES < OPCODE_BYTES ? (uint8_t)block : thread.address_byte;
        }
        blocks[block] = (BlockDetail){{.address = 4096UL * block + thread.address_byte,
                                       .number = block,
                                       .instruction_count = INSTRUCTIONS,
                                       .instructions = instructions,
                                       .code = code[block]},
                                      .record_words = 1,
                                      .is_regular = true};
    }
    CpuModel model;
    g_assert_true(cpu_model_load("generic", NULL, &model, NULL));
    model.core.timed_one_in = thread.one_in;
    WindowChooser chooser;
    Carver carver = {0};
    window_chooser_init(&chooser, &model, &carver);
    carver = (Carver){.memory = pages_new(carver.used_bytes)};
    window_chooser_init(&chooser, &model, &carver);

    GHashTable *windows = g_hash_table_new(NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static Batch batch;
    for (int64_t run = -(int64_t)thread.runs_before; run < RUNS; run++) {
        const int block = run < 0 ? OTHER_BLOCK : g_rand_int_range(random, 0, BLOCKS);
        const uint32_t before = chooser.window_count;
        batch_clear(&batch);
        batch.block_count = 1;
        window_chooser_take(&chooser, &blocks[block].block, &(uint64_t){0}, &batch);
        if (run >= 0 && chooser.window_count > before)
            g_hash_table_add(windows, GINT_TO_POINTER(run));
    }
    pages_free(carver.memory, carver.used_bytes);
    return windows;
}

static const Thread usual = {.one_in = 100};

// The share of the thread's windows that the usual thread has too.
static double share_in_common(Thread thread) {
    g_autoptr(GHashTable) own = choose_windows(thread), usuals = choose_windows(usual);
    g_autoptr(GList) runs = g_hash_table_get_keys(own);
    double common = 0;
    for (const GList *run = runs; run; run = run->next)
        common += g_hash_table_contains(usuals, run->data);
    return common / g_hash_table_size(own);
}

// The higher rate of a young thread adds little at this one.
static void test_rate(void) {
    const double expected = (double)RUNS * INSTRUCTIONS / WINDOW_STEPS / usual.one_in;
    g_autoptr(GHashTable) windows = choose_windows(usual);
    g_assert_cmpfloat_with_epsilon(g_hash_table_size(windows), expected, 0.1 * expected);
}

static void test_moved_code(void) {
    g_assert_cmpfloat(share_in_common((Thread){usual.one_in, .address_byte = 77}), ==, 1);
}

static void test_other_work(void) {
    g_assert_cmpfloat(share_in_common((Thread){usual.one_in, .runs_before = 12345}), >, 0.98);
}

static void test_lower_rate(void) {
    g_assert_cmpfloat(share_in_common((Thread){.one_in = usual.one_in * 11 / 10}), >, 0.98);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/window-chooser/rate", test_rate);
    g_test_add_func("/window-chooser/moved-code-moves-none", test_moved_code);
    g_test_add_func("/window-chooser/other-work-moves-none", test_other_work);
    g_test_add_func("/window-chooser/a-lower-rate-only-drops-some", test_lower_rate);
    return g_test_run();
}
