"""What the Python targets share. They speak target.h's protocol."""

import json
import sys
import threading
from pathlib import Path


def spawn(name, function, *arguments):
    """The kernel knows the thread by that name before this returns."""
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    Path(f"/proc/self/task/{thread.native_id}/comm").write_text(name)
    return thread


def list_frames(frame):
    """Innermost first."""
    frames = []
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                       frame.f_lineno])
        frame = frame.f_back
    return frames


def other_stacks():
    frames = sys._current_frames()
    return {thread.name: list_frames(frames[thread.ident]) for thread in threading.enumerate()
            if thread is not threading.current_thread()}


def serve(answer=other_stacks):
    print("ready", flush=True)
    while sys.stdin.readline():
        print(json.dumps(answer()), flush=True)
