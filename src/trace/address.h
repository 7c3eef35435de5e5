// How wide a program's addresses are.
#pragma once

// Linux on x86-64 maps nothing higher unless a program asks for it by address, and the recorder
// chooses no higher place.
// Whatever packs an address into a word with other bits depends on this.
enum { USER_ADDRESS_BITS = 47 };
