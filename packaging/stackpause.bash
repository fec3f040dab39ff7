# bash completion for stackpause. It needs the bash-completion package.
# shellcheck shell=bash

_stackpause_offer() {
    mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

# Sets `takes` and `choices` for an option, given by either of its names.
_stackpause_look_up() {
    local option long short
    for option in "${options[@]}"; do
        IFS=: read -r long short _ takes choices <<<"$option"
        [[ $1 == "$long" || $1 == "$short" ]] && return
    done
    takes=nothing
}

# Sets `launch` to the index of the command to run, if it starts at or before the cursor.
_stackpause_find_launch() {
    local i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) launch=$((i + 1)) && return ;;
        -*) _stackpause_look_up "${COMP_WORDS[i]}" && [[ $takes != nothing ]] &&
            [[ ${COMP_WORDS[i + 1]} != = ]] && ((i++)) ;;
        [=:]*) ((i++)) ;; # bash splits words at these
        [0-9]*) ;;
        *) launch=$i && return ;;
        esac
    done
}

_stackpause_complete_value() {
    local listed=${cur%"${cur##*,}"}
    case $takes in
    pid) _stackpause_offer "$(cd /proc && echo [0-9]*)" "$listed" ;;
    file) _filedir ;;
    folder) _filedir -d ;;
    choice) _stackpause_offer "$choices" ;;
    choices) _stackpause_offer "$choices" "$listed" ;;
    esac
}

_stackpause() {
    local commands=(
        # @BASH_COMMANDS@
    )
    # Long name, short name, the commands that it is for, what it takes, and its choices.
    local options=(
        # @BASH_OPTIONS@
    )
    # shellcheck disable=SC2034 # _init_completion sets them
    local cur prev words cword split
    local command=sample launch='' takes choices option long users names=''
    _init_completion -s || return
    ((cword > 1)) && [[ " ${commands[*]} " == *" ${words[1]} "* ]] && command=${words[1]}
    [[ $command == sample ]] && _stackpause_find_launch
    [[ $launch ]] || _stackpause_look_up "$prev"

    if [[ $launch ]]; then
        _command_offset "$launch"
    elif [[ $takes != nothing ]]; then
        _stackpause_complete_value
    elif [[ $cur != -* && ($command == report || $command == diff) ]]; then
        _filedir
    elif [[ $cur != -* && $cword == 1 ]]; then
        _stackpause_offer "${commands[*]}"
    else
        for option in "${options[@]}"; do
            IFS=: read -r long _ users _ <<<"$option"
            [[ " $users " == *" $command "* ]] && names+=" $long"
        done
        _stackpause_offer "$names"
    fi
}

complete -F _stackpause stackpause
