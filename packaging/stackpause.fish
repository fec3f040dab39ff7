# fish completion for stackpause.

function __stackpause_is_first
    test (count (commandline -opc)) -eq 1
end

# Prints the words so far of the command to run. Fails if that has not begun.
function __stackpause_launch
    set -l valued \
        # @FISH_VALUED_OPTIONS@

    set -l words (commandline -opc)[2..]
    while set -q words[1]
        if contains -- $words[1] $valued
            set -e words[1]
        else if not string match -qr -- '^(-[^-]|--.|\d)' $words[1]
            test $words[1] = -- && set -e words[1]
            string escape -- $words
            return 0
        end
        set -e words[1]
    end
    return 1
end

# Whether the cursor is among the arguments of one of these; "launch" is the command to run.
function __stackpause_is
    set -l commands \
        # @FISH_COMMAND_NAMES@

    set -l command (commandline -opc)[2]
    if not contains -- "$command" $commands
        __stackpause_launch >/dev/null && set command launch || set command sample
    end
    contains -- $command $argv
end

# Offers the arguments after the last comma.
function __stackpause_list
    set -l listed (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$listed"$argv
end

function __stackpause_complete_launch
    set -l words (__stackpause_launch)
    set -l token (commandline -ct)
    complete -C "$words $token"
end

complete -c stackpause -n 'not __stackpause_is report diff' -f
complete -c stackpause -n '__stackpause_is launch' -a '(__stackpause_complete_launch)'
# @FISH_COMMANDS@
# @FISH_OPTIONS@
