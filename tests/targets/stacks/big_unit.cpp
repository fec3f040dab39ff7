/* One unit of a large program: link it many times, with big_main.c. Each copy has its own code
 * and its own debug information, and passes control on to another. */
#include <functional>
#include <map>
#include <regex>
#include <string>

extern "C" void add_unit(void (*visit)(int depth));
extern "C" void visit_any_unit(int depth);

namespace
{
struct Order {
    std::string customer;
    std::regex pattern;
    std::function<void()> done;
};

void visit(int depth)
{
    std::map<std::string, Order> orders;
    orders["first"].done = [depth] { visit_any_unit(depth - 1); };
    orders.begin()->second.done();
}

__attribute__((constructor)) void announce()
{
    add_unit(visit);
}
} // namespace
