/* Never run: tests look up its addresses. Comments mark the lines that they expect. */
#include <stdio.h>

volatile int counter;

static inline __attribute__((always_inline)) void inlined_leaf(void)
{
    counter = 12345; /* line: leaf */
}

static __attribute__((noinline)) void hidden_function(void)
{
    inlined_leaf(); /* line: call */
    counter++;
}

void exported_function(void);

__attribute__((noinline)) void exported_function(void)
{
    hidden_function();
    puts("done");
}

extern void __exported_function(void) __attribute__((alias("exported_function")));

int main(void)
{
    exported_function();
    return 0;
}
