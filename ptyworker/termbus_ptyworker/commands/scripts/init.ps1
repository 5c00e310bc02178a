# Read by PowerShell after the user's own profile. It adds the marks that marks.py describes.

$Global:__Termbus = @{
    Mark = "`e]7717;$env:TERMBUS_SHELL_SECRET"; LineFile = $env:TERMBUS_SHELL_LINE_FILE
    Prompts = 0; Code = 0; Running = $false; NativeCode = $null; LastError = $null; Line = ''
    ReadLine = $function:PSConsoleHostReadLine
}
$env:TERMBUS_SHELL_SECRET = $env:TERMBUS_SHELL_LINE_FILE = $null

function Global:__TermbusSend([string]$Kind, [string]$Fields) {
    $text = $Fields.Replace('%', '%25').Replace("`n", '%0A').Replace("`t", '%09') -replace '\p{Cc}', '?'
    [Console]::Write("$($__Termbus.Mark);$($__Termbus.Prompts);$Kind;$text`a")
}

if (-not $__Termbus.ReadLine) {
    __TermbusSend unsupported 'its PowerShell has not loaded PSReadLine'
    return
}

function Global:__TermbusDone([bool]$Succeeded) {
    if (-not $__Termbus.Running) { return }
    $__Termbus.Running = $false
    $__Termbus.Code = if ($Succeeded) { 0 } else { __TermbusFailure }
    __TermbusSend done ''
}

function Global:__TermbusPrompt {
    $succeeded = $?
    __TermbusDone $succeeded
    # This is the only way to give the user's prompt a false $?.
    if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
    if ($function:prompt) { & $function:prompt }
}
# An alias goes before a function, so ours comes first even after a command has defined the prompt anew, as a venv's does.
# Set-Alias would load a module, which makes the start a quarter slower.
$alias:prompt = '__TermbusPrompt'

# Only a program leaves an exit code, and that stays through later commands. A cmdlet that fails leaves an error.
function Global:__TermbusFailure {
    $last = Get-History -Count 1
    if ($last -and $last.ExecutionStatus -eq 'Stopped') { return 130 }
    $code = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $newError = $Error.Count -and -not [object]::ReferenceEquals($Error[0], $__Termbus.LastError)
    # A line that calls nothing, such as a function's definition, leaves $? as the line before left it.
    $errors = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($__Termbus.Line, [ref]$null, [ref]$errors)
    $call = $tree.Find({ $args[0] -is [Management.Automation.Language.CommandAst] }, $false)
    if (-not ($call -or $errors -or $newError)) { return 0 }
    if ($code -and ($code -ne $__Termbus.NativeCode -or -not $newError)) { $code } else { 1 }
}

function Global:PSConsoleHostReadLine {
    $succeeded = $?
    __TermbusDone $succeeded
    __TermbusBindKey
    $__Termbus.Prompts++
    __TermbusSend prompt "$($__Termbus.Code);$PWD"
    if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
    $line = & $__Termbus.ReadLine
    if ($line -match '(?m)^\s*[^\s#]') {
        $__Termbus.Running = $true
        $__Termbus.Line = $line
        $__Termbus.Code = 0
        $__Termbus.NativeCode = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
        $__Termbus.LastError = if ($Error.Count) { $Error[0] }
        __TermbusSend start "0;$($line.Substring(0, [Math]::Min($line.Length, 4000)))"
    }
    $line
}

# AcceptLine would wait for the rest of an unfinished line, where Invoke-Expression reports it.
$__Termbus.Take = {
    if (-not [IO.File]::Exists($__Termbus.LineFile)) { return }
    $id, $line = [IO.File]::ReadAllText($__Termbus.LineFile).Split("`n", 2)
    $typed = $cursor = $tokens = $errors = $null
    [Microsoft.PowerShell.PSConsoleReadLine]::GetBufferState([ref]$typed, [ref]$cursor)
    if ($typed) { return __TermbusSend busy $id }
    $null = [Management.Automation.Language.Parser]::ParseInput($line, [ref]$tokens, [ref]$errors)
    if ($errors) {
        $line = "Invoke-Expression '$([Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($line))'"
    }
    __TermbusSend taken $id
    [Microsoft.PowerShell.PSConsoleReadLine]::Insert($line)
    [Microsoft.PowerShell.PSConsoleReadLine]::AcceptLine()
}

# Setting the edit mode drops every binding, as when the profile is loaded again. So this runs at each prompt.
function Global:__TermbusBindKey {
    $binding = @{ Chord = "`u{e717}"; ScriptBlock = $__Termbus.Take }
    Set-PSReadLineKeyHandler @binding
    if ((Get-PSReadLineOption).EditMode -eq 'Vi') { Set-PSReadLineKeyHandler @binding -ViMode Command }
}
