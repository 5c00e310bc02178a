import pytest


def doctor(stack, bashrc):
    (stack.user_home / ".bashrc").write_text(f"PS1='$ '\n{bashrc}\n")
    return stack.cli("doctor", check=False)


@pytest.mark.parametrize("bashrc", ["sleep 600", "printf 'Passphrase: '; cat"])
def test_a_shell_that_never_reaches_a_prompt_fails_the_check(stack, bashrc):
    stack.configure("env.login_timeout = 0.5")
    done = doctor(stack, bashrc)
    assert (done.returncode, "FAILED  terminal  /bin/bash did not reach a prompt" in done.stdout) == (1, True), done


@pytest.mark.parametrize("prompt", ["$ ", ""])
def test_a_shell_with_a_slow_rc_file_gets_to_the_end_of_it(stack, prompt):
    done = doctor(stack, f"echo loading; sleep 1; touch ~/finished; PS1='{prompt}'")
    assert (done.returncode, (stack.user_home / "finished").exists()) == (0, True), done.stdout


def test_nothing_is_typed_into_a_full_screen_program_that_the_rc_file_starts(stack):
    done = doctor(stack, r": >~/typed; printf '\e[?1049hmenu> '; exec cat >~/typed")
    assert (done.returncode, (stack.user_home / "typed").read_text()) == (0, ""), done.stdout


def test_the_configured_shell_is_checked_even_if_termbus_is_not_running(cold_stack):
    cold_stack.configure('shell = "/no/such/shell"')
    assert "FAILED  terminal  /no/such/shell: not found" in cold_stack.cli("doctor", check=False).stdout
