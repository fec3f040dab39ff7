stackpause(1)

# NAME

stackpause - find the lines where a program's wall-clock time goes

# SYNOPSIS

*stackpause* -p PID [options]

*stackpause* [options] -- COMMAND [ARGUMENT...]

@MAN_SYNOPSIS@
# DESCRIPTION

*stackpause* pauses a program at random moments, reads every thread's state and
stack, and ranks the lines where the time goes: running, waiting for I/O, or
waiting for a lock. For a lock, it shows what the holder was doing. The program
needs no rebuilding; debug information adds files and lines to function names.

With *-p* it attaches to a running process. That needs the same permission as a
debugger does, so often *sudo*(8). With a _COMMAND_ it runs it, and samples it
and its descendants until it exits. The listing then goes to standard error.
Under *sudo* the command runs as root; see *EXAMPLES* for running it as yourself.

# COMMANDS

@MAN_COMMANDS@
# OPTIONS

An option applies to every command, unless it names some. "Sampling" stands for
the first two forms above. A time _T_ is written as 250us, 10ms, 1.5s, 2m or 1h;
a bare number is seconds. A _REGEX_ is Perl-compatible, and matches anywhere in
a name.

@MAN_OPTIONS@
# OUTPUT FILES

Each *-o* is written in the format that its extension names, and _.gz_ after
that compresses it. An extension that promises another format, such as _.svg_,
is refused; any other gets the listing.

A file is replaced only by a whole result, and keeps its links, owner and mode.
A file that the command line names as an input is never replaced, nor is a
program or library. Devices, FIFOs, recordings and the
windows of *--every* are written in place.

A reader of *--save -* or *--every* that stalls does not hold sampling up. After
*-d* or a signal has ended the run, it is given 3 seconds.

# THE LISTING

The first sentences name what limits the run, and the most that removing it
wins. For a launch, the elapsed time along the critical path follows.

A _sample_ is one thread at one pause. A _site_ is a source line where threads
wait, or a function in which they run.

*samples*
	The site's share of the ranked samples, with a 95% interval. Idle threads
	are summarised below the table, and are not ranked without *--idle*.

*threads*
	Samples per pause. 1.0 is one thread for the whole run.

*state*
	The kernel's letter (R, S, D, T), and the class: *running*; *io* (disk,
	network, pipe, terminal); *lock* (mutex, read-write lock, file lock, the
	address space); *sync* (condition variable, semaphore, barrier); *join* (a
	thread or child); *sleep*; *stopped*; or *other*.

*where*, *on*
	The innermost frame of the program's own code, and what it waits for. Its
	callers and the lock's holder follow.

Deadlocks come before the table. Notes on whatever limits the result come last.
Any harm to the target is printed on standard error, whatever the format or
selection.

# KEYS IN TOP

@MAN_KEYS@
# SIGNALS

Signal the pid that you started. It is a front: the sampler runs behind it as
_sp-sampler_, and a _COMMAND_ also has a small _sp-witness_.

*SIGINT*, *SIGTERM*, *SIGHUP*
	End sampling, and print the result so far. The last two are also passed on
	to a _COMMAND_.

*SIGUSR1*
	Switch sampling off, or on. If a _COMMAND_ has a handler for it and
	*--paused* was not given, it is passed on instead.

*SIGUSR2*
	Print the result so far, and go on.

Any other signal is passed on to a _COMMAND_. A signal to the process group
reaches the command once. *stackpause* stops when the command stops, so Ctrl-Z,
*bg* and *fg* work as they would without it.

# EXIT STATUS

0 on success, 1 on failure, and 2 for wrong usage. With a _COMMAND_: its own
status, or 128+N if signal N ended it; 125 if *stackpause* failed or was used
wrongly, 126 if the command could not be run, and 127 if it was not found.
123 after *--fail-on deadlock*, and 124 after *--timeout*.

# ENVIRONMENT

*NO_COLOR*
	If it is not empty, there is no colour.

*COLUMNS*
	The width of a listing that does not go to a terminal.

*DEBUGINFOD_URLS*
	The servers for *--debuginfod*. Without that option nothing is downloaded.

# EXAMPLES

Sample a server for ten seconds:

```
sudo stackpause -p redis-server -d 10s
```

See why a program hangs:

```
sudo stackpause dump -p 1234
```

Sample as root a command that runs as yourself:

```
sudo stackpause -- runuser -u "$USER" -- ./prog
```

Record a build, and then look at its lock waits, and make a page of it all:

```
stackpause --save build.sp -- make
stackpause report --only lock build.sp
stackpause report -o build.html build.sp
```

# SEE ALSO

*gdb*(1), *perf*(1), *strace*(1), *ptrace*(2)

The full manual is installed in _share/doc/stackpause_, beside _share/man_.
