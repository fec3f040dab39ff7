#include "symbolize/demangle.h"

#include <criterion/criterion.h>
#include <glib.h>

static void expect_name(char *(*demangle)(const char *), const char *raw, const char *expected)
{
    g_autofree char *name = demangle(raw);
    cr_expect_str_eq(name, expected, "%s gave %s", raw, name);
}

Test(demangle, cpp_keeps_parameters_and_drops_the_return_type)
{
    expect_name(symbol_demangle, "_ZNK4shop4Till5totalEi", "shop::Till::total(int) const");
    expect_name(symbol_demangle, "_ZN4shop3maxIiEET_S1_S1_", "shop::max<int>(int, int)");
}

Test(demangle, rust_drops_hashes)
{
    expect_name(symbol_demangle, "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect_name(symbol_demangle, "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123",
                "core::fmt::write");
    expect_name(symbol_demangle, "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
}

Test(demangle, drops_clone_suffixes_and_versions)
{
    expect_name(symbol_demangle, "work.constprop.0.isra.0.cold", "work");
    expect_name(symbol_demangle, "work.lto_priv.0", "work");
    expect_name(symbol_demangle, "_Z4workv.part.0", "work()");
    expect_name(symbol_demangle, "memcpy@@GLIBC_2.14", "memcpy");
    expect_name(symbol_demangle, "__GI__IO_un_link.part.0", "_IO_un_link");
}

Test(demangle, leaves_other_names_alone)
{
    const char *names[] = {"i", "cold", ".cold", "main._omp_fn", "_Zgarbage", "_R", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect_name(symbol_demangle, names[i], names[i]);
}

Test(demangle, reads_names_past_the_default_limit)
{
    g_autofree char *identifier = g_strnfill(2000, 'x');
    g_autofree char *raw = g_strdup_printf("_Z2000%sv", identifier);
    g_autofree char *expected = g_strconcat(identifier, "()", NULL);
    expect_name(symbol_demangle, raw, expected);
}

Test(demangle, go_keeps_its_dots)
{
    expect_name(symbol_demangle_go, "main.init.0", "main.init.0");
    expect_name(symbol_demangle_go, "main.part", "main.part");
    expect_name(symbol_demangle_go, "runtime.futex.abi0", "runtime.futex");
}
