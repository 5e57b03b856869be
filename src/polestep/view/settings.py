"""The parameters of `web_view`."""

from dataclasses import dataclass

from polestep.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class WebSettings(Settings):
    """Where the page is served."""

    web_port: int = setting(8080, "TCP port of the page", low=0, high=65535)
