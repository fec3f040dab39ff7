/* Walking and sorting GLib's arrays. An array must not change its length while it is walked. */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses. */

/* Over a GPtrArray, which must hold no NULL. */
#define FOR_EACH(Type, item, array)                                                                \
    for (Type * item, **item##_at = (Type **)(array)->pdata;                                       \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len && (item = *item##_at);   \
         item##_at++)

/* Over a GArray, with a pointer to each element. */
#define FOR_EACH_VALUE(Type, item, array)                                                          \
    for (Type *item = (Type *)(array)->data; item && item < (Type *)(array)->data + (array)->len;  \
         item++)

/* NOLINTEND(bugprone-macro-parentheses) */

/* For sorting in rising order. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
