from sessions_app.text import redact


def test_a_secret_that_holds_another_is_hidden_whole():
    assert redact("Bad key sk-team-private", ["sk-team", "sk-team-private"]) == "Bad key [hidden]"


def test_a_switch_in_the_environment_does_not_garble_a_message():
    assert redact("It is true: exit 1", ["true", "1", ""]) == "It is true: exit 1"
