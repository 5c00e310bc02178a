# Read by PowerShell after the user's own profile. It marks the first prompt, and loads hooks.ps1 when a line is entered.
#
# PowerShell compiles code for each call into .NET, each condition and each expanded string that it first runs, which
# takes 2 to 6 ms. So this file has only what the first prompt needs, and that prompt's mark comes whole from the worker.
# Neither file names a type without its namespace, such as [Console], for which the parser searches every assembly.
# Where it can, each avoids cmdlets such as Set-Alias, whose module is slow to load.

# The text of hooks.ps1 is in a variable, since an upgrade may replace the file before it is needed.
function Global:__TermbusLoadHooks { $function:__TermbusHooks = "$env:TERMBUS_SHELL_HOOKS"; __TermbusHooks }

function Global:__TermbusAcceptFirst($Line) { __TermbusLoadHooks; __TermbusAccept $Line }

$Global:__TermbusReadLine = $function:PSConsoleHostReadLine ?? $(__TermbusLoadHooks; exit)

function Global:PSConsoleHostReadLine {
    [Microsoft.PowerShell.PSConsoleReadLine]::SetKeyHandler("`u{e717}", { __TermbusLoadHooks; __TermbusTake }, '', '')
    [System.Console]::Write($env:TERMBUS_SHELL_FIRST_MARK)
    __TermbusAcceptFirst (& $__TermbusReadLine)
}
