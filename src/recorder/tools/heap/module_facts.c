#include "recorder/tools/heap/module_facts.h"

static ModuleFacts facts[MAX_MODULES];

ModuleFacts *module_facts(const Module *module) {
    return &facts[module_index(module)];
}
