# Read by bash in place of the user's start-up files. It loads those, and then adds the marks that marks.py describes.
# shellcheck shell=bash disable=SC1090,SC1091,SC2016

__termbus_mark=$'\e]7717;'$TERMBUS_SHELL_SECRET
__termbus_line_file=$TERMBUS_SHELL_LINE_FILE
unset TERMBUS_SHELL_SECRET TERMBUS_SHELL_LINE_FILE

if shopt -q login_shell; then
    # A login shell ignores --init-file. So it was started with --posix, which makes it read $ENV and nothing else.
    set +o posix
    shopt -u inherit_errexit 2>/dev/null
    unset ENV
    [ -n "${TERMBUS_SHELL_ENV+set}" ] && export ENV=$TERMBUS_SHELL_ENV
    unset TERMBUS_SHELL_ENV
    [ "$HISTFILE" = ~/.sh_history ] && HISTFILE=~/.bash_history
    [ -r /etc/profile ] && . /etc/profile
    if [ -r ~/.bash_profile ]; then
        . ~/.bash_profile
    elif [ -r ~/.bash_login ]; then
        . ~/.bash_login
    elif [ -r ~/.profile ]; then
        . ~/.profile
    fi
elif [ -r ~/.bashrc ]; then
    . ~/.bashrc
fi

__termbus_version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
if ((__termbus_version < 404)); then
    builtin printf '%s;0;unsupported;%s\a' "$__termbus_mark" "its bash is older than 4.4"
    return
elif [[ ${PROMPT_COMMAND+${PROMPT_COMMAND@a}}${PS0+${PS0@a}}${PS1+${PS1@a}} == *r* ]]; then
    builtin printf '%s;0;unsupported;%s\a' "$__termbus_mark" "a start-up file has made its prompt read-only"
    return
fi

__termbus_prompts=0 __termbus_status=0 __termbus_last_entry='' __termbus_start='' __termbus_histexpand=''
__termbus_keywords='if|then|elif|else|fi|case|esac|for|select|while|until|do|done|in|function|coproc'
__termbus_ps0='${__termbus_start:-$(__termbus_start_typed 2>/dev/null)}'
__termbus_ps1='\[\e]7717;prompt\a\]'
# The braces keep these out of the trace of `set -x`. `&& :` passes a failed command's $? on without setting off `set -e`
# or an ERR trap. bash-preexec would take either for a command of the user's.
if [ -n "${bash_preexec_imported-}${__bp_imported-}" ]; then
    __termbus_first=__termbus_done __termbus_last=__termbus_prompt
else
    __termbus_first='{ __termbus_done && :; } 2>/dev/null' __termbus_last='{ __termbus_prompt; } 2>/dev/null'
fi

