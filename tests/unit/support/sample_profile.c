#include "sample_profile.h"
#include "profile/finish.h"

#include "profile/builder.h"

#include <string.h>

static const char source[] = "static void step(int *a, int i) {\n"
                             "\ta[i]++;\n"
                             "}\n"
                             "void walk(int *a) { for (int i = 0; i < 100; i++)\n"
                             "    step(a, i);\n"
                             "}\n"
                             "\n"
                             "int main(void) {\n"
                             "    walk(table);\n"
                             "    goto *next;\n"
                             "    helper(0, 0);\n"
                             "}\n";

enum { EVENTS = 3 };
enum { WALK = 1, MAIN, HELPER, PAGE_FAULT, STEP }; // functions
enum { DEMO = 1, WORKER };                         // threads
enum {
    LOOP = 2,
    LOOP_JUMP = 5,
    CALL_WALK = 7,
    GOTO,
    CALL_HELPER,
    HELPER_CALL = 11
}; // instructions

static const uint64_t kernel_address = 0xffffffff81000000;

static const struct {
    uint32_t function, line;
    uint64_t address;
    const char *bytes;
    size_t size_bytes;
    uint64_t costs[EVENTS];
} instructions[] = {
    {WALK, 4, 0x1000, "\x31\xc0", 2, {2}},
    {WALK, 2, 0x1002, "\xff\x04\x87", 3, {200, 0, 90}},
    {WALK, 4, 0x1005, "\xff\xc0", 2, {200}},
    {WALK, 4, 0x1007, "\x83\xf8\x64", 3, {200}},
    {WALK, 4, 0x100a, "\x75\xf6", 2, {200, 4}},
    {WALK, 6, 0x100c, "\xc3", 1, {2}},
    {MAIN, 9, 0x1100, "\xe8\xfb\xfe\xff\xff", 5, {1}},
    {MAIN, 10, 0x1105, "\xff\xe0", 2, {1, 1}},
    {MAIN, 11, 0x1107, "\xe8\xf4\x0e\x00\x00", 5, {1}},
    {MAIN, 12, 0x110c, "\xc3", 1, {1}},
    {HELPER, 0, 0x2000, "\xe8\xfb\xef\xff\xff", 5, {1}},
    {HELPER, 0, 0x2005, "\xc3", 1, {1}},
    {PAGE_FAULT, 0, kernel_address, "", 0, {190, 0, 10}},
};

static const struct {
    ProfilePath path;
    uint64_t costs[EVENTS];
} paths[] = {
    {{0, DEMO, MAIN, 0, 1}, {4, 1, 0}},
    {{1, DEMO, WALK, CALL_WALK, 1}, {402, 2, 80}},
    {{1, DEMO, HELPER, CALL_HELPER, 1}, {2, 0, 0}},
    {{3, DEMO, WALK, HELPER_CALL, 1}, {402, 2, 10}},
    {{0, WORKER, PAGE_FAULT, 0, 1}, {190, 0, 10}},
};

static void add_names(Profile *profile) {
    profile_add_event(profile, "instructions", ORIGIN_SIMULATED);
    profile_add_event(profile, "branch-misses", ORIGIN_SIMULATED);
    profile_add_event(profile, "dTLB-load-misses", ORIGIN_SIMULATED);
    profile_add_thread(profile, &(ProfileThread){"demo", 70, 70});
    profile_add_thread(profile, &(ProfileThread){"worker", 70, 71});
    uint32_t demo = profile_add_binary(profile, &(ProfileBinary){"bin/demo", "ab12", "x86_64", 0});
    uint32_t kernel = profile_add_binary(profile, &(ProfileBinary){"[kernel]", NULL, "x86_64", 1});
    uint32_t file = profile_add_file(profile, "demo.c");
    g_autoptr(GBytes) text = g_bytes_new_static(source, strlen(source));
    profile_set_file_text(profile, file, text);
    profile_add_function(profile, &(ProfileFunction){"walk", 0x1000, demo, file, 4});
    profile_add_function(profile, &(ProfileFunction){"main", 0x1100, demo, file, 8});
    profile_add_function(profile, &(ProfileFunction){"ns::helper(int, char)", 0x2000, demo, 0, 0});
    profile_add_function(profile, &(ProfileFunction){"page_fault", kernel_address, kernel, 0, 0});
    profile_add_function(profile, &(ProfileFunction){"step", 0, demo, file, 1});
}

static void add_instructions(Profile *profile) {
    uint32_t step_call = profile_add_location(profile, &(ProfileLocation){WALK, 1, 5, 0});
    uint32_t table =
        profile_add_data(profile, &(ProfileData){.name = "table", .file = 1, .line = 7});
    for (uint32_t i = 0; i < G_N_ELEMENTS(instructions); i++) {
        uint32_t function = instructions[i].function, line = instructions[i].line;
        bool is_step = i + 1 == LOOP;
        ProfileLocation location = {is_step ? STEP : function, line != 0, line,
                                    is_step ? step_call : 0};
        ProfileInstruction at = {instructions[i].address, function,
                                 profile_add_location(profile, &location)};
        ProfileSite site = {function == PAGE_FAULT ? WORKER : DEMO,
                            profile_add_instruction(profile, &at), is_step ? table : 0};
        profile_add_code(profile, function, at.address, instructions[i].bytes,
                         instructions[i].size_bytes);
        for (uint32_t event = 0; event < EVENTS; event++)
            profile_attribute(profile, profile_add_site(profile, &site), event,
                              instructions[i].costs[event]);
    }
    profile_add_branch(profile, &(ProfileBranch){LOOP_JUMP, LOOP, 198, 2, 0});
    profile_add_branch(profile, &(ProfileBranch){GOTO, CALL_HELPER, 1, 0, 0});
}

Profile *sample_profile_new(void) {
    Profile *profile = profile_new();
    profile->count_source = profile_text(profile, "simulated");
    profile->command = profile_text(profile, "./demo 100");
    profile->cpu_model = profile_text(profile, "generic");
    profile_add_note(profile, "These counts are made up.");
    add_names(profile);
    add_instructions(profile);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        uint32_t path = profile_add_path(profile, &paths[i].path);
        for (uint32_t event = 0; event < EVENTS; event++)
            profile_add_cost(&profile->paths, path, event, paths[i].costs[event]);
    }
    profile_finish(profile);
    return profile;
}
