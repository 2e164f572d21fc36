"""The daemon, which also notes each Git process that it starts in `$SCRIPT/git.log`."""

import os
import runpy

from tests.reliability.points import around
from tutti.git.command import Git

if __name__ == "__main__":

    @around(Git, "_start")
    def _(git, args, *files):
        with open(os.path.join(os.environ["SCRIPT"], "git.log"), "a") as log:
            print(args[0], file=log)
        yield

    runpy.run_module("tutti", run_name="__main__")
