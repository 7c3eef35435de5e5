// The libFuzzer target of the SPE decoder. tests/cli/test_spe.py builds and runs it.
#include "format/spe/samples.h"
#include "profile/finish.h"

#include "../unit/support/every_view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { CPU = 0, PID = 7, SWITCH_TIME = 4, INTERVAL = 1024 };
    g_autoptr(SampledSystem) system = sampled_system_new();
    g_autoptr(SpeSamples) spe = spe_samples_new(system, INTERVAL);
    g_autoptr(Profile) profile = profile_new();
    system->facts.host = HOST_OTHER;
    spe_samples_switch(spe, CPU, PID, PID, SWITCH_TIME);
    sampled_system_map(system, PID, (CodeModule){"/absent", .pid = PID},
                       (ModuleMapping){0x1000, .end = 0x2000}, true);
    spe_samples_add(spe, &(SpeChunk){CPU, SAMPLE_NO_ID, data, size}, &(SpeClock){.multiplier = 1});
    sampled_system_fill(system, profile);
    profile_finish(profile);
    run_every_view(profile);
    return 0;
}
