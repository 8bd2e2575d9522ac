"""REST. Each view parses, calls an action and presents; `urls` lists them all."""
