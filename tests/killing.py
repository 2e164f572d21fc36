from contextlib import suppress

import psutil


def kill_all(processes):
    """One may have ended since it was listed, also because an earlier one was killed."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
