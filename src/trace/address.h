// How wide a program's addresses are, and how large its pages can be.
#pragma once

// The recorder places nothing higher. Nor does Linux on x86-64, unless a program asks for it by
// address. Whatever packs an address into a word with other bits depends on this.
enum { USER_ADDRESS_BITS = 47 };

// For layouts that are fixed when misscope is built. Most architectures leave the size of a page to
// the kernel's configuration, up to 64 KiB.
#ifdef __x86_64__
enum { MAX_PAGE_BYTES = 4096 };
#else
enum { MAX_PAGE_BYTES = 65536 };
#endif
