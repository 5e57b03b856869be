"""The parameters of `web_view`, which every rig's parameter file may set."""

import ipaddress
from dataclasses import dataclass

from polestep.settings.conversion import SettingError
from polestep.settings.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class WebSettings(Settings):
    """Where the page is served, and to whom."""

    web_port: int = setting(
        8080, "TCP port of the page, or the next free one; 0 takes any", low=0, high=65535
    )
    lan: bool = setting(False, "Open the page to the local network; its controls then need a PIN")
    lan_address: str = setting(
        "0.0.0.0", "With `lan`, the IPv4 address of this machine to listen on; 0.0.0.0 is all"
    )
    replay: bool = setting(False, "Show what `bag_player` publishes, with no controls")

    def _check(self) -> None:
        try:
            ipaddress.IPv4Address(self.lan_address)
        except ValueError:
            raise SettingError(
                "lan_address", f"is {self.lan_address[:40]}, but must look like 192.168.1.20"
            ) from None
