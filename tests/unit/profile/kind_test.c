#include "profile/kind.h"

#include <criterion/criterion.h>

Test(kind, each_has_a_name_that_leads_back_to_it)
{
    for (Kind kind = KIND_NONE; kind < KIND_FIRST_ADDED; kind++)
        cr_expect_eq(kind_named(kind_name(kind)), kind, "kind %u", kind);
    cr_expect_null(kind_name(KIND_NONE));
}

Test(kind, an_added_name_keeps_its_number_and_has_no_traits)
{
    Kind latch = kind_named("latch");
    cr_expect_geq(latch, KIND_FIRST_ADDED);
    cr_expect_neq(kind_named("row"), latch);
    cr_expect_eq(kind_named((char[]){"latch"}), latch);
    cr_expect_str_eq(kind_name(latch), "latch");
    cr_expect_not(kind_has(latch, KIND_IS_WORK) || kind_has(latch, KIND_NEVER_DEADLOCKS));
    cr_expect_str_eq(kind_name(kind_named("a\xff")), "a\uFFFD");
}
