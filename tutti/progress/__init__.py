"""The one account of how work stands, which every surface shows.

Each kind of work has a pure `progress` function that gives a `model.Progress`. Its waits on the
user are stored in the `inbox`, and a new one becomes a notice. The command line imports `tones`
alone, so this file imports nothing.
"""
