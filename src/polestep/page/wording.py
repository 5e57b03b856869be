"""Put what a node says into the page's words. Nodes name services and parameters, not buttons."""

import re
from collections.abc import Container, Mapping

_MAX_TEXT = 600  # characters
_LEAST_READING_TIME = 8.0  # s
_READING_SPEED = 20.0  # characters a second
_BUTTON_ADVICE = {
    r"\bcall enable\b": "press Enable",
    r"\bCall enable\b": "Press Enable",
    r"\bcall reset\b": "press Reset",
    r"\bCall reset\b": "Press Reset",
    r"\bdisable the servos\b": "press Go limp",
}
_WHOLE_NAME = re.compile(r"(?<![\w./])\w+(?:\.\w+)*(?![\w/])")  # and no part of a path


def reading_time(text: str) -> float:
    """Return the seconds for which a refusal or a warning is shown."""
    return _LEAST_READING_TIME + len(text) / _READING_SPEED


def reworded(text: str, labels: Mapping[str, str]) -> str:
    """Replace each service by its button, and each parameter in `labels` by its label."""

    def label_of(found: re.Match[str]) -> str:
        name = found[0]
        return labels.get(name, name)

    for phrase, advice in _BUTTON_ADVICE.items():
        text = re.sub(phrase, advice, text)
    return _WHOLE_NAME.sub(label_of, text)


def about_field(reason: str, key: str, label: str) -> str:
    """Turn `q is [1, -2], but must be at least 0` into `Q θ must be at least 0`."""
    found = re.fullmatch(rf"{re.escape(key)} is .*?, but (?P<rule>must .*)", reason)
    if found is None:
        return reason
    return f"{label} {found['rule']}"


def shortened(text: str) -> str:
    """Cut the middle out of a very long text, since its end says what to do."""
    if len(text) <= _MAX_TEXT:
        return text
    half = _MAX_TEXT // 2
    return f"{text[:half]} … {text[-half:]}"


def sentence(text: str, names: Container[str] = ()) -> str:
    """Add a capital and a full stop.

    A first word that is one of these `names`, or that looks like a name (`l_knee`), keeps its case.
    """
    text = shortened(text.strip())
    if not text:
        return ""
    first_word = text.split()[0].rstrip(",:;")
    is_a_name = first_word in names or not first_word.isalpha() or len(first_word) == 1
    if not is_a_name:
        text = text[0].upper() + text[1:]
    if not text.endswith((".", "?", "!")):
        text += "."
    return text
