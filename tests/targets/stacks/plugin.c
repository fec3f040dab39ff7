/* A library whose one function, PLUGIN, calls back. FRAME_SIZE makes its unwind rules its own. */
#ifndef PLUGIN
#define PLUGIN in_first
#define FRAME_SIZE 200
#endif

void enter(void (*back)(void));

__attribute__((noinline)) static void PLUGIN(void (*back)(void))
{
    char frame[FRAME_SIZE];
    __asm__ volatile("" : : "r"(frame) : "memory");
    back();
    __asm__ volatile("");
}

void enter(void (*back)(void))
{
    PLUGIN(back);
    __asm__ volatile("");
}
