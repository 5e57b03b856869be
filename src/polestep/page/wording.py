"""Put what a node says into the page's words. Nodes name services and parameters, not buttons."""

import re
from collections.abc import Container, Mapping

_MAX_TEXT = 600  # characters
_ADVICE = {
    r"\bcall enable\b": "press Enable",
    r"\bCall enable\b": "Press Enable",
    r"\bcall reset\b": "press Reset",
    r"\bCall reset\b": "Press Reset",
    r"\bdisable the servos\b": "press Go limp",
}


def reworded(text: str, labels: Mapping[str, str]) -> str:
    """Name a button for each service, and for each parameter in `labels` its label."""
    for phrase, advice in _ADVICE.items():
        text = re.sub(phrase, advice, text)
    whole_name = r"(?<![\w./])\w+(?:\.\w+)*(?![\w/])"  # and no part of a path
    return re.sub(whole_name, lambda name: labels.get(name[0], name[0]), text)


def about_field(reason: str, key: str, label: str) -> str:
    """Turn `q is [1, -2], but must be at least 0` into `Q θ must be at least 0`."""
    bound = re.fullmatch(rf"{re.escape(key)} is .*?, but (must .*)", reason)
    return f"{label} {bound[1]}" if bound else reason


def shortened(text: str) -> str:
    """Cut the middle out of a very long text, since its end says what to do."""
    if len(text) <= _MAX_TEXT:
        return text
    return f"{text[: _MAX_TEXT // 2]} … {text[-_MAX_TEXT // 2 :]}"


def sentence(text: str, names: Container[str] = ()) -> str:
    """Add a capital and a full stop. One of these `names`, or such as `l_knee`, stays as it is."""
    text = shortened(text.strip())
    if not text:
        return ""
    first_word = text.split()[0].rstrip(",:;")
    if first_word.isalpha() and len(first_word) > 1 and first_word not in names:
        text = text[0].upper() + text[1:]
    return text if text[-1] in ".?!" else f"{text}."
