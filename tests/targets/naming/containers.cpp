// Never run: a lot of inlined template code, lambdas and cold paths to look addresses up in.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

volatile int marker;

namespace shop
{
namespace
{
struct Till {
    __attribute__((always_inline)) static void ring()
    {
        marker = 12345;
    }
};
} // namespace

template <typename Map> __attribute__((noinline)) Map count_words(int count, char **words)
{
    Map counts;
    for (int i = 0; i < count; i++) {
        if (!*words[i])
            throw std::invalid_argument("empty word " + std::to_string(i));
        counts[words[i]]++;
    }
    return counts;
}

template <typename Map> __attribute__((noinline)) void print_ranking(const Map &counts)
{
    std::vector<std::pair<std::string, int>> ranking(counts.begin(), counts.end());
    std::stable_sort(ranking.begin(), ranking.end(),
                     [](const auto &a, const auto &b) { return a.second > b.second; });
    for (const auto &entry : ranking)
        std::printf("%s %d\n", entry.first.c_str(), entry.second);
}

__attribute__((noinline)) void close_day(int)
{
    Till::ring();
}
} // namespace shop

int main(int argc, char **argv)
{
    shop::print_ranking(shop::count_words<std::map<std::string, int>>(argc, argv));
    shop::print_ranking(shop::count_words<std::unordered_map<std::string, int>>(argc, argv));
    shop::close_day(argc);
}
