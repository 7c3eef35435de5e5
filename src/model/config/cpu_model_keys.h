// The keys of a CPU model, such as l1d.size: their values as typed, and as a checked CpuModel.
#pragma once

#include "base/ini.h"
#include "model/config/cpu_model.h"
#include "model/config/cpu_model_values.h"

enum { CPU_KEY_COUNT = 106 };

// A model that is being put together: a base, then layers (a file, --set) that change it.
typedef struct {
    uint32_t value[CPU_KEY_COUNT];
    unsigned set_in[CPU_KEY_COUNT]; // the layer that last set each key
    unsigned layer;
} CpuDraft;

bool cpu_draft_set(CpuDraft *draft, const char *key, const char *text, GError **error);

// Checks the keys against each other, and fills all of `model` but its name. Where a table was
// resized and its old number of ways does not fit, the power of two below is taken, and added to
// `adjusted` as ",l1d.ways=8".
bool cpu_draft_finish(const CpuDraft *draft, CpuModel *model, GString *adjusted, GError **error);

// Appends every key of the model, each under its section.
void cpu_keys_write(const CpuModel *model, Ini *file);

// The whole name of a key, by a number below CPU_KEY_COUNT.
const char *cpu_key_name(size_t index);

// These two are for a key that exists. The value is as cpu_value_format() takes it.
CpuValueKind cpu_key_kind(const char *key);
uint64_t cpu_key_value(const CpuModel *model, const char *key);
