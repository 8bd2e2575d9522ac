"""The verbs that every interface calls. Each takes an Actor, and raises a Refusal or does all of its work."""
