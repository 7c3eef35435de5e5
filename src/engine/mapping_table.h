// Numbers the mappings of code of a whole run, so that equal ones in different processes are one
// SimMapping, and share their blocks.
#pragma once

#include "engine/observer_list.h"
#include "trace/definition.h"

typedef struct MappingTable MappingTable;

// Each new SimMapping is appended to `mappings`, which then owns it, and shown to the observers.
MappingTable *mapping_table_new(GPtrArray *mappings, const ObserverList *observers);
void mapping_table_free(MappingTable *table);

// Returns SimMapping.number. The definition, whose size includes its path, is changed. Any thread
// may call this.
uint32_t mapping_table_add(MappingTable *table, MappingDefinition *definition, size_t size_bytes);
