"""The result of a plan, an Issue, a solo task or an attempt, and the way from there to merged code.

`origins` says what each kind of work has in common. A `Result` is the aggregate, and carries out
one of the user's commands at a time, as an errand. Its branch is the truth about its content.
"""
