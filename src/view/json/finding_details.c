#include "view/json/finding_details.h"

#include "analysis/explain/tried_changes.h"
#include "analysis/explain/verification.h"
#include "base/json.h"

#include <math.h>

static json_t *rounded(double value, double steps) {
    return json_real(round(value * steps) / steps);
}

static json_t *share_json(double share) {
    return rounded(share, 1e4);
}

static json_t *seconds_json(double seconds) {
    return rounded(seconds, 1e6);
}

static json_t *type_json(const Profile *profile, const Finding *finding) {
    if (!finding->type) return json_null();
    json_t *fields = json_array();
    for (uint32_t i = 0; i < finding->field_count; i++) {
        const ProfileField *field = profile_field(profile, finding->fields[i]);
        json_array_append_new(fields, json_pack("{so so so}", "name", json_text(field->name),
                                                "offset", json_count(field->offset), "size",
                                                json_count(field->size_bytes)));
    }
    const ProfileType *type = profile_type(profile, finding->type);
    return json_pack("{so so so}", "name", json_text(type->name), "size",
                     json_count(type->size_bytes), "fields", fields);
}

static json_t *trials_json(const Finding *finding) {
    json_t *trials = json_array();
    for (const FindingTrial *trial = finding->trials;
         trial < finding->trials + finding->trial_count; trial++)
        json_array_append_new(
            trials, json_pack("{ss so so}", "change", trial_change_name(trial->change), "amount",
                              json_count(trial->amount), "speedup", rounded(trial->speedup, 100)));
    return trials;
}

static json_t *check_json(const TimeCheck *check) {
    return json_pack("{ss so so so s[oo] so so so}", "verdict", clock_verdict_name(check->verdict),
                     "samples", json_count(check->samples), "measured_seconds",
                     seconds_json(check->measured_s), "measured_share",
                     share_json(check->measured_share), "interval", share_json(check->low_share),
                     share_json(check->high_share), "estimated_seconds",
                     seconds_json(check->estimated_s), "estimated_share",
                     share_json(check->estimated_share), "text", json_text(check->text));
}

static json_t *verification_json(const Verification *all) {
    return json_pack("{so sb so so so so so}", "samples", json_count(all->samples),
                     "kernel_sampled", all->has_kernel_samples, "measured_user_seconds",
                     seconds_json(all->measured_user_s), "measured_kernel_seconds",
                     seconds_json(all->measured_kernel_s), "estimated_user_seconds",
                     seconds_json(all->estimated_user_s), "estimated_kernel_seconds",
                     seconds_json(all->estimated_kernel_s), "summary", json_text(all->summary));
}

void finding_details_json_add(json_t *document, const Profile *profile,
                              const Explanation *explanation) {
    const Verification *verification = explanation->verification;
    for (guint i = 0; i < explanation->findings->len; i++) {
        const Finding *finding = explanation->findings->pdata[i];
        json_object_update_new(
            json_array_get(json_object_get(document, "findings"), i),
            json_pack(
                "{so so so so}", "type", type_json(profile, finding), "predicted_speedup",
                finding->predicted_speedup ? rounded(finding->predicted_speedup, 100) : json_null(),
                "trials", trials_json(finding), "verified",
                verification ? check_json(verification_check(verification, i)) : json_null()));
    }
    json_object_set_new(document, "verified",
                        verification ? verification_json(verification) : json_null());
}
