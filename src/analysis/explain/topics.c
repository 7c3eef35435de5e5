#include "analysis/explain/topics.h"

#include <glib.h>
#include <string.h>

// A whole name wins over a prefix, and among prefixes the first row does.
// clang-format off
static const Topic topics[] = {
    // The allocator. allocation.c chooses its advice by the sizes and lifetimes of the blocks.
    {"malloc, calloc, memalign, aligned_alloc, posix_memalign, valloc, pvalloc, operator new*, "
     "rust_alloc, rust_alloc_zeroed, rdl_alloc, rdl_alloc_zeroed, __rustc::__rust_alloc, "
     "__rustc::__rust_alloc_zeroed, __rustc::__rdl_alloc, __rustc::__rdl_alloc_zeroed, "
     "mi_malloc*, mi_zalloc*, mi_calloc, mallocx, rjem_malloc*, runtime.mallocgc",
     .role = TOPIC_ALLOCATES},
    {"realloc, reallocarray, rust_realloc, rdl_realloc, __rustc::__rust_realloc, "
     "__rustc::__rdl_realloc, mi_realloc*, rallocx, rjem_realloc",
     .role = TOPIC_RESIZES},
    {"free, cfree, operator delete*, rust_dealloc, rdl_dealloc, __rustc::__rust_dealloc, "
     "__rustc::__rdl_dealloc, mi_free, sdallocx, rjem_sdallocx",
     .role = TOPIC_FREES},
    {"int_malloc, int_free*, int_realloc, malloc_consolidate, unlink_chunk, sysmalloc, "
     "__rustc::__rust_no_alloc*, runtime.gcBgMarkWorker*, runtime.gcDrain*, runtime.bgsweep, "
     "runtime.scanobject",
     .role = TOPIC_MANAGES_HEAP},

    // Threads.
    {"pthread_mutex_lock, pthread_mutex_unlock*, pthread_mutex_trylock, pthread_mutex_timedlock, "
     "pthread_rwlock_*, mtx_lock, mtx_unlock, lll_lock_*, omp_set_lock, omp_unset_lock, "
     "GOMP_critical_*, GOMP_atomic_*, kmpc_critical, kmpc_end_critical, std::mutex::*, "
     "std::recursive_mutex::*, std::shared_mutex::*, std::lock_guard::*, std::unique_lock::*, "
     "std::shared_lock::*, std::scoped_lock::*, std::sync::poison::mutex::*, "
     "std::sync::poison::rwlock::*, std::sync::mutex::*, std::sync::rwlock::*, "
     "std::sys::sync::mutex::*, std::sys::sync::rwlock::*",
     .advice = "Few threads wait for this lock, but each lock and unlock costs time. Take it once "
               "for a batch of items, or give each thread its own data and merge at the end.",
     .role = TOPIC_LOCKS, .title = "locking and unlocking"},
    {"pthread_spin_*",
     .advice = "Take the lock once for a batch of items, or give each thread its own data and "
               "merge at the end.",
     .role = TOPIC_SPINS, .title = "a spin lock"},
    {"pthread_cond_*, pthread_barrier_wait, sem_wait, sem_post, sem_timedwait, cnd_*, "
     "std::condition_variable::*, std::sync::mpsc::*, std::sync::mpmc::*, "
     "std::sync::poison::condvar::*, std::sync::condvar::*, std::sync::barrier::*",
     .advice = "Hand work from thread to thread in larger batches, and wake a thread only when it "
               "may be asleep.",
     .role = TOPIC_WAITS, .title = "waking and waiting for threads"},
    {"GOMP_*, gomp_*, kmp_*, kmpc_*",
     .advice = "Give each parallel region more work: parallelise the outer loop, or join "
               "neighbouring regions. If the threads' shares differ, use schedule(dynamic) or "
               "schedule(guided).",
     .role = TOPIC_WAITS, .flags = TOPIC_CALLS_BACK, .title = "the OpenMP runtime"},
    {"pthread_create, pthread_join, std::thread::thread, std::thread::join, "
     "std::thread::_M_start_thread, std::async, std::thread::spawn",
     .advice = "Start the threads once, and hand them work through a queue.",
     .flags = TOPIC_CALLS_BACK, .title = "starting and joining threads",
     .kernel_advice = "Start the threads once, and hand them work through a queue."},
    {"std::shared_ptr::shared_ptr, std::shared_ptr::~shared_ptr, std::shared_ptr::operator=, "
     "std::_Sp_counted_base::*, std::weak_ptr::lock, alloc::sync::Arc::clone, "
     "alloc::sync::Arc::drop",
     .advice = "Pass the pointer by reference or move it, so that its count does not change for "
               "each use.",
     .role = TOPIC_SHARES, .flags = TOPIC_CALLS_BACK, .title = "reference counting"},
    {"rand, random, random_r, drand48, lrand48, rand_r",
     .advice = "Use a small generator that inlines and takes no lock, such as xoshiro or PCG, "
               "with its state in each thread.",
     .role = TOPIC_SHARES},

    // Mathematics.
    {"pow, powf, powl, std::pow, std::f64::powf, std::f32::powf",
     .advice = "For a small whole exponent, multiply; for 0.5, call sqrt; for a fixed base, call "
               "exp2. Otherwise move the call out of the loop, or look the results up in a table."},
    {"acos, acosf, acosl, asin, asinf, asinl, atan, atanf, atanl, atan2, atan2f, atan2l, "
     "std::acos, std::asin, std::atan, std::atan2",
     .advice = "If the angle is only compared, or goes into a sine or cosine, do without it: "
               "compare cosines, or use dot products and sqrt(1 - x * x). Otherwise call it only "
               "where the result is used, or approximate it with a polynomial."},
    {"sin, sinf, sinl, cos, cosf, cosl, tan, tanf, tanl, sincos, sincosf, sincosl, std::sin, "
     "std::cos, std::tan",
     .advice = "Compute it once for each angle, in a table or outside the loop. For equal steps "
               "of the angle, rotate the previous sine and cosine. The float form is faster, if "
               "it is precise enough."},
    {"exp, expf, expl, exp2, exp2f, exp2l, log, logf, logl, log2, log2f, log2l, log10, log10f, "
     "log10l, log1p, log1pf, log1pl, expm1, expm1f, expm1l, sinh, sinhf, sinhl, cosh, coshf, "
     "coshl, tanh, tanhf, tanhl, erf, erff, erfl, cbrt, cbrtf, cbrtl, std::exp, std::exp2, "
     "std::log, std::log2, std::log10, std::tanh",
     .advice = "Move it out of the loop or into a table if the arguments repeat, and combine "
               "calls: log a + log b is log(a * b). With -O3 -ffast-math, a plain loop can call "
               "the vector form."},
    {"floor, floorf, floorl, ceil, ceilf, ceill, round, roundf, roundl, trunc, truncf, truncl, "
     "rint, rintf, rintl, lrint, lrintf, lrintl, lround, lroundf, lroundl, nearbyint, nearbyintf, "
     "nearbyintl, fmin, fminf, fminl, fmax, fmaxf, fmaxl, fma, fmaf, fmal, sqrt, sqrtf, sqrtl, "
     "muldc3, mulsc3",
     .advice = "One instruction can do this. Let the compiler use it, with -march=x86-64-v3 (or "
               "native), -fno-math-errno and, if no value is infinite or NaN, -ffinite-math-only."},
    {"fmod, fmodf, fmodl, remainder, remainderf, remainderl",
     .advice = "Where the quotient is small, x - y * trunc(x / y) is precise enough and far "
               "faster. If x grows in small steps, subtract y whenever it passes y."},
    {"hypot, hypotf, hypotl, cabs, cabsf, cabsl",
     .advice = "Use sqrt(x * x + y * y) unless that can overflow. To compare distances, compare "
               "their squares."},
    {"udivti3, umodti3, divti3, modti3, udivmodti4",
     .advice = "This is a 128-bit division. Use 64 bits if they suffice, or for a fixed divisor, "
               "Montgomery or Barrett reduction.",
     .title = "128-bit division"},
    {"popcountdi2, popcountsi2",
     .advice = "Build with -mpopcnt or -march=x86-64-v2, so that this is one instruction."},

    // C's strings and memory.
    {"strlen, wcslen, strnlen",
     .advice = "Each call scans the whole string. Take the length once, before the loop, or keep "
               "it beside the string."},
    {"strcat, strncat, wcscat, wcsncat",
     .advice = "Each call scans all that is already there. Keep a pointer to the end, and append "
               "there with memcpy or stpcpy."},
    {"strcmp, strncmp, strcasecmp*, strncasecmp*, memcmp, bcmp, memcmpeq, wcscmp, "
     "wcsncmp, wmemcmp",
     .advice = "If this searches a list, use a hash table. Otherwise compare less: intern the "
               "strings and compare pointers, or test the length or first byte before the call."},
    {"strcoll*, strxfrm*, wcscoll*",
     .advice = "Collation is slow. Make a key for each string once with strxfrm and compare "
               "those, or use strcmp (LC_ALL=C) if the order of bytes will do."},
    {"strchr, strrchr, strchrnul, memchr, memrchr, rawmemchr, strstr, memmem, strcasestr, strspn, "
     "strcspn, strpbrk, strtok, strtok_r, strsep, wcschr, wcsrchr, wcsstr, wmemchr",
     .advice = "Go on from where the last search ended, and do not scan the same text twice. To "
               "test a character against a set, index a table of 256 flags."},
    {"memcpy, memmove, mempcpy, strcpy, strncpy, stpcpy, wcscpy, wcsncpy, wmemcpy, wmemmove",
     .advice = "Copy less: pass a pointer, swap buffers, or build the data where it is needed. To "
               "drop items from the front of an array, keep an offset. A copy of a few bytes is "
               "inlined if its size is a constant.",
     .title = "copying memory"},
    {"memset, bzero, wmemset",
     .advice = "Clear only the part that was used, or keep a generation number in each entry in "
               "place of clearing."},
    {"tolower, toupper, towlower, towupper, isalpha, isdigit, isspace, isalnum, isupper, islower, "
     "ispunct, isprint, isw*, ctype_b_loc, ctype_tolower_loc, ctype_toupper_loc",
     .advice = "For ASCII, test the character inline, or index a table of your own.",
     .title = "the functions of ctype.h"},
    {"mbrtowc, mbtowc, mblen, mbrlen, mbsinit, wcrtomb, wctomb, mbsrtowcs, wcwidth, "
     "ctype_get_mb_cur_max",
     .advice = "Handle bytes below 128 inline, and call it only for the others.",
     .title = "multibyte conversion"},
    {"qsort, qsort_r, msort_with_tmp",
     .advice = "It calls the comparison through a pointer, and moves items as bytes. Use a sort "
               "that inlines both, such as std::sort, or a radix sort for integer keys. If only "
               "the first few items are wanted, select them without sorting.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "qsort"},
    {"bsearch, tsearch, tfind, lfind, lsearch",
     .advice = "Use a hash table if only equal keys are looked up.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES},

    // C's input and output.
    {"printf, fprintf, sprintf, snprintf, vprintf, vfprintf, vsprintf, vsnprintf, asprintf, "
     "vasprintf, dprintf, printf_fp*",
     .advice = "The format is parsed at each call. Write fixed text with fputs or memcpy, and "
               "convert numbers with a small routine of your own or std::to_chars. Do not format "
               "what is not shown.",
     .title = "printf",
     .kernel_advice = "Give the stream a larger buffer with setvbuf(stream, buffer, _IOFBF, 1 << "
                      "16). Standard error has none, and a terminal is flushed at each line."},
    {"scanf, fscanf, sscanf, vfscanf, vsscanf",
     .advice = "Read whole lines or blocks, and parse the fields yourself, with strtol or "
               "std::from_chars. sscanf also scans all of its string at each call.",
     .title = "scanf",
     .kernel_advice = "Give the stream a larger buffer with setvbuf(stream, buffer, _IOFBF, 1 << "
                      "16). Standard error has none, and a terminal is flushed at each line."},
    {"strtod*, strtof*, strtold*, atof, std::stod, std::stof",
     .advice = "Parse with std::from_chars or the fast_float library. Take a short cut for "
               "numbers that have only digits.",
     .title = "strtod"},
    {"strtol*, strtoul*, atoi, atol, atoll, std::stoi, std::stol, std::stoul",
     .advice = "For plain decimal digits, use a loop of your own or std::from_chars, which ignore "
               "the locale.",
     .title = "strtol"},
    {"getc, fgetc, getchar, putc, fputc, putchar, ungetc, feof, ferror, getwc, fgetwc, "
     "getwchar, putwc, fputwc, putwchar",
     .advice = "This is a call, and with threads a lock, for each character. Use getc_unlocked "
               "and putc_unlocked, or move whole blocks with fread and fwrite.",
     .title = "stdio, a character at a time",
     .kernel_advice = "Give the stream a larger buffer with setvbuf(stream, buffer, _IOFBF, 1 << "
                      "16). Standard error has none, and a terminal is flushed at each line."},
    {"fread, fwrite, fputs, puts, fgets, getline, getdelim, fread_unlocked, fwrite_unlocked, "
     "fputs_unlocked, uflow, overflow",
     .advice = "Move more in each call: gather small pieces in a buffer of your own, or read a "
               "large block and split it in place. The _unlocked forms save a part of each call.",
     .kernel_advice = "Give the stream a larger buffer with setvbuf(stream, buffer, _IOFBF, 1 << "
                      "16). Standard error has none, and a terminal is flushed at each line."},
    {"fflush, fflush_unlocked",
     .advice = "Flush less often.",
     .kernel_advice = "Do not flush after each item. Flush once at the end, or only when someone "
                      "waits for the output."},
    {"fopen, fopen64, fclose",
     .advice = "Open the file once, and keep it open.",
     .title = "fopen and fclose",
     .kernel_advice = "Open the file once, and keep it open."},
    {"fseek*, ftell*, rewind",
     .advice = "Keep track of the position yourself.",
     .title = "fseek and ftell",
     .kernel_advice = "Keep track of the position yourself, and read the file in order. For "
                      "random access, map it with mmap."},
    {"system, popen, pclose",
     .advice = "Do the work in this process.",
     .kernel_advice = "Each call starts a shell. Do the work in this process, or start the other "
                      "program once for all items."},
    {"localtime, localtime_r, mktime, strftime*, gmtime, gmtime_r, tzset, ctime, strptime",
     .advice = "Keep the result until the second or the day changes.",
     .title = "converting times",
     .kernel_advice = "It looks at the time zone's file at each call. Set the variable TZ, or use "
                      "localtime_r."},
    {"clock_gettime, gettimeofday, time, clock, vdso_*, std::chrono::system_clock::now, "
     "std::chrono::steady_clock::now, std::time::Instant::*",
     .advice = "Read the clock once for a batch of items.",
     .title = "reading the clock",
     .kernel_advice = "Read the clock once for a batch of items. CLOCK_MONOTONIC needs no system "
                      "call."},
    {"getenv, setlocale",
     .advice = "Call it once, and keep the result."},
    {"tls_get_addr*",
     .advice = "Take the address of the thread-local variable once, outside the loop, or build "
               "the library with -ftls-model=initial-exec.",
     .title = "finding thread-local variables"},
    {"regexec, regcomp, re_search*",
     .advice = "Compile each pattern once. Test for a fixed part of it first with strstr or "
               "memchr, or use PCRE2 with its JIT, or RE2.",
     .title = "POSIX patterns"},
    {"fnmatch",
     .advice = "Compare directly if the pattern has no wildcard, or only one at an end."},

    // C++.
    {"std::map::*, std::set::*, std::multimap::*, std::multiset::*, std::_Rb_tree*, std::__tree*",
     .advice = "Each look-up walks a tree, with a comparison and often a miss at each level. Use "
               "a hash map, such as std::unordered_map, and sort once at the end if you need the "
               "order. For small integer keys, index a vector.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "std::map or std::set",
     .block_advice = "Each entry of the tree is a block. Use a flat hash map or a sorted vector, "
                     "or give the tree a std::pmr::monotonic_buffer_resource."},
    {"std::unordered_*, std::_Hashtable*, std::__detail::_Map_base*, std::__detail::_Hash*, "
     "std::_Hash_bytes, std::__hash_table*",
     .advice = "Call reserve first, and look each key up only once. A table with open addressing, "
               "such as absl::flat_hash_map or boost::unordered_flat_map, avoids the division "
               "and the linked nodes. For small integer keys, index a vector.",
     .flags = TOPIC_CALLS_BACK, .title = "std::unordered_map or set",
     .block_advice = "Each entry is a block. Use a table with open addressing, such as "
                     "absl::flat_hash_map or boost::unordered_flat_map."},
    {"std::list::*, std::_List_base::*, std::__detail::_List_node_base::*",
     .advice = "Use std::vector or std::deque, whose items lie together.",
     .flags = TOPIC_CALLS_BACK, .title = "std::list",
     .block_advice = "Each item of the list is a block. Use std::vector or std::deque."},
    {"std::sort, std::stable_sort, std::__sort*, std::__introsort*, std::__insertion_sort*, "
     "std::__final_insertion_sort, std::__unguarded_*, std::__merge_*, std::__stable_sort*",
     .advice = "Sort less: use std::nth_element or std::partial_sort if only some items are "
               "wanted, and keep sorted data sorted. For numeric keys, a radix sort or a "
               "branch-free one (pdqsort) is several times as fast. Sort keys or indices in place "
               "of large items.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "std::sort"},
    {"std::priority_queue::p*, std::push_heap, std::pop_heap, std::__adjust_heap, "
     "std::__push_heap",
     .advice = "Keep the items small, with the key inside, and push fewer of them. For integer "
               "keys use a bucket queue; otherwise try a heap with four children to a node.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "the heap of std::priority_queue"},
    {"std::lower_bound, std::upper_bound, std::binary_search, std::equal_range",
     .advice = "Use a hash table if only equal keys are looked up. Otherwise sort the queries, or "
               "write a branch-free search.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "binary search"},
    {"std::find",
     .advice = "It searches from the start each time. Keep the items in a hash set, or sort them "
               "and use a binary search.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES},
    {"std::vector::erase, std::vector::insert, alloc::vec::Vec::remove, alloc::vec::Vec::insert",
     .advice = "Each call moves all later items. Swap with the last item if the order does not "
               "matter, remove many in one pass, or use a double-ended queue.",
     .flags = TOPIC_CALLS_BACK},
    {"std::vector::_M_realloc_*, std::vector::__push_back_slow_path, "
     "alloc::raw_vec::RawVec::grow*, alloc::raw_vec::RawVecInner::grow*, "
     "alloc::raw_vec::RawVecInner::reserve::*, alloc::raw_vec::finish_grow, runtime.growslice",
     .advice = "Reserve the vector's final size first, or keep one vector outside the loop and "
               "clear it.",
     .flags = TOPIC_CALLS_BACK, .title = "growing a vector",
     .block_advice = "Reserve the final size of the vector or string first, or keep one outside "
                     "the loop and clear it."},
    {"std::vector::vector, std::vector::operator=",
     .advice = "Do not make or copy a vector for each item: pass it by reference, move it, or "
               "keep one outside the loop.",
     .flags = TOPIC_CALLS_BACK, .title = "making and copying vectors",
     .block_advice = "Do not make or copy a vector for each item: pass it by reference, move it, "
                     "or keep one outside the loop. For a small fixed size, use std::array."},
    {"std::string::string, std::string::~string, std::string::append, std::string::assign, "
     "std::string::insert, std::string::erase, std::string::replace, std::string::substr, "
     "std::string::push_back, std::string::reserve, std::string::resize, std::string::operator=, "
     "std::string::operator+=, std::string::_M_append, std::string::_M_assign, "
     "std::string::_M_construct*, std::string::_M_create, std::string::_M_mutate, "
     "std::string::_M_replace*, std::to_string",
     .advice = "Make fewer strings: pass std::string_view or a reference, append with += to one "
               "string that you reuse, and move in place of copying.",
     .title = "making std::strings",
     .block_advice = "Make fewer strings: pass std::string_view or a reference, append with += to "
                     "one string that you reuse, and move in place of copying."},
    {"std::string::compare, std::string::find*",
     .advice = "Search and compare less: use a hash table in place of a list, or turn each string "
               "into a number once."},
    {"std::endl, std::flush, std::ostream::flush",
     .advice = "Write '\\n' in place of std::endl.",
     .title = "std::endl or flush",
     .kernel_advice = "std::endl flushes the stream. Write '\\n' in its place, and flush once at "
                      "the end."},
    {"std::stringstream::*, std::ostringstream::*, std::istringstream::*, std::stringbuf::*, "
     "std::ios::init, std::ios_base::ios_base, std::ios_base::~ios_base, std::locale::*",
     .advice = "A string stream is costly to make. Convert with std::to_chars and "
               "std::from_chars, and append to a std::string; or reuse one stream.",
     .title = "string streams"},
    {"std::ostream::*, std::istream::*, std::__ostream_insert, std::operator<<, std::operator>>, "
     "std::getline, std::num_put::*, std::num_get::*",
     .advice = "For cin and cout, call std::ios::sync_with_stdio(false) first. To go further, "
               "read and write large blocks, and convert with std::from_chars and std::to_chars.",
     .flags = TOPIC_CALLS_BACK, .title = "iostreams",
     .kernel_advice = "Write '\\n' in place of std::endl, call cin.tie(nullptr), and use "
                      "std::clog in place of std::cerr, which has no buffer."},
    {"dynamic_cast, __cxxabiv1::*",
     .advice = "Call a virtual function, or keep a tag in the base class and use static_cast.",
     .title = "dynamic_cast"},
    {"cxa_throw, cxa_rethrow, Unwind_*, gxx_personality_v0",
     .advice = "A throw takes microseconds. Where failure is common, return it as a value.",
     .title = "throwing exceptions"},
    {"std::regex_*, std::regex::*, std::__detail::_Executor::*, std::__detail::_Compiler::*, "
     "std::__detail::__regex_algo_impl",
     .advice = "Construct each std::regex once, outside the loop. For a simple pattern use find; "
               "otherwise use RE2 or PCRE2, which are many times as fast.",
     .title = "std::regex",
     .block_advice = "Construct each std::regex once, outside the loop. For a simple pattern use "
                     "find; otherwise use RE2 or PCRE2, which are many times as fast."},
    {"std::mersenne_twister_engine::*, std::uniform_int_distribution::*, "
     "std::uniform_real_distribution::*, std::normal_distribution::*, std::generate_canonical, "
     "std::random_device::*",
     .advice = "Seed one generator once. A smaller one, such as xoshiro or PCG, is several times "
               "as fast as std::mt19937.",
     .title = "<random>"},

    // Rust.
    {"core::hash::sip::*, std::hash::random::DefaultHasher::*, "
     "std::collections::hash::map::DefaultHasher::*",
     .advice = "The default hasher resists attacks, and is slow. If the keys are trusted, give "
               "the map another, such as rustc_hash::FxBuildHasher or foldhash.",
     .title = "HashMap or HashSet", .part = "SipHash"},
    {"std::collections::hash::*, hashbrown::*",
     .advice = "Make the map with_capacity, and look each key up once, with entry. For small "
               "integer keys, index a Vec.",
     .flags = TOPIC_CALLS_BACK, .title = "HashMap or HashSet"},
    {"alloc::collections::btree::*",
     .advice = "Each look-up compares its way down a tree. Use a HashMap, and sort once at the "
               "end if you need the order.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "BTreeMap or BTreeSet"},
    {"core::slice::sort*, alloc::slice::sort*, alloc::slice::stable_sort",
     .advice = "Use sort_unstable, or select_nth_unstable if only some items are wanted. If the "
               "key is costly, use sort_by_cached_key; for integer keys, a radix sort.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "sorting"},
    {"std::io::stdio::_print, std::io::stdio::_eprint, std::io::stdio::Stdout*",
     .advice = "Lock standard output once, wrap it in a BufWriter, and use writeln!.",
     .flags = TOPIC_CALLS_BACK, .title = "println!",
     .kernel_advice = "Rust flushes standard output at each line. Lock it once, wrap it in a "
                      "BufWriter, and use writeln!."},
    {"alloc::fmt::format*, core::fmt::*, <T as ToString>::*, <T as SpecToString>::*",
     .advice = "Append to one String that you reuse, with push_str or write!. The crates itoa and "
               "ryu convert numbers faster.",
     .flags = TOPIC_CALLS_BACK, .title = "formatting",
     .block_advice = "Append to one String that you reuse, with push_str or write!. The crates "
                     "itoa and ryu convert numbers faster.",
     .kernel_advice = "Wrap the file in a BufWriter."},
    {"std::io::Bytes::next",
     .advice = "Each byte is a call of read. Take whole slices with fill_buf or read_to_end, and go "
               "through those.",
     .flags = TOPIC_CALLS_BACK, .title = "reading a byte at a time",
     .kernel_advice = "Wrap the file in a BufReader."},
    {"std::fs::File::read, std::fs::File::write, std::io::Write::write_*",
     .advice = "Read and write larger pieces.",
     .flags = TOPIC_CALLS_BACK, .title = "reading and writing",
     .kernel_advice = "Wrap the file in a BufReader or BufWriter."},
    {"alloc::str::to_lowercase, alloc::str::to_uppercase",
     .advice = "It makes a new String by the rules of Unicode. For ASCII, use "
               "make_ascii_lowercase on a buffer that you reuse, or eq_ignore_ascii_case.",
     .block_advice = "It makes a new String by the rules of Unicode. For ASCII, use "
                     "make_ascii_lowercase on a buffer that you reuse, or eq_ignore_ascii_case."},
    {"core::str::converts::from_utf8, alloc::string::String::from_utf8*",
     .advice = "Check the text once, as a whole, or work on its bytes.",
     .title = "checking UTF-8"},
    {"core::str::iter::Split*, core::str::iter::Lines::*, core::str::pattern::*",
     .advice = "It decodes each character. If the separators are ASCII, split as_bytes(), or "
               "search with the crate memchr.",
     .flags = TOPIC_CALLS_BACK | TOPIC_COMPARES, .title = "splitting and searching a str"},
    {"alloc::string::String::clone, alloc::vec::Vec::clone, alloc::str::to_owned, "
     "alloc::slice::to_vec",
     .advice = "Borrow in place of cloning, or share the data with Rc.",
     .flags = TOPIC_CALLS_BACK, .title = "cloning",
     .block_advice = "Borrow in place of cloning, reuse a buffer with clone_from, or share the "
                     "data with Rc."},

    // Go.
    {"runtime.mapaccess*, runtime.mapassign*",
     .advice = "Give make the final size, and look each key up once. For small integer keys, "
               "index a slice.",
     .title = "a map"},
};
// clang-format on

typedef struct {
    const char *start;
    size_t length;
    const Topic *topic;
} NamePrefix;

typedef struct {
    GHashTable *by_name;
    GArray *prefixes;
} TopicIndex;

static void *make_index(G_GNUC_UNUSED void *unused) {
    static TopicIndex index;
    index = (TopicIndex){g_hash_table_new(g_str_hash, g_str_equal),
                         g_array_new(FALSE, FALSE, sizeof(NamePrefix))};
    for (const Topic *topic = topics; topic < topics + G_N_ELEMENTS(topics); topic++) {
        for (const char *name = topic->names; *name; name += strspn(name, ", ")) {
            const size_t length = strcspn(name, ",");
            if (name[length - 1] == '*')
                g_array_append_vals(index.prefixes, &(NamePrefix){name, length - 1, topic}, 1);
            else
                g_hash_table_insert(index.by_name, g_strndup(name, length), (void *)topic);
            name += length;
        }
    }
    return &index;
}

const Topic *topic_of(const char *name) {
    static GOnce once = G_ONCE_INIT;
    const TopicIndex *index = g_once(&once, make_index, NULL);
    const Topic *topic = g_hash_table_lookup(index->by_name, name);
    for (guint i = 0; !topic && i < index->prefixes->len; i++) {
        const NamePrefix *prefix = &g_array_index(index->prefixes, NamePrefix, i);
        if (*prefix->start == *name && strncmp(prefix->start, name, prefix->length) == 0)
            topic = prefix->topic;
    }
    return topic;
}
