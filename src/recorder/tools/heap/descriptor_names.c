#include "recorder/tools/heap/descriptor_names.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/printing.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/un.h>

typedef union {
    sa_family_t family;
    struct sockaddr_in in;
    struct sockaddr_in6 in6;
    struct sockaddr_un un;
    struct sockaddr_storage room; // more than any of them, so a path ends in a zero
} SocketAddress;

// `call` is SYS_getsockname or SYS_getpeername. The family is AF_UNSPEC if that fails.
static SocketAddress address_of(int fd, long call) {
    SocketAddress address = {.room = {0}};
    SYS(call, fd, &address, &(socklen_t){sizeof address});
    return address;
}

// The first run of zeros is left out.
static void print_in6(char *name, size_t size_bytes, const struct in6_addr *address) {
    enum { GROUPS = 8 };
    unsigned first = 0, end;
    while (first < GROUPS && address->s6_addr16[first]) first++;
    for (end = first; end < GROUPS && !address->s6_addr16[end];) end++;
    for (unsigned i = 0; i < GROUPS; i++) {
        if (i == first) print_more(name, size_bytes, "::");
        if (i < first || i >= end)
            print_more(name, size_bytes, "%s%x", i && i != end ? ":" : "",
                       (unsigned)ntohs(address->s6_addr16[i]));
    }
}

static void print_endpoint(char *name, size_t size_bytes, SocketAddress address) {
    const uint8_t *bytes = (const uint8_t *)&address.in.sin_addr;
    const unsigned port = ntohs(address.in.sin_port); // which is at one place in both families
    if (!port) {
        print_more(name, size_bytes, "<unbound>");
    } else if (address.family == AF_INET) {
        print_more(name, size_bytes, "%d.%d.%d.%d:%u", bytes[0], bytes[1], bytes[2], bytes[3],
                   port);
    } else {
        print_more(name, size_bytes, "[");
        print_in6(name, size_bytes, &address.in6.sin6_addr);
        print_more(name, size_bytes, "]:%u", port);
    }
}

const char *descriptor_name(int fd, char *name, size_t size_bytes) {
    const SocketAddress own = address_of(fd, SYS_getsockname);
    *name = 0;
    if (own.family == AF_INET || own.family == AF_INET6) {
        print_endpoint(name, size_bytes, own);
        print_more(name, size_bytes, " <-> ");
        print_endpoint(name, size_bytes, address_of(fd, SYS_getpeername));
        return own.family == AF_INET ? "AF_INET socket" : "AF_INET6 socket";
    }
    if (own.family == AF_UNIX) {
        print_more(name, size_bytes, "%s", *own.un.sun_path ? own.un.sun_path : "<unknown>");
        return "AF_UNIX socket";
    }
    if (own.family != AF_UNSPEC) return "socket";
    char link[sizeof "/proc/thread-self/fd/2147483647"] = "";
    print_more(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, name, size_bytes - 1);
    name[length > 0 && *name == '/' ? length : 0] = 0;
    return "file descriptor";
}
