"""Running a notebook's cells in another process, confined and within limits.

The grader's side is `jobs`, `processes` and `sandbox`. The student's code runs in `kernel`, which
`server` forks where it can. Nothing that comes back from there is trusted.
"""
