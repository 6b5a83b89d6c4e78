"""The ways in which the user's script comes to run. Each returns when its login or unit is over."""

from collections.abc import Callable
from shlex import quote

from .guest import Guest, Output, wait_until

Caller = Callable[[Guest, str], Output]
JOB = "/home/user/job"


def login(guest: Guest, script: str) -> Output:
    return guest.run("user", script)


def stripped(guest: Guest, script: str) -> Output:
    return login(guest, f"env -i /bin/sh -ec {quote(script)}")


def other_tmpdir(guest: Guest, script: str) -> Output:
    return login(guest, f"mkdir -p ~/tmp; export TMPDIR=~/tmp; unset XDG_RUNTIME_DIR\n{script}")


def su(guest: Guest, script: str) -> Output:
    """From root's login, which stays open."""
    return guest.run("root", f"su - user -c {quote(f'set -e; {script}')}")


def su_beside_login(guest: Guest, script: str) -> Output:
    """The same while the user has a login, and so a manager, which ends soon after."""
    with guest.open_login():
        return su(guest, script)


def in_service(script: str, options: str) -> str:
    # Through a pipe, since systemd would expand the variables in an argument.
    text = quote(f"{{ {script}\n}} </dev/null")
    return f"printf %s {text} | systemd-run --quiet --wait --pipe {options} sh -e"


def user_service(guest: Guest, script: str, options: str = "") -> Output:
    return login(guest, in_service(script, f"--user --unit=caller {options}"))


def system_service(guest: Guest, script: str, options: str = "") -> Output:
    return guest.run("root", in_service(script, f"--uid=user --unit=caller {options}"))


def write_job(guest: Guest, script: str) -> None:
    job = f"sh -ec {quote(script)} >{JOB}.out 2>{JOB}.err; echo $? >{JOB}.status\n"
    guest.root(f"rm -f {JOB}.*")
    guest.write(JOB, job.encode())


def collect_job(guest: Guest) -> Output:
    wait_until("the job is done", lambda: guest.holds(f"[ -s {JOB}.status ]"))
    return guest.run("root", f"cat {JOB}.out; cat {JOB}.err >&2; exit $(cat {JOB}.status)")


def terminal_login(guest: Guest, script: str) -> Output:
    """Its end is a hang-up."""
    write_job(guest, script)
    guest.run("user", f"[ -t 0 ]; sh {JOB}", "-tt")
    return collect_job(guest)


def cron(guest: Guest, script: str) -> Output:
    write_job(guest, f"PATH=$PATH:/usr/local/bin\n{script}")
    guest.write("/etc/cron.d/check", f"@reboot user sh {JOB}\n".encode())
    # Without this mark cron takes its start for a boot, which spares the wait for a full minute.
    guest.root("rm -f /run/crond.reboot; systemctl reset-failed cron; systemctl restart cron")
    output = collect_job(guest)
    guest.root("rm /etc/cron.d/check; systemctl reset-failed cron; systemctl restart cron")
    return output
