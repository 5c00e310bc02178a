# Loaded by init.ps1, once. It adds the marks that marks.py describes.
#
# Code is compiled for each use of an object's member, so the state is in variables and not in a table.

$Global:__TermbusMark = "`e]7717;$env:TERMBUS_SHELL_SECRET"
$Global:__TermbusLineFile = $env:TERMBUS_SHELL_LINE_FILE
$env:TERMBUS_SHELL_SECRET = $env:TERMBUS_SHELL_LINE_FILE = $env:TERMBUS_SHELL_HOOKS = $env:TERMBUS_SHELL_FIRST_MARK = $null
$Global:__TermbusPrompts = 1
$Global:__TermbusCode = 0
$Global:__TermbusRunning = $false

function Global:__TermbusSend($Fields, $Text) {
    [System.Console]::Write("$__TermbusMark;$__TermbusPrompts;$Fields;$([System.Uri]::EscapeDataString("$Text"))`a")
}

if (-not $function:PSConsoleHostReadLine) {
    $Global:__TermbusPrompts = 0
    __TermbusSend unsupported 'its PowerShell has not loaded PSReadLine'
    return
}

__TermbusSend 'folder;0' $PWD

function Global:__TermbusStart($Line) {
    Set-StrictMode -Off
    $Global:__TermbusRunning = $true
    $Global:__TermbusLine = $Line
    $Global:__TermbusNativeCode = $Global:LASTEXITCODE
    $Global:__TermbusLastError = $Error[0]
    __TermbusSend 'start;0' ($Line -replace '(?s)^(.{4000}).+', '$1')
}

function Global:__TermbusDone($Succeeded) {
    $Global:__TermbusRunning = $false
    $Global:__TermbusCode = if ($Succeeded) { 0 } else { __TermbusFailure }
    __TermbusSend done ''
}

# An alias goes before a function, so ours comes first even after a command has defined the prompt anew, as a venv's does.
# Only Set-Alias or a module can make one global from here.
Import-Module -Global (New-Module termbus { $alias:prompt = '__TermbusPrompt'; Export-ModuleMember -Alias prompt })

function Global:__TermbusPrompt {
    $succeeded = $?
    if ($__TermbusRunning) { __TermbusDone $succeeded }
    # This is the only way to give the user's prompt a false $?.
    if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
    if ($function:prompt) { & $function:prompt }
}

# Only a program leaves an exit code, and that stays through later commands. A cmdlet that fails leaves an error.
function Global:__TermbusFailure {
    Set-StrictMode -Off
    if ((Get-History -Count 1).ExecutionStatus -eq 'Stopped') { return 130 }
    $code = $Global:LASTEXITCODE
    $newError = $Error.Count -and -not [System.Object]::ReferenceEquals($Error[0], $__TermbusLastError)
    # A line that calls nothing, such as a function's definition, leaves $? as the line before left it.
    $errors = $null
    $tree = [System.Management.Automation.Language.Parser]::ParseInput($__TermbusLine, [ref]$null, [ref]$errors)
    $call = $tree.Find({ $args[0] -is [System.Management.Automation.Language.CommandAst] }, $false)
    if (-not ($call -or $errors -or $newError)) { return 0 }
    # Each program leaves a new object, even if its code is the same.
    if ($code -and -not [System.Object]::ReferenceEquals($Global:LASTEXITCODE, $__TermbusNativeCode)) { $code } else { 1 }
}

function Global:PSConsoleHostReadLine {
    $succeeded = $?
    if ($__TermbusRunning) { __TermbusDone $succeeded }
    # Setting the edit mode drops every binding, as when the profile is loaded again. So the key is bound at each prompt.
    [Microsoft.PowerShell.PSConsoleReadLine]::SetKeyHandler("`u{e717}", $function:__TermbusTake, '', '')
    if ([Microsoft.PowerShell.PSConsoleReadLine]::GetOptions().EditMode -eq 'Vi') {
        Set-PSReadLineKeyHandler -Chord "`u{e717}" -ScriptBlock $function:__TermbusTake -ViMode Command
    }
    $Global:__TermbusPrompts++
    __TermbusSend "prompt;$__TermbusCode" $PWD
    if (-not $succeeded) { Write-Error '' -ErrorAction Ignore }
    __TermbusAccept (& $__TermbusReadLine)
}

function Global:__TermbusAccept($Line) {
    if ($Line -match '(?m)^\s*[^\s#]') { __TermbusStart $Line }
    $Line
}

# AcceptLine would wait for the rest of an unfinished line, where Invoke-Expression reports it.
function Global:__TermbusTake {
    if (-not [System.IO.File]::Exists($__TermbusLineFile)) { return }
    $id, $line = [System.IO.File]::ReadAllText($__TermbusLineFile).Split("`n", 2)
    $typed = $cursor = $tokens = $errors = $null
    [Microsoft.PowerShell.PSConsoleReadLine]::GetBufferState([ref]$typed, [ref]$cursor)
    if ($typed) { return __TermbusSend busy $id }
    $null = [System.Management.Automation.Language.Parser]::ParseInput($line, [ref]$tokens, [ref]$errors)
    if ($errors) {
        $quoted = [System.Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($line)
        $line = "Invoke-Expression '$quoted'"
    }
    __TermbusSend taken $id
    [Microsoft.PowerShell.PSConsoleReadLine]::Insert($line)
    [Microsoft.PowerShell.PSConsoleReadLine]::AcceptLine()
}
