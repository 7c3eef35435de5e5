// Allocates through the C++ library.
#include <map>
#include <memory>
#include <string>
#include <vector>

struct alignas(64) Wide {
    char bytes[100];
};

static void *volatile sink;

__attribute__((noinline)) static void index_words(std::map<int, std::string> &words) {
    for (int i = 0; i < 300; i++) words[i].assign(100, 'x'); // line: map
}

__attribute__((noinline)) static void push_numbers(std::vector<int> &numbers) {
    for (int i = 0; i < 1024; i++) numbers.push_back(i); // line: vector
}

int main() {
    std::map<int, std::string> words;
    std::vector<int> numbers;
    index_words(words);
    push_numbers(numbers);
    delete[] static_cast<char *>(sink = new char[0]);
    delete static_cast<Wide *>(sink = new Wide);
    for (long size : {-2L, 10L}) {
        try {
            operator delete(sink = operator new(static_cast<unsigned long>(size) / 2));
        } catch (const std::bad_alloc &) {
        }
    }
}
