// Programs in C++ that copy and compute with undefined bits, but let none of them decide anything.
#include "programs.h"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

template <typename Value> APART static void leave_empty(std::optional<Value> *place) {
    new (place) std::optional<Value>;
    HIDE(place);
}

APART static bool is_positive(std::optional<int> number) {
    return number && *number > 0;
}

APART static void act_if_five(std::optional<int> number) {
    if (number && *number == 5) act();
}

CASE(empty_optional) {
    auto *number = static_cast<std::optional<int> *>(fresh(sizeof(std::optional<int>)));
    leave_empty(number);
    if (is_positive(*number) || number->value_or(3) != 3) act();
    act_if_five(*number);
}

CASE(compared_optionals) {
    auto *pair = static_cast<std::optional<long> *>(fresh(2 * sizeof(std::optional<long>)));
    leave_empty(pair);
    leave_empty(pair + 1);
    if (pair[0] == pair[1]) act();
    pair[1] = 4;
    HIDE(pair);
    std::swap(pair[0], pair[1]);
    if (pair[1] < pair[0]) act();
}

CASE(variants) {
    std::vector<std::variant<char, double, std::string>> values;
    for (int i = 0; i < 30; i++) i % 2 ? values.emplace_back('a') : values.emplace_back("short");
    std::sort(values.begin(), values.end());
    if (std::get<char>(values[3]) == 'a') act();
}

CASE(short_std_strings) {
    std::map<std::string, std::pair<char, long>> table;
    for (int i = 0; i < 50; i++) table[std::to_string(i * 7)] = {'x', i};
    std::string joined;
    for (auto [key, value] : table) joined += key + value.first;
    if (joined.find("49x") != std::string::npos) act();
}

CASE(vector_of_bool) {
    std::vector<bool> bits;
    for (int i = 0; i < 150; i++) bits.push_back(i % 3 == one);
    if (std::count(bits.begin(), bits.end(), true) == 50) act();
}

CASE(exceptions) {
    try {
        if (one) throw std::runtime_error(std::string(20, 'x'));
    } catch (const std::exception &error) {
        if (error.what()[19] == 'x') act();
    }
}
