#compdef stackpause

local command=sample
local -a specifications commands=(
    # @ZSH_COMMANDS@
)

if (( CURRENT > 2 && ${commands[(I)${(b)words[2]}:*]} )); then
    command=$words[2]
    shift words
    (( CURRENT-- ))
fi

# Adds an option, if the command is among those in the first argument.
_stackpause_add() {
    [[ " $1 " == *" $command "* ]] && specifications+=("${@:2}")
}

_stackpause_first_word() {
    if (( CURRENT == 2 )); then
        _describe -t subcommands 'stackpause command' commands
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
