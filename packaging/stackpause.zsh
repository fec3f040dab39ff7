#compdef stackpause

local command=sample
local -a specifications subcommands=(
    # @ZSH_COMMANDS@
)

if (( CURRENT > 2 && ${subcommands[(I)${(b)words[2]}:*]} )); then
    command=$words[2]
    shift words
    (( CURRENT-- ))
fi

# Adds an option, if the command is among those in the first argument.
_stackpause_add() {
    [[ " $1 " == *" $command "* ]] && specifications+=("${@:2}")
}

# _pids offers only this terminal's processes.
_stackpause_pids() {
    local -a processes=(${(f)"$(ps -eo pid=,comm=)"})
    processes=(${processes/(#b) #([0-9]##) /$match[1]:})
    compset -P '*,'
    _describe -t processes process processes
}

_stackpause_first_word() {
    if (( CURRENT == 2 )); then
        _describe -t subcommands 'stackpause command' subcommands
    else
        _command_names -e
    fi
}

# @ZSH_OPTIONS@

case $command in
sample) specifications+=('(-)1: :_stackpause_first_word' '*::argument:_normal') ;;
report | diff) specifications+=('*:recording:_files') ;;
esac
_arguments -s -S : $specifications
