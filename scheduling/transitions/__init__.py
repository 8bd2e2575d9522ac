"""The one place that changes a run's status, and with it a schedule's.

Everything here runs inside the caller's transaction, and locks in one order: schedules, runs, agents, owners,
sessions. docs/architecture.md draws the lifecycle.
"""
