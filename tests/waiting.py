import time

LONGEST_PAUSE = 0.4


def until(condition, seconds=240):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + seconds
    delay = 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        # Looking often takes the processor from what is waited for.
        time.sleep(delay := min(delay * 1.4, LONGEST_PAUSE))
    return value
