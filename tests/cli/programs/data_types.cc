// Each function goes through memory in another way. The comment before it names the type, and all
// the fields of it that the function accesses. "nothing" means that no name could be right.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#define KERNEL extern "C" __attribute__((noinline))

enum { COUNT = 4096, PASSES = 12 };

struct Order {
    long id;
    char note[200];
    double price;
    int qty;
};

struct Point {
    float x, y, z;
    float height() const {
        return y;
    }
};

struct Body {
    std::string name;
    Point position, speed;
    char rest[80];
};

struct Shape {
    virtual ~Shape() = default;
    long id = 1;
};

struct Circle : Shape {
    char label[100];
    long radius = 2;
};

typedef struct {
    char key[104];
    int balance;
} Account;

struct Node {
    Node *next;
    char text[120];
    long value;
};

struct Book {
    long count;
    std::array<Order, COUNT> orders;
};

struct Table {
    long count;
    Account rows[];
};

struct Owner {
    std::unique_ptr<Node[]> nodes;
};

static Account accounts[COUNT];

// struct Order: price qty
KERNEL long by_range(const std::vector<Order> &orders) {
    long sum = 0;
    for (auto &order : orders) sum += long(order.price) * order.qty;
    return sum;
}

// struct Order: id
KERNEL long by_index(const Order *orders, const int *indexes, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum += orders[indexes[i]].id;
    return sum;
}

// struct Body: position.y speed.z
KERNEL long of_members(const std::vector<Body> &bodies) {
    float sum = 0;
    for (size_t i = 0; i < bodies.size(); i++)
        sum += bodies[i].position.height() * bodies[i].speed.z;
    return long(sum);
}

// struct Circle: Shape::id radius
KERNEL long of_bases(const std::vector<Circle *> &circles) {
    long sum = 0;
    for (const Circle *circle : circles) sum += circle->id * circle->radius;
    return sum;
}

// Account: balance
KERNEL long of_global(int count) {
    long sum = 0;
    for (int i = count - 1; i >= 0; i--) sum += accounts[i].balance++;
    return sum;
}

// struct Node: next value
KERNEL long of_list(const Node *node) {
    long sum = 0;
    for (; node; node = node->next) sum += node->value;
    return sum;
}

// struct Order: qty
KERNEL long of_inner_array(const Book *book) {
    long sum = 0;
    for (long i = 0; i < book->count; i++) sum += book->orders[i].qty;
    return sum;
}

// Account: balance
KERNEL long of_open_array(const Table *table) {
    long sum = 0;
    for (long i = 0; i < table->count; i++) sum += table->rows[i].balance;
    return sum;
}

// struct Node: value
KERNEL long through_owner(const Owner &owner, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum += owner.nodes[i].value;
    return sum;
}

// nothing
KERNEL long by_other_size(const Order *orders, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum += *(const long *)((const char *)orders + 136 * long(i));
    return sum;
}

int main(int argc, char **) {
    const int count = COUNT - 1 + argc;
    std::vector<Order> orders(COUNT);
    std::vector<Body> bodies(COUNT);
    std::vector<int> indexes(COUNT);
    std::vector<Circle *> circles(COUNT);
    const Owner owner = {std::make_unique<Node[]>(COUNT)};
    const auto book = std::make_unique<Book>();
    Table *table = (Table *)calloc(1, sizeof(Table) + sizeof accounts);
    book->count = table->count = count;
    for (int i = 0; i < COUNT; i++) {
        indexes[i] = rand() % COUNT;
        circles[i] = new Circle;
        owner.nodes[i].next = i + 1 < COUNT ? &owner.nodes[i + 1] : nullptr;
    }
    long sum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        sum += by_range(orders) + by_index(orders.data(), indexes.data(), count) +
               of_members(bodies) + of_bases(circles) + of_global(count) +
               of_list(owner.nodes.get()) + of_inner_array(book.get()) + of_open_array(table) +
               through_owner(owner, count) + by_other_size(orders.data(), count);
        __asm__ volatile("" ::: "memory");
    }
    printf("%ld\n", sum);
}
