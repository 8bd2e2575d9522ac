"""Beat turns due slots into runs; workers claim them, call the agents and record what came of it."""
