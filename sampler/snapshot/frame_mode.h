/* Which frames the stack of a language's thread has. */
#pragma once

typedef enum {
    FRAMES_LANGUAGE, /* its own, in place of its interpreter's */
    FRAMES_NATIVE,
    FRAMES_ALL,
} FrameMode;
