#include "analysis/users_code.h"

#include "symbols/ownership.h"

bool file_is_users(const Profile *profile, uint32_t file) {
    return file != 0 && !source_is_system(profile_file(profile, file)->path);
}

uint32_t location_of_user(const Profile *profile, uint32_t location) {
    while (location && !file_is_users(profile, profile_location(profile, location)->file))
        location = profile_location(profile, location)->inlined_at;
    return location;
}

uint32_t *charged_locations(const Profile *profile) {
    g_autofree bool *is_users = g_new(bool, profile->files.count);
    for (uint32_t file = 0; file < profile->files.count; file++)
        is_users[file] = file_is_users(profile, file);
    uint32_t *charged = g_new(uint32_t, profile->locations.count);
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        const ProfileLocation *location = profile_location(profile, id);
        bool stays = is_users[location->file] || !location->inlined_at;
        charged[id] = stays ? id : charged[location->inlined_at];
    }
    return charged;
}
