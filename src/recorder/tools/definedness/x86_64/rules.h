// The rules, by the files that step.h names. Each writes at least the step's output in memory.
#pragma once

#include "recorder/tools/definedness/x86_64/application.h"

void integer_rules_apply(Application *app);
void vector_rules_apply(Application *app);
void bulk_rules_apply(Application *app);
void x87_rule_apply(Application *app);
void branch_rules_apply(Application *app);

// For vector_rules.c: the output of a RULE_SHUFFLE, before any mask. It is all zeros at first.
void shuffle_rule_apply(Application *app, Vector *result);
