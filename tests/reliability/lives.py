"""Runs the real daemon again whenever it is killed, and has it kill itself at new points.

`deaths` is a file with a line for each point that has been used. `share`, from 0 to 1, is the part
of all points that `seed` picks. Of those, it dies at the ones whose label matches `only`.
"""

import os
import random
import re
import signal
import sys
import threading
import traceback

from tests.forks import fork_the_first_spawner
from tests.reliability import points
from tests.reliability.aftermath import check_every_commit
from tutti import daemon
from tutti.config.paths import StateDir


def live(deaths, share, seed, only):
    used, dying = set(deaths.read_text().splitlines()), threading.Lock()

    def reach(label):
        picked = random.Random(f"{seed} {label}").random() < share and re.search(only, label)
        if picked and label not in used:
            with dying:
                with deaths.open("a") as file:
                    print(label, file=file)
                os.kill(os.getpid(), signal.SIGKILL)

    fork_the_first_spawner()
    points.install(reach)
    check_every_commit()
    daemon.serve(StateDir())


def main(deaths, share, seed, only):
    # Each life is a fork, which spares it a second of imports. It inherits nothing else.
    while pid := os.fork():
        if (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) != -signal.SIGKILL:
            sys.exit(code)
    try:
        live(deaths, share, seed, only)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
