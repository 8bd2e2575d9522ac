"""REST. Each operation parses, calls an action and presents; `urls` is the table of them all."""
