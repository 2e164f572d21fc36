import time

LONGEST_PAUSE = 0.25


def until(condition, seconds=90):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + seconds
    delay = 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        # Looking often takes the processor from what is waited for.
        time.sleep(delay := min(delay * 1.3, LONGEST_PAUSE))
    return value
