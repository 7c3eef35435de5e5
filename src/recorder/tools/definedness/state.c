#include "recorder/tools/definedness/state.h"

const Tool *definedness_self;
DefinednessSettings definedness_settings;
