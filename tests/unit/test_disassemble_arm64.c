#include "isa/disassembler.h"

#include <glib.h>

// Assembled from 0x10000 on by GNU as; the targets are those that objdump shows.
static void test_instructions(void) {
    static const struct {
        uint32_t word;
        BranchKind branch;
        uint64_t target;
        const char *text;
    } cases[] = {
        {0xf8666826, BRANCH_NONE, 0, "ldr x6, [x1, x6]"},
        {0x54ffffe1, BRANCH_CONDITIONAL, 0x10000, "b.ne 10000"},
        {0x94001000, BRANCH_CALL, 0x14008, "bl 14008"},
        {0x17fffc00, BRANCH_JUMP, 0xf00c, "b f00c"},
        {0x34000043, BRANCH_CONDITIONAL, 0x10018, "cbz w3, 10018"},
        {0xb747ff81, BRANCH_CONDITIONAL, 0x10004, "tbnz x1, #0x28, 10004"},
        {0xd61f0200, BRANCH_INDIRECT_JUMP, 0, "br x16"},
        {0xd63f0040, BRANCH_INDIRECT_CALL, 0, "blr x2"},
        {0xd65f03c0, BRANCH_RETURN, 0, "ret "},
        {0xd65f0bff, BRANCH_RETURN, 0, "retaa "},
        {0xd503233f, BRANCH_NONE, 0, "paciasp "},
        {0xd503245f, BRANCH_NONE, 0, "bti c"},
        {0xd73f0822, BRANCH_INDIRECT_CALL, 0, NULL}, // blraa, which only Capstone 5 can spell
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Disassembled result;
        disassembler_for("aarch64")((const uint8_t *)&cases[i].word, 4, 0x10000 + 4 * i,
                                    SYNTAX_DEFAULT, &result);
        g_autofree char *text = g_strconcat(result.mnemonic, " ", result.operands, NULL);
        if (cases[i].text) g_assert_cmpstr(text, ==, cases[i].text);
        g_assert_cmpuint(result.size_bytes, ==, 4);
        g_assert_cmpint(result.branch, ==, cases[i].branch);
        g_assert_cmphex(result.target, ==, cases[i].target);
    }
}

static void test_cut_off(void) {
    Disassembled result;
    disassemble_arm64((const uint8_t[]){0xc0, 0x03}, 2, 0, SYNTAX_DEFAULT, &result);
    g_assert_cmpuint(result.size_bytes, ==, 2);
    g_assert_cmpstr(result.mnemonic, ==, "(bad)");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/arm64/instructions", test_instructions);
    g_test_add_func("/arm64/cut-off", test_cut_off);
    return g_test_run();
}
