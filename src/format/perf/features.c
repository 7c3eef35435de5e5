#include "format/perf/features.h"

#include "base/error.h"
#include "base/text.h"
#include "symbols/elf_file.h"

#include <sys/utsname.h>

// Each has perf's own name beside it.
enum {
    FEATURE_BUILD_IDS = 2,      // HEADER_BUILD_ID
    FEATURE_HOST_NAME = 3,      // HEADER_HOSTNAME
    FEATURE_KERNEL_RELEASE = 4, // HEADER_OSRELEASE
    FEATURE_ARCHITECTURE = 6,   // HEADER_ARCH
    FEATURE_PROCESSOR = 8,      // HEADER_CPUDESC
    FEATURE_COMMAND = 11,       // HEADER_CMDLINE
    FEATURE_EVENTS = 12,        // HEADER_EVENT_DESC
    FEATURE_COUNTS_ONLY = 19,   // HEADER_STAT
    FEATURE_DIRECTORY = 24,     // HEADER_DIR_FORMAT
};

enum {
    BUILD_ID_FIELD_BYTES = PERF_BUILD_ID_BYTES + 4, // the id, a byte for its size, and padding
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
};

// A string is its length, and then that many bytes, of which the last are zeros.
static const char *take_string(ByteCursor *section) {
    ByteCursor string = cursor_part(section, cursor_u32(section), 1);
    return cursor_text(&string);
}

// Before perf 5.11 there was no size, and a shorter id was filled up with words of zeros.
static size_t build_id_size(const uint8_t *field, uint16_t misc) {
    if (misc & MISC_BUILD_ID_HAS_SIZE) return MIN(field[PERF_BUILD_ID_BYTES], PERF_BUILD_ID_BYTES);
    static const uint8_t zeros[4];
    size_t size = PERF_BUILD_ID_BYTES;
    while (size && memcmp(field + size - sizeof zeros, zeros, sizeof zeros) == 0)
        size -= sizeof zeros;
    return size;
}

bool perf_build_id_read(ModuleSet *modules, uint16_t misc, ByteCursor body) {
    cursor_u32(&body); // the pid of a virtual machine
    const uint8_t *field = cursor_take(&body, BUILD_ID_FIELD_BYTES, 1);
    const char *path = cursor_text(&body);
    if (!field || body.overran) return false;
    g_autofree char *build_id = elf_build_id_text(field, build_id_size(field, misc));
    // perf names the kernel by its vmlinux, if it found that.
    bool is_kernel_mode = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (is_kernel_mode && strstr(path, "vmlinux")) path = KERNEL_MODULE_PATH;
    if (build_id && perf_misc_is_of_host(misc)) module_set_add_build_id(modules, path, build_id);
    return true;
}

// Each entry begins with a perf_event_header.
static void take_build_ids(ModuleSet *modules, ByteCursor *section) {
    while (cursor_left(section) && !section->overran) {
        cursor_u32(section); // the type
        uint16_t misc = cursor_u16(section);
        uint64_t body_bytes = cursor_u16(section) - sizeof(struct perf_event_header);
        if (!perf_build_id_read(modules, misc, cursor_part(section, body_bytes, 1)))
            section->overran = true;
    }
}

static void take_command(Profile *profile, ByteCursor *section) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (uint32_t left = cursor_u32(section); left && !section->overran; left--)
        g_ptr_array_add(words, (char *)take_string(section));
    g_ptr_array_add(words, NULL);
    g_autofree char *command = text_command_line((char **)words->pdata);
    profile->command = profile_text(profile, command);
}

// A name finds its event by the first of its ids, or failing that by its position in the list.
static void take_event_names(const PerfEvents *events, ByteCursor *section) {
    uint32_t count = cursor_u32(section), attr_bytes = cursor_u32(section);
    for (uint32_t i = 0; i < count && !section->overran; i++) {
        cursor_take(section, attr_bytes, 1);
        uint32_t id_count = cursor_u32(section);
        const char *name = take_string(section);
        ByteCursor ids = cursor_part(section, id_count, sizeof(uint64_t));
        PerfEvent *event = perf_events_with_id(events, cursor_u64(&ids));
        if (!event && i < events->list->len) event = events->list->pdata[i];
        if (event && !event->name) event->name = g_strdup(name);
    }
}

// The recording is from here only if both its host's name and its kernel's release are ours.
static void compare_host(RecordingFacts *facts, uint64_t feature, const char *recorded) {
    struct utsname here;
    uname(&here);
    if (strcmp(recorded, feature == FEATURE_HOST_NAME ? here.nodename : here.release) != 0)
        facts->host = HOST_OTHER;
    else if (facts->host == HOST_UNKNOWN)
        facts->host = HOST_SAME;
}

static void take_feature(uint64_t number, ByteCursor *section, PerfStream *stream,
                         Profile *profile) {
    SampledSystem *system = perf_stream_system(stream);
    switch (number) {
    case FEATURE_BUILD_IDS:
        take_build_ids(system->modules, section);
        break;
    case FEATURE_COMMAND:
        take_command(profile, section);
        break;
    case FEATURE_EVENTS:
        take_event_names(perf_stream_events(stream), section);
        break;
    case FEATURE_HOST_NAME:
    case FEATURE_KERNEL_RELEASE:
        compare_host(&system->facts, number, take_string(section));
        break;
    case FEATURE_ARCHITECTURE: {
        const char *name = take_string(section);
        sampled_system_set_architecture(system, strcmp(name, "arm64") == 0 ? "aarch64" : name);
        break;
    }
    case FEATURE_PROCESSOR:
        profile->cpu_model = profile_text(profile, take_string(section));
        break;
    default:
        break;
    }
}

bool perf_feature_read(const PerfInput *input, uint64_t number, ByteCursor section,
                       PerfStream *stream, Profile *profile, GError **error) {
    if (number == FEATURE_COUNTS_ONLY)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is from 'perf stat record', so it has counts but no samples",
                         input->name);
    if (number == FEATURE_DIRECTORY)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is part of a directory from 'perf record --threads', which misscope "
                         "cannot read; record without that option",
                         input->name);
    if (!cursor_left(&section)) return true; // perf leaves empty what it could not find out
    const uint8_t *start = section.at;
    take_feature(number, &section, stream, profile);
    return !section.overran ||
           perf_input_corrupt(input, start, "a section of the header is too short for its fields",
                              error);
}
