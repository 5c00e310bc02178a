# Read by zsh because ZDOTDIR names this folder. It gives that back, so zsh goes on to load the user's own files, and
# adds the marks that marks.py describes. It is parsed before any of the user's aliases exist.

typeset -g __termbus_mark=$'\e]7717;'$TERMBUS_SHELL_SECRET __termbus_line_file=$TERMBUS_SHELL_LINE_FILE
typeset -gi __termbus_prompts=0 __termbus_hooks_were_lost=0
typeset -ga __termbus_options __termbus_eol_mark
if (( ${+TERMBUS_SHELL_ZDOTDIR} )); then
    export ZDOTDIR=$TERMBUS_SHELL_ZDOTDIR
else
    unset ZDOTDIR
fi
unset TERMBUS_SHELL_SECRET TERMBUS_SHELL_LINE_FILE TERMBUS_SHELL_ZDOTDIR

__termbus_send() { # KIND FIELDS
    emulate -L zsh -o no_xtrace
    local text=${2//\%/%25}
    text=${${text//$'\n'/%0A}//$'\t'/%09}
    print -rn -- "$__termbus_mark;$__termbus_prompts;$1;${text//[[:cntrl:]]/?}"$'\a' >$TTY
}

__termbus_restore_options() {
    (( ${#__termbus_options} )) && setopt "${__termbus_options[@]}"
    __termbus_options=()
}

__termbus_preexec() {
    {
        __termbus_restore_options
        # zsh prints this where the output ends, before any precmd hook.
        __termbus_eol_mark=("${PROMPT_EOL_MARK+set}" "${PROMPT_EOL_MARK-}")
        PROMPT_EOL_MARK="%{$__termbus_mark;$__termbus_prompts;done;"$'\a'"%}${PROMPT_EOL_MARK-%B%S%#%s%b}"
        __termbus_send start "0;${${1:-$3}:0:4000}"
        (( ! __termbus_hooks_were_lost )) || sched +0 '__termbus_restore_hooks && :'
    } 2>/dev/null
}

__termbus_done() {
    {
        if (( ${#__termbus_eol_mark} )); then
            () {
                emulate -L zsh
                [[ $PROMPT_EOL_MARK == *$__termbus_mark* ]] || return 0
                [[ $__termbus_eol_mark[1] ]] && PROMPT_EOL_MARK=$__termbus_eol_mark[2] || unset PROMPT_EOL_MARK
            }
            __termbus_eol_mark=()
        fi
        __termbus_send done ''
    } 2>/dev/null
}

# Each hook gets the command's own $?. Ours go back to their places at each prompt, as plugins add theirs at any time.
__termbus_prompt() {
    {
        local code=${1-$?}
        __termbus_restore_options
        emulate -L zsh
        local keymap
        precmd_functions=(__termbus_done ${precmd_functions:#__termbus_(done|prompt)} __termbus_prompt)
        preexec_functions=(${preexec_functions:#__termbus_preexec} __termbus_preexec)
        if [[ -o zle ]]; then
            (( ${+widgets[.termbus-take]} )) || zle -N .termbus-take __termbus_take
            for keymap in main emacs viins vicmd; do
                bindkey -M $keymap '\e[24;8~' .termbus-take
            done
        fi
        (( ++__termbus_prompts ))
        __termbus_send prompt "$code;$PWD"
    } 2>/dev/null
}

# A .zshrc that assigns to precmd_functions drops our hooks, and does so again whenever it is sourced. What `sched` has
# been given runs after the hooks and before the prompt.
__termbus_restore_hooks() {
    {
        local code=$?
        if [[ " ${precmd_functions[*]-} " != *" __termbus_prompt "* ]]; then
            __termbus_hooks_were_lost=1
            __termbus_done
            __termbus_prompt $code
        fi
        return $code
    } 2>/dev/null
}

__termbus_take() {
    {
        [[ -r $__termbus_line_file ]] || return 0
        local request="$(<"$__termbus_line_file")"
        local line="${request#*$'\n'}"
        if [[ -n "$PREBUFFER$BUFFER" ]]; then
            __termbus_send busy "${request%%$'\n'*}"
            return 0
        fi
        [[ -o bang_hist ]] && __termbus_options+=(bang_hist)
        [[ -o interactive_comments ]] || __termbus_options+=(no_interactive_comments)
        setopt no_bang_hist interactive_comments
        __termbus_is_whole "$line" || line="eval ${(qq)line}"
        __termbus_send taken "${request%%$'\n'*}"
        BUFFER="$line"
        CURSOR=${#BUFFER}
        zle .accept-line
    } 2>/dev/null
}

# zsh would wait for the rest of an unfinished line, where `eval` reports it. Defining a function parses and runs nothing.
# What is unfinished takes the line after it for its own. A leading ^ would edit the last line, even with no bang_hist.
__termbus_is_whole() {
    local parsed="$(functions[__termbus_line]="$1"$'\n__termbus_end' && print -rn -- "${functions[__termbus_line]-}")"
    [[ "$1" != \^* && $'\n'"$parsed" == *$'\n\t__termbus_end' ]]
}

precmd_functions=(__termbus_done __termbus_prompt)
sched +0 '__termbus_restore_hooks && :' 2>/dev/null
[[ -r ${ZDOTDIR-$HOME}/.zshenv ]] && source "${ZDOTDIR-$HOME}/.zshenv"
