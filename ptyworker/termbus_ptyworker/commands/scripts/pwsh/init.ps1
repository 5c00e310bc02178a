# Read by PowerShell after the user's own profile. It marks the first prompt, and loads hooks.ps1 when a line is entered.
#
# PowerShell compiles code for each call into .NET and each condition that it first runs, which takes 2 to 6 ms. So this
# file has only what the first prompt needs. Neither file names a type without its namespace, such as [Console], for
# which the parser searches every assembly. Where it can, each avoids cmdlets such as Set-Alias, whose module is slow to load.

# The text of hooks.ps1 is in a variable, since an upgrade may replace the file before it is needed.
function Global:__TermbusLoadHooks { & ([System.Management.Automation.ScriptBlock]::Create("$env:TERMBUS_SHELL_HOOKS")) }

$Global:__TermbusReadLine = $function:PSConsoleHostReadLine ?? $(__TermbusLoadHooks; exit)

function Global:PSConsoleHostReadLine {
    [Microsoft.PowerShell.PSConsoleReadLine]::SetKeyHandler("`u{e717}", { __TermbusLoadHooks; __TermbusTake }, '', '')
    [System.Console]::Write("`e]7717;$env:TERMBUS_SHELL_SECRET;1;prompt;0;`a")
    $line = & $__TermbusReadLine
    __TermbusLoadHooks
    __TermbusAccept $line
}
