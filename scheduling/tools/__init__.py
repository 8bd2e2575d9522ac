"""The scheduling tools, defined once for MCP clients and chat agents."""

from . import results, schedules
from .tool import SchedulingTool, explain

TOOLS: dict[str, SchedulingTool] = {
    tool.name: tool
    for tool in [
        schedules.schedule_task,
        schedules.list_schedules,
        schedules.update_schedule,
        schedules.pause_schedule,
        schedules.resume_schedule,
        schedules.cancel_schedule,
        schedules.run_schedule_now,
        results.get_schedule_results,
        schedules.preview_schedule,
        results.while_you_were_away,
        results.mark_results_read,
    ]
}

__all__ = ["TOOLS", "SchedulingTool", "explain"]
