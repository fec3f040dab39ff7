/* A thread blocked in a member of a class whose full name fills several lines. */
#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>
#include <pthread.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

namespace shop
{
template <typename Item> struct Queue {
    std::mutex mutex;
    std::condition_variable filled;
    std::vector<Item> items;

    __attribute__((noinline)) void take(Item &item)
    {
        std::unique_lock<std::mutex> lock(mutex);
        while (items.empty())
            filled.wait(lock);
        item = items.back();
    }
};
} // namespace shop

using Order = std::map<std::string, std::vector<std::string>>;

int main()
{
    shop::Queue<Order> orders;
    Order order;
    std::thread taker([&] { orders.take(order); });
    pthread_setname_np(taker.native_handle(), "blocked");
    std::puts("ready");
    std::fflush(stdout);
    while (std::getchar() != EOF) {
    }
    _exit(0);
}
