#include "model/revision.h"

#include "model/config/cpu_model_file.h"

enum { DIGEST_DIGITS = 8 };

const char *model_revision(const CpuModel *model) {
    CpuModel unnamed = *model;
    unnamed.name[0] = '\0';
    g_autofree char *values = cpu_model_to_text(&unnamed);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, values, -1);
    g_autofree char *text = g_strdup_printf(MODEL_CODE_REVISION ".%.*s", DIGEST_DIGITS, digest);
    return g_intern_string(text);
}

bool model_affects(CountingRules rules, SimEvent event) {
    return rules != RULES_HARDWARE || sim_events[event].needs & ~(unsigned)NEED_BLOCKS;
}

bool model_affects_named(const char *name) {
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
        if (g_str_equal(name, sim_events[event].name)) return model_affects(RULES_HARDWARE, event);
    return true;
}