__termbus_send() { # KIND FIELDS
    local text=${2//%/%25}
    text=${text//$'\n'/%0A}
    text=${text//$'\t'/%09}
    builtin printf '%s;%s;%s;%s\a' "$__termbus_mark" "$__termbus_prompts" "$1" "${text//[[:cntrl:]]/?}"
}

# PS0 runs this in a subshell. A line that the user's settings have kept out of the history is left to its echo.
__termbus_start_typed() {
    local entry
    entry=$(HISTTIMEFORMAT='' builtin history 1)
    if [[ $entry != "$__termbus_last_entry" && $entry =~ ^\ *([0-9]+)[\ *]\ (.*) ]]; then
        __termbus_send start "${BASH_REMATCH[1]};${BASH_REMATCH[2]:0:4000}"
    else
        __termbus_send start '0;'
    fi
}

__termbus_done() {
    __termbus_status=$?
    __termbus_send done '' >/dev/tty
    return $__termbus_status
}

# From 5.1 on, each element of PROMPT_COMMAND gets the command's own $?, whatever the user puts before ours later.
__termbus_prompt() {
    local status=$?
    ((__termbus_version >= 501)) || status=$__termbus_status
    [[ $__termbus_histexpand ]] && set -H
    __termbus_start='' __termbus_histexpand=''
    __termbus_install_hooks
    # A theme may have written either prompt anew. PS0 is not assigned without need: after a syntax error in `eval`, bash
    # goes on using the memory of its old value.
    if shopt -q promptvars; then
        [[ ${PS0-} == *"$__termbus_ps0"* ]] || PS0='\e]7717;entered\a'${PS0-}$__termbus_ps0
    else
        [[ ${PS0-} != *"$__termbus_ps0"* ]] || PS0=${PS0//"$__termbus_ps0"/}
        __termbus_send unsupported 'its bash has had `promptvars` turned off' >/dev/tty
    fi
    [[ ${PS1-} == *"$__termbus_ps1"* ]] || PS1=${PS1-}$__termbus_ps1
    [[ $__termbus_last == __* ]] && __bp_interactive_mode
    ((++__termbus_prompts))
    __termbus_send prompt "$status;$PWD" >/dev/tty
    __termbus_last_entry=$(HISTTIMEFORMAT='' builtin history 1)
}

# A function that a key runs cannot accept the line. So it binds the key that follows its own to do that, or nothing.
__termbus_take() {
    local request='' line problem='' extglob=+O action=redraw-current-line
    IFS='' builtin read -r -d '' request <"$__termbus_line_file" || :
    line=${request#*$'\n'}
    if [[ $request && $READLINE_LINE ]]; then
        __termbus_send busy "${request%%$'\n'*}" >/dev/tty
    elif [[ $request ]]; then
        # bash would wait for the rest of an unfinished line, where `eval` reports it.
        if [[ $line == *[^[:alnum:]\ _./=:@+,-]* || " $line " =~ \ ($__termbus_keywords)\  ]]; then
            shopt -q extglob && extglob=-O
            problem=$(BASH_ENV='' "$BASH" "$extglob" extglob -n 2>&1 <<<"$line") || :
        fi
        # Before 5.1, it would also show a prompt after each of several lines.
        ((__termbus_version < 501)) && [[ $line == *$'\n'* ]] && problem=lines
        [[ $problem || $line == *\\ ]] && line="eval ${line@Q}"
        [[ $- == *H* ]] && __termbus_histexpand=on && set +H
        builtin printf -v __termbus_start '%s;%s;start;0;\a' "$__termbus_mark" "$__termbus_prompts"
        READLINE_LINE=$line READLINE_POINT=${#line} action=accept-line
        __termbus_send taken "${request%%$'\n'*}" >/dev/tty
    fi
    __termbus_bind "\"\\e[7717;2~\": $action"
}

__termbus_bind() {
    builtin bind -m emacs "$@"
    builtin bind -m vi-insert "$@"
    builtin bind -m vi-command "$@"
}

# Puts ours first and last in PROMPT_COMMAND, which the user may replace or add to at any time.
__termbus_install_hooks() {
    local first=$__termbus_first$'\n' text=${PROMPT_COMMAND[0]-} element others=()
    if ((__termbus_version >= 501)); then
        [[ $text == "$first"* && ${PROMPT_COMMAND[-1]} == "$__termbus_last" ]] && return
        for element in "${PROMPT_COMMAND[@]:1}"; do
            [[ $element == "$__termbus_last" || ${PROMPT_COMMAND@a} != *a* ]] || others+=("$element")
        done
        PROMPT_COMMAND=("$first${text//"$first"/}" "${others[@]}" "$__termbus_last")
    elif [[ $text != "$first"*$'\n'"$__termbus_last" ]]; then
        text=${text//"$first"/}
        PROMPT_COMMAND=$first${text//"$__termbus_last"/:}$'\n'$__termbus_last
        # In another bash these functions would be missing.
        export -n PROMPT_COMMAND
    fi
}

if [[ -o emacs || -o vi ]]; then
    # The argument keeps $_ as it was.
    __termbus_bind -x '"\e[7717;1~": { __termbus_take "$_"; } 2>/dev/null'
    __termbus_bind '"\e[24;8~": "\e[7717;1~\e[7717;2~"'
fi
__termbus_install_hooks
# `source ~/.bashrc` may replace all of PROMPT_COMMAND, and then no hook is left to notice. This trap runs after `source`.
# Under `set -T` it would also run after every function.
if [[ $- != *T* && -z $(trap -p RETURN) ]]; then
    trap '{ __termbus_install_hooks "$_"; } 2>/dev/null' RETURN
fi
