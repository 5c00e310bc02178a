# Read by fish after the user's own start-up files. It adds the marks that marks.py describes.

set -g __termbus_mark \e"]7717;$TERMBUS_SHELL_SECRET"
set -g __termbus_line_file $TERMBUS_SHELL_LINE_FILE
set -e TERMBUS_SHELL_SECRET TERMBUS_SHELL_LINE_FILE TERMBUS_SHELL_SCRIPT
set -g __termbus_prompts 0
set -g __termbus_status 0

function __termbus_send --argument-names kind fields
    set -l text (string replace -a % %25 -- "$fields" | string join %0A | string replace -a \t %09 | string replace -ra '[[:cntrl:]]' '?')
    printf '%s;%s;%s;%s\a' $__termbus_mark $__termbus_prompts $kind "$text" >/dev/tty
end

function __termbus_start --on-event fish_preexec
    set -g __termbus_status_before $status
    set -g __termbus_generation $status_generation
    __termbus_send start "0;"(string sub -l 4000 -- "$argv[1]" | string collect --allow-empty)
end

function __termbus_done --on-event fish_postexec
    set -g __termbus_status $status
    # A comment, an assignment or a background job leaves the status of the command before, and its generation. An
    # expansion that fails leaves the generation too, so after another with the same code only the line tells them apart.
    if test "$status_generation $__termbus_status" = "$__termbus_generation $__termbus_status_before"
        if not contains $__termbus_status 121 123 124; or string match -qr '^\s*(#|set\s|function\s)|&\s*(#.*)?$' -- "$argv[1]"
            set -g __termbus_status 0
        end
    end
    __termbus_send done ''
end

# Handlers run in the order of their definitions, and what the user's own print is not the command's output.
# One that asks for its own file is left alone, since it would lose that.
for __termbus_handler in (functions --handlers-type generic | string replace -rf '^fish_postexec ' '')
    test $__termbus_handler = __termbus_done; and continue
    functions $__termbus_handler | string match -qr 'status (\S*(file|dir|base)name|-f)'; or functions $__termbus_handler | source
end
set -e __termbus_handler

# After a syntax error or Ctrl+C, fish stays at its prompt and does not say so again.
function __termbus_prompt --on-event fish_prompt --on-event fish_posterror --on-event fish_cancel
    set -g __termbus_prompts (math $__termbus_prompts + 1)
    __termbus_send prompt "$__termbus_status;$PWD"
end

function __termbus_take
    test -r $__termbus_line_file; or return
    begin
        read -f id
        read -fz line
    end <$__termbus_line_file
    if commandline | string length --quiet
        __termbus_send busy $id
        return
    end
    commandline --replace -- $line
    # fish would keep an unfinished or wrong line for editing, where `eval` reports it.
    commandline --is-valid; or set line "eval "(string escape -- $line)
    # fish would expand an abbreviation that ends at the cursor, which vi's command mode keeps on the last character.
    commandline --replace -- "$line  "
    __termbus_send taken $id
    commandline --function execute
end

for __termbus_mode in default insert
    if string match --quiet '3.*' $version
        bind --mode $__termbus_mode \e\[24\;8~ __termbus_take
    else
        bind --mode $__termbus_mode ctrl-alt-shift-f12 __termbus_take
    end
end
set -e __termbus_mode
