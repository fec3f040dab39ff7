#include "report/analysis/symbols.h"

#include <criterion/criterion.h>

Test(names, are_shortened_for_display)
{
    static const char *const cases[][2] = {
        {"read", "read"},
        {"shop::Till::ring(int) const", "shop::Till::ring"},
        {"Box<int>::get()", "Box<int>::get"},
        {"std::vector<std::pair<int, long> >::at(unsigned long)", "std::vector<…>::at"},
        {"(anonymous namespace)::name[abi:cxx11](int)", "name"},
        {"Key::operator<(Key const&) const", "Key::operator<"},
        {"Task::operator()(int)", "Task::operator()"},
        {"main::{lambda(int)#1}::operator()(int) const", "main::{lambda#1}::operator()"},
        {"<std::time::Instant>::now", "std::time::Instant::now"},
        {"<app::Pool<alloc::string::String> as core::ops::Drop>::drop", "app::Pool<…>::drop"},
        {"<Map<<I as Iterator>::Item> as Tr<fn() -> u8>>::next", "Map<…>::next"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve"},
        {"shop.Till.<init>(int)", "shop.Till.<init>"},
        {"broken<(", "broken<("},
        {"<>::", "::"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = symbol_shorten(cases[i][0]);
        cr_expect_str_eq(name, cases[i][1]);
    }
}
